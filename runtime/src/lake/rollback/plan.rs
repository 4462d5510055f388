//! Works out how far back each dataset must go.

use super::Reach;
use super::spread::spread;
use super::trail::Trail;
use crate::error::{Result, bail};
use crate::handle::{Branch, Handle, SnapshotId};
use crate::lake::catalog::Transaction;
use crate::lake::catalog::heads;
use crate::lake::catalog::moves::Move;
use crate::store::{MoveId, Operation};

/// The datasets that move, with `handle` first if it does.
pub(super) fn moves(
    db: &dyn Transaction,
    branch: &Branch,
    handle: &Handle,
    to: Option<SnapshotId>,
    reach: Reach,
) -> Result<Vec<Trail>> {
    let mut trails = Vec::new();
    for name in heads::handles(db, branch)? {
        if let Some(head) = heads::find(db, branch, &name)? {
            trails.push(Trail::load(db, name, head)?);
        }
    }
    trails.sort_by_key(|trail| trail.handle != *handle);
    let Some((named, others)) = trails.split_first_mut().filter(|(named, _)| named.handle == *handle) else {
        bail!(NotFound, "there is no dataset `{handle}`");
    };

    let mut undone = named.go_to(destination(named, to)?);
    // When this undoes a rollback, the siblings go forward again.
    if let Some(run) = named.target().and_then(|state| state.checkpoint) {
        let is_of_run = |state: &&Move| state.checkpoint == Some(run);
        for sibling in others.iter_mut().filter(|other| !other.kept.iter().any(|state| is_of_run(&state))) {
            if let Some(state) = sibling.history.iter().find(is_of_run) {
                undone.extend(sibling.go_to(Some(state.id)));
            }
        }
    }
    spread(db, &mut trails, undone, reach)?;
    trails.retain(Trail::is_moved);
    Ok(trails)
}

fn destination(trail: &Trail, to: Option<SnapshotId>) -> Result<Option<MoveId>> {
    let handle = &trail.handle;
    let Some(to) = to else {
        let ordering = trail.target().and_then(|state| state.ordering);
        let earlier = trail.kept.iter().find(|state| state.ordering != ordering);
        let is_emptied = trail
            .head
            .snapshot
            .as_ref()
            .is_none_or(|at| at.size.files == 0 && at.operation == Operation::Rollback);
        if earlier.is_none_or(|state| state.data.is_none()) && is_emptied {
            bail!(
                NotFound,
                "`{handle}` is as it was before its first write, so there is nothing left to undo"
            );
        }
        return Ok(earlier.map(|state| state.id));
    };
    let Some(named) = trail.history.iter().find(|state| state.snapshot == Some(to)) else {
        bail!(
            NotFound,
            "snapshot {to} is not in the history of `{handle}`; `history {handle}` lists those that are"
        );
    };
    // The latest state with the same rows undoes the least, and is the last to expire.
    Ok(Some(trail.kept.iter().find(|state| state.ordering == named.ordering).unwrap_or(named).id))
}
