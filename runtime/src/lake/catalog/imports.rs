//! Which files' content a table already has.

use super::snapshots::HistoryLinks;
use super::{Transaction, execute, params, rows};
use crate::disk::Digest;
use crate::error::Result;
use crate::handle::SnapshotId;
use crate::store::Operation;

pub fn record(db: &dyn Transaction, digest: &Digest, snapshot: SnapshotId) -> Result<()> {
    execute(db, "INSERT INTO imports VALUES (?, ?) ON CONFLICT DO NOTHING", params![digest, snapshot])
}

/// The snapshot that brought this content to `head`, unless a replace has taken it away since.
pub fn find(db: &dyn Transaction, head: SnapshotId, digest: &Digest) -> Result<Option<SnapshotId>> {
    let known: Vec<SnapshotId> = rows(
        db,
        "SELECT snapshot FROM imports WHERE digest = ? ORDER BY snapshot",
        params![digest],
        |row| row.get(0),
    )?;
    let (mut links, mut next) = (HistoryLinks::of(db), Some(head));
    while let Some(id) = next.filter(|id| known.first().is_some_and(|oldest| oldest.0 <= id.0)) {
        if known.contains(&id) {
            return Ok(Some(id));
        }
        next =
            links.get(id)?.filter(|link| link.operation != Operation::Replace).and_then(|link| link.follows);
    }
    Ok(None)
}
