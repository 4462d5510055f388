//! How a reader keeps its place across a change of columns.
//!
//! An `alter` writes the rows that it finds, and no others. So a reader that had read them all goes on from after it.
//! For any other reader it is a replace.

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

impl Lake {
    /// An output on this branch whose transform has yet to read some of `input`.
    pub fn reader_behind(&self, input: &Handle) -> Result<Option<Handle>> {
        let head = self.snapshot(&Reference::to(input))?;
        self.open.catalog.read(|db| {
            for mark in upkeep::resume_points(db)? {
                if mark.input == head.dataset && mark.branch == self.branch {
                    let start = snapshots::load(db, mark.snapshot)?;
                    if alteration_after(db, &start, &head)?.unwrap_or(start).data != head.data {
                        return Ok(Some(mark.output));
                    }
                }
            }
            Ok(None)
        })
    }
}
