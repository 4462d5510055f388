//! An import of a Delta or Iceberg table. A later one reads only the files in which the two versions differ.

use serde::{Deserialize, Serialize};

use super::{Pulling, digest_of};
use crate::disk::Digest;
use crate::error::Result;
use crate::formats::{ForeignTable, TableFolder};
use crate::store::Table;
use crate::transform::WriteMode;

#[derive(Serialize, Deserialize)]
struct Copied {
    version: Option<i64>,
    state: Digest,
}

pub(super) fn definition(folder: &TableFolder) -> Digest {
    digest_of(serde_json::json!(["copy of", folder.place()]))
}

impl Pulling<'_> {
    pub(super) fn pull_table(&self, folder: &TableFolder) -> Result<()> {
        let table = folder.open(self.options.version)?;
        if self.mode != WriteMode::Replace {
            self.record(digest_of(serde_json::json!(["rows of", folder.place()])), ());
            return self.write(table.rows());
        }
        let (last, state) =
            (self.recorded::<Copied>(&definition(folder)).filter(|_| self.is_in_step), table.state());
        if last.as_ref().is_some_and(|last| last.state == state) {
            return Ok(());
        }
        self.record(definition(folder), Copied { version: table.version, state });
        match last
            .filter(|_| self.can_exchange(&table.schema).unwrap_or(false))
            .and_then(|last| self.lost_rows(folder, &last, &table))
        {
            Some((earlier, lost)) => {
                self.exchange(lost, Table::spooled(table.rows_not_in(&earlier), self.scratch())?)
            }
            None => self.write_difference(table.rows()),
        }
    }

    /// `None` if the last version can no longer be read, as after its owner's vacuum.
    fn lost_rows(
        &self,
        folder: &TableFolder,
        last: &Copied,
        table: &ForeignTable,
    ) -> Option<(ForeignTable, Table)> {
        let earlier = folder.open_earlier(last.version?).ok()?;
        if earlier.layout != table.layout || earlier.state() != last.state {
            return None;
        }
        let lost = Table::spooled(earlier.rows_not_in(table), self.scratch()).ok()?;
        Some((earlier, lost))
    }
}
