//! Which snapshots other tools may be reading through Iceberg metadata.

use chrono::{DateTime, Utc};

use super::values::{Instant, Row};
use super::{Transaction, execute, params, rows};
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

fn read(row: &Row) -> Result<Publication> {
    let is_current = row.get::<Option<i64>>(4)?.is_none();
    Ok(Publication {
        name: row.get(0)?,
        version: row.get(1)?,
        snapshot: row.get(2)?,
        location: row.get(3)?,
        is_current,
    })
}

/// By name, then oldest first.
pub fn all(db: &dyn Transaction) -> Result<Vec<Publication>> {
    rows(db, "SELECT * FROM publications ORDER BY name, version", params![], read)
}

/// The caller retires the version before it, once readers are pointed to this one.
#[cfg(feature = "iceberg")]
pub fn insert(db: &dyn Transaction, new: &Publication) -> Result<()> {
    let values = params![new.name, new.version, new.snapshot, new.location];
    execute(db, "INSERT INTO publications VALUES (?, ?, ?, ?, NULL)", values)
}

pub fn retire_before(db: &dyn Transaction, name: &Handle, version: i64) -> Result<()> {
    let sql = "UPDATE publications SET retired_at = ? WHERE name = ? AND version < ? AND retired_at IS NULL";
    execute(db, sql, params![Instant(db.now()), name, version])
}

/// Forgets the versions that were retired by then, and returns them.
pub fn expire(db: &dyn Transaction, by: DateTime<Utc>) -> Result<Vec<Publication>> {
    rows(db, "DELETE FROM publications WHERE retired_at <= ? RETURNING *", params![Instant(by)], read)
}

/// Forgets every version of a dataset, and returns them.
pub fn forget(db: &dyn Transaction, dataset: &DatasetId) -> Result<Vec<Publication>> {
    let sql =
        "DELETE FROM publications WHERE (SELECT dataset FROM snapshots WHERE id = snapshot) = ? RETURNING *";
    rows(db, sql, params![dataset], read)
}
