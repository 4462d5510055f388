//! One dataset's past, and the point in it that a rollback is heading for.

use std::collections::HashSet;

use crate::error::Result;
use crate::handle::{Handle, SnapshotId};
use crate::lake::catalog::Transaction;
use crate::lake::catalog::heads::Head;
use crate::lake::catalog::moves::{self, Move};
use crate::store::{CheckpointId, MoveId};

pub(super) struct Trail {
    pub handle: Handle,
    pub head: Head,
    /// Newest first, with what earlier rollbacks undid.
    pub history: Vec<Move>,
    /// The state to be in, then each that undoing it again and again would give. Empty for nothing.
    pub kept: Vec<Move>,
    kept_data: HashSet<SnapshotId>,
    /// The oldest ordering in its history, if there was more before.
    trimmed_below: Option<SnapshotId>,
}

impl Trail {
    pub fn load(db: &dyn Transaction, handle: Handle, head: Head) -> Result<Self> {
        let last = head.last_move;
        let history = moves::history(db, last)?;
        let is_trimmed = history.last().is_some_and(|first| first.id == moves::TRIMMED);
        let trimmed_below = history.iter().filter_map(|state| state.ordering).min().filter(|_| is_trimmed);
        let mut trail =
            Self { handle, history, trimmed_below, head, kept: Vec::new(), kept_data: HashSet::new() };
        trail.go_to(Some(last));
        Ok(trail)
    }

    pub fn target(&self) -> Option<&Move> {
        self.kept.first()
    }

    pub fn is_moved(&self) -> bool {
        let state = |at: &Move| (at.ordering, at.checkpoint, at.id == moves::TRIMMED);
        self.target().map(state) != self.history.first().map(state)
    }

    /// Whether the data or the order that a reader saw is still part of this dataset's past.
    pub fn descends_from(&self, data: SnapshotId) -> bool {
        // A reader that is far behind may have seen one that was trimmed since.
        let was_trimmed = self.trimmed_below.is_some_and(|oldest| data < oldest);
        self.kept_data.contains(&data) || (was_trimmed && !self.kept.is_empty())
    }

    /// Heads for another state, and returns the runs that this undoes.
    pub fn go_to(&mut self, state: Option<MoveId>) -> Vec<CheckpointId> {
        let new = self.back_from(state);
        let staying: HashSet<CheckpointId> = new.iter().filter_map(|state| state.checkpoint).collect();
        self.kept_data = new.iter().flat_map(|state| [state.data, state.ordering]).flatten().collect();
        let old = std::mem::replace(&mut self.kept, new);
        old.iter().filter_map(|state| state.checkpoint).filter(|run| !staying.contains(run)).collect()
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
