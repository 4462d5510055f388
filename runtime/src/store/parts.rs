//! The Parquet files of a table: writing them, and reading many as one.

use std::mem::discriminant;
use std::path::Path;
use std::sync::Arc;

use polars::prelude::{DataFrame, LazyFrame, MissingColumnsPolicy, Schema};

use super::KeptFile;
use crate::disk::Digest;
use crate::engine::{self, PartWriter};
use crate::error::Result;
use crate::location::Location;
use crate::schema::{TableSchema, conform, conform_frame};

#[derive(Clone)]
pub(crate) struct Part {
    pub location: Location,
    /// If whoever wrote it has worked it out.
    pub digest: Option<Digest>,
    pub rows: u64,
    pub bytes: u64,
    /// The columns that the file holds, as the table had them when it was written.
    pub schema: Arc<TableSchema>,
}

impl Part {
    /// An object is not asked for twice: reading one that is missing or cut fails by itself.
    pub fn require_intact(&self) -> Result<()> {
        match self.location {
            Location::Local(_) => {
                KeptFile { location: self.location.clone(), bytes: self.bytes }.require_intact()
            }
            Location::S3(_) => Ok(()),
        }
    }

    /// One scan reads all the files that differ from `table` only by lacking some of its columns.
    fn is_scanned_like(&self, other: &Self, table: &TableSchema) -> bool {
        discriminant(&self.location) == discriminant(&other.location)
            && (Arc::ptr_eq(&self.schema, &other.schema)
                || self.schema.has_columns_of(&other.schema)
                || (table.includes(&self.schema) && table.includes(&other.schema)))
    }
}

/// Reads `parts` in order, as `schema`. With `path_column`, each row also names its file.
pub(crate) fn scan_parts(
    parts: &[Part],
    schema: &TableSchema,
    path_column: Option<&str>,
) -> Result<LazyFrame> {
    let with_paths = |mut schema: Schema| {
        schema.extend(path_column.map(|name| (name.into(), polars::prelude::DataType::String)));
        schema
    };
    let wanted = with_paths(schema.logical()?);
    let mut plans = Vec::new();
    for run in parts.chunk_by(|one, next| one.is_scanned_like(next, schema)) {
        let paths: Vec<Location> = run.iter().map(|part| part.location.clone()).collect();
        let first = &run[0].schema;
        let (stored, missing) =
            if run.iter().all(|part| Arc::ptr_eq(&part.schema, first) || part.schema.has_columns_of(first)) {
                (first.stored()?, MissingColumnsPolicy::Raise)
            } else {
                (schema.stored()?, MissingColumnsPolicy::Insert)
            };
        let plan = engine::scan_parquet_with(&paths, Some(Arc::new(stored.clone())), path_column, missing)?;
        plans.push(conform(plan, &with_paths(stored), &wanted));
    }
    engine::chain(plans, &wanted)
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

    pub fn written(self) -> Result<Vec<Part>> {
        let parts = self.writer.finish()?.into_iter().map(|file| Part {
            location: Location::Local(file.path),
            digest: Some(file.digest),
            rows: file.rows,
            bytes: file.bytes,
            schema: self.schema.clone(),
        });
        Ok(parts.collect())
    }
}

/// Writes `rows`, which have the columns of `schema`, under `scratch`.
pub(crate) fn write_parts(rows: LazyFrame, schema: &Arc<TableSchema>, scratch: &Path) -> Result<Vec<Part>> {
    let pending = PendingParts::new(schema.clone(), scratch)?;
    engine::run_sinks(vec![pending.sink(rows, &schema.logical()?)?])?;
    pending.written()
}

/// Joins `parts` into one file with the columns of `stored`, without decoding them. False, with nothing
/// written, if one is remote or lacks such a column.
pub(crate) fn join_parts(parts: &[Part], stored: &Schema, target: &Path) -> Result<bool> {
    let local: Option<Vec<&Path>> = parts.iter().map(|part| part.location.as_local()).collect();
    local.filter(|paths| !paths.is_empty()).map_or(Ok(false), |paths| engine::splice(&paths, stored, target))
}
