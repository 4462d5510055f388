//! Data files, and the snapshots that they belong to.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ids::{FileId, FilePosition, LineId, SchemaId};
use super::snapshots::{SchemaIds, Size, Snapshot};
use super::values::{Row, ToValue, damaged};
use super::{Numbered, Transaction, among, execute, params, row, rows};
use crate::disk::Digest;
use crate::error::{Result, bail};
use crate::handle::{FilePath, SnapshotId};
use crate::schema::{SchemaReader, TableSchema};
use crate::store::FileBounds;

/// The `removed_in` of a file that is still in its line.
const NEVER: i64 = i64::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileRole {
    Data,
    /// It belongs to a data file, and is a member of no line.
    Deletes,
    Tombstones,
    /// The stored result of a step of a maintained plan.
    State,
}

impl FileRole {
    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Deletes => "deletes",
            Self::Tombstones => "tombstones",
            Self::State => "state",
        }
    }
}

/// A file, as some snapshots have it. Deleting rows gives a data file another record, with the same path.
#[derive(Clone)]
pub struct FileRecord {
    /// Relative to the place of the data files.
    pub path: String,
    pub name: Option<FilePath>,
    pub schema: Option<Arc<TableSchema>>,
    /// Without the deleted ones.
    pub rows: u64,
    pub bytes: u64,
    pub digest: Digest,
    pub role: FileRole,
    pub bounds: Option<FileBounds>,
    /// All the rows that were deleted from it.
    pub deletes: Option<Box<FileRecord>>,
}

impl FileRecord {
    /// Of a file that is not yet in the lake, and so has no path.
    pub fn new(role: FileRole, rows: u64, bytes: u64, digest: Digest) -> Self {
        Self {
            path: String::new(),
            name: None,
            schema: None,
            rows,
            bytes,
            digest,
            role,
            bounds: None,
            deletes: None,
        }
    }

    pub fn deleted_rows(&self) -> u64 {
        self.deletes.as_ref().map_or(0, |deletes| deletes.rows)
    }

    /// What it adds to a snapshot's.
    pub fn size(&self) -> Size {
        let bytes = self.bytes + self.deletes.as_ref().map_or(0, |deletes| deletes.bytes);
        match self.role {
            FileRole::Data => Size { rows: self.rows, files: 1, bytes },
            FileRole::Deletes | FileRole::Tombstones | FileRole::State => Size { bytes, ..Size::default() },
        }
    }
}

#[derive(Clone)]
pub struct StoredFile {
    pub id: FileId,
    pub position: FilePosition,
    pub record: FileRecord,
}

const COLUMNS: &str =
    "files.id, files.path, files.name, files.schema, files.rows, files.bytes, files.digest, files.role,
                       files.statistics, gone.path, gone.rows, gone.bytes, gone.digest";
const FILES: &str = "files LEFT JOIN files AS gone ON gone.id = files.deletes";

/// The files of a snapshot that have this role, in row order.
pub fn members(db: &dyn Transaction, snapshot: &Snapshot, role: FileRole) -> Result<Vec<StoredFile>> {
    let sql = format!(
        "SELECT {COLUMNS}, position FROM members CROSS JOIN {FILES}
         WHERE files.id = file AND line = ?1 AND removed_in > ?2 AND added_in <= ?2 AND files.role = ?3
         ORDER BY position, file"
    );
    read(db, &sql, params![snapshot.line, snapshot.id, role])
}

