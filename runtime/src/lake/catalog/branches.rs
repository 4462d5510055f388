//! Branches, and the datasets that each has written.

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};

use super::values::Instant;
use super::{execute, now, rows};
use crate::error::Result;
use crate::handle::{Branch, Handle};
use crate::store::DatasetId;

pub fn create(db: &Connection, branch: &Branch) -> Result<()> {
    execute(db, "INSERT OR IGNORE INTO branches VALUES (?, ?)", params![branch, now()]).map(drop)
}

/// Without the trunk.
pub fn all(db: &Connection) -> Result<Vec<(Branch, DateTime<Utc>)>> {
    rows(db, "SELECT name, created_at FROM branches ORDER BY name", [], |row| {
        Ok((row.get(0)?, row.get::<_, Instant>(1)?.0))
    })
}

/// Without the trunk.
pub fn that_wrote(db: &Connection, dataset: &DatasetId) -> Result<Vec<Branch>> {
    rows(
        db,
        "SELECT branch FROM heads WHERE branch <> 'main' AND dataset = ? ORDER BY branch",
        [dataset],
        |row| row.get(0),
    )
}

/// Each dataset that the branch wrote, and whether its data on the trunk has changed since it first did.
pub fn written(db: &Connection, branch: &Branch) -> Result<Vec<(Handle, bool)>> {
    let sql = "SELECT handle, (SELECT data FROM snapshots WHERE id = own.fork)
                              IS NOT (SELECT data FROM snapshots WHERE id = trunk.snapshot)
               FROM heads AS own JOIN datasets ON datasets.id = own.dataset AND dropped_at IS NULL
               LEFT JOIN heads AS trunk ON trunk.dataset = own.dataset AND trunk.branch = 'main'
               WHERE own.branch = ? ORDER BY handle";
    rows(db, sql, [branch], |row| row.try_into())
}

/// Makes the branch's heads and build log the trunk's, and ends the branch.
pub fn promote(db: &Connection, branch: &Branch) -> Result<()> {
    let own =
        "SELECT dataset FROM heads JOIN datasets ON id = dataset WHERE branch = ?1 AND dropped_at IS NULL";
    let replaced = format!("FROM heads WHERE branch = 'main' AND dataset IN ({own})");
    execute(
        db,
        &format!("UPDATE snapshots SET retired_at = ?2 WHERE id IN (SELECT snapshot {replaced})"),
        params![branch, now()],
    )?;
    execute(db, &format!("DELETE {replaced}"), [branch])?;
    execute(
        db,
        &format!("UPDATE heads SET branch = 'main' WHERE branch = ?1 AND dataset IN ({own})"),
        [branch],
    )?;
    execute(db, "UPDATE runs SET branch = 'main' WHERE branch = ?", [branch])?;
    delete(db, branch)
}

pub fn delete(db: &Connection, branch: &Branch) -> Result<()> {
    let sql =
        "UPDATE snapshots SET retired_at = ?2 WHERE id IN (SELECT snapshot FROM heads WHERE branch = ?1)";
    execute(db, sql, params![branch, now()])?;
    execute(db, "DELETE FROM heads WHERE branch = ?", [branch])?;
    execute(db, "DELETE FROM runs WHERE branch = ?", [branch])?;
    execute(db, "DELETE FROM branches WHERE name = ?", [branch]).map(drop)
}
