//! What the table that is written says about the types of a file's text.

use polars::prelude::Schema;

use super::cells::Target;
use super::names::loosely;
use super::options::Settings;

/// The table that the rows are going into.
#[derive(Default)]
pub(crate) struct Destination {
    pub schema: Schema,
    /// Whether its rows stay, so that text must be read as its types.
    pub keeps_rows: bool,
}

impl Destination {
    pub(super) fn target(&self, name: &str, settings: &Settings) -> Target {
        let held = self.schema.get(name).filter(|dtype| !dtype.is_null()).cloned();
        match (settings.types.iter().find(|(typed, _)| loosely(typed) == loosely(name)), held) {
            (Some((_, given)), _) => Target::Given(given.clone()),
            (None, Some(held)) if self.keeps_rows => Target::Stored(held),
            (None, held) => held.map_or(Target::Unknown, Target::Former),
        }
    }
}
