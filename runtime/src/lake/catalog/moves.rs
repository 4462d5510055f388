//! The states that each head has been in, which is what a rollback goes back through.

use rusqlite::{Connection, params};

use super::{execute, rows};
use crate::error::Result;
use crate::handle::SnapshotId;

#[derive(Clone, Copy)]
pub struct Move {
    pub id: i64,
    pub undo: Option<i64>,
    pub snapshot: Option<SnapshotId>,
    /// The snapshot's `data`.
    pub data: Option<SnapshotId>,
    pub checkpoint: Option<i64>,
}

/// Where a head goes.
pub struct Destination {
    pub snapshot: Option<SnapshotId>,
    pub checkpoint: Option<i64>,
    pub undo: Option<i64>,
}

pub(super) fn insert(db: &Connection, previous: Option<i64>, to: &Destination) -> Result<i64> {
    let sql = "INSERT INTO moves (previous, undo, snapshot, checkpoint) VALUES (?, ?, ?, ?)";
    execute(db, sql, params![previous, to.undo, to.snapshot, to.checkpoint])
}

/// A move and all before it, newest first.
pub fn history(db: &Connection, last: i64) -> Result<Vec<Move>> {
    let sql = "WITH RECURSIVE chain (id) AS (SELECT ? UNION SELECT previous FROM moves JOIN chain USING (id))
               SELECT moves.id, undo, snapshot, data, checkpoint FROM chain JOIN moves USING (id)
               LEFT JOIN snapshots ON snapshots.id = snapshot ORDER BY moves.id DESC";
    rows(db, sql, [last], |row| {
        Ok(Move {
            id: row.get(0)?,
            undo: row.get(1)?,
            snapshot: row.get(2)?,
            data: row.get(3)?,
            checkpoint: row.get(4)?,
        })
    })
}
