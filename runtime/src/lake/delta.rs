//! Finds what an input gained since a checkpoint, by walking the commits in between and no others.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::Lake;
use super::catalog::Transaction;
use super::catalog::snapshots::{self, HistoryLink, HistoryLinks, Snapshot};
use super::contents::{Selection, SnapshotContents};
use super::lease::Gate;
use crate::error::{Result, bail, error};
use crate::handle::SnapshotId;
use crate::store::{
    Contents, Delta, Feed, NoDelta, Nothing, Operation, PinnedDataset, Position, Since, Unreadable,
};

pub(super) fn split(
    lake: &Lake,
    pin: &PinnedDataset,
    since: Since,
    limit: Option<NonZeroUsize>,
) -> Result<Delta> {
    let Some(head) = pin.position else {
        bail!(NotFound, "`{}` has no data yet", pin.handle);
    };
    lake.reading(|db, gate| {
        let head = snapshots::load(db, head.snapshot)?;
        match since {
            Since::Checkpoint(Some(since)) => {
                let start = snapshots::load(db, since.snapshot)?;
                let altered = super::alter::alteration_after(db, &start, &head)?;
                let follows_alteration = altered.is_some();
                Ok(Delta {
                    follows_alteration,
                    ..from_checkpoint(lake, db, gate, head, altered.unwrap_or(start), limit)?
                })
            }
            _ => from_start(lake, db, gate, head, limit),
        }
    })
}

fn from_start(
    lake: &Lake,
    db: &dyn Transaction,
    gate: &dyn Gate,
    mut end: Snapshot,
    limit: Option<NonZeroUsize>,
) -> Result<Delta> {
    if let Some(limit) = limit {
        // The last rewrite holds all that came before it, and counts as one commit.
        let (mut commits, mut links) = (Vec::new(), HistoryLinks::of(db));
        let mut next = links.get(end.id)?;
        while let Some(link) = next.take().filter(|link| !link.is_expired) {
            if link.data == link.id {
                commits.push(link.id);
            }
            let builds_on_earlier = link.operation.keeps_rows()
                || matches!(link.operation, Operation::Append | Operation::Rollback);
            if let Some(earlier) = link.follows.filter(|_| builds_on_earlier) {
                next = links.get(earlier)?;
            }
        }
        if commits.len() > limit.get() {
            end = snapshots::load(db, commits[commits.len() - limit.get()])?;
        }
    }
    Ok(Delta::everything(lake.contents(gate, &end)?, Some(end.position())))
}

pub(super) fn from_checkpoint(
    lake: &Lake,
    db: &dyn Transaction,
    gate: &dyn Gate,
    mut end: Snapshot,
    mut start: Snapshot,
    limit: Option<NonZeroUsize>,
) -> Result<Delta> {
    let mut appends = appends_between(db, &start, end.id)?;
    if let Ok(appends) = &mut appends {
        if let Some(limit) = limit.filter(|limit| appends.len() > limit.get()) {
            appends.truncate(limit.get());
            end = snapshots::load(db, appends[limit.get() - 1])?;
        }
        // The three views have the same columns, even if an append added one.
        start.schema.clone_from(&end.schema);
    } else if let Some(limit) = limit {
        // A body that reads `current` still sees each commit.
        let commits = commits_between(db, &start, end.id)?;
        if let Some(link) = commits.get(limit.get() - 1).filter(|_| commits.len() > limit.get()) {
            if link.is_expired {
                return Ok(Delta { end: Some(end.position()), ..passed_over(link.id) });
            }
            end = snapshots::load(db, link.id)?;
        }
    }
    let current = lake.contents(gate, &end)?;
    let added: Result<Arc<dyn Contents>, NoDelta> = match appends {
        Ok(appends) if appends.is_empty() => Ok(Arc::new(Nothing { like: Some(current.clone()) })),
        Ok(appends) => {
            Ok(Arc::new(SnapshotContents::new(lake, gate, end.clone(), Selection::AddedBy(appends))?))
        }
        Err(reason) => Err(reason),
    };
    let feed = match &added {
        Ok(added) => Ok(Feed::of_appended(added.clone())),
        Err(_) if start.is_expired => Err(expired(start.id)),
        Err(_) => super::feed::between(lake, db, gate, &start, &end)?,
    };
    let previous = if start.is_expired { Err(expired(start.id)) } else { Ok(lake.contents(gate, &start)?) };
    Ok(Delta {
        added,
        previous,
        current,
        feed,
        end: Some(end.position()),
        is_unmarked: false,
        follows_alteration: false,
    })
}

