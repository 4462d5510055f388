//! A session as a catalog's database.

use super::lease::SharedCatalog;
use super::session::Session;
use super::wire::Request;
use crate::error::Result;
use crate::lake::catalog::transaction::{among, execute, params, row};
use crate::lake::catalog::values::Json;
use crate::lake::catalog::{CatalogDatabase, Departure, Effect, Residue, Transaction, TransactionMode};

/// They have values of rows: bounds, marks and messages.
const TABLES_WITH_VALUES: [&str; 3] = ["files", "runs", "checkpoints"];

impl CatalogDatabase for SharedCatalog {
    fn transaction(
        &self,
        mode: TransactionMode,
        work: &mut dyn FnMut(&dyn Transaction) -> Result<()>,
    ) -> Result<()> {
        self.session().transaction(mode, |db, _| work(db))
    }

    /// It holds up every machine's readers, so it is done only while it is owed.
    fn shrink(&self, has_lost_values: bool) -> Result<Vec<Residue>> {
        let mut session = self.session();
        if has_lost_values {
            set_owed(&mut session, true)?;
        }
        let before = files_if_owed(&mut session)?;
        if before.is_empty() {
            return Ok(Vec::new());
        }
        let tables = TABLES_WITH_VALUES.map(|table| format!("\"{}\".{table}", session.settings.schema));
        session.start(vec![Request::Script(format!(
            "VACUUM (FULL, ANALYZE, SKIP_LOCKED) {}",
            tables.join(", ")
        ))])?;
        // It only warns of a table that it passes over.
        if files_if_owed(&mut session)?.iter().any(|file| before.contains(file)) {
            return Ok(vec![Residue::ServerTables, Residue::ServerLog]);
        }
        set_owed(&mut session, false).map(|()| vec![Residue::ServerLog])
    }

    fn departure(&self) -> Result<Option<Departure>> {
        let read = |db: &dyn Transaction| {
            row(db, "SELECT departure FROM lake", params![], |row| row.get::<Option<Json<_>>>(0))
        };
        Ok(self
            .session()
            .transaction(TransactionMode::Read, |db, _| read(db))?
            .flatten()
            .map(|found| found.0))
    }

    fn set_departure(&self, departure: Option<&Departure>) -> Result<()> {
        self.session().transaction(TransactionMode::Change(Effect::Real), |db, _| {
            execute(db, "UPDATE lake SET departure = ?", params![departure.map(Json)])
        })
    }
}

fn set_owed(session: &mut Session, is_owed: bool) -> Result<()> {
    session.transaction(TransactionMode::Change(Effect::Real), |db, _| {
        execute(db, "UPDATE lake SET is_shrink_owed = ?", params![i64::from(is_owed)])
    })
}

/// The server's file for each of those tables, which changes when it is written afresh.
fn files_if_owed(session: &mut Session) -> Result<Vec<i64>> {
    let sql = "SELECT CAST(pg_relation_filenode(CAST(column1 AS regclass)) AS BIGINT) FROM (VALUES ..) AS names, lake
               WHERE is_shrink_owed = 1";
    let tables = TABLES_WITH_VALUES.map(str::to_owned);
    session.transaction(TransactionMode::Read, |db, _| among(db, sql, params![], &tables, |row| row.get(0)))
}
