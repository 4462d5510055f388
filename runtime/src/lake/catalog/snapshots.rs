//! The states that datasets have been in.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::ids::{LineId, SchemaId};
use super::values::{Instant, Json, Row};
use super::{Numbered, Transaction, among, execute, params, row, rows};
use crate::error::{Error, Result, error};
use crate::handle::SnapshotId;
use crate::schema::TableSchema;
use crate::store::{DatasetId, DatasetKind, ModelCard, Operation, Position};

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub id: SnapshotId,
    pub dataset: DatasetId,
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

/// Of `snapshots`, joined to `schemas`.
pub(super) const COLUMNS: &str =
    "snapshots.id, snapshots.dataset, line, data, operation, kind, definition, model_card, rows, files, bytes,
     added_rows, author, created_at, expired_at IS NOT NULL, restores, coalesce(ordering, data)";
pub(super) const COLUMN_COUNT: usize = 17;

/// From a row that starts with `COLUMNS`. `None` if a join found no snapshot.
pub(super) fn read(row: &Row) -> Result<Option<Snapshot>> {
    let Some(id) = row.get(0)? else { return Ok(None) };
    Ok(Some(Snapshot {
        id,
        dataset: row.get(1)?,
        line: row.get(2)?,
        data: row.get(3)?,
        operation: row.get(4)?,
        kind: row.get(5)?,
        schema: row.get::<Option<Json<TableSchema>>>(6)?.map(|json| Arc::new(json.0)),
        model_card: row.get::<Option<Json<ModelCard>>>(7)?.map(|json| json.0),
        size: Size { rows: row.get(8)?, files: row.get(9)?, bytes: row.get(10)? },
        added_rows: row.get(11)?,
        author: row.get(12)?,
        created_at: row.get::<Instant>(13)?.0,
        is_expired: row.get(14)?,
        restores: row.get(15)?,
        ordering: row.get(16)?,
    }))
}

pub fn find(db: &dyn Transaction, id: SnapshotId) -> Result<Option<Snapshot>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM snapshots LEFT JOIN schemas ON schemas.id = schema WHERE snapshots.id = ?"
    );
    Ok(row(db, &sql, params![id], read)?.flatten())
}

/// A snapshot that the catalog itself refers to.
pub fn load(db: &dyn Transaction, id: SnapshotId) -> Result<Snapshot> {
    find(db, id)?.ok_or_else(|| lost(id))
}

pub(super) fn lost(id: SnapshotId) -> Error {
    error!(Damaged, "the catalog has lost snapshot {id}; restore it from a backup")
}

/// As SQL: the table `chain`, with snapshot `?1` and those that `step` leads to from it, up to `?2` in all.
fn chain(step: &str) -> String {
    format!(
        "WITH RECURSIVE chain (link, length) AS (
             SELECT ?1, 1 WHERE ?2 > 0
             UNION ALL SELECT {step}, length + 1 FROM chain JOIN snapshots ON id = link WHERE length < ?2 AND {step} < link)"
    )
}

/// A snapshot and its ancestors, newest first.
pub fn ancestry(db: &dyn Transaction, head: SnapshotId, limit: usize) -> Result<Vec<Snapshot>> {
    let sql = format!(
        "{} SELECT {COLUMNS}, link FROM chain LEFT JOIN snapshots ON snapshots.id = link
         LEFT JOIN schemas ON schemas.id = schema ORDER BY length",
        chain("parent")
    );
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    rows(db, &sql, params![head, limit], |row| {
        read(row)?.map_or_else(|| Err(lost(row.get(COLUMN_COUNT)?)), Ok)
    })
}

/// Just enough of a snapshot to walk a long history quickly.
#[derive(Clone, Copy)]
pub struct HistoryLink {
    pub id: SnapshotId,
    /// What its data builds on: its parent or, for a rollback, what it restores.
    pub follows: Option<SnapshotId>,
    pub data: SnapshotId,
    pub operation: Operation,
    pub is_expired: bool,
}