/// The appends after `start` up to `end`, oldest first, if nothing else changed the data.
pub(super) fn appends_between(
    db: &dyn Transaction,
    start: &Snapshot,
    end: SnapshotId,
) -> Result<Result<Vec<SnapshotId>, NoDelta>> {
    let mut appends = Vec::new();
    let (mut links, mut next) = (HistoryLinks::of(db), Some(end));
    // A child's id is above its parent's, so a walk that passes below the start has missed it.
    while let Some(id) = next.filter(|id| *id >= start.data) {
        let Some(link) = links.get(id)? else {
            return Ok(Err(expired(id)));
        };
        // The start itself may be a compaction or a rollback that is not on this path.
        if link.data == start.data {
            appends.reverse();
            return Ok(Ok(appends));
        }
        let what = match link.operation {
            Operation::Append if link.is_expired => return Ok(Err(expired(id))),
            Operation::Append => {
                appends.push(id);
                None
            }
            Operation::Compact
            | Operation::Rekey
            | Operation::Reorder
            | Operation::Repair
            | Operation::State => None,
            Operation::Create | Operation::Rollback => None,
            Operation::Replace => Some("was replaced"),
            Operation::Alter | Operation::Convert => Some("had a column renamed or retyped"),
            Operation::Upsert => Some("had rows or files overwritten by an upsert"),
            Operation::Delete => Some("had rows or files deleted"),
            Operation::ReplaceWhere => Some("had rows replaced by `replace_where`"),
        };
        if let Some(what) = what {
            return Ok(Err(NoDelta::Rewritten(format!("{what} in snapshot {id}"))));
        }
        next = link.follows;
    }
    Ok(Err(NoDelta::Rewritten(format!(
        "no longer descends from snapshot {}, after a rollback or on another branch",
        start.id
    ))))
}

/// The commits that changed the data after `start` up to `end`, oldest first.
pub(super) fn commits_between(
    db: &dyn Transaction,
    start: &Snapshot,
    end: SnapshotId,
) -> Result<Vec<HistoryLink>> {
    let mut links = HistoryLinks::of(db);
    let (mut commits, mut next) = (Vec::new(), links.get(end)?);
    while let Some(link) = next.filter(|link| link.data > start.data) {
        next = links.before(&link)?;
        commits.extend((link.data == link.id).then_some(link));
    }
    commits.reverse();
    Ok(commits)
}

/// A feed passes over a commit that only reorders. Between states that do not build on each other it passes over nothing.
pub(super) fn was_reordered(db: &dyn Transaction, then: Position, now: Position) -> Result<bool> {
    let (mut links, mut next) = (HistoryLinks::of(db), Some(now.snapshot));
    while let Some(id) = next.filter(|id| *id >= then.data) {
        match links.get(id)? {
            Some(link) if link.data == then.data => {
                return Ok(snapshots::load(db, id)?.position().ordering != then.ordering);
            }
            Some(link) if link.operation != Operation::Reorder => next = link.follows,
            _ => return Ok(true),
        }
    }
    Ok(false)
}

fn passed_over(lost: SnapshotId) -> Delta {
    let refusal = error!(
        NeedsFullRefresh,
        "its `transaction_limit` asks for snapshot {lost} next, which a vacuum has expired; remove the limit for one \
         build to pass over it, or start over with `--full-refresh`"
    );
    Delta::unknown(expired(lost), Arc::new(Unreadable(refusal)))
}

fn expired(id: SnapshotId) -> NoDelta {
    NoDelta::Rewritten(format!("lost snapshot {id} to expiry"))
}
