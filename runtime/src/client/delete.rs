//! Deletes the rows that a condition picks.

use polars::prelude::{DataFrame, Expr};

use super::{Client, Write};
use crate::build::OutputReport;
use crate::engine;
use crate::error::{About, Result, bail};
use crate::handle::{Handle, Reference};
use crate::store::{Contents, DatasetKind};
use crate::transform::{Condition, WriteMode};

impl Client {
    /// Deletes the rows of a table for which `condition` is true, as one commit.
    ///
    /// A transform whose output it is goes on from its checkpoint. The rows stay in earlier snapshots until a `vacuum`.
    pub fn delete_where(&self, dataset: &str, condition: Expr) -> Result<OutputReport> {
        self.delete(&dataset.parse()?, &Condition::Expr(condition), "condition")
    }

    /// `purpose` names the condition in messages.
    pub(crate) fn delete(
        &self,
        handle: &Handle,
        condition: &Condition,
        purpose: &str,
    ) -> Result<OutputReport> {
        let write = Write { is_amendment: true, ..Write::new(handle.clone(), WriteMode::Append, "delete") };
        let mut counted = None;
        let written = self.write_with(write, |output, pin| {
            let Some(table) = pin.and_then(|pin| pin.contents.as_deref()) else {
                return Err(self.store().missing(handle));
            };
            let (picks, columns) = bind(table, condition, purpose).in_dataset(handle)?;
            // The platform takes the whole table again, and does not say what that left out.
            if self.lake().is_err()
                && *counted.insert(engine::count(table.scan(&[])?.filter(picks.clone()))?) == 0
            {
                return Ok(());
            }
            output.replace_where(picks, columns)
        })?;
        Ok(OutputReport { rows_removed: counted.unwrap_or(written.report.rows_removed), ..written.report })
    }

    /// How many rows `delete` would take.
    pub(crate) fn count_deleted(&self, handle: &Handle, condition: &Condition, purpose: &str) -> Result<u64> {
        let table = self.open(&Reference::to(handle))?;
        bind(&*table, condition, purpose)
            .and_then(|(picks, _)| engine::count(table.scan(&[])?.filter(picks)))
            .in_dataset(handle)
    }
}

/// With a frame of the table's columns and no rows.
fn bind(table: &dyn Contents, condition: &Condition, purpose: &str) -> Result<(Expr, DataFrame)> {
    if table.kind() != DatasetKind::Table {
        bail!(
            InvalidArgument,
            "it is not a table, so it has no rows to delete; load it again without those files"
        );
    }
    let schema = table.schema()?.unwrap_or_default();
    Ok((condition.on(&schema, purpose)?, DataFrame::empty_with_schema(&schema)))
}
