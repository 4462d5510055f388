//! Scans and sinks of the files that Lakeform writes.

use std::path::Path;

use polars::io::{HiveOptions, RowIndex};
use polars::prelude::*;
use polars_plan::dsl::{DslBuilder, TableStatistics};
pub(crate) use polars_plan::plans::predicates::null_count_dtype as null_count_type;

use super::environment::can_read_urls;
use super::{bounds, footer};
use crate::error::{About, Result, error};
use crate::location::Location;

/// Absolute, so that Polars never takes it for a URL or expands a `~`.
fn local(path: &Path) -> Result<PlRefPath> {
    PlRefPath::try_from_path(&std::path::absolute(path).at(path)?).at(path)
}

/// Scans a file that Polars wrote, or one that it reads rightly.
pub(super) fn scan_parquet(path: &Path) -> Result<LazyFrame> {
    let plan = ParquetScan::default().of(&[Location::Local(path.to_owned())])?;
    let schema = super::schema_of(&plan)?;
    Ok(shield_wide_integers(plan, &schema))
}

/// How to read files of one schema and one place.
#[derive(Default)]
pub(crate) struct ParquetScan<'a> {
    /// Without it, Polars reads it from the first file.
    pub schema: Option<SchemaRef>,
    /// For each row's file.
    pub path_column: Option<&'a str>,
    /// For each row's place among all that the files hold, whatever is skipped or filtered.
    pub row_index: Option<&'a str>,
    pub missing_columns: MissingColumnsPolicy,
    /// The bounds of every column, with a row for each file.
    pub statistics: Option<DataFrame>,
}

impl ParquetScan<'_> {
    pub fn of(self, files: &[Location]) -> Result<LazyFrame> {
        let Self { schema, path_column, row_index, missing_columns, statistics } = self;
        let path = |file: &Location| match file {
            Location::Local(path) => local(path),
            Location::S3(_) if !can_read_urls() => Err(error!(
                InvalidArgument,
                "Polars needs a temporary folder to read S3; set HOME or POLARS_TEMP_DIR"
            )),
            Location::S3(object) => object.require_support().map(|()| object.to_string().as_str().into()),
        };
        let paths: Vec<PlRefPath> = files.iter().map(path).collect::<Result<_>>()?;
        let held = schema.clone().unwrap_or_default();
        let options = ParquetOptions { schema, ..Default::default() };
        let include_file_paths = path_column.map(Into::into);
        let cloud_options = match files {
            [Location::S3(object), ..] => Some(object.scan_options()?),
            _ => None,
        };
        // A file labels its instants as UTC, and the table has their zone.
        let cast_columns_policy =
            CastColumnsPolicy { datetime_convert_timezone: true, ..CastColumnsPolicy::ERROR_ON_MISMATCH };
        let arguments = UnifiedScanArgs {
            include_file_paths,
            missing_columns_policy: missing_columns,
            row_index: row_index.map(|name| RowIndex { name: name.into(), offset: 0 }),
            table_statistics: statistics.map(|bounds| TableStatistics(Arc::new(bounds))),
            cloud_options,
            cast_columns_policy,
            ..literal_paths()
        };
        let scan = DslBuilder::scan_parquet(ScanSources::Paths(paths.into()), options, arguments)?;
        Ok(shield_wide_integers(scan.build().into(), &held))
    }
}

/// Polars panics when a filter on a 128-bit column reaches the Parquet reader. None passes a function.
pub(super) fn shield_wide_integers(scan: LazyFrame, schema: &Schema) -> LazyFrame {
    let wide = schema.iter().filter(|(_, dtype)| has_128_bits(dtype));
    wide.fold(scan, |plan, (name, _)| {
        plan.with_column(super::column(name).map(Ok, |_, field| Ok(field.clone())))
    })
}

fn has_128_bits(dtype: &DataType) -> bool {
    match dtype.leaf_dtype() {
        DataType::Struct(fields) => fields.iter().any(|field| has_128_bits(&field.dtype)),
        leaf => matches!(leaf, DataType::Int128 | DataType::UInt128),
    }
}

/// Returns the number of rows.
pub(crate) fn write_parquet(rows: LazyFrame, path: &Path, mut options: ParquetWriteOptions) -> Result<u64> {
    if super::schema_of(&rows)?.iter_values().any(bounds::type_needs_one_page) {
        options.data_page_size = bounds::ONE_PAGE;
    }
    write(rows, path, FileWriteFormat::Parquet(Arc::new(options)))?;
    footer::drop_false_column_index(path)?;
    footer::footer_rows(path)
}

/// In the layouts that every reader has.
pub(crate) fn write_ipc(rows: LazyFrame, path: &Path) -> Result<()> {
    let options = IpcWriterOptions { compat_level: CompatLevel::oldest(), ..Default::default() };
    write(rows, path, FileWriteFormat::Ipc(options))
}

fn write(rows: LazyFrame, path: &Path, format: FileWriteFormat) -> Result<()> {
    let destination = SinkDestination::File { target: SinkTarget::Path(local(path)?) };
    super::run_sinks(vec![rows.sink(destination, format, UnifiedSinkArgs::default())?])
}

/// How a table's files are compressed and laid out.
pub fn parquet_options() -> ParquetWriteOptions {
    ParquetWriteOptions {
        // At level 1, zstd looks for shorter matches in a page under 256 KiB, which wins back most of the size.
        compression: ParquetCompression::Zstd(polars_utils::compression::ZstdLevel::try_new(1).ok()),
        data_page_size: Some(250_000),
        ..Default::default()
    }
}

pub(crate) fn scan_ipc(path: &Path) -> Result<LazyFrame> {
    // Polars maps a plain path, and then counts as holding all of it. A URL is read a batch at a time.
    let path = local(path)?;
    let is_plain = cfg!(unix)
        && can_read_urls()
        && path.as_str().chars().all(|next| next.is_ascii_alphanumeric() || "/._-".contains(next));
    let sources = ScanSources::Paths(
        vec![if is_plain { format!("file://{path}").as_str().into() } else { path }].into(),
    );
    Ok(DslBuilder::scan_ipc(sources, Default::default(), literal_paths())?.build().into())
}

/// A `*` or a `key=value` folder in a path must stay text.
pub(super) fn literal_paths() -> UnifiedScanArgs {
    UnifiedScanArgs { glob: false, hive_options: HiveOptions::new_disabled(), ..Default::default() }
}