/// All the data files of a snapshot, in row order.
pub fn of_snapshot(db: &dyn Transaction, snapshot: &Snapshot) -> Result<Vec<StoredFile>> {
    let files = members(db, snapshot, FileRole::Data)?;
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

/// The files that these snapshots, oldest first, brought, whether or not they were compacted since.
pub fn added_by(db: &dyn Transaction, snapshots: &[SnapshotId]) -> Result<Vec<StoredFile>> {
    let sql = format!(
        "SELECT {COLUMNS}, files.id FROM {FILES} WHERE files.snapshot IN (VALUES ..) AND files.role = 'data'
         ORDER BY files.snapshot, files.id"
    );
    let mut schemas = FileSchemas::default();
    among(db, &sql, params![], snapshots, |row| stored_file(db, row, &mut schemas))
}

/// Every file that the catalog has.
pub fn all(db: &dyn Transaction) -> Result<Vec<StoredFile>> {
    with(db, "true")
}

/// Every record of each data file that has deletes in all its records.
pub fn always_with_deletes(db: &dyn Transaction) -> Result<Vec<StoredFile>> {
    with(db, "files.deletes NOTNULL AND files.path NOT IN (SELECT path FROM files WHERE deletes ISNULL)")
}

/// The files of tables that were written before bounds were kept.
pub fn without_bounds(db: &dyn Transaction) -> Result<Vec<StoredFile>> {
    with(db, "files.statistics ISNULL AND files.schema NOTNULL AND files.role = 'data'")
}

fn with(db: &dyn Transaction, condition: &str) -> Result<Vec<StoredFile>> {
    let sql = format!("SELECT {COLUMNS}, files.id FROM {FILES} WHERE {condition} ORDER BY files.id");
    read(db, &sql, params![])
}

pub fn set_bounds(db: &dyn Transaction, file: &StoredFile, bounds: &FileBounds) -> Result<()> {
    let sql = "UPDATE files SET statistics = ? WHERE id = ? AND path = ?";
    execute(db, sql, params![&*bounds.0, file.id, file.record.path])
}

/// Puts a file with the same rows in the place of `old`, in every snapshot that has it.
pub fn exchange(db: &dyn Transaction, old: &StoredFile, new: &FileRecord) -> Result<()> {
    let snapshot = row(db, "SELECT snapshot FROM files WHERE id = ?", params![old.id], |row| row.get(0))?;
    let deletes = new
        .deletes
        .as_ref()
        .zip(snapshot)
        .map(|(file, at)| insert(db, at, file, &mut SchemaIds::default()))
        .transpose()?;
    let sql = "UPDATE files SET path = ?, bytes = ?, digest = ?, statistics = ?, deletes = ? WHERE id = ?";
    let bounds = new.bounds.as_ref().map(|bounds| &*bounds.0);
    execute(db, sql, params![new.path, new.bytes, new.digest, bounds, deletes, old.id])?;
    let sql = "UPDATE snapshots SET bytes = bytes + ? - ? FROM members
               WHERE file = ? AND members.line = snapshots.line AND added_in <= id AND id < removed_in";
    execute(db, sql, params![new.size().bytes, old.record.size().bytes, old.id])
}

#[derive(Default)]
struct FileSchemas {
    reader: SchemaReader,
    by_id: HashMap<SchemaId, Arc<TableSchema>>,
}

impl FileSchemas {
    fn get(&mut self, db: &dyn Transaction, id: SchemaId) -> Result<Arc<TableSchema>> {
        if let Some(known) = self.by_id.get(&id) {
            return Ok(known.clone());
        }
        let definition =
            row(db, "SELECT definition FROM schemas WHERE id = ?", params![id], |row| row.get(0))?;
        let definition: String = definition.ok_or_else(|| damaged("a schema is missing"))?;
        let schema = self.reader.read(&definition).map_err(damaged)?;
        Ok(self.by_id.entry(id).or_insert(Arc::new(schema)).clone())
    }
}

fn read(db: &dyn Transaction, sql: &str, parameters: &[&dyn ToValue]) -> Result<Vec<StoredFile>> {
    let mut schemas = FileSchemas::default();
    rows(db, sql, parameters, |row| stored_file(db, row, &mut schemas))
}

fn stored_file(db: &dyn Transaction, row: &Row, schemas: &mut FileSchemas) -> Result<StoredFile> {
    let schema = row.get::<Option<SchemaId>>(3)?.map(|id| schemas.get(db, id)).transpose()?;
    let deletes = |path| {
        let deletes = FileRecord::new(FileRole::Deletes, row.get(10)?, row.get(11)?, row.get(12)?);
        Result::<_>::Ok(Box::new(FileRecord { path, ..deletes }))
    };
    let record = FileRecord {
        path: row.get(1)?,
        name: row.get(2)?,
        schema,
        rows: row.get(4)?,
        bytes: row.get(5)?,
        digest: row.get(6)?,
        role: row.get(7)?,
        bounds: row.get::<Option<Arc<str>>>(8)?.map(FileBounds),
        deletes: row.get::<Option<String>>(9)?.map(deletes).transpose()?,
    };
    Ok(StoredFile { id: row.get(0)?, position: row.get(13)?, record })
}

/// Starts a line at `new` with the files of `from`.
pub fn fork(db: &dyn Transaction, from: &Snapshot, new: SnapshotId) -> Result<()> {
    let sql = "INSERT INTO members SELECT ?3, ?4, file, ?3, position FROM members
               WHERE line = ?1 AND removed_in > ?2 AND added_in <= ?2";
    execute(db, sql, params![from.line, from.id, new, NEVER])
}

pub fn remove(db: &dyn Transaction, line: LineId, snapshot: SnapshotId, file: &StoredFile) -> Result<()> {
    let sql = "UPDATE members SET removed_in = ? WHERE line = ? AND removed_in = ? AND file = ?";
    execute(db, sql, params![snapshot, line, NEVER, file.id])
}

/// With no `position` it comes last.
pub fn add(
    db: &dyn Transaction,
    line: LineId,
    snapshot: SnapshotId,
    file: &FileRecord,
    position: Option<FilePosition>,
    schemas: &mut SchemaIds,
) -> Result<()> {
    let id = insert(db, snapshot, file, schemas)?;
    let position = position.unwrap_or(FilePosition(id.0));
    execute(db, "INSERT INTO members VALUES (?, ?, ?, ?, ?)", params![line, NEVER, id, snapshot, position])
}

fn insert(
    db: &dyn Transaction,
    snapshot: SnapshotId,
    file: &FileRecord,
    schemas: &mut SchemaIds,
) -> Result<FileId> {
    let FileRecord { path, name, schema, rows, bytes, digest, role, bounds, deletes } = file;
    let schema = schemas.of(db, schema.as_deref())?;
    let deletes = deletes.as_ref().map(|deletes| insert(db, snapshot, deletes, schemas)).transpose()?;
    let (id, bounds) = (FileId(db.next_id(Numbered::Files)?), bounds.as_ref().map(|bounds| &*bounds.0));
    let sql =
        "INSERT INTO files (id, path, snapshot, name, schema, rows, bytes, digest, role, statistics, deletes)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    execute(db, sql, params![id, path, snapshot, name, schema, rows, bytes, digest, role, bounds, deletes])?;
    Ok(id)
}
