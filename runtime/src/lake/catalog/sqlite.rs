//! The catalog as a file in the lake's folder.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use chrono::{DateTime, Utc};
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, TransactionBehavior, params_from_iter};

use super::migrations::{self, FormatVersion, MigratedCopy};
use super::values::{Json, Row, Value, damaged};
use super::{CatalogDatabase, Departure, Effect, Numbered, Purpose, Residue, Transaction, TransactionMode};
use super::{execute, params, row, rows};
use crate::error::{Error, Result, bail, error};

/// "LKFM", so that another program's database is not taken for a catalog.
const APPLICATION_ID: i32 = 0x4C4B_464D;
/// "LKMV". With it, programs of every version refuse a catalog that was moved.
const MOVED_APPLICATION_ID: i32 = 0x4C4B_4D56;
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
pub(super) const TABLES: &str = include_str!("tables.sql");

pub struct CatalogFile(Mutex<Connections>);

struct Connections {
    file: Connection,
    /// For as long as the file is in an older format.
    migrated: Option<MigratedCopy>,
}

impl CatalogFile {
    pub(in crate::lake) fn open(path: &Path, may_create: bool, purpose: Purpose) -> Result<Self> {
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
            (APPLICATION_ID | MOVED_APPLICATION_ID, _) => FormatVersion::of(&db).map(|_| false)?,
            _ => bail!(Damaged, "{} is not a Lakeform catalog; choose another folder", path.display()),
        };
        if let Some(departure) = departure_of(&db)?.filter(|_| purpose != Purpose::Move) {
            return Err(departure.refusal());
        }
        // `fullfsync` is what makes a sync reach the disk on macOS.
        db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;")
            .sql()?;
        if is_new {
            if !may_create {
                return Err(lost());
            }
            db.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {TABLES}
                 PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}; COMMIT;",
                FormatVersion::PRESENT.0
            ))
            .sql()?;
        }
        let migrated = MigratedCopy::of(&db, &mut None)?;
        Ok(Self(Mutex::new(Connections { file: db, migrated })))
    }

    /// The file's format, if it is not the present one.
    pub(in crate::lake) fn older_format(&self) -> Result<Option<FormatVersion>> {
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
    pub fn write_in_any_format<T>(&self, work: impl FnOnce(&dyn Transaction) -> Result<T>) -> Result<T> {
        let Connections { file, migrated } = &mut *self.connections();
        let value = transaction(file, TransactionBehavior::Immediate, Effect::Real, work)?;
        *migrated = MigratedCopy::of(file, &mut None)?;
        Ok(value)
    }

    fn connections(&self) -> MutexGuard<'_, Connections> {
        // A panic rolled its transaction back, so the connection is still good.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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

impl CatalogDatabase for CatalogFile {
    fn transaction(
        &self,
        mode: TransactionMode,
        work: &mut dyn FnMut(&dyn Transaction) -> Result<()>,
    ) -> Result<()> {
        match mode {
            TransactionMode::Read => self.with_connection(Effect::DryRun, |db| {
                transaction(db, TransactionBehavior::Deferred, Effect::DryRun, work)
            }),
            TransactionMode::Change(effect) => self
                .with_connection(effect, |db| transaction(db, TransactionBehavior::Immediate, effect, work)),
            TransactionMode::ChangeInBulk(effect) => self.with_connection(effect, |db| {
                db.pragma_update(None, "foreign_keys", false).sql()?;
                let checked = |db: &dyn Transaction| work(db).and_then(|()| require_referred_rows(db));
                let outcome = transaction(db, TransactionBehavior::Immediate, effect, checked);
                db.pragma_update(None, "foreign_keys", true).sql().and(outcome)
            }),
        }
    }

    fn shrink(&self, _: bool) -> Result<Vec<Residue>> {
        self.with_connection(Effect::Real, |db| {
            db.execute_batch("VACUUM").sql()?;
            // Writers wait for as long as this does.
            db.busy_timeout(Duration::from_secs(2)).sql()?;
            let is_busy = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
            let is_busy = db.busy_timeout(BUSY_TIMEOUT).and(is_busy).sql()?;
            Ok(Vec::from_iter(is_busy.then_some(Residue::FileLog)))
        })
    }

    fn departure(&self) -> Result<Option<Departure>> {
        departure_of(&self.connections().file)
    }

    fn set_departure(&self, departure: Option<&Departure>) -> Result<()> {
        self.write_in_any_format(|db| {
            let id = if departure.is_some() { MOVED_APPLICATION_ID } else { APPLICATION_ID };
            execute(db, &format!("PRAGMA application_id = {id}"), params![])?;
            execute(db, "DROP TABLE IF EXISTS departure", params![])?;
            departure.map_or(Ok(()), |departure| {
                execute(db, "CREATE TABLE departure (record TEXT NOT NULL) STRICT", params![])?;
                execute(db, "INSERT INTO departure VALUES (?)", params![Json(departure)])
            })
        })
    }
}

fn departure_of(db: &Connection) -> Result<Option<Departure>> {
    if db.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0)).sql()?
        != MOVED_APPLICATION_ID
    {
        return Ok(None);
    }
    row(db, "SELECT record FROM departure", params![], |row| Ok(row.get::<Json<_>>(0)?.0))
}

