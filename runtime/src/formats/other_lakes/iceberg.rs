//! An Iceberg table, by its folder or one of its metadata files.

use std::io::Read;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::DataType as ArrowType;
use futures_util::{StreamExt, TryStreamExt, stream};
use iceberg::arrow::schema_to_arrow_schema;
use iceberg::io::FileIOBuilder;
use iceberg::scan::FileScanTask;
use iceberg::spec::{DataFileFormat, TableMetadata};
use iceberg::table::Table;
use iceberg::{Runtime, TableIdent};
use serde_json::{Value, json};

use super::iceberg_columns::TableColumns;
use super::iceberg_storage::TableStorage;
use super::{ForeignTable, Frames, TableFile};
use crate::disk::Digest;
use crate::engine::{self, ROW_GROUP_ROWS};
use crate::error::{About, Result, bail, error};
use crate::formats::table_folders::{ICEBERG_METADATA, is_iceberg_metadata};
use crate::location::Location;

const MAX_METADATA_BYTES: u64 = 256 << 20;
const MAX_FORMAT_VERSION: u64 = 2;

fn unreadable(cause: impl std::fmt::Display) -> crate::error::Error {
    error!(InvalidData, "this Iceberg table cannot be read: {cause}")
}

/// The table's folder, if the file lies in one, and the file.
fn metadata_file(place: &Location) -> Result<(Option<Location>, Location)> {
    if is_iceberg_metadata(&place.to_string()) {
        let folder = place.parent().filter(|folder| folder.to_string().ends_with(ICEBERG_METADATA));
        return Ok((folder.and_then(|folder| folder.parent()), place.clone()));
    }
    let folder = place.join(ICEBERG_METADATA);
    let names = folder.file_names()?;
    let number = |name: &str| name.trim_start_matches('v').split(['-', '.']).next()?.parse::<u64>().ok();
    let files = Vec::from_iter(names.iter().filter(|name| is_iceberg_metadata(name)));
    // `version-hint.text` may lag, so only the names count.
    let latest = files.iter().map(|name| number(name)).max().flatten();
    match Vec::from_iter(files.iter().filter(|name| number(name) == latest))[..] {
        [only] => Ok((Some(place.clone()), folder.join(only))),
        ref several => bail!(
            InvalidData,
            "its latest metadata could be any of {}; name the file that its catalog points to",
            lakeform_syntax::suggest::quoted(several)
        ),
    }
}

fn read_metadata(file: &Location) -> Result<Value> {
    let is_packed = file.to_string().ends_with(".gz") || file.to_string().ends_with(".gz.metadata.json");
    let input: Box<dyn Read> =
        if is_packed { Box::new(flate2::read::GzDecoder::new(file.stream()?)) } else { file.stream()? };
    let metadata: Value = serde_json::from_reader(std::io::BufReader::new(input.take(MAX_METADATA_BYTES)))
        .map_err(unreadable)?;
    match metadata["format-version"].as_u64() {
        Some(1..=MAX_FORMAT_VERSION) => Ok(metadata),
        _ => bail!(
            Unsupported,
            "it has Iceberg's format version {}, and Lakeform reads 1 to {MAX_FORMAT_VERSION}",
            metadata["format-version"]
        ),
    }
}

pub(super) fn open(
    place: &Location,
    snapshot: Option<i64>,
    has_present_columns: bool,
) -> Result<ForeignTable> {
    let (folder, file) = metadata_file(place)?;
    let mut metadata = read_metadata(&file)?;
    // The crate reads a snapshot with the columns of its time, and so would miss one that was renamed or added since.
    if has_present_columns && let Some(present) = metadata.get("current-schema-id").cloned() {
        let snapshots =
            metadata["snapshots"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut);
        snapshots.for_each(|snapshot| _ = snapshot.insert("schema-id".to_owned(), present.clone()));
    }
    let metadata: TableMetadata = serde_json::from_value(metadata).map_err(unreadable)?;
    let version = snapshot.or(metadata.current_snapshot_id());
    let schema = match version {
        Some(id) => {
            let snapshot =
                metadata.snapshot_by_id(id).ok_or_else(|| error!(NotFound, "it has no snapshot {id}"))?;
            snapshot.schema(&metadata).map_err(unreadable)?
        }
        None => metadata.current_schema().clone(),
    };
    let name_mapping = metadata.properties().get("schema.name-mapping.default");
    let layout = Digest::of_bytes(
        json!([metadata.uuid().to_string(), schema.as_struct(), name_mapping]).to_string().as_bytes(),
    );
    let columns = schema_to_arrow_schema(&schema).map_err(unreadable)?;
    let (schema, columns) =
        (engine::from_arrow_schema(&columns)?, Arc::new(TableColumns::new(columns, name_mapping)));

    let runtime =
        Arc::new(tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?);
    let storage = TableStorage::new(metadata.location(), folder, &file);
    let table = Table::builder()
        .metadata(metadata)
        .identifier(TableIdent::from_strs(["foreign", "table"]).map_err(unreadable)?)
        .file_io(FileIOBuilder::new(Arc::new(storage.clone())).build())
        .runtime(Runtime::new(&runtime))
        .readonly(true)
        .build()
        .map_err(unreadable)?;
    let planned = runtime.block_on(async {
        let scan = version.into_iter().fold(table.scan(), |scan, id| scan.snapshot_id(id));
        scan.build()?.plan_files().await?.try_collect::<Vec<FileScanTask>>().await
    });
    let mut tasks = planned.map_err(unreadable)?;
    tasks.sort_by_key(|task| (task.data_sequence_number(), task.data_file_path().to_owned(), task.start()));
    if let Some(other) =
        tasks.iter().map(FileScanTask::data_file_format).find(|format| *format != DataFileFormat::Parquet)
    {
        bail!(Unsupported, "it has data files in the format {other}, and Lakeform reads only Parquet ones");
    }
    let reader =
        table.reader_builder().with_data_file_concurrency_limit(1).with_batch_size(ROW_GROUP_ROWS).build();
    let file = |task: FileScanTask| {
        let mut deletes =
            Vec::from_iter(task.deletes().iter().map(|deletes| (&deletes.file_path, deletes.content_offset)));
        deletes.sort();
        let key =
            json!([task.data_file_path(), task.file_size_in_bytes(), task.start(), deletes]).to_string();
        let (reader, runtime, columns, storage) =
            (reader.clone(), runtime.clone(), columns.clone(), storage.clone());
        let read = move || {
            let (path, tasks) = (task.data_file_path().to_owned(), stream::iter([Ok(task.clone())]).boxed());
            columns.require_readable(&storage.locate(&path).map_err(unreadable)?).about(&path)?;
            let (mut batches, runtime) =
                (reader.clone().read(tasks).map_err(unreadable)?.stream(), runtime.clone());
            let batches = std::iter::from_fn(move || runtime.block_on(batches.next()));
            Ok(Box::new(batches.map(move |batch| batch.map_err(unreadable).and_then(frame).about(&path)))
                as Frames)
        };
        TableFile { key, read: Arc::new(read) }
    };
    Ok(ForeignTable { layout, version, schema, files: tasks.into_iter().map(file).collect() })
}

/// A partition's value comes as one run.
fn frame(batch: RecordBatch) -> Result<polars::prelude::DataFrame> {
    let mut columns = Vec::new();
    for (field, values) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let values = match values.data_type() {
            ArrowType::RunEndEncoded(_, inner) => arrow_cast::cast(values, inner.data_type())?,
            _ => values.clone(),
        };
        columns.push((field.name(), values));
    }
    engine::from_record_batch(&RecordBatch::try_from_iter(columns)?)
}
