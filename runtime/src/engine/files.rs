//! Scans and sinks of local files.

use std::fs::File;
use std::path::{Path, PathBuf};

use ::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use polars::io::HiveOptions;
use polars::prelude::*;
use polars_plan::dsl::DslBuilder;

use crate::error::{About, Error, Result, error, through_polars};
use crate::location::Location;

/// Small enough that an upsert rewrites little, large enough that a table has few files.
const MAX_ROWS_PER_FILE: IdxSize = 4 << 20;
/// Measured in memory, before compression.
const MAX_BYTES_PER_FILE: u64 = 1 << 30;

/// Absolute, so that Polars never takes it for a URL or expands a `~`.
fn local(path: &Path) -> Result<PlRefPath> {
    PlRefPath::try_from_path(&std::path::absolute(path).at(path)?).at(path)
}

/// Scans files of one schema, with each row's file in `path_column` if there is one.
/// Without `schema`, Polars reads it from the first.
pub(crate) fn scan_parquet(
    files: &[Location],
    schema: Option<SchemaRef>,
    path_column: Option<&str>,
) -> Result<LazyFrame> {
    let path = |file: &Location| match file {
        Location::Local(path) => local(path),
        Location::S3(object) => object.require_support().map(|()| object.to_string().as_str().into()),
    };
    let paths: Vec<PlRefPath> = files.iter().map(path).collect::<Result<_>>()?;
    let options = ParquetOptions { schema, ..Default::default() };
    let arguments = UnifiedScanArgs { include_file_paths: path_column.map(Into::into), ..literal_paths() };
    Ok(DslBuilder::scan_parquet(ScanSources::Paths(paths.into()), options, arguments)?.build().into())
}

pub(crate) fn sink_file(plan: LazyFrame, path: &Path, format: FileWriteFormat) -> Result<LazyFrame> {
    let destination = SinkDestination::File { target: SinkTarget::Path(local(path)?) };
    Ok(plan.sink(destination, format, UnifiedSinkArgs::default())?)
}

/// How a table's files are compressed and laid out.
pub fn parquet_options() -> ParquetWriteOptions {
    let knob = |name| std::env::var(name).ok().and_then(|value| value.parse::<i32>().ok());
    let compression = match knob("LF_Z") {
        Some(-100) => ParquetCompression::Snappy,
        Some(-101) => ParquetCompression::Lz4Raw,
        level => ParquetCompression::Zstd(
            level.and_then(|level| polars_utils::compression::ZstdLevel::try_new(level).ok()),
        ),
    };
    ParquetWriteOptions {
        compression,
        row_group_size: knob("LF_RG").map(|n| n as usize),
        data_page_size: knob("LF_PG").map(|n| n as usize),
        ..Default::default()
    }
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
    let options = ParquetWriteOptions { arrow_schema: Some(Arc::new(layout)), ..parquet_options() };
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

/// Scans a file that another program wrote, and returns its schema too.
pub(crate) fn scan_foreign_parquet(path: &Path) -> Result<(LazyFrame, SchemaRef)> {
    let mut plan = scan_parquet(&[Location::Local(path.to_owned())], None, None)?;
    let schema = super::schema_of(&plan)?;
    // Polars clamps an INT96 timestamp that nanoseconds cannot hold, such as 9999-12-31.
    let legacy: Vec<String> = footer(path)
        .iter()
        .flat_map(|footer| footer.file_metadata().schema_descr().columns())
        .filter(|column| column.physical_type() == ::parquet::basic::Type::INT96)
        .filter_map(|column| column.path().parts().first().cloned())
        .collect();
    for name in legacy.into_iter().filter(|name| schema.contains(name)) {
        let problem = error!(
            InvalidData,
            "column `{name}` of {} has an INT96 timestamp outside the years 1678 to 2261; write the file with microsecond timestamps",
            path.display()
        );
        let check = move |values: Column| {
            if is_clamped(values.as_materialized_series()) {
                Err(through_polars(problem.clone()))
            } else {
                Ok(values)
            }
        };
        plan = plan.with_column(super::column(&name).map(check, |_, field| Ok(field.clone())));
    }
    Ok((plan, schema))
}

fn is_clamped(values: &Series) -> bool {
    match (values.datetime(), values.list(), values.struct_()) {
        (Ok(moments), ..) => {
            moments.physical().max() == Some(i64::MAX) || moments.physical().min() == Some(i64::MIN)
        }
        (_, Ok(lists), _) => is_clamped(&lists.get_inner()),
        (.., Ok(structs)) => structs.fields_as_series().iter().any(is_clamped),
        _ => false,
    }
}

pub(crate) fn scan_ipc(path: &Path) -> Result<LazyFrame> {
    let sources = ScanSources::Paths(vec![local(path)?].into());
    Ok(DslBuilder::scan_ipc(sources, Default::default(), literal_paths())?.build().into())
}

/// A `*` or a `key=value` folder in a path must stay text.
fn literal_paths() -> UnifiedScanArgs {
    UnifiedScanArgs { glob: false, hive_options: HiveOptions::new_disabled(), ..Default::default() }
}

/// Copies an Arrow stream into the file format, which can be scanned.
pub(crate) fn ipc_stream_as_file(path: &Path, scratch: &Path) -> Result<PathBuf> {
    use polars_arrow::io::ipc::read::{StreamReader, StreamState, read_stream_metadata};
    use polars_arrow::io::ipc::write::{FileWriter, WriteOptions};
    let mut input = std::io::BufReader::new(File::open(path)?);
    let metadata = read_stream_metadata(&mut input)?;
    let target = scratch.join(crate::disk::unique_name());
    let out = std::io::BufWriter::new(File::create(&target)?);
    let mut writer = FileWriter::try_new(
        out,
        Arc::new(metadata.schema.clone()),
        None,
        WriteOptions { compression: None },
    )?;
    for state in StreamReader::new(input, metadata, None) {
        let StreamState::Some(batch) = state? else {
            return Err(error!(InvalidData, "the Arrow stream has no end marker; is it cut off?"));
        };
        writer.write(&batch, None)?;
    }
    writer.finish()?;
    std::io::Write::flush(&mut writer.into_inner())?;
    Ok(target)
}
