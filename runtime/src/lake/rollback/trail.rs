//! One dataset's past, and the point in it that a rollback is heading for.

use std::collections::HashSet;

use rusqlite::Connection;

use crate::error::Result;
use crate::handle::{Handle, SnapshotId};
use crate::lake::catalog::heads::Head;
use crate::lake::catalog::ids::MoveId;
use crate::lake::catalog::moves::{self, Move};
use crate::store::CheckpointId;

pub(super) struct Trail {
    pub handle: Handle,
    pub head: Head,
    /// Newest first, with what earlier rollbacks undid.
    pub history: Vec<Move>,
    /// The state to be in, then each that undoing it again and again would give. Empty for nothing.
    pub kept: Vec<Move>,
}

impl Trail {
    pub fn load(db: &Connection, handle: Handle, head: Head) -> Result<Self> {
        let last = head.last_move;
        let mut trail = Self { handle, history: moves::history(db, last)?, head, kept: Vec::new() };
        trail.kept = trail.back_from(Some(last));
        Ok(trail)
    }

    pub fn target(&self) -> Option<&Move> {
        self.kept.first()
    }

    pub fn is_moved(&self) -> bool {
        let state = |at: &Move| (at.data, at.checkpoint);
        self.target().map(state) != self.history.first().map(state)
    }

    /// Whether the data that a reader saw is still part of this dataset's past.
    pub fn descends_from(&self, data: SnapshotId) -> bool {
        self.kept.iter().any(|state| state.data == Some(data))
    }

    /// Heads for another state, and adds the runs that this undoes to `undone`.
    pub fn go_to(&mut self, state: Option<MoveId>, undone: &mut HashSet<CheckpointId>) {
        let new = self.back_from(state);
        let staying: HashSet<CheckpointId> = new.iter().filter_map(|state| state.checkpoint).collect();
        let old = std::mem::replace(&mut self.kept, new);
        undone.extend(old.iter().filter_map(|state| state.checkpoint).filter(|run| !staying.contains(run)));
    }

    fn back_from(&self, mut next: Option<MoveId>) -> Vec<Move> {
        let is_next = |state: &&Move| {
            let is_it = next == Some(state.id);
            if is_it {
                next = state.undo;
            }
            is_it
        };
        self.history.iter().filter(is_next).copied().collect()
    }
}
