//! The Parquet files of a table: writing them, and reading many as one.

use std::mem::discriminant;
use std::path::Path;
use std::sync::{Arc, PoisonError};

use polars::prelude::{LazyFrame, Schema};

use super::KeptFile;
use crate::digest::Digest;
use crate::engine::{self, PartFiles};
use crate::error::{About, Result};
use crate::location::Location;
use crate::schema::{TableSchema, conform};

#[derive(Clone)]
pub(crate) struct Part {
    pub location: Location,
    /// If whoever wrote it has worked it out.
    pub digest: Option<Digest>,
    pub rows: u64,
    pub bytes: u64,
    /// The table's schema when the file was written.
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

    fn is_scanned_like(&self, other: &Self) -> bool {
        discriminant(&self.location) == discriminant(&other.location)
            && (Arc::ptr_eq(&self.schema, &other.schema) || self.schema.has_columns_of(&other.schema))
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
    for run in parts.chunk_by(Part::is_scanned_like) {
        let paths: Vec<Location> = run.iter().map(|part| part.location.clone()).collect();
        let stored = run[0].schema.stored()?;
        let plan = engine::scan_parquet(&paths, Some(Arc::new(stored.clone())), path_column)?;
        plans.push(conform(plan, &with_paths(stored), &wanted));
    }
    engine::chain(plans, &wanted)
}

/// Files that exist once their sink has run.
#[must_use]
pub(crate) struct PendingParts {
    files: PartFiles,
    schema: Arc<TableSchema>,
}

impl PendingParts {
    /// Plans to write `rows`, whose schema is `given`, as files of `schema` under `scratch`.
    pub fn plan(
        rows: LazyFrame,
        given: &Schema,
        schema: Arc<TableSchema>,
        scratch: &Path,
    ) -> Result<(Self, LazyFrame)> {
        let (sink, files) =
            engine::sink_parts(conform(rows, given, &schema.stored()?), scratch, schema.parquet_layout()?)?;
        Ok((Self { files, schema }, sink))
    }

    /// The files that hold rows.
    pub fn written(self) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for mut file in std::mem::take(&mut *self.files.lock().unwrap_or_else(PoisonError::into_inner)) {
            let (digest, path) = (Some(file.finish()?), file.path);
            let (rows, bytes) = (engine::footer_rows(&path)?, path.metadata().at(&path)?.len());
            if rows > 0 {
                parts.push(Part {
                    location: Location::Local(path),
                    digest,
                    rows,
                    bytes,
                    schema: self.schema.clone(),
                });
            }
        }
        parts.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(parts)
    }
}

/// Writes `rows`, which have the columns of `schema`, under `scratch`.
pub(crate) fn write_parts(rows: LazyFrame, schema: &Arc<TableSchema>, scratch: &Path) -> Result<Vec<Part>> {
    let (pending, sink) = PendingParts::plan(rows, &schema.logical()?, schema.clone(), scratch)?;
    engine::run_sinks(vec![sink])?;
    pending.written()
}
