//! Writes a snapshot's manifest, manifest list and table metadata.

use std::collections::HashMap;
use std::sync::Arc;

use iceberg::io::FileIO;
use iceberg::spec::{
    DataContentType, DataFile, DataFileBuilder, DataFileFormat, FormatVersion, MAIN_BRANCH, Manifest,
    ManifestEntryRef, ManifestListWriter, ManifestWriterBuilder, Operation, PartitionSpec, Schema, SortOrder,
    Summary, TableMetadata, TableMetadataBuilder,
};

use super::Layout;
use super::bounds::Metrics;
use crate::disk;
use crate::engine;
use crate::error::{About, Error, Result, bail, error};
use crate::handle::SnapshotId;
use crate::lake::catalog::snapshots;
use crate::lake::{Lake, Snapshot, prepare};
use crate::location::Location;
use crate::store::Part;

const FILE_SCHEME: &str = "file://";

/// How a version differs from the one before it.
struct Change {
    sequence_number: i64,
    parent: Option<SnapshotId>,
    operation: Operation,
    added: Vec<DataFile>,
    /// Each with the entry that it had.
    kept: Vec<(DataFile, ManifestEntryRef)>,
    removed: Vec<ManifestEntryRef>,
    /// All that apply. Those of the version before are not carried over.
    deletes: Vec<DataFile>,
}

impl Change {
    fn since(
        earlier: Option<(SnapshotId, Layout)>,
        lake: &Lake,
        head: &Snapshot,
        version: i64,
        files: Vec<DataFile>,
        deletes: Vec<DataFile>,
    ) -> Result<Self> {
        let (parent, layout) = earlier.unzip();
        let had_deletes = layout
            .as_ref()
            .is_some_and(|layout| layout.delete_manifest.size().is_ok_and(|size| size.is_some()));
        // A manifest that is lost only makes every file count as added.
        let manifest = layout.and_then(|layout| Manifest::parse_avro(&layout.manifest.read().ok()?).ok());
        let entries = manifest.iter().flat_map(Manifest::entries).filter(|entry| entry.is_alive());
        let mut before: HashMap<&str, &ManifestEntryRef> =
            entries.map(|entry| (entry.file_path().trim_start_matches(FILE_SCHEME), entry)).collect();
        let (mut added, mut kept) = (Vec::new(), Vec::new());
        for file in files {
            match before.remove(file.file_path().trim_start_matches(FILE_SCHEME)) {
                Some(entry) => kept.push((file, entry.clone())),
                None => added.push(file),
            }
        }
        let earlier =
            parent.map(|id| lake.open.catalog.read(|db| snapshots::find(db, id))).transpose()?.flatten();
        let has_same_rows = earlier.as_ref().is_some_and(|earlier| earlier.data == head.data);
        let has_only_grown =
            before.is_empty() && parent.is_some() == manifest.is_some() && deletes.is_empty() && !had_deletes;
        let operation = match (has_only_grown, added.is_empty() && !had_deletes) {
            (true, _) => Operation::Append,
            _ if has_same_rows => Operation::Replace,
            (false, true) => Operation::Delete,
            (false, false) => Operation::Overwrite,
        };
        let (parent, removed) = (parent.filter(|id| *id != head.id), before.into_values().cloned().collect());
        Ok(Self { sequence_number: version, parent, operation, added, kept, removed, deletes })
    }
}

pub(super) fn write(
    lake: &Lake,
    head: &Snapshot,
    version: i64,
    layout: &Layout,
    earlier: Option<(SnapshotId, Layout)>,
) -> Result<()> {
    let Some(table) = &head.schema else {
        bail!(InvalidArgument, "it is not a table; `export` copies its files");
    };
    let schema = table.to_iceberg()?;
    let parts = prepare::as_parts(lake, &prepare::stored_files(lake, Some(head))?)?;
    if let Some(column) = parts.iter().find_map(|part| table.widened_since(&part.schema)) {
        bail!(Unsupported, "older files hold column `{column}` in a narrower type; `compact` rewrites them");
    }
    let files = parts.iter().map(|part| describe(part, &schema)).collect::<Result<Vec<_>>>()?;
    let deletes = super::deletes::write(layout, &parts, &files)?;
    let change = Change::since(earlier, lake, head, version, files, deletes)?;

    let files = [&layout.manifest, &layout.delete_manifest, &layout.manifest_list];
    let (metadata, manifests) = engine::on_own_thread("lakeform-publish", || {
        let (runtime, io) =
            (tokio::runtime::Builder::new_current_thread().build()?, FileIO::new_with_memory());
        let [manifest, delete_manifest, list] = files.map(uri);
        let places = [uri(&layout.table)?, manifest?, delete_manifest?, list?];
        let write = async {
            let (metadata, mut manifests) =
                (write_manifests(&io, head, schema, change, places.clone()).await?, Vec::new());
            for (file, uri) in files.into_iter().zip(&places[1..]) {
                if io.exists(uri).await? {
                    manifests.push((file, io.new_input(uri)?.read().await?));
                }
            }
            iceberg::Result::Ok((metadata, manifests))
        };
        runtime.block_on(write).map_err(Error::other)
    })?;
    // A process that has lost its turn must not write over the version that another has published since.
    lake.ping()?;
    manifests.iter().try_for_each(|(file, bytes)| file.write(bytes))?;
    layout.metadata.write(&serde_json::to_vec(&metadata).map_err(Error::other)?)?;
    layout
        .folder
        .as_local()
        .iter()
        .flat_map(|folder| folder.ancestors().take(4))
        .try_for_each(disk::sync_folder)
}

