//! The states that each head has been in, which is what a rollback goes back through.

use super::{Numbered, Transaction, execute, params, row, rows};
use crate::error::Result;
use crate::handle::SnapshotId;
use crate::store::{CheckpointId, MoveId};

/// Stands for all the moves that a vacuum has trimmed.
pub const TRIMMED: MoveId = MoveId(0);

#[derive(Clone, Copy)]
pub struct Move {
    pub id: MoveId,
    pub undo: Option<MoveId>,
    pub snapshot: Option<SnapshotId>,
    /// The snapshot's `data` and `ordering`.
    pub data: Option<SnapshotId>,
    pub ordering: Option<SnapshotId>,
    pub checkpoint: Option<CheckpointId>,
}

/// Where a head goes.
pub struct Destination {
    pub snapshot: Option<SnapshotId>,
    pub checkpoint: Option<CheckpointId>,
    pub undo: Option<MoveId>,
}

pub(super) fn insert(db: &dyn Transaction, previous: Option<MoveId>, to: &Destination) -> Result<MoveId> {
    let id = MoveId(db.next_id(Numbered::Moves)?);
    let sql = "INSERT INTO moves (id, previous, undo, snapshot, checkpoint) VALUES (?, ?, ?, ?, ?)";
    execute(db, sql, params![id, previous, to.undo, to.snapshot, to.checkpoint]).map(|()| id)
}

/// Whether a vacuum has left this move, with this state.
pub fn is_kept(
    db: &dyn Transaction,
    id: MoveId,
    snapshot: Option<SnapshotId>,
    run: Option<CheckpointId>,
) -> Result<bool> {
    let sql = "SELECT 1 FROM moves WHERE id = ? AND snapshot IS NOT DISTINCT FROM ? AND checkpoint IS NOT DISTINCT FROM ?";
    Ok(row(db, sql, params![id, snapshot, run], |_| Ok(()))?.is_some())
}

/// A move and all before it, newest first.
pub fn history(db: &dyn Transaction, last: MoveId) -> Result<Vec<Move>> {
    let sql = "WITH RECURSIVE chain (id) AS (SELECT ? UNION SELECT previous FROM moves JOIN chain USING (id))
               SELECT moves.id, undo, snapshot, data, checkpoint, coalesce(ordering, data)
               FROM chain JOIN moves USING (id)
               LEFT JOIN snapshots ON snapshots.id = snapshot ORDER BY moves.id DESC";
    rows(db, sql, params![last], |row| {
        Ok(Move {
            id: row.get(0)?,
            undo: row.get(1)?,
            snapshot: row.get(2)?,
            data: row.get(3)?,
            checkpoint: row.get(4)?,
            ordering: row.get(5)?,
        })
    })
}
