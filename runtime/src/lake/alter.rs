//! How a reader keeps its place across a change of columns.
//!
//! An `alter` writes the rows that it finds, and no others. So a reader that had read them all goes on from after it.
//! Any other reader loses its place, and so does each reader after a conversion, which is an `alter` that changes values.

use chrono::{DateTime, Utc};

use super::Lake;
use super::catalog::snapshots::{self, HistoryLinks, Snapshot};
use super::catalog::{Transaction, upkeep};
use super::delta::commits_between;
use crate::error::Result;
use crate::handle::{Handle, Reference};
use crate::store::Operation;

/// The last of the alterations that come straight after `start` on the way to `end`, if any does.
pub(super) fn alteration_after(
    db: &dyn Transaction,
    start: &Snapshot,
    end: &Snapshot,
) -> Result<Option<Snapshot>> {
    if start.schema == end.schema {
        return Ok(None);
    }
    let (mut links, mut reached) = (HistoryLinks::of(db), start.data);
    for commit in commits_between(db, start, end.id)? {
        let follows_on = links.before(&commit)?.is_some_and(|before| before.data == reached);
        if commit.operation != Operation::Alter || !follows_on {
            break;
        }
        reached = commit.id;
    }
    (reached != start.data).then(|| snapshots::load(db, reached)).transpose()
}

pub(super) fn has_read_all(db: &dyn Transaction, mark: &Snapshot, head: &Snapshot) -> Result<bool> {
    Ok(alteration_after(db, mark, head)?.map_or(mark.data, |altered| altered.data) == head.data)
}

impl Lake {
    /// An output of each transform that goes on from a place in `input` on this branch, and whether that is its end.
    pub fn readers_of(&self, input: &Handle) -> Result<Vec<(Handle, bool)>> {
        let head = self.snapshot(&Reference::to(input))?;
        self.open.catalog.read(|db| {
            let marks = Vec::from_iter(
                upkeep::resume_points(db)?.into_iter().filter(|mark| mark.input == head.dataset),
            );
            let is_built_here = |output: &Handle| {
                marks.iter().any(|mark| mark.branch == self.branch && mark.output == *output)
            };
            marks
                .iter()
                .filter(|mark| {
                    mark.branch == self.branch || (mark.branch.is_trunk() && !is_built_here(&mark.output))
                })
                .map(|mark| {
                    Ok((mark.output.clone(), has_read_all(db, &snapshots::load(db, mark.snapshot)?, &head)?))
                })
                .collect()
        })
    }

    /// When a dataset last got rows or files. A delete or an `alter` brings none.
    pub fn loaded_at(&self, handle: &Handle) -> Result<DateTime<Utc>> {
        let head = self.snapshot(&Reference::to(handle))?;
        self.open.catalog.read(|db| {
            let (mut links, mut oldest) = (HistoryLinks::of(db), head.id);
            let mut next = links.get(head.id)?;
            // If the load was trimmed, it is older than all that is left.
            while let Some(link) = next.take() {
                oldest = link.id;
                if link.data != link.id
                    || matches!(link.operation, Operation::Alter | Operation::Convert | Operation::Delete)
                {
                    next = links.before(&link)?;
                }
            }
            Ok(snapshots::load(db, oldest)?.created_at)
        })
    }
}