pub(super) fn uri(file: &Location) -> Result<String> {
    let Some(path) = file.as_local() else { return Ok(file.to_string()) };
    let text = path
        .to_str()
        .ok_or_else(|| error!(Unsupported, "{} is not Unicode; move the lake", path.display()))?;
    // Readers decode no `%`, and end a URI's path at either of these. They all take a bare path.
    Ok(if text.contains(['?', '#']) { text.to_owned() } else { format!("{FILE_SCHEME}{text}") })
}

fn describe(part: &Part, schema: &Schema) -> Result<DataFile> {
    let Metrics { sizes, values, nulls, lower, upper } =
        Metrics::of(&engine::read_footer(&mut part.location.open()?).about(&part.location)?, schema);
    let mut file = DataFileBuilder::default();
    file.content(DataContentType::Data).file_format(DataFileFormat::Parquet).file_path(uri(&part.location)?);
    file.record_count(part.stored_rows()).file_size_in_bytes(part.bytes).column_sizes(sizes);
    file.value_counts(values).null_value_counts(nulls).lower_bounds(lower).upper_bounds(upper);
    file.build().map_err(Error::other)
}

async fn write_manifests(
    io: &FileIO,
    head: &Snapshot,
    schema: Schema,
    change: Change,
    [location, manifest, delete_manifest, list]: [String; 4],
) -> iceberg::Result<TableMetadata> {
    let Change { sequence_number, parent, operation, added, kept, removed, deletes } = change;
    let parent = parent.map(|id| id.0);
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

    let mut manifests = Vec::new();
    let mut writer =
        ManifestWriterBuilder::new(io.new_output(manifest)?, Some(head.id.0), schema.clone(), spec.clone())
            .build_v2_data();
    let is_empty = added.is_empty() && kept.is_empty() && removed.is_empty();
    let changes = [
        ("added-data-files", added.len() as u64),
        ("added-records", added.iter().map(DataFile::record_count).sum()),
        ("deleted-data-files", removed.len() as u64),
        ("deleted-records", removed.iter().map(|entry| entry.record_count()).sum()),
    ];
    for (file, entry) in kept {
        let since = entry.sequence_number().unwrap_or(1);
        writer.add_existing_file(file, entry.snapshot_id().unwrap_or(head.id.0), since, Some(since))?;
    }
    added.into_iter().try_for_each(|file| writer.add_file(file, sequence_number))?;
    for entry in removed {
        let since = entry.sequence_number().unwrap_or(1);
        // Without its bounds, which are values of rows that are gone.
        let mut file = DataFileBuilder::default();
        file.content(DataContentType::Data)
            .file_format(DataFileFormat::Parquet)
            .file_path(entry.file_path().to_owned());
        file.record_count(entry.record_count()).file_size_in_bytes(entry.file_size_in_bytes());
        let file = file
            .build()
            .map_err(|cause| iceberg::Error::new(iceberg::ErrorKind::Unexpected, cause.to_string()))?;
        writer.add_delete_file(file, since, Some(since))?;
    }
    manifests.extend(Some(writer.write_manifest_file().await?).filter(|_| !is_empty));
    let (delete_files, deleted_rows) =
        (deletes.len() as u64, deletes.iter().map(DataFile::record_count).sum());
    if !deletes.is_empty() {
        let mut writer = ManifestWriterBuilder::new(
            io.new_output(delete_manifest)?,
            Some(head.id.0),
            schema.clone(),
            spec,
        )
        .build_v2_deletes();
        deletes.into_iter().try_for_each(|file| writer.add_file(file, sequence_number))?;
        manifests.push(writer.write_manifest_file().await?);
    }
    let mut writer =
        ManifestListWriter::v2(io.new_output(&list)?.writer().await?, head.id.0, parent, sequence_number);
    writer.add_manifests(manifests.into_iter())?;
    writer.close().await?;

    let totals = [
        ("total-records", head.size.rows + deleted_rows),
        ("total-data-files", head.size.files),
        ("total-files-size", head.size.bytes),
        ("total-delete-files", delete_files),
        ("total-position-deletes", deleted_rows),
        ("total-equality-deletes", 0),
    ];
    let additional_properties =
        totals.into_iter().chain(changes).map(|(name, total)| (name.to_owned(), total.to_string())).collect();
    let snapshot = iceberg::spec::Snapshot::builder()
        .with_snapshot_id(head.id.0)
        .with_parent_snapshot_id(parent)
        .with_sequence_number(sequence_number)
        .with_timestamp_ms(chrono::Utc::now().timestamp_millis())
        .with_manifest_list(list)
        .with_summary(Summary { operation, additional_properties })
        .with_schema_id(schema.schema_id())
        .build();
    Ok(table.set_branch_snapshot(snapshot, MAIN_BRANCH)?.build()?.metadata)
}
