//! The platform keeps checkpoints for its own builds, and shows them to no other run.

use crate::error::{Result, bail};
use crate::store::{Checkpoint, RunRules};

const ALWAYS_RUNS: &str = "on the platform it always runs";
const WHOLE_RANGE: &str = "`transaction_limit` is ignored: a platform build always reads its whole range";

/// The platform's engine started this process, and moves its checkpoint whenever it exits with 0.
pub(super) struct InsideBuild;

impl RunRules for InsideBuild {
    fn keeps_checkpoints(&self) -> bool {
        false
    }

    fn always_runs_because(&self) -> Option<&'static str> {
        Some(ALWAYS_RUNS)
    }

    fn lets_runs_wait(&self) -> bool {
        false
    }

    fn accept_abort(&self) -> Result<()> {
        bail!(
            Other,
            "it called `abort()` and wrote nothing; the build fails so that the platform keeps its checkpoint"
        )
    }

    fn how_to_start_over(&self, _: &str) -> String {
        "change `semantic_version` and run `launcher` again".to_owned()
    }

    fn how_to_replace_output(&self, _: &str) -> String {
        "empty it on the platform, which is its `--full-refresh`".to_owned()
    }

    fn caveat_on_transaction_limit(&self) -> Option<&'static str> {
        Some(WHOLE_RANGE)
    }
}

/// Nobody remembers this run.
pub(super) struct OutsideBuild;

impl RunRules for OutsideBuild {
    fn keeps_checkpoints(&self) -> bool {
        false
    }

    fn always_runs_because(&self) -> Option<&'static str> {
        Some(ALWAYS_RUNS)
    }

    /// The outputs are all the memory that there is.
    fn assumed_checkpoint(&self, semantic_version: u32) -> Option<Checkpoint> {
        Some(Checkpoint::of_version(semantic_version))
    }

    fn caveat_on_transaction_limit(&self) -> Option<&'static str> {
        Some(WHOLE_RANGE)
    }

    fn caveat_on_full_refresh(&self) -> Option<&'static str> {
        Some(
            "this does not move the platform's own checkpoint; if the platform also builds these outputs, change \
             `semantic_version` before it next does, or it appends some rows again",
        )
    }
}
