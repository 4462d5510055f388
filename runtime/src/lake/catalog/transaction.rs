//! One open transaction, in either database.

use chrono::{DateTime, Utc};

use super::values::{Row, ToValue, Value};
use crate::error::Result;

/// Parameters are written `?` or `?1`.
pub trait Transaction {
    fn query(&self, sql: &str, parameters: Vec<Value>) -> Result<Vec<Row>>;

    /// It may be sent with the next query or with the commit, and only then fail.
    fn execute(&self, sql: &str, parameters: Vec<Value>) -> Result<()>;

    /// The greatest id that the table has given out.
    fn last_id(&self, table: Numbered) -> Result<i64>;

    fn set_last_id(&self, table: Numbered, id: i64) -> Result<()>;

    /// By the one clock that all who share the catalog agree on.
    fn now(&self) -> DateTime<Utc>;

    /// What the database finds wrong with its own tables.
    fn faults(&self) -> Result<Vec<String>>;

    /// Needs no reply from the database, as an id that an `INSERT` returned would.
    fn next_id(&self, table: Numbered) -> Result<i64> {
        let id = self.last_id(table)? + 1;
        self.set_last_id(table, id).map(|()| id)
    }
}

/// The tables whose rows are numbered in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbered {
    Checkpoints,
    Files,
    Moves,
    Runs,
    Schemas,
    Snapshots,
}

impl Numbered {
    pub const ALL: [Self; 6] =
        [Self::Checkpoints, Self::Files, Self::Moves, Self::Runs, Self::Schemas, Self::Snapshots];

    pub fn name(self) -> &'static str {
        match self {
            Self::Checkpoints => "checkpoints",
            Self::Files => "files",
            Self::Moves => "moves",
            Self::Runs => "runs",
            Self::Schemas => "schemas",
            Self::Snapshots => "snapshots",
        }
    }
}

macro_rules! params {
    ($($value:expr),* $(,)?) => {
        &[$(&$value as &dyn $crate::lake::catalog::values::ToValue),*]
    };
}

pub(in crate::lake) use params;

pub fn values(parameters: &[&dyn ToValue]) -> Result<Vec<Value>> {
    parameters.iter().map(|parameter| parameter.to_value()).collect()
}

pub fn rows<T>(
    db: &dyn Transaction,
    sql: &str,
    parameters: &[&dyn ToValue],
    mut read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    db.query(sql, values(parameters)?)?.into_iter().map(|row| read(&row)).collect()
}

pub fn row<T>(
    db: &dyn Transaction,
    sql: &str,
    parameters: &[&dyn ToValue],
    read: impl FnMut(&Row) -> Result<T>,
) -> Result<Option<T>> {
    Ok(rows(db, sql, parameters, read)?.pop())
}

pub fn execute(db: &dyn Transaction, sql: &str, parameters: &[&dyn ToValue]) -> Result<()> {
    db.execute(sql, values(parameters)?)
}

/// For a query in which `(VALUES ..)` stands for `list`. A long list takes several, so no order spans them.
pub fn among<T>(
    db: &dyn Transaction,
    sql: &str,
    parameters: &[&dyn ToValue],
    list: &[impl ToValue],
    mut read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    const AT_ONCE: usize = 2000;
    let mut found = Vec::new();
    for some in list.chunks(AT_ONCE) {
        let marks: Vec<_> = (1..=some.len()).map(|at| format!("(?{})", parameters.len() + at)).collect();
        let sql = sql.replace("(VALUES ..)", &format!("(VALUES {})", marks.join(", ")));
        let all: Vec<_> =
            parameters.iter().copied().chain(some.iter().map(|one| one as &dyn ToValue)).collect();
        found.extend(rows(db, &sql, &all, &mut read)?);
    }
    Ok(found)
}
