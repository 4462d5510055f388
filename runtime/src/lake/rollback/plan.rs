//! Works out how far back each dataset must go.

use std::collections::HashSet;

use rusqlite::Connection;

use super::Reach;
use super::trail::Trail;
use crate::error::{Result, bail};
use crate::handle::{Branch, Handle, SnapshotId};
use crate::lake::catalog::ids::MoveId;
use crate::lake::catalog::moves::Move;
use crate::lake::catalog::{checkpoints, heads};
use crate::store::{CheckpointId, Operation};

/// The datasets that move, with `handle` first if it does.
pub(super) fn moves(
    db: &Connection,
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

    let mut undone = HashSet::new();
    named.go_to(destination(named, to)?, &mut undone);
    // When this undoes a rollback, the siblings go forward again.
    if let Some(run) = named.target().and_then(|state| state.checkpoint) {
        let is_of_run = |state: &&Move| state.checkpoint == Some(run);
        for sibling in others.iter_mut().filter(|other| !other.kept.iter().any(|state| is_of_run(&state))) {
            if let Some(state) = sibling.history.iter().find(is_of_run) {
                sibling.go_to(Some(state.id), &mut undone);
            }
        }
    }
    while let Some((at, state)) = next_retreat(db, &trails, &undone, reach)? {
        trails[at].go_to(state, &mut undone);
    }
    trails.retain(Trail::is_moved);
    Ok(trails)
}

fn destination(trail: &Trail, to: Option<SnapshotId>) -> Result<Option<MoveId>> {
    let handle = &trail.handle;
    let Some(to) = to else {
        let data = trail.target().and_then(|state| state.data);
        let earlier = trail.kept.iter().find(|state| state.data != data);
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
    // The latest state with the same data undoes the least, and is the last to expire.
    Ok(Some(trail.kept.iter().find(|state| state.data == named.data).unwrap_or(named).id))
}

/// A dataset that still rests on something undone, and the state before that.
fn next_retreat(
    db: &Connection,
    trails: &[Trail],
    undone: &HashSet<CheckpointId>,
    reach: Reach,
) -> Result<Option<(usize, Option<MoveId>)>> {
    for (at, trail) in trails.iter().enumerate() {
        if let Some(oldest) =
            trail.kept.iter().rfind(|state| state.checkpoint.is_some_and(|run| undone.contains(&run)))
        {
            return Ok(Some((at, oldest.undo)));
        }
    }
    if reach == Reach::Siblings {
        return Ok(None);
    }
    let sources: Vec<&Trail> = trails
        .iter()
        .enumerate()
        .filter(|(at, trail)| *at == 0 || trail.is_moved())
        .map(|(_, trail)| trail)
        .collect();
    for (at, trail) in trails.iter().enumerate().skip(1) {
        let mut oldest = None;
        for (state, run) in trail.kept.iter().map_while(|state| Some((state, state.checkpoint?))) {
            let read_undone_rows = checkpoints::load(db, run)?.inputs.iter().any(|mark| {
                sources.iter().any(|source| {
                    source.head.dataset == mark.dataset && !source.descends_from(mark.position.data)
                })
            });
            if !read_undone_rows {
                break;
            }
            oldest = Some(state);
        }
        if let Some(oldest) = oldest {
            return Ok(Some((at, oldest.undo)));
        }
    }
    Ok(None)
}
