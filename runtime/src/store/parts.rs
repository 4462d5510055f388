//! The Parquet files of a table, and writing them.

use std::path::Path;
use std::sync::Arc;

use polars::prelude::{DataFrame, LazyFrame, Schema};
use serde::{Deserialize, Serialize};

use super::{DeleteFile, FileBounds, KeptFile};
use crate::disk::Digest;
use crate::engine::{self, Bitmap, PartWriter, ROW_GROUP_ROWS};
use crate::error::Result;
use crate::location::Location;
use crate::schema::{TableSchema, conform, conform_frame};

/// Some or all of the rows of one file.
#[derive(Clone)]
pub(crate) struct Part {
    pub location: Location,
    /// If whoever wrote it has worked it out.
    pub digest: Option<Digest>,
    /// Those that `mask` leaves.
    pub rows: u64,
    pub bytes: u64,
    /// The columns that the file holds, as the table had them when it was written.
    pub schema: Arc<TableSchema>,
    pub mask: RowMask,
    pub bounds: Option<FileBounds>,
}

/// Which of a file's rows count.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum RowMask {
    All,
    AllBut(DeleteFile),
    /// A bit for each row that the file stores. Sending it to another process is an error.
    #[serde(skip)]
    Chosen(Bitmap),
}

impl Part {
    pub fn whole(location: Location, rows: u64, bytes: u64, schema: Arc<TableSchema>) -> Self {
        Self { location, digest: None, rows, bytes, schema, mask: RowMask::All, bounds: None }
    }

    /// Other rows of the same file.
    pub fn choosing(&self, rows: Bitmap) -> Self {
        Self { rows: rows.set_bits() as u64, mask: RowMask::Chosen(rows), ..self.clone() }
    }

    pub fn stored_rows(&self) -> u64 {
        match &self.mask {
            RowMask::All => self.rows,
            RowMask::AllBut(deletes) => self.rows + deletes.rows,
            RowMask::Chosen(mask) => mask.len() as u64,
        }
    }

    /// About how many rows a scan decodes to get these, since it reads whole row groups.
    pub fn decoded_rows(&self) -> u64 {
        let RowMask::Chosen(mask) = &self.mask else { return self.stored_rows() };
        let group = |first: usize| mask.clone().sliced(first, ROW_GROUP_ROWS.min(mask.len() - first));
        let groups = (0..mask.len()).step_by(ROW_GROUP_ROWS).map(group);
        groups.filter(|group| group.set_bits() > 0).map(|group| group.len() as u64).sum()
    }

    /// A bit for each row that the file stores, which is set if the row counts.
    pub fn live_rows(&self) -> Result<Bitmap> {
        match &self.mask {
            RowMask::All => Ok(Bitmap::new_with_value(true, self.rows as usize)),
            RowMask::AllBut(deletes) => deletes.live_rows(self.stored_rows()),
            RowMask::Chosen(mask) => Ok(mask.clone()),
        }
    }

    /// An object is not asked for twice: reading one that is missing or cut fails by itself.
    pub fn require_intact(&self) -> Result<()> {
        match self.location {
            Location::Local(_) => {
                KeptFile { location: self.location.clone(), bytes: self.bytes }.require_intact()
            }
            Location::S3(_) => Ok(()),
        }
    }
}

pub(crate) fn total_rows(parts: &[Part]) -> u64 {
    parts.iter().map(|part| part.rows).sum()
}

/// A table's files while they are being written.
#[must_use]
pub(crate) struct PendingParts {
    writer: PartWriter,
    schema: Arc<TableSchema>,
    stored: Schema,
}

impl PendingParts {
    pub fn new(schema: Arc<TableSchema>, scratch: &Path) -> Result<Self> {
        let stored = schema.stored()?;
        Ok(Self {
            writer: PartWriter::new(stored.clone(), schema.parquet_layout()?, scratch)?,
            schema,
            stored,
        })
    }

    /// The plan that writes `rows`, whose schema is `given`.
    pub fn sink(&self, rows: LazyFrame, given: &Schema) -> Result<LazyFrame> {
        self.writer.sink(conform(rows, given, &self.stored))
    }

    pub fn push(&self, rows: &DataFrame) -> Result<()> {
        self.writer.push(conform_frame(rows, &self.stored)?)
    }

    fn of_all(self, rows: LazyFrame) -> Result<Vec<Part>> {
        engine::run_sinks(vec![self.sink(rows, &self.schema.logical()?)?])?;
        self.written()
    }

    pub fn written(self) -> Result<Vec<Part>> {
        let parts = self.writer.finish()?.into_iter().map(|file| Part {
            digest: Some(file.digest),
            ..Part::whole(Location::Local(file.path), file.rows, file.bytes, self.schema.clone())
        });
        Ok(parts.collect())
    }
}

/// Writes `rows`, which have the columns of `schema`, under `scratch`.
pub(crate) fn write_parts(rows: LazyFrame, schema: &Arc<TableSchema>, scratch: &Path) -> Result<Vec<Part>> {
    PendingParts::new(schema.clone(), scratch)?.of_all(rows)
}

/// The rows of `part`, which has some, in one new file.
pub(crate) fn rewrite_part(part: &Part, schema: &Arc<TableSchema>, scratch: &Path) -> Result<Part> {
    let pending = PendingParts::new(schema.clone(), scratch)?;
    pending.writer.keep_in_one_file();
    match pending.of_all(super::scan_parts(std::slice::from_ref(part), schema)?)?.pop() {
        Some(new) if new.rows == part.rows => Ok(new),
        _ => Err(KeptFile::damaged(&part.location, "does not have the rows that were written")),
    }
}

/// Joins `parts` into one file with the columns of `stored`, without decoding them. False, with nothing
/// written, if one is remote, has deleted rows, or lacks such a column.
pub(crate) fn join_parts(parts: &[Part], stored: &Schema, target: &Path) -> Result<bool> {
    let local: Option<Vec<&Path>> = parts
        .iter()
        .map(|part| part.location.as_local().filter(|_| matches!(part.mask, RowMask::All)))
        .collect();
    local.filter(|paths| !paths.is_empty()).map_or(Ok(false), |paths| engine::splice(&paths, stored, target))
}
