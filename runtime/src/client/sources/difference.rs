//! Replaces a table by committing only the rows that differ, so that its readers stay incremental.

use polars::prelude::Schema;

use super::Pulling;
use crate::engine::FrameStream;
use crate::error::Result;
use crate::store::{Contents, Table, cancelled};
use crate::transform::WriteMode;

impl Pulling<'_> {
    /// In the import's mode.
    pub(super) fn write(&self, rows: FrameStream) -> Result<()> {
        self.output.write_dataframes(rows.with_columns_first())
    }

    /// Whether a replace with these columns can keep the table's rows.
    pub(super) fn can_exchange(&self, columns: &Schema) -> Result<bool> {
        let Some(held) = self.held().and_then(|held| held.recorded_schema()) else { return Ok(false) };
        Ok(self.mode == WriteMode::Replace
            && held.keys == self.keys
            && held.logical()?.iter().eq(columns.iter()))
    }

    pub(super) fn write_difference(&self, rows: FrameStream) -> Result<()> {
        let can_exchange = self.can_exchange(&rows.schema)?;
        let Some(held) = self.held().filter(|_| can_exchange) else {
            return self.write(rows);
        };
        let old = Table { plan: held.scan(&[])?, schema: rows.schema.clone(), rows: Some(held.count()?) };
        self.exchange(old, Table::spooled(rows, self.scratch())?)
    }

    /// Takes out the rows that only `old` has, and adds those that only `new` has.
    pub(super) fn exchange(&self, old: Table, new: Table) -> Result<()> {
        let sides = [(old.plan.clone(), old.count()?), (new.plan.clone(), new.count()?)];
        let [removed, added] =
            cancelled(sides, &new.schema)?.map(|(rows, count)| (count > 0).then_some(rows));
        self.output.draft.exchange(removed, added)
    }
}
