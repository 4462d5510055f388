//! Arrow's file and stream formats.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use polars::prelude::*;
use polars_arrow::io::ipc::read::{
    FileReader, StreamReader, StreamState, read_file_metadata, read_stream_metadata,
};
use polars_arrow::io::ipc::write::{FileWriter, WriteOptions};
use polars_arrow::record_batch::RecordBatch;

use crate::engine::arrow_types::held_field;
use crate::engine::{guarded, scan_ipc};
use crate::error::{About, Result, error};

/// A stream, or a file with labels that Polars does not know, is first copied to a file under `scratch`.
pub(crate) fn scan_foreign_ipc(path: &Path, scratch: &Path) -> Result<LazyFrame> {
    let (mut input, mut mark) = (BufReader::new(File::open(path)?), Vec::new());
    (&mut input).take(6).read_to_end(&mut mark)?;
    input.rewind()?;
    let copy = scratch.join(crate::disk::unique_name());
    guarded(|| {
        if mark == b"ARROW1" {
            let mut metadata = read_file_metadata(&mut input)?;
            let held = held_schema(&metadata.schema)?;
            if held == *metadata.schema {
                return scan_ipc(path);
            }
            metadata.schema = Arc::new(held.clone());
            write(FileReader::new(input, metadata, None, None).map(|batch| Ok(batch?)), held, &copy)?;
        } else {
            let mut metadata = read_stream_metadata(&mut input)?;
            let held = held_schema(&metadata.schema)?;
            metadata.schema = held.clone();
            let batches = StreamReader::new(input, metadata, None).map(|state| match state? {
                StreamState::Some(batch) => Ok(batch),
                StreamState::Waiting => {
                    Err(error!(InvalidData, "the Arrow stream has no end marker; is it cut off?"))
                }
            });
            write(batches, held, &copy)?;
        }
        scan_ipc(&copy)
    })
}

fn held_schema(given: &ArrowSchema) -> Result<ArrowSchema> {
    let held = |(name, field): (&PlSmallStr, _)| {
        Ok((name.clone(), held_field(field).about(format_args!("column `{name}`"))?))
    };
    given.iter().map(held).collect()
}

fn write(batches: impl Iterator<Item = Result<RecordBatch>>, schema: ArrowSchema, path: &Path) -> Result<()> {
    let out = BufWriter::new(File::create(path)?);
    let mut writer = FileWriter::try_new(out, Arc::new(schema), None, WriteOptions { compression: None })?;
    for batch in batches {
        writer.write(&batch?, None)?;
    }
    writer.finish()?;
    Ok(writer.into_inner().flush()?)
}
