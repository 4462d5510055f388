//! Which snapshots other tools may be reading through Iceberg metadata.

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};

use super::values::Instant;
use super::{execute, now, rows};
use crate::error::Result;
use crate::handle::{Handle, SnapshotId};
use crate::store::DatasetId;

pub struct Publication {
    /// The table's handle when it was published.
    pub name: Handle,
    pub version: i64,
    pub snapshot: SnapshotId,
    #[cfg_attr(not(feature = "iceberg"), expect(dead_code))]
    pub location: String,
    pub is_current: bool,
}

fn read(row: &rusqlite::Row) -> rusqlite::Result<Publication> {
    let is_current = row.get::<_, Option<i64>>(4)?.is_none();
    Ok(Publication {
        name: row.get(0)?,
        version: row.get(1)?,
        snapshot: row.get(2)?,
        location: row.get(3)?,
        is_current,
    })
}

/// By name, then oldest first.
pub fn all(db: &Connection) -> Result<Vec<Publication>> {
    rows(db, "SELECT * FROM publications ORDER BY name, version", [], read)
}

/// The caller retires the version before it, once readers are pointed to this one.
#[cfg(feature = "iceberg")]
pub fn insert(db: &Connection, new: &Publication) -> Result<()> {
    let values = params![new.name, new.version, new.snapshot, new.location];
    execute(db, "INSERT INTO publications VALUES (?, ?, ?, ?, NULL)", values).map(drop)
}

pub fn retire_before(db: &Connection, name: &Handle, version: i64) -> Result<()> {
    let sql = "UPDATE publications SET retired_at = ? WHERE name = ? AND version < ? AND retired_at IS NULL";
    execute(db, sql, params![now(), name, version]).map(drop)
}

/// Forgets the versions that were retired by then, and returns them.
pub fn expire(db: &Connection, by: DateTime<Utc>) -> Result<Vec<Publication>> {
    rows(db, "DELETE FROM publications WHERE retired_at <= ? RETURNING *", [Instant(by)], read)
}

/// Forgets every version of a dataset, and returns them.
pub fn forget(db: &Connection, dataset: &DatasetId) -> Result<Vec<Publication>> {
    let sql =
        "DELETE FROM publications WHERE (SELECT dataset FROM snapshots WHERE id = snapshot) = ? RETURNING *";
    rows(db, sql, [dataset], read)
}
