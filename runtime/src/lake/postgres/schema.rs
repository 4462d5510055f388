//! Finding a lake's tables in a database, and creating them.

use chrono::Utc;

use super::settings::Settings;
use super::transaction::{LastIds, SharedTransaction, TO_WRITE, begin, statement};
use super::wire::{Request, Wire, is_lost};
use crate::error::{ErrorKind, Result, bail};
use crate::lake::catalog::transaction::{execute, params, values};
use crate::lake::catalog::{FormatVersion, Transaction};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Writer,
    Reader,
}

/// `None` if the schema is absent or empty.
pub(super) fn role_in(wire: &Wire, settings: &Settings) -> Result<Option<Role>> {
    let sql = "SELECT count(*), count(*) FILTER (WHERE relname IN ('lake', 'heads', 'holds')),
                      bool_or(relname = 'heads' AND has_table_privilege(class.oid, 'INSERT')),
                      bool_or(has_schema_privilege(space.oid, 'USAGE'))
               FROM pg_catalog.pg_class AS class JOIN pg_catalog.pg_namespace AS space ON space.oid = relnamespace
               WHERE nspname = ? AND relkind = 'r'";
    let found = wire.ask(vec![statement(sql, values(params![settings.schema])?)])?;
    let schema = &settings.schema;
    match found.first().map(<(i64, i64, Option<bool>, Option<bool>)>::try_from).transpose()? {
        None | Some((0, ..)) => Ok(None),
        Some((_, 3, _, Some(false))) => {
            bail!(
                Denied,
                "this role may not use the schema `{schema}`; grant it the rights that docs/team.md lists"
            )
        }
        Some((_, 3, may_write, _)) => {
            Ok(Some(if may_write == Some(true) { Role::Writer } else { Role::Reader }))
        }
        Some(_) => bail!(
            InvalidArgument,
            "the schema `{schema}` has another program's tables; name another with `?schema=NAME`"
        ),
    }
}

/// Begins a transaction.
pub(super) fn lock_out_creators(wire: &Wire, settings: &Settings) -> Result<()> {
    let lock =
        format!("SELECT pg_advisory_xact_lock(hashtextextended('lakeform creates {}', 0))", settings.schema);
    wire.exchange(vec![Request::Script(begin(settings, TO_WRITE) + &lock)]).map(drop)
}

/// False if the lake is there already.
pub(super) fn create(
    wire: &Wire,
    settings: &Settings,
    fill: &dyn Fn(&dyn Transaction) -> Result<()>,
) -> Result<bool> {
    let schema = &settings.schema;
    lock_out_creators(wire, settings)?;
    if role_in(wire, settings)?.is_some() {
        return Ok(false);
    }
    let is_narrow = "SELECT 1 WHERE current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII')";
    if !wire.ask(vec![statement(is_narrow, Vec::new())])?.is_empty() {
        bail!(
            InvalidArgument,
            "the database's encoding cannot hold every text; use one whose encoding is UTF8"
        );
    }
    // `IF NOT EXISTS` would still need the right to create one.
    let exists =
        statement("SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = ?", values(params![schema])?);
    let make = if wire.ask(vec![exists])?.is_empty() {
        format!("CREATE SCHEMA \"{schema}\";")
    } else {
        String::new()
    };
    wire.exchange(vec![Request::Script(make + include_str!("tables.sql"))])?;
    let db = SharedTransaction::new(wire, Utc::now(), LastIds::new());
    execute(&db, "INSERT INTO lake (format) VALUES (?)", params![FormatVersion::PRESENT.0])?;
    fill(&db)?;
    db.send_writes()?;
    match db.commit() {
        Err(lost) if is_lost(&lost) => Err(lost.of_kind(ErrorKind::OutcomeUnknown)),
        outcome => outcome.map(|()| true),
    }
}
