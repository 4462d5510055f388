//! The SQLite database that says which files make each dataset.

pub(super) mod branches;
pub(super) mod checkpoints;
pub(super) mod datasets;
pub(super) mod files;
pub(super) mod heads;
pub(super) mod ids;
pub(super) mod imports;
mod migrations;
pub(super) mod moves;
pub(super) mod publications;
pub(super) mod runs;
pub(super) mod snapshots;
pub(super) mod storage;
pub(super) mod trim;
pub(super) mod upkeep;
mod values;

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

pub(crate) use self::datasets::Entry;
pub(crate) use self::heads::Seed;
pub(super) use self::migrations::FormatVersion;
use self::migrations::MigratedCopy;
pub(crate) use self::snapshots::Snapshot;
use crate::error::{Error, Result, bail, error};

/// "LKFM", so that another program's database is not taken for a catalog.
const APPLICATION_ID: i32 = 0x4C4B_464D;
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// Whether a change is made, or only worked out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Real,
    DryRun,
}

pub(super) struct Catalog(Mutex<Connections>);

struct Connections {
    file: Connection,
    /// For as long as the file is in an older format.
    migrated: Option<MigratedCopy>,
}

impl Catalog {
    pub fn open(path: &Path, may_create: bool) -> Result<Self> {
        let lost = || {
            error!(
                Damaged,
                "it has data files, but {} is missing or empty; restore it from a backup",
                path.display()
            )
        };
        if !may_create && !path.exists() {
            return Err(lost());
        }
        let db = Connection::open(path).sql()?;
        db.busy_timeout(BUSY_TIMEOUT).sql()?;
        db.set_prepared_statement_cache_capacity(64);
        let number = |pragma| db.pragma_query_value(None, pragma, |row| row.get::<_, i32>(0)).sql();
        let is_new = match (number("application_id")?, number("user_version")?) {
            (0, 0) if number("schema_version")? == 0 => true,
            (APPLICATION_ID, _) => FormatVersion::of(&db).map(|_| false)?,
            _ => bail!(Damaged, "{} is not a Lakeform catalog; choose another folder", path.display()),
        };
        // `fullfsync` is what makes a sync reach the disk on macOS.
        db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;")
            .sql()?;
        if is_new {
            if !may_create {
                return Err(lost());
            }
            db.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {}
                 PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}; COMMIT;",
                include_str!("tables.sql"),
                FormatVersion::PRESENT.0
            ))
            .sql()?;
        }
        let migrated = MigratedCopy::of(&db, &mut None)?;
        Ok(Self(Mutex::new(Connections { file: db, migrated })))
    }

    /// The file's format, if it is not the present one.
    pub fn older_format(&self) -> Result<Option<FormatVersion>> {
        let connections = self.connections();
        let found =
            connections.migrated.as_ref().map(|_| FormatVersion::of(&connections.file)).transpose()?;
        Ok(found.filter(|found| *found != FormatVersion::PRESENT))
    }

    pub fn copy_to(&self, path: &Path) -> Result<()> {
        migrations::copy_to_file(&self.connections().file, path)
    }

    /// The caller has made sure that no older program has the file open.
    pub fn migrate(&self) -> Result<()> {
        let mut connections = self.connections();
        migrations::migrate(&mut connections.file)?;
        connections.migrated = None;
        Ok(())
    }

    /// For a table that is the same in every format, and that even a command which only reads may write.
    pub fn write_in_any_format<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let Connections { file, migrated } = &mut *self.connections();
        let value = transaction(file, TransactionBehavior::Immediate, Effect::Real, work)?;
        *migrated = MigratedCopy::of(file, &mut None)?;
        Ok(value)
    }

    fn connections(&self) -> MutexGuard<'_, Connections> {
        // A panic rolled its transaction back, so the connection is still good.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads one consistent state.
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with_connection(Effect::DryRun, |db| {
            transaction(db, TransactionBehavior::Deferred, Effect::DryRun, work)
        })
    }

    /// Keeps other writers out, so `work` must be short. A dry run does the same work and takes it back,
    /// so it cannot promise what a real one would not do.
    pub fn change<T>(&self, effect: Effect, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.with_connection(effect, |db| transaction(db, TransactionBehavior::Immediate, effect, work))
    }

    /// As `change`, with the foreign keys checked once, at the end.
    pub fn change_in_bulk<T>(
        &self,
        effect: Effect,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        let checked = |db: &Connection| {
            let value = work(db)?;
            if row(db, "SELECT 1 FROM pragma_foreign_key_check LIMIT 1", [], |_| Ok(()))?.is_some() {
                bail!(
                    Damaged,
                    "the catalog would refer to rows that it lacks, so nothing was changed; run `audit`"
                );
            }
            Ok(value)
        };
        self.with_connection(effect, |db| {
            db.pragma_update(None, "foreign_keys", false).sql()?;
            let outcome = transaction(db, TransactionBehavior::Immediate, effect, checked);
            db.pragma_update(None, "foreign_keys", true).sql().and(outcome)
        })
    }

    /// Writes the file afresh, so that nothing that was deleted is left in it, and empties its log.
    /// False if a reader kept the log from being emptied.
    pub fn shrink(&self) -> Result<bool> {
        self.with_connection(Effect::Real, |db| {
            db.execute_batch("VACUUM").sql()?;
            // Writers wait for as long as this does.
            db.busy_timeout(Duration::from_secs(2)).sql()?;
            let is_busy = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
            db.busy_timeout(BUSY_TIMEOUT).and(is_busy).map(|is_busy| !is_busy).sql()
        })
    }

    fn with_connection<T>(
        &self,
        effect: Effect,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let Connections { file, migrated } = &mut *self.connections();
        if migrated.is_some() {
            *migrated = MigratedCopy::of(file, migrated)?;
        }
        let db = match (migrated, effect) {
            (None, _) => file,
            (Some(copy), Effect::DryRun) => &mut copy.db,
            (Some(_), Effect::Real) => {
                bail!(Unsupported, "the catalog cannot be written in its older format")
            }
        };
        work(db)
    }
}

fn transaction<T>(
    db: &mut Connection,
    behavior: TransactionBehavior,
    effect: Effect,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    let transaction = db.transaction_with_behavior(behavior).sql()?;
    let value = work(&transaction)?;
    match effect {
        Effect::Real => transaction.commit().sql()?,
        Effect::DryRun => transaction.rollback().sql()?,
    }
    Ok(value)
}

/// Not `From`, which would make `rusqlite` part of the public API.
trait Sql<T> {
    fn sql(self) -> Result<T>;
}

impl<T> Sql<T> for rusqlite::Result<T> {
    fn sql(self) -> Result<T> {
        self.map_err(describe)
    }
}

fn describe(cause: rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
            error!(Damaged, "the catalog is damaged ({cause}); restore it from a backup")
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            error!(Busy, "another program has the catalog locked; let it finish or close it, and run again")
        }
        Some(_) => error!(Io, "the catalog cannot be used ({cause}); check the disk's space and permissions"),
    }
}

fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

fn rows<T>(
    db: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(sql).and_then(|mut query| query.query_map(parameters, read)?.collect()).sql()
}

fn row<T>(
    db: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Option<T>> {
    Ok(rows(db, sql, parameters, read)?.pop())
}

/// Returns the id of the row last inserted.
fn execute(db: &Connection, sql: &str, parameters: impl rusqlite::Params) -> Result<i64> {
    db.prepare_cached(sql).and_then(|mut statement| statement.execute(parameters)).sql()?;
    Ok(db.last_insert_rowid())
}