/// As SQL: a `HistoryLink`'s `follows`.
pub(super) const FOLLOWS: &str = "CASE WHEN operation = 'rollback' THEN restores ELSE parent END";

/// For a walk back through a history. It reads ever further ahead, so that a long one takes few queries.
pub struct HistoryLinks<'a> {
    db: &'a dyn Transaction,
    known: HashMap<SnapshotId, HistoryLink>,
    reach: i64,
}

impl<'a> HistoryLinks<'a> {
    pub fn of(db: &'a dyn Transaction) -> Self {
        Self { db, known: HashMap::new(), reach: 1 }
    }

    pub fn get(&mut self, id: SnapshotId) -> Result<Option<HistoryLink>> {
        const MAX_REACH: i64 = 1024;
        if !self.known.contains_key(&id) {
            self.reach = MAX_REACH.min(self.reach * 4);
            let sql = format!(
                "{} SELECT id, {FOLLOWS}, data, operation, expired_at IS NOT NULL FROM chain JOIN snapshots ON id = link",
                chain(FOLLOWS)
            );
            self.known.extend(rows(self.db, &sql, params![id, self.reach], |row| {
                let (id, follows, data, operation, is_expired) = row.try_into()?;
                Ok((id, HistoryLink { id, follows, data, operation, is_expired }))
            })?);
        }
        Ok(self.known.get(&id).copied())
    }

    /// The one that `link` builds on.
    pub fn before(&mut self, link: &HistoryLink) -> Result<Option<HistoryLink>> {
        link.follows.map_or(Ok(None), |earlier| self.get(earlier))
    }
}

/// The operation of each of these snapshots that the catalog still has.
pub fn operations(db: &dyn Transaction, ids: &[SnapshotId]) -> Result<HashMap<SnapshotId, Operation>> {
    let sql = "SELECT id, operation FROM snapshots WHERE id IN (VALUES ..)";
    Ok(among(db, sql, params![], ids, |row| row.try_into())?.into_iter().collect())
}

/// Whether nothing follows `snapshot` on its line, so that a child may continue the line.
pub fn ends_its_line(db: &dyn Transaction, snapshot: &Snapshot) -> Result<bool> {
    let later = row(
        db,
        "SELECT 1 FROM snapshots WHERE line = ? AND id > ? LIMIT 1",
        params![snapshot.line, snapshot.id],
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

pub fn insert(db: &dyn Transaction, new: &NewSnapshot, schemas: &mut SchemaIds) -> Result<SnapshotId> {
    let id = SnapshotId(db.next_id(Numbered::Snapshots)?);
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
        schemas.of(db, new.schema)?,
        new.model_card.map(Json),
        new.size.rows,
        new.size.files,
        new.size.bytes,
        new.added_rows,
        new.author,
        Instant(db.now()),
        new.restores,
        new.ordering.unwrap_or(id),
    ];
    execute(db, sql, values)?;
    Ok(id)
}

/// Each distinct schema is kept once. This remembers the last, which a commit's files mostly share.
#[derive(Default)]
pub struct SchemaIds(Option<(TableSchema, SchemaId)>);

impl SchemaIds {
    pub(super) fn of(
        &mut self,
        db: &dyn Transaction,
        schema: Option<&TableSchema>,
    ) -> Result<Option<SchemaId>> {
        let Some(schema) = schema else {
            return Ok(None);
        };
        if let Some((_, id)) = self.0.as_ref().filter(|(last, _)| last == schema) {
            return Ok(Some(*id));
        }
        let id = match row(db, "SELECT id FROM schemas WHERE definition = ?", params![Json(schema)], |row| {
            row.get(0)
        })? {
            Some(id) => id,
            None => {
                let id = SchemaId(db.next_id(Numbered::Schemas)?);
                execute(db, "INSERT INTO schemas (id, definition) VALUES (?, ?)", params![id, Json(schema)])
                    .map(|()| id)?
            }
        };
        self.0 = Some((schema.clone(), id));
        Ok(Some(id))
    }
}
