//! The states that datasets have been in.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use rusqlite::{Connection, params};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::ids::{LineId, SchemaId};
use super::values::{Instant, Json};
use super::{execute, now, row};
use crate::error::{Result, error};
use crate::handle::SnapshotId;
use crate::schema::TableSchema;
use crate::store::{DatasetId, DatasetKind, ModelCard, Operation, Position};

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub id: SnapshotId,
    pub dataset: DatasetId,
    pub parent: Option<SnapshotId>,
    pub restores: Option<SnapshotId>,
    pub line: LineId,
    pub data: SnapshotId,
    pub ordering: SnapshotId,
    pub operation: Operation,
    pub kind: DatasetKind,
    pub schema: Option<Arc<TableSchema>>,
    pub model_card: Option<ModelCard>,
    pub size: Size,
    pub added_rows: u64,
    pub author: String,
    pub created_at: DateTime<Utc>,
    pub is_expired: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    pub rows: u64,
    pub files: u64,
    pub bytes: u64,
}

impl Size {
    pub fn with(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            files: self.files + other.files,
            bytes: self.bytes + other.bytes,
        }
    }

    pub fn without(self, other: Self) -> Self {
        Self {
            rows: self.rows - other.rows,
            files: self.files - other.files,
            bytes: self.bytes - other.bytes,
        }
    }
}

impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            id,
            created_at,
            operation,
            added_rows,
            size,
            author,
            model_card,
            restores,
            is_expired,
            ..
        } = self;
        // Programs know every snapshot that keeps the rows as a `compact`.
        let family = if operation.keeps_rows() { Operation::Compact } else { *operation };
        let entry = json!({
            "snapshot": id, "created_at": created_at, "operation": family, "exact_operation": operation, "rows_written": added_rows,
            "rows": size.rows, "files": size.files, "bytes": size.bytes, "author": author, "model": model_card,
            "restores": restores, "is_expired": is_expired,
        });
        entry.serialize(serializer)
    }
}

impl Snapshot {
    pub fn position(&self) -> Position {
        Position { snapshot: self.id, data: self.data, ordering: self.ordering }
    }
}

pub fn find(db: &Connection, id: SnapshotId) -> Result<Option<Snapshot>> {
    let sql =
        "SELECT dataset, parent, line, data, operation, kind, definition, model_card, rows, files, bytes,
                      added_rows, author, created_at, expired_at IS NOT NULL, restores, coalesce(ordering, data)
               FROM snapshots LEFT JOIN schemas ON schemas.id = schema WHERE snapshots.id = ?";
    row(db, sql, [id], |row| {
        Ok(Snapshot {
            id,
            dataset: row.get(0)?,
            parent: row.get(1)?,
            line: row.get(2)?,
            data: row.get(3)?,
            operation: row.get(4)?,
            kind: row.get(5)?,
            schema: row.get::<_, Option<Json<TableSchema>>>(6)?.map(|json| Arc::new(json.0)),
            model_card: row.get::<_, Option<Json<ModelCard>>>(7)?.map(|json| json.0),
            size: Size { rows: row.get(8)?, files: row.get(9)?, bytes: row.get(10)? },
            added_rows: row.get(11)?,
            author: row.get(12)?,
            created_at: row.get::<_, Instant>(13)?.0,
            is_expired: row.get(14)?,
            restores: row.get(15)?,
            ordering: row.get(16)?,
        })
    })
}

/// A snapshot that the catalog itself refers to.
pub fn load(db: &Connection, id: SnapshotId) -> Result<Snapshot> {
    find(db, id)?
        .ok_or_else(|| error!(Damaged, "the catalog has lost snapshot {id}; restore it from a backup"))
}

/// A snapshot and its ancestors, newest first.
pub fn ancestry(db: &Connection, head: SnapshotId, limit: usize) -> Result<Vec<Snapshot>> {
    let mut snapshots = Vec::new();
    let mut next = Some(head);
    while let Some(id) = next.filter(|_| snapshots.len() < limit) {
        let snapshot = load(db, id)?;
        next = snapshot.parent;
        snapshots.push(snapshot);
    }
    Ok(snapshots)
}

/// Just enough of a snapshot to walk a long history quickly.
pub struct HistoryLink {
    pub id: SnapshotId,
    /// What its data builds on: its parent or, for a rollback, what it restores.
    pub follows: Option<SnapshotId>,
    pub data: SnapshotId,
    pub operation: Operation,
    pub is_expired: bool,
}

pub fn link(db: &Connection, id: SnapshotId) -> Result<Option<HistoryLink>> {
    let sql = "SELECT iif(operation = 'rollback', restores, parent), data, operation, expired_at IS NOT NULL
               FROM snapshots WHERE id = ?";
    row(db, sql, [id], |row| {
        Ok(HistoryLink {
            id,
            follows: row.get(0)?,
            data: row.get(1)?,
            operation: row.get(2)?,
            is_expired: row.get(3)?,
        })
    })
}

/// Whether nothing follows `snapshot` on its line, so that a child may continue the line.
pub fn ends_its_line(db: &Connection, snapshot: &Snapshot) -> Result<bool> {
    let later = row(
        db,
        "SELECT 1 FROM snapshots WHERE line = ? AND id > ? LIMIT 1",
        (snapshot.line, snapshot.id),
        |_| Ok(()),
    )?;
    Ok(later.is_none())
}

pub struct NewSnapshot<'a> {
    pub dataset: &'a DatasetId,
    pub parent: Option<SnapshotId>,
    pub restores: Option<SnapshotId>,
    /// `None` starts a line.
    pub line: Option<LineId>,
    /// `None` if this snapshot changes the data.
    pub data: Option<SnapshotId>,
    /// `None` if it changes the data or its order.
    pub ordering: Option<SnapshotId>,
    pub operation: Operation,
    pub kind: DatasetKind,
    pub schema: Option<&'a TableSchema>,
    pub model_card: Option<&'a ModelCard>,
    pub size: Size,
    pub added_rows: u64,
    pub author: &'a str,
}

pub fn insert(db: &Connection, new: &NewSnapshot) -> Result<SnapshotId> {
    let last: Option<i64> =
        row(db, "SELECT seq FROM sqlite_sequence WHERE name = 'snapshots'", [], |row| row.get(0))?;
    let id = SnapshotId(last.unwrap_or(0) + 1);
    let sql = "INSERT INTO snapshots (id, dataset, parent, line, data, operation, kind, schema, model_card,
                                      rows, files, bytes, added_rows, author, created_at, restores, ordering)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let values = params![
        id,
        new.dataset,
        new.parent,
        new.line.unwrap_or(LineId::starting_at(id)),
        new.data.unwrap_or(id),
        new.operation,
        new.kind,
        schema_id(db, new.schema)?,
        new.model_card.map(Json),
        new.size.rows,
        new.size.files,
        new.size.bytes,
        new.added_rows,
        new.author,
        now(),
        new.restores,
        new.ordering.unwrap_or(id),
    ];
    execute(db, sql, values)?;
    Ok(id)
}

/// Each distinct schema is kept once.
pub(super) fn schema_id(db: &Connection, schema: Option<&TableSchema>) -> Result<Option<SchemaId>> {
    let Some(schema) = schema else {
        return Ok(None);
    };
    match row(db, "SELECT id FROM schemas WHERE definition = ?", [Json(schema)], |row| row.get(0))? {
        Some(id) => Ok(Some(id)),
        None => execute(db, "INSERT INTO schemas (definition) VALUES (?)", [Json(schema)])
            .map(|id| Some(SchemaId(id))),
    }
}
