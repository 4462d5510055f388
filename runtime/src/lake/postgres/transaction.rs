//! The catalog's SQL on PostgreSQL. Writes are held back, and travel with the next query or with the commit.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use super::settings::Settings;
use super::wire::{Request, Wire};
use crate::error::{Error, Result};
use crate::lake::catalog::Transaction;
use crate::lake::catalog::transaction::Numbered;
use crate::lake::catalog::values::{Row, Value};

/// Bounds the memory that unsent writes take.
const MAX_HELD_BACK: usize = 2000;

/// The last id of each table, by its name.
pub(super) type LastIds = BTreeMap<String, i64>;

pub(super) struct SharedTransaction<'a> {
    wire: &'a Wire,
    now: DateTime<Utc>,
    last_ids: RefCell<LastIds>,
    held_back: RefCell<Vec<Request>>,
    has_written: Cell<bool>,
}

/// Starts a transaction. Every setting is its own, since a pooler may give the next one another session.
pub(super) fn begin(settings: &Settings, mode: &str) -> String {
    let (schema, silence, patience) =
        (&settings.schema, settings.lease.as_millis(), settings.patience().as_millis());
    // The first timeout does not run while a request or a reply is on its way, which those of TCP cover.
    // With little memory, PostgreSQL answers `NOT IN` by a scan for each row.
    format!(
        "BEGIN {mode}; SET LOCAL search_path = \"{schema}\", pg_temp; SET LOCAL jit = off; SET LOCAL work_mem = '256MB';
         SET LOCAL idle_in_transaction_session_timeout = {silence}; SET LOCAL lock_timeout = {patience};
         SET LOCAL tcp_user_timeout = {silence}; SET LOCAL tcp_keepalives_idle = {seconds};
         SET LOCAL tcp_keepalives_interval = {seconds};",
        seconds = settings.lease.as_secs()
    )
}

pub(super) const TO_READ: &str = "ISOLATION LEVEL REPEATABLE READ, READ ONLY";
/// Each statement sees all that was committed before it, and so all that was before its locks.
pub(super) const TO_WRITE: &str = "ISOLATION LEVEL READ COMMITTED, READ WRITE";

impl<'a> SharedTransaction<'a> {
    pub fn new(wire: &'a Wire, now: DateTime<Utc>, last_ids: LastIds) -> Self {
        Self {
            wire,
            now,
            last_ids: last_ids.into(),
            held_back: RefCell::default(),
            has_written: Cell::new(false),
        }
    }

    pub fn has_written(&self) -> bool {
        self.has_written.get()
    }

    /// So that a dry run meets the errors that a real one would.
    pub fn send_writes(&self) -> Result<()> {
        let writes = self.held_back.take();
        if writes.is_empty() { Ok(()) } else { self.wire.exchange(writes).map(drop) }
    }

    pub fn commit(self) -> Result<()> {
        let last_ids = serde_json::to_string(&self.last_ids).map_err(Error::other)?;
        let mut requests = self.held_back.take();
        requests.push(statement("UPDATE lake SET last_ids = ?", vec![Value::Text(Some(last_ids))]));
        // After a failure, it rolls back.
        requests.push(Request::Script("COMMIT".to_owned()));
        self.wire.exchange(requests).map(drop)
    }
}

/// None of the catalog's queries has a `?` in a literal.
pub(super) fn statement(sql: &str, parameters: Vec<Value>) -> Request {
    let mut pieces = sql.split('?');
    let mut numbered = pieces.next().unwrap_or_default().to_owned();
    for (piece, number) in pieces.zip(1..) {
        let is_numbered = piece.starts_with(|next: char| next.is_ascii_digit());
        numbered += &if is_numbered { format!("${piece}") } else { format!("${number}{piece}") };
    }
    Request::Statement(numbered, parameters)
}

impl Transaction for SharedTransaction<'_> {
    fn query(&self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>> {
        self.has_written.update(|has_written| has_written || sql.contains("RETURNING"));
        let mut requests = self.held_back.take();
        requests.push(statement(sql, parameters));
        self.wire.ask(requests)
    }

    fn execute(&self, sql: &str, parameters: Vec<Value>) -> Result<()> {
        self.has_written.set(true);
        self.held_back.borrow_mut().push(statement(sql, parameters));
        if self.held_back.borrow().len() < MAX_HELD_BACK { Ok(()) } else { self.send_writes() }
    }

    fn last_id(&self, table: Numbered) -> Result<i64> {
        Ok(self.last_ids.borrow().get(table.name()).copied().unwrap_or(0))
    }

    fn set_last_id(&self, table: Numbered, id: i64) -> Result<()> {
        self.last_ids.borrow_mut().insert(table.name().to_owned(), id);
        Ok(())
    }

    fn now(&self) -> DateTime<Utc> {
        self.now
    }

    /// It keeps its foreign keys itself, and has no check of its pages that every role may call.
    fn faults(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
