//! Scans and sinks of local files.

use std::fs::File;
use std::path::{Path, PathBuf};

use ::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use polars::io::HiveOptions;
use polars::prelude::*;
use polars_plan::dsl::DslBuilder;

use crate::error::{About, Error, Result};

/// Small enough that an upsert rewrites little, large enough that a table has few files.
const MAX_ROWS_PER_FILE: IdxSize = 4 << 20;
/// Measured in memory, before compression.
const MAX_BYTES_PER_FILE: u64 = 1 << 30;

/// Absolute, so that Polars never takes it for a URL or expands a `~`.
fn local(path: &Path) -> Result<PlRefPath> {
    PlRefPath::try_from_path(&std::path::absolute(path).at(path)?).at(path)
}

/// Scans files of one schema. Without `schema`, Polars reads it from the first.
pub(crate) fn scan_parquet(paths: &[PathBuf], schema: Option<SchemaRef>) -> Result<LazyFrame> {
    scan_parquet_with_paths(paths, schema, None)
}

/// As [`scan_parquet`], with each row's file in the column `path_column`.
pub(crate) fn scan_parquet_with_paths(
    paths: &[PathBuf],
    schema: Option<SchemaRef>,
    path_column: Option<&str>,
) -> Result<LazyFrame> {
    let paths: Vec<PlRefPath> = paths.iter().map(|path| local(path)).collect::<Result<_>>()?;
    let options = ParquetOptions { schema, ..Default::default() };
    // A `*` or a `key=value` folder in the lake's own path must stay text.
    let arguments = UnifiedScanArgs {
        glob: false,
        hive_options: HiveOptions::new_disabled(),
        include_file_paths: path_column.map(Into::into),
        ..Default::default()
    };
    Ok(DslBuilder::scan_parquet(ScanSources::Paths(paths.into()), options, arguments)?.build().into())
}

pub(crate) fn sink_file(plan: LazyFrame, path: &Path, format: FileWriteFormat) -> Result<LazyFrame> {
    let destination = SinkDestination::File { target: SinkTarget::Path(local(path)?) };
    Ok(plan.sink(destination, format, UnifiedSinkArgs::default())?)
}

/// Writes Parquet files, whose names sort in row order, into `folder`. They are not synced.
/// `layout` is matched to the plan's columns by position.
pub(crate) fn sink_parts(plan: LazyFrame, folder: &Path, layout: ArrowSchema) -> Result<LazyFrame> {
    let destination = SinkDestination::Partitioned {
        base_path: local(folder)?,
        file_path_provider: None,
        partition_strategy: PartitionStrategy::FileSize,
        max_rows_per_file: MAX_ROWS_PER_FILE,
        approximate_bytes_per_file: MAX_BYTES_PER_FILE,
    };
    let options = ParquetWriteOptions { arrow_schema: Some(Arc::new(layout)), ..Default::default() };
    Ok(plan.sink(destination, FileWriteFormat::Parquet(Arc::new(options)), UnifiedSinkArgs::default())?)
}

fn footer(path: &Path) -> Result<ParquetMetaData> {
    ParquetMetaDataReader::new().parse_and_finish(&File::open(path).at(path)?).map_err(Error::other).at(path)
}

/// The number of rows that a Parquet file's footer states.
pub(crate) fn footer_rows(path: &Path) -> Result<u64> {
    u64::try_from(footer(path)?.file_metadata().num_rows()).map_err(Error::other).at(path)
}

/// The value that a whole Parquet file's footer has for `key`.
pub(crate) fn footer_note(path: &Path, key: &str) -> Option<String> {
    footer(path)
        .ok()?
        .file_metadata()
        .key_value_metadata()?
        .iter()
        .find(|note| note.key == key)?
        .value
        .clone()
}
