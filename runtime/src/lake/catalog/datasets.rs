//! Datasets' names and identities.

use super::values::{Instant, Json};
use super::{Transaction, execute, params, row, rows};
use crate::disk;
use crate::error::Result;
use crate::handle::Handle;
use crate::store::{DatasetId, DatasetKind};

pub(crate) struct Entry {
    pub id: DatasetId,
    pub handle: Handle,
    pub kind: DatasetKind,
    pub keys: Vec<String>,
}

/// The dataset of this name, on any branch.
pub fn named(db: &dyn Transaction, handle: &Handle) -> Result<Option<DatasetId>> {
    row(db, "SELECT id FROM datasets WHERE handle = ? AND dropped_at IS NULL", params![handle], |row| {
        row.get(0)
    })
}

pub fn create(db: &dyn Transaction, id: &DatasetId, handle: &Handle) -> Result<()> {
    execute(db, "INSERT INTO datasets (id, handle) VALUES (?, ?)", params![id, handle])
}

pub fn declare(db: &dyn Transaction, handle: &Handle, kind: DatasetKind, keys: &[String]) -> Result<bool> {
    if entries(db)?.iter().any(|entry| entry.handle == *handle) {
        return Ok(false);
    }
    // An output that its transform has never written has a row, and no kind yet.
    let sql = "INSERT INTO datasets (id, handle, declared_kind, declared_keys) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT (handle) WHERE dropped_at IS NULL DO UPDATE SET declared_kind = ?3, declared_keys = ?4";
    execute(db, sql, params![disk::unique_name(), handle, kind, Json(keys)]).map(|()| true)
}

/// What a dataset holds wins over what was declared, and the trunk over a branch.
pub fn entries(db: &dyn Transaction) -> Result<Vec<Entry>> {
    let sql = "SELECT datasets.id, handle, coalesce(kind, declared_kind),
                      coalesce(json_extract(definition, '$.keys'), declared_keys, '[]')
               FROM datasets
               LEFT JOIN snapshots ON snapshots.id = (
                   SELECT snapshot FROM heads WHERE dataset = datasets.id AND snapshot IS NOT NULL
                   ORDER BY branch <> 'main' LIMIT 1)
               LEFT JOIN schemas ON schemas.id = schema
               WHERE dropped_at IS NULL AND coalesce(kind, declared_kind) IS NOT NULL ORDER BY handle";
    rows(db, sql, params![], |row| {
        Ok(Entry { id: row.get(0)?, handle: row.get(1)?, kind: row.get(2)?, keys: row.get::<Json<_>>(3)?.0 })
    })
}

/// Frees a name that only a deleted branch has used, and says whether it is free.
pub fn vacate(db: &dyn Transaction, handle: &Handle) -> Result<bool> {
    let sql =
        "UPDATE datasets SET dropped_at = ? WHERE handle = ? AND dropped_at IS NULL AND declared_kind IS NULL
               AND NOT EXISTS (SELECT 1 FROM heads WHERE dataset = id)";
    execute(db, sql, params![Instant(db.now()), handle])?;
    Ok(named(db, handle)?.is_none())
}

pub fn rename(db: &dyn Transaction, dataset: &DatasetId, to: &Handle) -> Result<()> {
    execute(db, "UPDATE datasets SET handle = ? WHERE id = ?", params![to, dataset])
}

pub fn mark_dropped(db: &dyn Transaction, dataset: &DatasetId) -> Result<()> {
    execute(db, "UPDATE datasets SET dropped_at = ? WHERE id = ?", params![Instant(db.now()), dataset])
}

/// The dataset of this name that was dropped last, unless a vacuum has taken it.
pub fn last_dropped(db: &dyn Transaction, handle: &Handle) -> Result<Option<DatasetId>> {
    let sql = "SELECT id FROM datasets WHERE handle = ? AND dropped_at IS NOT NULL
               AND (declared_kind IS NOT NULL OR EXISTS (SELECT 1 FROM heads WHERE dataset = id))
               ORDER BY dropped_at DESC, id LIMIT 1";
    row(db, sql, params![handle], |row| row.get(0))
}

pub fn recover(db: &dyn Transaction, dataset: &DatasetId) -> Result<()> {
    execute(db, "UPDATE datasets SET dropped_at = NULL WHERE id = ?", params![dataset])
}
