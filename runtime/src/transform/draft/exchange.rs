//! Writes the change that Lakeform has worked out for a maintained output.

use polars::prelude::{DataFrame, IntoLazy, LazyFrame};

use super::{OldContent, SharedDraft, WrittenDraft};
use crate::engine;
use crate::error::Result;
use crate::plan::RowOrder;
use crate::store::write_parts;

impl SharedDraft {
    /// Both sides have the table's own columns. The other rows stay, whatever the mode.
    pub fn exchange(&self, removed: Option<LazyFrame>, added: Option<LazyFrame>) -> Result<()> {
        if removed.is_none() && added.is_none() {
            return Ok(());
        }
        self.edit(|draft| draft.begin_with(OldContent::Stays)?.exchange(removed, added))
    }
}

impl WrittenDraft {
    fn exchange(&mut self, removed: Option<LazyFrame>, added: Option<LazyFrame>) -> Result<()> {
        let columns = self.base().map_or(Ok(None), |base| base.schema())?.unwrap_or_default();
        let added = added.unwrap_or_else(|| DataFrame::empty_with_schema(&columns).lazy());
        let (parts, sink) = self.plan_write(added, &columns, RowOrder::Fixed)?;
        engine::run_sinks(vec![sink])?;
        match (removed, self.rows.schema.clone()) {
            (Some(removed), _) if !self.keys().is_empty() => self.remove_keys(removed, &columns)?,
            (Some(removed), Some(table)) => {
                self.rows.unwanted.extend(write_parts(removed, &table, self.target.run.scratch())?)
            }
            _ => {}
        }
        // The table is left as a replace would leave it, so repeating the run does no harm.
        self.rows.has_listed = false;
        self.add_parts(parts.written()?);
        Ok(())
    }
}
