//! Writes a snapshot's manifest, manifest list and table metadata.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use iceberg::io::FileIO;
use iceberg::spec::{
    DataContentType, DataFile, DataFileBuilder, DataFileFormat, FormatVersion, MAIN_BRANCH,
    ManifestListWriter, ManifestWriterBuilder, Operation, PartitionSpec, Schema, SortOrder, Summary,
    TableMetadata, TableMetadataBuilder,
};

use super::Layout;
use super::bounds::Metrics;
use crate::disk;
use crate::engine;
use crate::error::{About, Error, Result, bail, error};
use crate::lake::{Lake, Snapshot, prepare};
use crate::store::Part;

pub(super) fn write(lake: &Lake, head: &Snapshot, layout: &Layout) -> Result<()> {
    let Some(table) = &head.schema else {
        bail!(InvalidArgument, "it is not a table; `export` copies its files");
    };
    let schema = table.to_iceberg()?;
    let parts = prepare::as_parts(lake, &prepare::stored_files(lake, Some(head))?)?;
    if let Some(column) = parts.iter().find_map(|part| table.widened_since(&part.schema)) {
        bail!(Unsupported, "older files hold column `{column}` in a narrower type; `compact` rewrites them");
    }
    let files = parts.iter().map(|part| describe(part, &schema)).collect::<Result<Vec<_>>>()?;

    fs::create_dir_all(&layout.folder).at(&layout.folder)?;
    let metadata = engine::on_own_thread("lakeform-publish", || {
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let (location, manifest, list) =
            (text(disk::parent(&layout.folder))?, text(&layout.manifest)?, text(&layout.manifest_list)?);
        runtime
            .block_on(write_manifests(head, schema, files, [location, manifest, list]))
            .map_err(Error::other)
    })?;
    disk::sync_file(&layout.manifest)?;
    disk::sync_file(&layout.manifest_list)?;
    let json = serde_json::to_vec(&metadata).map_err(Error::other)?;
    disk::write_whole(&layout.metadata, |path| Ok(fs::write(path, json)?))?;
    layout.folder.ancestors().take(4).try_for_each(disk::sync_folder)
}

fn text(path: &Path) -> Result<String> {
    let text = path
        .to_str()
        .ok_or_else(|| error!(Unsupported, "{} is not Unicode; move the lake", path.display()))?;
    Ok(text.to_owned())
}

fn describe(part: &Part, schema: &Schema) -> Result<DataFile> {
    let Metrics { sizes, values, nulls, lower, upper } =
        Metrics::of(&engine::read_footer(&mut part.location.open()?).about(&part.location)?, schema);
    let mut file = DataFileBuilder::default();
    file.content(DataContentType::Data)
        .file_format(DataFileFormat::Parquet)
        .file_path(part.location.to_string());
    file.record_count(part.rows).file_size_in_bytes(part.bytes).column_sizes(sizes);
    file.value_counts(values).null_value_counts(nulls).lower_bounds(lower).upper_bounds(upper);
    file.build().map_err(Error::other)
}

async fn write_manifests(
    head: &Snapshot,
    schema: Schema,
    files: Vec<DataFile>,
    [location, manifest, list]: [String; 3],
) -> iceberg::Result<TableMetadata> {
    const SEQUENCE: i64 = 1;
    // A new table renumbers its fields, and our files already carry their ids.
    let (spec, order) = (PartitionSpec::unpartition_spec(), SortOrder::unsorted_order());
    let blank = Schema::builder().build()?;
    let table =
        TableMetadataBuilder::new(blank, spec.clone(), order, location, FormatVersion::V2, HashMap::new())?;
    let mut table = table.add_current_schema(schema)?.remove_schemas(&[0])?;
    if let Ok(id) = head.dataset.0.parse() {
        table = table.assign_uuid(id);
    }
    let schema = Arc::clone(table.clone().build()?.metadata.current_schema());

    let io = FileIO::new_with_fs();
    let mut manifests = Vec::new();
    let mut writer =
        ManifestWriterBuilder::new(io.new_output(manifest)?, Some(head.id.0), schema.clone(), spec)
            .build_v2_data();
    let is_empty = files.is_empty();
    files.into_iter().try_for_each(|file| writer.add_file(file, SEQUENCE))?;
    manifests.extend(Some(writer.write_manifest_file().await?).filter(|_| !is_empty));
    let mut writer = ManifestListWriter::v2(io.new_output(&list)?.writer().await?, head.id.0, None, SEQUENCE);
    writer.add_manifests(manifests.into_iter())?;
    writer.close().await?;

    let totals = [
        ("total-records", head.size.rows),
        ("total-data-files", head.size.files),
        ("total-files-size", head.size.bytes),
        ("total-delete-files", 0),
        ("total-position-deletes", 0),
        ("total-equality-deletes", 0),
    ];
    let additional_properties =
        totals.into_iter().map(|(name, total)| (name.to_owned(), total.to_string())).collect();
    let snapshot = iceberg::spec::Snapshot::builder()
        .with_snapshot_id(head.id.0)
        .with_sequence_number(SEQUENCE)
        .with_timestamp_ms(chrono::Utc::now().timestamp_millis())
        .with_manifest_list(list)
        .with_summary(Summary { operation: Operation::Append, additional_properties })
        .with_schema_id(schema.schema_id())
        .build();
    Ok(table.set_branch_snapshot(snapshot, MAIN_BRANCH)?.build()?.metadata)
}
