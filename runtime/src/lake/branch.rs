//! Creating, listing, promoting and deleting branches.

use chrono::{DateTime, Utc};
use lakeform_syntax::suggest::{did_you_mean, quoted};
use serde::Serialize;

use super::catalog::Transaction;
use super::catalog::branches::{self, OwnHead};
use super::{Effect, Lake, require_branch};
use crate::error::{Result, bail};
use crate::handle::{Branch, Handle};
use crate::store::Claimant;

#[derive(Serialize)]
pub(crate) struct BranchSummary {
    pub name: Branch,
    pub created_at: DateTime<Utc>,
    pub datasets: Vec<Handle>,
    /// Those that the trunk has changed too, which stop a promotion.
    pub conflicts: Vec<Handle>,
}

/// The datasets of those of the branch's heads that are `wanted`.
fn own(db: &dyn Transaction, branch: &Branch, wanted: fn(&OwnHead) -> bool) -> Result<Vec<Handle>> {
    Ok(branches::own_heads(db, branch)?.into_iter().filter(wanted).map(|head| head.handle).collect())
}

/// The warning for a write that is about to start its branch, whose name may be mistyped.
pub(super) fn warn_of_start(db: &dyn Transaction, branch: &Branch) -> Result<Option<String>> {
    let known = if branch.is_trunk() { return Ok(None) } else { branches::all(db)? };
    let names = known.iter().map(|(name, _)| name.as_str()).chain([Branch::TRUNK]);
    Ok(known.iter().all(|(name, _)| name != branch).then(|| {
        let near = did_you_mean(branch.as_str(), names);
        format!("this started the branch `{branch}`, which `branch delete {branch}` removes{near}")
    }))
}

impl Lake {
    /// Without the trunk.
    pub fn branches(&self) -> Result<Vec<BranchSummary>> {
        self.open.catalog.read(|db| {
            let describe = |(name, created_at)| {
                let datasets = own(db, &name, |head| !head.is_idle)?;
                let conflicts = own(db, &name, |head| head.is_conflict)?;
                Ok(BranchSummary { name, created_at, datasets, conflicts })
            };
            branches::all(db)?.into_iter().map(describe).collect()
        })
    }

    pub fn create_branch(&self, branch: &Branch) -> Result<()> {
        self.require_trunk("branch create")?;
        self.change(Effect::Real, |db| match require_branch(db, branch) {
            Ok(()) => {
                bail!(Conflict, "there already is a branch `{branch}`; use it with `--branch {branch}`")
            }
            Err(_) => branches::create(db, branch),
        })
    }

    /// Makes its heads and checkpoints the trunk's, and returns the datasets that it had written.
    pub fn promote(&self, branch: &Branch, effect: Effect) -> Result<Vec<Handle>> {
        self.require_trunk("branch promote")?;
        self.end_branch(branch, &[branch.clone(), Branch::trunk()], effect, |db| {
            // A lake of format 1 may still have some.
 branches::release_idle_heads(db)?;
 let conflicts = own(db, branch, |head| head.is_conflict)?;
            if !conflicts.is_empty() {
                bail!(
                    Conflict,
                    "the trunk has changed {} since `{branch}` first wrote there, and promoting would lose those \
                     changes; delete the branch and build it again",
                    quoted(&conflicts)
                );
            }
            branches::promote(db, branch)
        })
    }

    /// Returns the datasets that it had written.
    pub fn delete_branch(&self, branch: &Branch, effect: Effect) -> Result<Vec<Handle>> {
        self.end_branch(branch, std::slice::from_ref(branch), effect, |db| branches::delete(db, branch))
    }

    /// Calls `end` with all that the branch wrote claimed on each of `claimed_on`.
    fn end_branch(
        &self,
        branch: &Branch,
        claimed_on: &[Branch],
        effect: Effect,
        end: impl Fn(&dyn Transaction) -> Result<()>,
    ) -> Result<Vec<Handle>> {
        if branch.is_trunk() {
            bail!(InvalidArgument, "`{branch}` is the trunk, which always stays; name another branch");
        }
        let datasets =
            |db: &dyn Transaction| require_branch(db, branch).and_then(|()| own(db, branch, |_| true));
        loop {
            let handles = self.open.catalog.read(datasets)?;
            let claim = |on| self.open.lease.claim(on, &handles, Claimant::Import);
            let _claims = claimed_on.iter().map(claim).collect::<Result<Vec<_>>>()?;
            let written = |db: &dyn Transaction| {
                own(db, branch, |head| !head.is_idle).and_then(|written| end(db).map(|()| written))
            };
            if let Some(written) =
                self.change(effect, |db| (datasets(db)? == handles).then(|| written(db)).transpose())?
            {
                return Ok(written);
            }
        }
    }
}
