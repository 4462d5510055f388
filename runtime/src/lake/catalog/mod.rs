//! The database that says which files make each dataset.
//!
//! Its queries are written once, in the SQL that SQLite and PostgreSQL have in common.

pub(super) mod branches;
pub(super) mod checkpoints;
pub(super) mod datasets;
pub(super) mod dump;
pub(super) mod files;
pub(super) mod heads;
pub(super) mod ids;
pub(super) mod imports;
mod migrations;
pub(super) mod moves;
pub(super) mod publications;
pub(super) mod runs;
pub(super) mod snapshots;
pub(super) mod sqlite;
pub(super) mod storage;
pub(super) mod transaction;
pub(super) mod trim;
pub(super) mod upkeep;
pub(super) mod values;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::datasets::Entry;
pub(crate) use self::heads::Seed;
pub(super) use self::migrations::FormatVersion;
pub(crate) use self::snapshots::Snapshot;
use self::storage::StorageRecord;
pub(super) use self::transaction::Transaction;
use self::transaction::{Numbered, among, execute, params, row, rows};
use crate::error::{Error, Result, error};

/// Whether a change is made, or only worked out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Real,
    DryRun,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TransactionMode {
    /// Of one consistent state.
    Read,
    /// With every other writer kept out.
    Change(Effect),
    /// The same, with the foreign keys checked once, at the end.
    ChangeInBulk(Effect),
}

/// What a lake is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Use,
    /// It may have been disabled by a move.
    Move,
    /// It is a backup, which nothing writes. So it may be on a network file system.
    Restore,
}

/// Where deleted values may still be, after a catalog was shrunk.
#[cfg_attr(not(feature = "postgres"), expect(dead_code))]
pub(super) enum Residue {
    FileLog,
    ServerLog,
    ServerTables,
}

/// What disables a catalog whose lake has gone elsewhere.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Departure {
    /// Without its secrets.
    pub to: String,
    /// Where the new catalog has the data files.
    pub storage: StorageRecord,
    pub has_arrived: bool,
}

impl Departure {
    pub fn refusal(&self) -> Error {
        let to = &self.to;
        match self.has_arrived {
            true => error!(Denied, "the lake was moved to {to}; set `lake` to that"),
            false => error!(
                Busy,
                "the lake is being moved to {to}; if that `move` was stopped, run it again to finish, or with `--undo`"
            ),
        }
    }
}

/// What keeps a catalog's tables.
pub(super) trait CatalogDatabase: Send + Sync {
    /// Calls `work` once, and commits only a real change that it finished.
    fn transaction(
        &self,
        mode: TransactionMode,
        work: &mut dyn FnMut(&dyn Transaction) -> Result<()>,
    ) -> Result<()>;

    /// Writes the tables afresh, so that nothing that was deleted is left in them. A database for which that is
    /// costly may leave it out unless it `has_lost_values` of rows.
    fn shrink(&self, has_lost_values: bool) -> Result<Vec<Residue>>;

    fn departure(&self) -> Result<Option<Departure>>;

    /// Once this returns with `Some`, only a `move` can use the catalog.
    fn set_departure(&self, departure: Option<&Departure>) -> Result<()>;
}

pub(super) struct Catalog(pub Arc<dyn CatalogDatabase>);

impl Catalog {
    /// Reads one consistent state.
    pub fn read<T>(&self, work: impl FnOnce(&dyn Transaction) -> Result<T>) -> Result<T> {
        self.transaction(TransactionMode::Read, work)
    }

    /// Keeps other writers out, so `work` must be short. A dry run does the same work and takes it back,
    /// so it cannot promise what a real one would not do.
    pub fn change<T>(&self, effect: Effect, work: impl FnOnce(&dyn Transaction) -> Result<T>) -> Result<T> {
        self.transaction(TransactionMode::Change(effect), work)
    }

    pub fn transaction<T>(
        &self,
        mode: TransactionMode,
        work: impl FnOnce(&dyn Transaction) -> Result<T>,
    ) -> Result<T> {
        let (mut work, mut value) = (Some(work), None);
        self.0.transaction(mode, &mut |db| {
            value = work.take().map(|work| work(db)).transpose()?;
            Ok(())
        })?;
        value.ok_or_else(|| error!(Io, "the catalog passed over a transaction"))
    }
}
