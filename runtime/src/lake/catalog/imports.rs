//! Which files' content a table already has.

use std::collections::HashMap;

use super::snapshots::HistoryLinks;
use super::{Transaction, among, execute, params, rows};
use crate::disk::Digest;
use crate::error::Result;
use crate::handle::SnapshotId;
use crate::store::{ImportedFile, Operation};

pub fn record(db: &dyn Transaction, file: &ImportedFile, snapshot: SnapshotId) -> Result<()> {
    let sql = "INSERT INTO imports VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
    execute(db, sql, params![file.digest, snapshot, file.name])
}

/// The files that each of these snapshots read, in the order of their names. Format 1 kept no names.
pub fn names(db: &dyn Transaction, snapshots: &[SnapshotId]) -> Result<HashMap<SnapshotId, Vec<String>>> {
    let sql =
        "SELECT snapshot, name FROM imports WHERE name IS NOT NULL AND snapshot IN (VALUES ..) ORDER BY name";
    let mut names = HashMap::<_, Vec<_>>::new();
    for (snapshot, name) in among(db, sql, params![], snapshots, |row| Ok((row.get(0)?, row.get(1)?)))? {
        names.entry(snapshot).or_default().push(name);
    }
    Ok(names)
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
