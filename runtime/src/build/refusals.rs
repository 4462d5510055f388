//! What a body gets for reading a view that the store cannot tell.

use crate::error::{Error, error};
use crate::store::{NoDelta, RunRules};
use crate::transform::Descriptor;

/// What reading the change feed gives when the store cannot tell it.
pub(super) fn refusal_of_feed(rules: &dyn RunRules, transform: &Descriptor, reason: &NoDelta) -> Error {
    match reason {
        NoDelta::Rewritten(what) => error!(
            NeedsFullRefresh,
            "it {what}, so its changes since the last run are not known. To start over, {}; or read it whole with \
             `current()`",
            rules.how_to_start_over(&transform.short_name())
        ),
        NoDelta::Untracked(why) => error!(Unsupported, "its change feed is unknown here: {why}"),
    }
}

/// What reading `added()` or `previous()` gives when the store cannot tell them.
pub(super) fn refusal(
    rules: &dyn RunRules,
    transform: &Descriptor,
    reason: &NoDelta,
    has_feed: bool,
) -> Error {
    let feed = match has_feed {
        true => {
            " To follow updates and deletes too, read `changes()` or take a `Changed<_>`; for the new rows alone, read `inserted()`."
        }
        false => "",
    };
    match reason {
        NoDelta::Rewritten(what) => error!(
            NeedsFullRefresh,
            "it {what}, so the rows added since the last run do not describe what changed.{feed} To start over, {}; to do \
   so whenever this happens, write `#[incremental(on_rewrite = \"rebuild\")]`; or read it whole with `current()`",
            rules.how_to_start_over(&transform.short_name())
        ),
        NoDelta::Untracked(why) => error!(
            Unsupported,
            "`added` and `previous` are unknown here: {why}. Run it as a platform build, start over with \
   `--full-refresh`, or read it whole with `current()`"
        ),
    }
}
