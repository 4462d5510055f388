//! Works out which files a change adds and removes. All the slow work of a commit happens here,
//! before the catalog is locked.

mod casualties;
mod categories;
mod named_files;
mod policy;
mod state;
mod survey;
mod table;
mod tombstones;

use std::path::Path;
use std::sync::Arc;

pub(super) use self::state::with_state;
use super::catalog::Snapshot;
use super::catalog::files::{self, FileRecord, FileRole, StoredFile};
use super::catalog::ids::FilePosition;
use super::data::Scrutiny;
use super::{Lake, contents};
use crate::disk::{self, Digest};
use crate::engine::Bitmap;
use crate::error::Result;
use crate::location::Location;
use crate::schema::TableSchema;
use crate::store::{Base, Change, DatasetKind, DeleteFile, FileBounds, ModelCard, Operation, Part};

/// A snapshot that is ready but for its files' places and its id.
pub(super) struct Prepared {
    pub operation: Operation,
    pub kind: DatasetKind,
    pub schema: Option<Arc<TableSchema>>,
    pub model_card: Option<ModelCard>,
    pub base: Base<Vec<StoredFile>>,
    pub added: Vec<NewFile>,
    pub added_rows: u64,
    /// Those that were taken out one by one, and not by a replace.
    pub removed_rows: u64,
}

pub(super) struct NewFile {
    /// The file itself or, if its record has deletes, the file that lists those.
    pub staged: Location,
    /// Its `path` is set when the file is moved into the lake.
    pub record: FileRecord,
    /// `None` is the end.
    pub position: Option<FilePosition>,
}

impl NewFile {
    /// A data file that is in the lake already, with only its `live` rows.
    pub fn thinned(file: &StoredFile, live: &Bitmap, scratch: &Path) -> Result<Self> {
        let DeleteFile { location, digest, rows, bytes } =
            DeleteFile::write(&scratch.join(disk::unique_name()), &file.record.path, live)?;
        let deletes = Some(Box::new(FileRecord::new(FileRole::Deletes, rows, bytes, digest)));
        let record = FileRecord { rows: live.set_bits() as u64, deletes, ..file.record.clone() };
        Ok(Self { staged: location, record, position: Some(file.position) })
    }

    /// What is still to be moved into the lake, and its record.
    pub fn incoming(&mut self) -> (&Location, &mut FileRecord) {
        match &mut self.record {
            FileRecord { deletes: Some(deletes), .. } => (&self.staged, deletes),
            record => (&self.staged, record),
        }
    }
}

/// `None` if the dataset would hold what it holds now.
pub(super) fn snapshot(
    lake: &Lake,
    parent: Option<&Snapshot>,
    change: Change,
    scratch: &Path,
) -> Result<Option<Prepared>> {
    let prepared = match change {
        Change::Table(change) => table::prepare(lake, parent, *change, scratch)?,
        Change::Files(change) => named_files::prepare(lake, parent, change)?,
        // Only the data files go, so tombstones and hidden state stay.
        Change::Columns(operation, schema, parts) => Some(Prepared {
            operation,
            kind: DatasetKind::Table,
            schema: Some(schema),
            model_card: None,
            base: Base::KeepExcept(stored_files(lake, parent)?),
            added: parts.iter().map(new_part).collect::<Result<_>>()?,
            added_rows: 0,
            removed_rows: 0,
        }),
    };
    Ok(match parent {
        Some(_) => prepared,
        None => prepared.map(|first| Prepared { operation: Operation::Create, ..first }),
    })
}

pub(super) fn stored_files(lake: &Lake, snapshot: Option<&Snapshot>) -> Result<Vec<StoredFile>> {
    snapshot.map_or(Ok(Vec::new()), |snapshot| lake.open.catalog.read(|db| files::of_snapshot(db, snapshot)))
}

pub(super) fn new_part(part: &Part) -> Result<NewFile> {
    let schema = Some(part.schema.clone());
    let digest = part.digest.clone().map_or_else(|| Digest::of_stream(part.location.stream()?), Ok)?;
    let bounds = Some(FileBounds::of(part)?);
    let record =
        FileRecord { schema, bounds, ..FileRecord::new(FileRole::Data, part.rows, part.bytes, digest) };
    Ok(NewFile { staged: part.location.clone(), record, position: None })
}

pub(super) fn as_parts(lake: &Lake, files: &[StoredFile]) -> Result<Vec<Part>> {
    contents::parts(lake, files.iter().map(|file| &file.record))
}

fn is_intact(lake: &Lake, file: &StoredFile) -> bool {
    lake.open.data.damage(&file.record, Scrutiny::Content).is_ok_and(|problem| problem.is_none())
}
