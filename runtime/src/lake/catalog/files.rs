//! Data files, and the snapshots that they belong to.

use std::collections::HashMap;
use std::sync::Arc;

use rusqlite::types::FromSqlError;
use rusqlite::{Connection, params};

use super::ids::{FileId, FilePosition, LineId, SchemaId};
use super::snapshots::{Snapshot, schema_id};
use super::{execute, rows};
use crate::disk::Digest;
use crate::error::{Result, bail};
use crate::handle::{FilePath, SnapshotId};
use crate::schema::{SchemaReader, TableSchema};

/// The `removed_in` of a file that is still in its line.
const NEVER: i64 = i64::MAX;

#[derive(Clone)]
pub struct FileRecord {
    /// Relative to the place of the data files.
    pub path: String,
    pub name: Option<FilePath>,
    pub schema: Option<Arc<TableSchema>>,
    pub rows: u64,
    pub bytes: u64,
    pub digest: Digest,
}

#[derive(Clone)]
pub struct StoredFile {
    pub id: FileId,
    pub position: FilePosition,
    pub record: FileRecord,
}

const COLUMNS: &str = "files.id, path, name, schema, rows, bytes, digest";

/// All the files of a snapshot, in row order.
pub fn of_snapshot(db: &Connection, snapshot: &Snapshot) -> Result<Vec<StoredFile>> {
    let sql = format!(
        "SELECT {COLUMNS}, position FROM members JOIN files ON files.id = file
         WHERE line = ?1 AND removed_in > ?2 AND added_in <= ?2 ORDER BY position, file"
    );
    let files = read(db, &sql, (snapshot.line, snapshot.id), &mut FileSchemas::default())?;
    if files.len() as u64 != snapshot.size.files {
        bail!(
            Damaged,
            "the catalog has {} of the {} files of snapshot {}; run `audit`",
            files.len(),
            snapshot.size.files,
            snapshot.id
        );
    }
    Ok(files)
}

/// The files that these snapshots brought, whether or not they were compacted since.
pub fn added_by(db: &Connection, snapshots: &[SnapshotId]) -> Result<Vec<StoredFile>> {
    let sql = format!("SELECT {COLUMNS}, id FROM files WHERE snapshot = ? ORDER BY id");
    let mut schemas = FileSchemas::default();
    let mut files = Vec::new();
    for snapshot in snapshots {
        files.extend(read(db, &sql, [snapshot], &mut schemas)?);
    }
    Ok(files)
}

/// Every file that the catalog has.
pub fn all(db: &Connection) -> Result<Vec<StoredFile>> {
    read(db, &format!("SELECT {COLUMNS}, id FROM files ORDER BY id"), [], &mut FileSchemas::default())
}

#[derive(Default)]
struct FileSchemas {
    reader: SchemaReader,
    by_id: HashMap<SchemaId, Arc<TableSchema>>,
}

impl FileSchemas {
    fn get(&mut self, db: &Connection, id: SchemaId) -> rusqlite::Result<Arc<TableSchema>> {
        if let Some(known) = self.by_id.get(&id) {
            return Ok(known.clone());
        }
        let schema =
            db.prepare_cached("SELECT definition FROM schemas WHERE id = ?")?.query_row([id], |row| {
                Ok(self.reader.read(row.get_ref(0)?.as_str()?).map_err(FromSqlError::other)?)
            })?;
        Ok(self.by_id.entry(id).or_insert(Arc::new(schema)).clone())
    }
}

fn read(
    db: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    schemas: &mut FileSchemas,
) -> Result<Vec<StoredFile>> {
    rows(db, sql, parameters, |row| {
        let schema = row.get::<_, Option<SchemaId>>(3)?.map(|id| schemas.get(db, id)).transpose()?;
        let record = FileRecord {
            path: row.get(1)?,
            name: row.get(2)?,
            schema,
            rows: row.get(4)?,
            bytes: row.get(5)?,
            digest: row.get(6)?,
        };
        Ok(StoredFile { id: row.get(0)?, position: row.get(7)?, record })
    })
}

/// Starts a line at `new` with the files of `from`.
pub fn fork(db: &Connection, from: &Snapshot, new: SnapshotId) -> Result<()> {
    let sql = "INSERT INTO members SELECT ?3, ?4, file, ?3, position FROM members
               WHERE line = ?1 AND removed_in > ?2 AND added_in <= ?2";
    execute(db, sql, params![from.line, from.id, new, NEVER]).map(drop)
}

pub fn remove(db: &Connection, line: LineId, snapshot: SnapshotId, file: &StoredFile) -> Result<()> {
    let sql = "UPDATE members SET removed_in = ? WHERE line = ? AND removed_in = ? AND file = ?";
    execute(db, sql, params![snapshot, line, NEVER, file.id]).map(drop)
}

/// With no `position` it comes last.
pub fn add(
    db: &Connection,
    line: LineId,
    snapshot: SnapshotId,
    file: &FileRecord,
    position: Option<FilePosition>,
) -> Result<()> {
    let schema = schema_id(db, file.schema.as_deref())?;
    let sql =
        "INSERT INTO files (path, snapshot, name, schema, rows, bytes, digest) VALUES (?, ?, ?, ?, ?, ?, ?)";
    let id = execute(
        db,
        sql,
        params![file.path, snapshot, file.name, schema, file.rows, file.bytes, file.digest],
    )?;
    execute(
        db,
        "INSERT INTO members VALUES (?, ?, ?, ?, ?)",
        params![line, NEVER, id, snapshot, position.unwrap_or(FilePosition(id))],
    )
    .map(drop)
}
