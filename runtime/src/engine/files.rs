//! Scans and sinks of local files.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use ::parquet::file::FOOTER_SIZE;
use ::parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};
use polars::io::HiveOptions;
use polars::prelude::*;
use polars_plan::dsl::DslBuilder;

use super::bounds;
use super::environment::can_read_urls;
use crate::error::{About, Error, Result, error, through_polars};
use crate::location::Location;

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
    scan_parquet_with(files, schema, path_column, MissingColumnsPolicy::Raise)
}

/// As [`scan_parquet`], with a say in what a file that lacks a column gives.
pub(crate) fn scan_parquet_with(
    files: &[Location],
    schema: Option<SchemaRef>,
    path_column: Option<&str>,
    missing_columns_policy: MissingColumnsPolicy,
) -> Result<LazyFrame> {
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
    let arguments = UnifiedScanArgs { include_file_paths, missing_columns_policy, ..literal_paths() };
    let scan = DslBuilder::scan_parquet(ScanSources::Paths(paths.into()), options, arguments)?;
    Ok(shield_wide_integers(scan.build().into(), &held))
}

/// Polars panics when a filter on a 128-bit column reaches the Parquet reader. None passes a function.
fn shield_wide_integers(scan: LazyFrame, schema: &Schema) -> LazyFrame {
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

pub(crate) fn sink_file(plan: LazyFrame, path: &Path, mut format: FileWriteFormat) -> Result<LazyFrame> {
    if let FileWriteFormat::Parquet(options) = &mut format
        && super::schema_of(&plan)?.iter_values().any(bounds::type_needs_one_page)
    {
        Arc::make_mut(options).data_page_size = bounds::ONE_PAGE;
    }
    let destination = SinkDestination::File { target: SinkTarget::Path(local(path)?) };
    Ok(plan.sink(destination, format, UnifiedSinkArgs::default())?)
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

pub(crate) fn read_footer(file: &mut (impl Read + Seek + ?Sized)) -> Result<ParquetMetaData> {
    let mut tail = [0; FOOTER_SIZE];
    let end = file.seek(SeekFrom::End(-(FOOTER_SIZE as i64)))?;
    file.read_exact(&mut tail)?;
    let length = FooterTail::try_new(&tail).map_err(Error::other)?.metadata_length() as u64;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(end.saturating_sub(length)))?;
    file.take(length).read_to_end(&mut bytes)?;
    ParquetMetaDataReader::decode_metadata(&bytes).map_err(Error::other)
}

pub(super) fn footer(path: &Path) -> Result<ParquetMetaData> {
    read_footer(&mut File::open(path).at(path)?).at(path)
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
    Ok((shield_wide_integers(plan, &schema), schema))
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
