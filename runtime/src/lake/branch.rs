//! Creating, listing, promoting and deleting branches.

use chrono::{DateTime, Utc};
use lakeform_syntax::suggest::quoted;
use rusqlite::Connection;
use serde::Serialize;

use super::catalog::branches;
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

fn written(db: &Connection, branch: &Branch) -> Result<(Vec<Handle>, Vec<Handle>)> {
    let written = branches::written(db, branch)?;
    let conflicts =
        written.iter().filter(|(_, is_conflict)| *is_conflict).map(|(handle, _)| handle.clone()).collect();
    Ok((written.into_iter().map(|(handle, _)| handle).collect(), conflicts))
}

impl Lake {
    /// Without the trunk.
    pub fn branches(&self) -> Result<Vec<BranchSummary>> {
        self.open.catalog.read(|db| {
            let describe = |(name, created_at)| {
                let (datasets, conflicts) = written(db, &name)?;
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

    /// Returns the datasets whose heads and checkpoints became the trunk's.
    pub fn promote(&self, branch: &Branch, effect: Effect) -> Result<Vec<Handle>> {
        self.require_trunk("branch promote")?;
        self.end_branch(branch, &[branch.clone(), Branch::trunk()], effect, |db| {
            let (_, conflicts) = written(db, branch)?;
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
        end: impl Fn(&Connection) -> Result<()>,
    ) -> Result<Vec<Handle>> {
        if branch.is_trunk() {
            bail!(InvalidArgument, "`{branch}` is the trunk, which always stays; name another branch");
        }
        let datasets = |db: &Connection| require_branch(db, branch).and_then(|()| Ok(written(db, branch)?.0));
        loop {
            let handles = self.open.catalog.read(datasets)?;
            let claim = |on| self.open.lease.claim(on, &handles, Claimant::Import);
            let _claims = claimed_on.iter().map(claim).collect::<Result<Vec<_>>>()?;
            let ended = self.change(effect, |db| (datasets(db)? == handles).then(|| end(db)).transpose())?;
            if ended.is_some() {
                return Ok(handles);
            }
        }
    }
}