/// The rows that the connection has written.
pub fn changes_so_far(db: &dyn Transaction) -> Result<Option<i64>> {
    row(db, "SELECT total_changes()", params![], |row| row.get(0))
}

fn require_referred_rows(db: &dyn Transaction) -> Result<()> {
    if row(db, "SELECT 1 FROM pragma_foreign_key_check LIMIT 1", params![], |_| Ok(()))?.is_some() {
        bail!(Damaged, "the catalog would refer to rows that it lacks, so nothing was changed; run `audit`");
    }
    Ok(())
}

fn transaction<T>(
    db: &mut Connection,
    behavior: TransactionBehavior,
    effect: Effect,
    work: impl FnOnce(&dyn Transaction) -> Result<T>,
) -> Result<T> {
    let transaction = db.transaction_with_behavior(behavior).sql()?;
    let value = work(&*transaction)?;
    match effect {
        Effect::Real => transaction.commit().sql()?,
        Effect::DryRun => transaction.rollback().sql()?,
    }
    Ok(value)
}

impl Transaction for Connection {
    fn query(&self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>> {
        let mut statement = self.prepare_cached(sql).sql()?;
        let width = statement.column_count();
        let read = |row: &rusqlite::Row| {
            let value = |column| match row.get_ref(column)? {
                ValueRef::Text(_) => row.get(column).map(Value::Text),
                _ => row.get(column).map(Value::Integer),
            };
            (0..width).map(value).collect::<rusqlite::Result<_>>().map(Row)
        };
        statement.query_map(params_from_iter(parameters), read).and_then(Iterator::collect).sql()
    }

    fn execute(&self, sql: &str, parameters: Vec<Value>) -> Result<()> {
        self.prepare_cached(sql)
            .and_then(|mut statement| statement.execute(params_from_iter(parameters)))
            .map(drop)
            .sql()
    }

    fn last_id(&self, table: Numbered) -> Result<i64> {
        let sql = format!(
            "SELECT max(coalesce((SELECT seq FROM sqlite_sequence WHERE name = '{0}'), 0), coalesce((SELECT max(id) FROM {0}), 0))",
            table.name()
        );
        Ok(row(self, &sql, params![], |row| row.get(0))?.unwrap_or(0))
    }

    fn set_last_id(&self, table: Numbered, id: i64) -> Result<()> {
        // Nothing outlives a row of the other tables, so their ids may be used again.
        if matches!(table, Numbered::Checkpoints | Numbered::Files | Numbered::Snapshots) {
            execute(self, "DELETE FROM sqlite_sequence WHERE name = ?", params![table.name()])?;
            execute(self, "INSERT INTO sqlite_sequence VALUES (?, ?)", params![table.name(), id])?;
        }
        Ok(())
    }

    /// The insert that follows raises the table's count.
    fn next_id(&self, table: Numbered) -> Result<i64> {
        Ok(self.last_id(table)? + 1)
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn faults(&self) -> Result<Vec<String>> {
        let mut found: Vec<String> = rows(self, "PRAGMA integrity_check(20)", params![], |row| row.get(0))?;
        found.retain(|line| line != "ok");
        let sql =
            "SELECT DISTINCT 'a row of `' || \"table\" || '` refers to a missing one of `' || parent || '`'
                   FROM pragma_foreign_key_check";
        found.extend(rows(self, sql, params![], |row| row.get::<String>(0))?);
        Ok(found)
    }
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::Integer(number) => number.to_sql(),
            Self::Text(text) => text.to_sql(),
        }
    }
}

/// Not `From`, which would make `rusqlite` part of the public API.
pub(super) trait Sql<T> {
    fn sql(self) -> Result<T>;
}

impl<T> Sql<T> for rusqlite::Result<T> {
    fn sql(self) -> Result<T> {
        self.map_err(describe)
    }
}

fn describe(cause: rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => damaged(cause),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            error!(Busy, "another program has the catalog locked; let it finish or close it, and run again")
        }
        Some(_) => error!(Io, "the catalog cannot be used ({cause}); check the disk's space and permissions"),
    }
}
