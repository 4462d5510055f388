//! A Delta table, through Delta's own kernel. That refuses, by name, a table feature that it does not know.

use std::num::NonZero;
use std::sync::Arc;

use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::object_store::DynObjectStore;
use delta_kernel::object_store::local::LocalFileSystem;
use delta_kernel::scan::Scan;
use delta_kernel::scan::state::{ScanFile, transform_to_logical};
use delta_kernel::schema::DataType as DeltaType;
use delta_kernel::{Engine, FileMeta, Snapshot};
use delta_kernel_default_engine::DefaultEngineBuilder;
use polars::prelude::{BooleanChunked, NewChunkedArray};
use reqwest::Url;

use super::{ForeignTable, Frames, TableFile};
use crate::disk::Digest;
use crate::engine::{self, ROW_GROUP_ROWS};
use crate::error::{About, Error, Result, bail, error};
use crate::location::Location;

/// No `From`, which would make the kernel's error part of our API.
fn described(cause: delta_kernel::Error) -> Error {
    match cause {
        delta_kernel::Error::Backtraced { source, .. } => described(*source),
        delta_kernel::Error::Unsupported(what) => {
            error!(Unsupported, "this Delta table cannot be read: {what}")
        }
        other => error!(InvalidData, "{other}"),
    }
}

fn store_and_url(root: &Location) -> Result<(Arc<DynObjectStore>, Url)> {
    let no_url = || error!(InvalidArgument, "its path cannot be written as a URL");
    Ok(match root {
        Location::Local(path) => (
            Arc::new(LocalFileSystem::new()),
            Url::from_directory_path(path.canonicalize()?).map_err(|()| no_url())?,
        ),
        #[cfg(feature = "s3")]
        Location::S3(object) => {
            let mut url = Url::parse(&object.with_key("").to_string()).map_err(|_| no_url())?;
            url.path_segments_mut()
                .map_err(|()| no_url())?
                .clear()
                .extend(object.key().split_terminator('/'))
                .push("");
            (object.store()?, url)
        }
        #[cfg(not(feature = "s3"))]
        Location::S3(_) => return Err(Error::without_feature("s3", "read a table on S3")),
    })
}

pub(super) fn open(root: &Location, version: Option<i64>) -> Result<ForeignTable> {
    let (store, url) = store_and_url(root)?;
    let batch_rows = NonZero::new(ROW_GROUP_ROWS).unwrap_or(NonZero::<usize>::MIN);
    let engine: Arc<dyn Engine> =
        Arc::new(DefaultEngineBuilder::new(store).with_batch_size(batch_rows).build());
    let mut builder = Snapshot::builder_for(url);
    if let Some(version) = version {
        builder = builder.at_version(
            version.try_into().map_err(|_| error!(InvalidArgument, "a Delta version is not negative"))?,
        );
    }
    let snapshot = builder.build(&*engine).map_err(described)?;
    if let Some(field) = snapshot.schema().fields().find(|field| has_variant(field.data_type())) {
        bail!(
            Unsupported,
            "column `{}` is a variant, which Lakeform cannot hold; cast it to text where the table is made",
            field.name()
        );
    }
    let metadata = snapshot.table_configuration().metadata();
    let layout = Digest::of_bytes([metadata.id(), metadata.schema_string()].concat().as_bytes());
    let schema = engine::from_arrow_schema(&snapshot.schema().as_ref().try_into_arrow()?)?;
    let (version, scan) = (
        i64::try_from(snapshot.version()).ok(),
        Arc::new(snapshot.scan_builder().build().map_err(described)?),
    );

    let mut files = Vec::new();
    for listed in scan.scan_metadata(&*engine).map_err(described)? {
        files = listed
            .map_err(described)?
            .visit_scan_files(files, |files: &mut Vec<ScanFile>, file| files.push(file))
            .map_err(described)?;
    }
    files.sort_by(|one, other| {
        (one.modification_time, &one.path).cmp(&(other.modification_time, &other.path))
    });
    let file = |file: ScanFile| {
        let partition = std::collections::BTreeMap::from_iter(&file.partition_values);
        let (key, engine, scan) = (
            format!("{:?}", (&file.path, file.size, partition, &file.dv_info)),
            engine.clone(),
            scan.clone(),
        );
        TableFile {
            key,
            read: Arc::new(move || read(engine.clone(), scan.clone(), file.clone()).about(&file.path)),
        }
    };
    Ok(ForeignTable { layout, version, schema, files: files.into_iter().map(file).collect() })
}

fn has_variant(dtype: &DeltaType) -> bool {
    match dtype {
        DeltaType::Variant(_) => true,
        DeltaType::Array(list) => has_variant(list.element_type()),
        DeltaType::Map(map) => has_variant(map.key_type()) || has_variant(map.value_type()),
        DeltaType::Struct(fields) => fields.fields().any(|field| has_variant(field.data_type())),
        _ => false,
    }
}

fn read(engine: Arc<dyn Engine>, scan: Arc<Scan>, file: ScanFile) -> Result<Frames> {
    let location = scan.table_root().join(&file.path).map_err(Error::other)?;
    if (location.scheme(), location.authority())
        != (scan.table_root().scheme(), scan.table_root().authority())
    {
        bail!(
            Unsupported,
            "it lies in another bucket or system than its table, as in a shallow clone; read the original"
        );
    }
    let stored = FileMeta { location, last_modified: file.modification_time, size: file.size.unsigned_abs() };
    // It ends at the last deleted row.
    let mut is_live = file
        .dv_info
        .get_selection_vector(&*engine, scan.table_root())
        .map_err(described)?
        .map(Vec::into_iter);
    let batches = engine
        .parquet_handler()
        .read_parquet_files(&[stored], scan.physical_schema().clone(), None)
        .map_err(described)?;
    let name = file.path.clone();
    let mut frame = move |batch: delta_kernel::DeltaResult<_>| {
        let batch = transform_to_logical(
            &*engine,
            batch.map_err(described)?,
            scan.physical_schema(),
            scan.logical_schema(),
            file.transform.clone(),
        )
        .map_err(described)?;
        let rows = engine::from_record_batch(
            ArrowEngineData::try_from_engine_data(batch).map_err(described)?.record_batch(),
        )?;
        let Some(is_live) = &mut is_live else { return Result::<_>::Ok(rows) };
        let mask = (0..rows.height()).map(|_| is_live.next().unwrap_or(true));
        Ok(rows.filter(&BooleanChunked::from_iter_values("".into(), mask))?)
    };
    Ok(Box::new(batches.map(move |batch| frame(batch).about(&name))))
}
