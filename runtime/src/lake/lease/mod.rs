//! Who is using the lake, and for what.
//!
//! Each open lake has a lease, which shows others that its process is alive. Claims, holds and uncommitted files count
//! for as long as their lease does. A folder keeps leases with the operating system's locks, and PostgreSQL with its own.

mod claims;
mod folder;
mod holds;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub(super) use self::claims::ClaimRecord;
#[cfg(feature = "postgres")]
pub(super) use self::claims::until_free;
pub(super) use self::folder::{FolderGate, FolderLease, newest_format_of};
pub(super) use self::holds::{SnapshotHold, SnapshotHolds, Span};
use super::catalog::Transaction;
use crate::error::{About, Result};
use crate::store::Claim;

/// Work that one process does at a time.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Turn {
    Vacuuming,
    Publishing,
}

pub(super) trait Lease: Send + Sync {
    /// What the names of this process's new data files start with, so that a vacuum leaves them while it lives.
    fn token(&self) -> String;

    /// On this machine, for scratch files.
    fn folder(&self) -> &Path;

    fn holds(&self) -> &Arc<SnapshotHolds>;

    /// It is taken before the catalog.
    fn gate(&self) -> Result<Box<dyn Gate + '_>>;

    /// Those of the tokens whose leases are alive. The others can commit nothing from now on.
    fn living(&self, tokens: &BTreeSet<&str>) -> Result<HashSet<String>>;

    /// Those of every living process.
    fn claims(&self) -> Result<Vec<ClaimRecord>>;

    /// Records the claim, unless `may_proceed` finds a reason in the living ones. No other is made in between.
    fn try_claim(
        &self,
        claim: &ClaimRecord,
        may_proceed: &dyn Fn(&[ClaimRecord]) -> Result<bool>,
    ) -> Result<Option<Claim>>;

    fn wait_for_turn(&self, turn: Turn) -> Result<Claim>;

    /// For work that writes files before it claims anything. A lease that is lost meanwhile is not replaced, so the
    /// work fails, as it does under a claim.
    fn forbid_renewal(&self) -> Result<Claim>;

    /// Calls `work` only if no other process is using the lake, and says whether it did.
    fn when_alone(&self, work: &dyn Fn() -> Result<()>) -> Result<bool>;

    fn scratch(&self) -> Result<TempDir> {
        tempfile::Builder::new().prefix("run-").tempdir_in(self.folder()).at(self.folder())
    }
}

/// Keeps a snapshot from expiring between being found and being held.
pub(super) trait Gate {
    /// For a reader, after its transaction. False if the snapshots that it found and held must be found again.
    fn confirm_holds(&self) -> Result<bool>;

    /// For a vacuum, inside its transaction: what every process holds. A later hold is of what that transaction leaves.
    fn all_holds(&self, db: &dyn Transaction) -> Result<Vec<Span>>;
}
