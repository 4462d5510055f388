//! Finds what an input gained since a checkpoint, by walking the commits in between and no others.

use std::num::NonZeroUsize;
use std::sync::Arc;

use rusqlite::Connection;

use super::Lake;
use super::catalog::snapshots::{self, Snapshot};
use super::contents::{Selection, SnapshotContents};
use crate::error::{Result, bail};
use crate::handle::SnapshotId;
use crate::store::{Contents, Delta, NoDelta, Nothing, Operation, Pin, Since};

pub(super) fn split(lake: &Lake, pin: &Pin, since: Since, limit: Option<NonZeroUsize>) -> Result<Delta> {
    let Some(head) = pin.position else {
        bail!(NotFound, "`{}` has no data yet", pin.handle);
    };
    lake.open.catalog.read(|db| {
        let head = snapshots::load(db, head.snapshot)?;
        match since {
            Since::Checkpoint(Some(since)) => {
                from_checkpoint(lake, db, head, snapshots::load(db, since.snapshot)?, limit)
            }
            _ => from_start(lake, db, head, limit),
        }
    })
}

fn from_start(lake: &Lake, db: &Connection, mut end: Snapshot, limit: Option<NonZeroUsize>) -> Result<Delta> {
    if let Some(limit) = limit {
        // The last rewrite holds all that came before it, and counts as one commit.
        let mut commits = Vec::new();
        let mut next = snapshots::step(db, end.id)?;
        while let Some(step) = next.take().filter(|step| !step.is_expired) {
            if step.operation != Operation::Compact {
                commits.push(step.id);
            }
            if let (Operation::Append | Operation::Compact, Some(parent)) = (step.operation, step.parent) {
                next = snapshots::step(db, parent)?;
            }
        }
        if commits.len() > limit.get() {
            end = snapshots::load(db, commits[commits.len() - limit.get()])?;
        }
    }
    Ok(Delta::everything(lake.contents(&end), Some(end.position())))
}

pub(super) fn from_checkpoint(
    lake: &Lake,
    db: &Connection,
    mut end: Snapshot,
    mut start: Snapshot,
    limit: Option<NonZeroUsize>,
) -> Result<Delta> {
    let mut appends = appends_between(db, &start, &end)?;
    if let Ok(appends) = &mut appends {
        if let Some(limit) = limit.filter(|limit| appends.len() > limit.get()) {
            appends.truncate(limit.get());
            end = snapshots::load(db, appends[limit.get() - 1])?;
        }
        // The three views have the same columns, even if an append added one.
        start.schema.clone_from(&end.schema);
    }
    let current = lake.contents(&end);
    let added = appends.map(|appends| -> Arc<dyn Contents> {
        if appends.is_empty() {
            return Arc::new(Nothing { like: Some(current.clone()) });
        }
        Arc::new(SnapshotContents::new(lake, end.clone(), Selection::AddedBy(appends)))
    });
    let previous = if start.is_expired { Err(expired(start.id)) } else { Ok(lake.contents(&start)) };
    Ok(Delta { added, previous, current, end: Some(end.position()), is_unmarked: false })
}

/// The appends after `start` up to `end`, oldest first, if nothing else changed the data.
fn appends_between(
    db: &Connection,
    start: &Snapshot,
    end: &Snapshot,
) -> Result<Result<Vec<SnapshotId>, NoDelta>> {
    let mut appends = Vec::new();
    let mut next = Some(end.id);
    // A child's id is above its parent's, so a walk that passes below the start has missed it.
    while let Some(id) = next.filter(|id| id.0 > start.id.0) {
        let Some(step) = snapshots::step(db, id)? else {
            return Ok(Err(expired(id)));
        };
        let what = match step.operation {
            Operation::Append if step.is_expired => return Ok(Err(expired(id))),
            Operation::Append => {
                appends.push(id);
                None
            }
            Operation::Compact | Operation::Create => None,
            Operation::Replace => Some("was replaced"),
            Operation::Upsert => Some("had rows or files overwritten by an upsert"),
            Operation::Delete => Some("had rows or files deleted"),
        };
        if let Some(what) = what {
            return Ok(Err(NoDelta::Rewritten(format!("{what} in snapshot {id}"))));
        }
        next = step.parent;
    }
    if next != Some(start.id) {
        return Ok(Err(NoDelta::Rewritten(format!(
            "no longer descends from snapshot {}, after a rollback or on another branch",
            start.id
        ))));
    }
    appends.reverse();
    Ok(Ok(appends))
}

fn expired(id: SnapshotId) -> NoDelta {
    NoDelta::Rewritten(format!("lost snapshot {id} to expiry"))
}
