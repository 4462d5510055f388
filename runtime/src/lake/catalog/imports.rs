//! Which files' content a table already has.

use rusqlite::{Connection, params};

use super::{execute, rows, snapshots};
use crate::disk::Digest;
use crate::error::Result;
use crate::handle::SnapshotId;
use crate::store::Operation;

pub fn record(db: &Connection, digest: &Digest, snapshot: SnapshotId) -> Result<()> {
    execute(db, "INSERT OR IGNORE INTO imports VALUES (?, ?)", params![digest, snapshot]).map(drop)
}

/// The snapshot that brought this content to `head`, unless a replace has taken it away since.
pub fn find(db: &Connection, head: SnapshotId, digest: &Digest) -> Result<Option<SnapshotId>> {
    let known: Vec<SnapshotId> =
        rows(db, "SELECT snapshot FROM imports WHERE digest = ? ORDER BY snapshot", [digest], |row| {
            row.get(0)
        })?;
    let mut next = Some(head);
    while let Some(id) = next.filter(|id| known.first().is_some_and(|oldest| oldest.0 <= id.0)) {
        if known.contains(&id) {
            return Ok(Some(id));
        }
        next = snapshots::link(db, id)?
            .filter(|link| link.operation != Operation::Replace)
            .and_then(|link| link.follows);
    }
    Ok(None)
}
