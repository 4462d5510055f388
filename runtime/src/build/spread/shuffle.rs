//! Deals rows to tasks by their keys. They travel as Parquet in the lake's own types, which the engine
//! carries as bytes, so no type or null is lost to it.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use polars::prelude::row_encode::encode_rows_unordered;
use polars::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::engine::{self, Stream};
use crate::error::{About, Result};
use crate::location::Location;
use crate::schema::{TableSchema, conform};
use crate::store::{Part, Parts};

/// How much is gathered in memory before it is dealt out.
const ROUND_BYTES: usize = 64 << 20;

/// The task of each row. The keys must have their stored types, which mean the same in every process.
fn tasks_of(keys: &[Column], tasks: u64) -> PolarsResult<Vec<u64>> {
    Ok(encode_rows_unordered(keys)?.iter().map(|key| xxh3_64(key.unwrap_or_default()) % tasks).collect())
}

fn as_stored(rows: LazyFrame, schema: &TableSchema) -> Result<LazyFrame> {
    Ok(conform(rows, &schema.logical()?, &schema.stored()?))
}

/// Writes files named `<task>-<number>` into `folder`.
pub(super) fn scatter(
    rows: LazyFrame,
    schema: &TableSchema,
    keys: &[&str],
    tasks: u64,
    folder: &Path,
) -> Result<()> {
    fs::create_dir_all(folder).at(folder)?;
    let mut batches = Stream::start(as_stored(rows, schema)?)?;
    for round in 0.. {
        let Some(mut gathered) = batches.next().transpose()? else {
            break;
        };
        while gathered.estimated_size() < ROUND_BYTES
            && let Some(batch) = batches.next().transpose()?
        {
            gathered.vstack_mut_owned(batch)?;
        }
        gathered.rechunk_mut();
        let mut dealt = vec![Vec::new(); tasks as usize];
        for (row, task) in (0..).zip(tasks_of(gathered.select(keys.iter().copied())?.columns(), tasks)?) {
            dealt[task as usize].push(row);
        }
        for (task, rows) in dealt.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            let path = folder.join(format!("{task}-{round:06}"));
            // No bounds, since this writer can get them wrong.
            let writer = ParquetWriter::new(File::create(&path).at(&path)?)
                .with_compression(ParquetCompression::Lz4Raw)
                .with_statistics(StatisticsOptions::empty());
            writer.finish(&mut gathered.take(&IdxCa::from_vec(PlSmallStr::EMPTY, rows))?)?;
        }
    }
    Ok(())
}

/// The files that were dealt to a task. Their names sort in the order of the input's rows.
pub(super) fn gathered(folder: &Path, schema: &TableSchema) -> Result<Parts> {
    let (schema, mut parts) = (Arc::new(schema.clone()), Vec::new());
    for entry in fs::read_dir(folder).at(folder)? {
        let path = entry.at(folder)?.path();
        let (rows, bytes) = (engine::footer_rows(&path)?, path.metadata().at(&path)?.len());
        parts.push(Part::whole(Location::Local(path), rows, bytes, schema.clone()));
    }
    parts.sort_by(|a, b| a.location.cmp(&b.location));
    Ok(Parts(parts))
}

/// The rows that would be dealt to one task.
pub(super) fn only_of_task(
    rows: LazyFrame,
    schema: &TableSchema,
    keys: &[&str],
    task: u64,
    tasks: u64,
) -> Result<LazyFrame> {
    let is_ours = move |keys: Column| {
        let fields: Vec<Column> = keys.struct_()?.fields_as_series().into_iter().map(Column::from).collect();
        Ok(tasks_of(&fields, tasks)?
            .into_iter()
            .map(|owner| owner == task)
            .collect::<BooleanChunked>()
            .with_name(keys.name().clone())
            .into_column())
    };
    let mask = as_struct(engine::columns(keys))
        .map(is_ours, |_, field| Ok(Field::new(field.name.clone(), DataType::Boolean)));
    Ok(conform(as_stored(rows, schema)?.filter(mask), &schema.stored()?, &schema.logical()?))
}
