//! Undoes loads and builds, as new commits. Rows and checkpoints go back together, so the next build
//! reads again exactly what the undone ones read.

mod plan;
mod spread;
mod trail;

use std::collections::HashSet;

use serde::Serialize;

use self::trail::Trail;
use super::catalog::moves::{Destination, TRIMMED};
use super::catalog::snapshots::{self, NewSnapshot};
use super::catalog::{branches, files, heads};
use super::{Effect, Lake, Snapshot};
use crate::error::{Result, bail};
use crate::handle::{Handle, SnapshotId};
use crate::lake::catalog::Transaction;
use crate::store::{Claimant, Operation, Store};

/// How far a rollback spreads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// To the other outputs of the runs that it undoes.
    Siblings,
    /// Also to whatever read the rows that it takes away.
    Downstream,
}

#[derive(Serialize)]
pub(crate) struct Rollback {
    /// The named dataset comes first.
    pub restored: Vec<Restored>,
    /// What has read the undone rows, and was left as it is.
    pub affected: Vec<Handle>,
}

#[derive(Serialize)]
pub(crate) struct Restored {
    pub dataset: Handle,
    pub from: Option<SnapshotId>,
    /// `None` is the time before its first write.
    pub to: Option<SnapshotId>,
    pub rows_before: u64,
    pub rows: u64,
    pub files_before: u64,
    pub files: u64,
}

impl Lake {
    /// With no snapshot to go `to`, it undoes the last change to the dataset's rows or their order.
    /// It is refused if it would spread to rows of a `protected` dataset.
    pub fn rollback(
        &self,
        handle: &Handle,
        to: Option<SnapshotId>,
        reach: Reach,
        protected: &HashSet<Handle>,
        effect: Effect,
    ) -> Result<Rollback> {
        let plan = |db: &dyn Transaction, reach| plan::moves(db, &self.branch, handle, to, reach);
        let names = |trails: &[Trail]| trails.iter().map(|trail| trail.handle.clone()).collect::<Vec<_>>();
        self.history(handle, 0)?;
        // Claiming may wait for an import, after which the same command would undo something else.
        let planned = self.open.catalog.read(|db| plan(db, reach))?;
        let _claim = self.claim(&names(&planned), Claimant::Import)?;
        self.change(effect, |db| {
            let trails = plan(db, reach)?;
            let states = |trails: &[Trail]| trails.iter().map(|trail| trail.history.first().map(|at| (at.ordering, at.checkpoint))).collect::<Vec<_>>();
            if states(&trails) != states(&planned) {
                bail!(Conflict, "`{handle}` or what goes back with it has just been written; look at `history {handle}`, and run this again");
            }
            let mut affected = if reach == Reach::Siblings { names(&plan(db, Reach::Downstream)?) } else { Vec::new() };
            let moved: HashSet<&Handle> = trails.iter().map(|trail| &trail.handle).collect();
            affected.retain(|other| !moved.contains(other));
            let may_spread = reach == Reach::Downstream && !protected.is_empty();
            let meant = HashSet::<_>::from_iter(if may_spread { names(&plan(db, Reach::Siblings)?) } else { names(&trails) });
            let restored: Vec<Restored> = trails.iter().map(|trail| self.restore(db, trail)).collect::<Result<_>>()?;
            let is_at_stake = |moved: &&Restored| moved.from != moved.to && protected.contains(&moved.dataset) && !meant.contains(&moved.dataset);
            if let Some(Restored { dataset, .. }) = restored.iter().find(is_at_stake) {
                bail!(
                    NeedsFullRefresh,
                    "`{dataset}` is protected, and would lose all that it has recorded since, which its inputs may no longer give; \
                     to keep that, leave out `--downstream`, or if the loss is meant, add `--discard-history`"
                );
            }
            branches::release_idle_heads(db)?;
            Ok(Rollback { restored, affected })
        })
    }

    fn restore(&self, db: &dyn Transaction, trail: &Trail) -> Result<Restored> {
        let (target, current) = (trail.target(), trail.head.snapshot.as_ref());
        if target.is_some_and(|state| state.id == TRIMMED) {
            bail!(
                NotFound,
                "`{}` would go back to a state that a vacuum has expired and trimmed, so nothing was changed; load it \
                 again, or rebuild it with `--full-refresh`",
                trail.handle
            );
        }
        let wanted = target.and_then(|state| state.snapshot).map(|id| snapshots::load(db, id)).transpose()?;
        let snapshot = match current {
            Some(current) if Some(current.ordering) != wanted.as_ref().map(|wanted| wanted.ordering) => {
                Some(copy(db, &trail.handle, current, wanted.as_ref())?)
            }
            _ => current.map(|current| current.id),
        };
        let destination = Destination {
            snapshot,
            checkpoint: target.and_then(|state| state.checkpoint),
            undo: target.and_then(|state| state.undo),
        };
        let seed = heads::seed(db, &self.branch, &trail.handle)?.and_then(heads::Seed::of_file);
        heads::advance(db, &self.branch, &trail.head.dataset, Some(&trail.head), &destination)?;
        // The bad file is not loaded again, and a corrected one is.
        if let Some(seed) = seed.filter(|seed| Some(seed.data) == current.map(|current| current.data)) {
            heads::mark_seeded(db, &self.branch, &trail.head.dataset, &seed.loaded)?;
        }
        let [before, after] = [current, wanted.as_ref()].map(|at| at.map(|at| at.size).unwrap_or_default());
        Ok(Restored {
            dataset: trail.handle.clone(),
            from: current.map(|current| current.id),
            to: wanted.map(|wanted| wanted.id),
            rows_before: before.rows,
            rows: after.rows,
            files_before: before.files,
            files: after.files,
        })
    }
}

/// A child of `current` with the files of `wanted`, or with none.
fn copy(
    db: &dyn Transaction,
    handle: &Handle,
    current: &Snapshot,
    wanted: Option<&Snapshot>,
) -> Result<SnapshotId> {
    if let Some(wanted) = wanted.filter(|wanted| wanted.is_expired) {
        bail!(
            NotFound,
            "`{handle}` would go back to snapshot {}, which a vacuum has expired, so nothing was changed; load it again, \
             or rebuild it with `--full-refresh`",
            wanted.id
        );
    }
    let like = wanted.unwrap_or(current);
    let new = NewSnapshot {
        dataset: &current.dataset,
        parent: Some(current.id),
        restores: wanted.map(|wanted| wanted.id),
        line: None,
        data: wanted.map(|wanted| wanted.data),
        ordering: wanted.map(|wanted| wanted.ordering),
        operation: Operation::Rollback,
        kind: like.kind,
        schema: like.schema.as_deref(),
        model_card: wanted.and_then(|wanted| wanted.model_card.as_ref()),
        size: wanted.map(|wanted| wanted.size).unwrap_or_default(),
        added_rows: 0,
        author: "rollback",
    };
    let id = snapshots::insert(db, &new, &mut Default::default())?;
    wanted.iter().try_for_each(|wanted| files::fork(db, wanted, id))?;
    Ok(id)
}
