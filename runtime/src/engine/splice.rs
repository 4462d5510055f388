//! Joins Parquet files into one without decoding them, under a footer that has no field ids.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescriptor;
use polars::prelude::{DataFrame, ParquetWriter, Schema};

use super::footer::{footer, read_footer};
use crate::error::{Error, ErrorKind, Result};

/// The result has the columns of `schema`. False, with nothing written, if a part lacks one or lays it out otherwise.
pub(crate) fn splice(parts: &[&Path], schema: &Schema, target: &Path) -> Result<bool> {
    let mut model = std::io::Cursor::new(Vec::new());
    super::guarded(|| Ok(ParquetWriter::new(&mut model).finish(&mut DataFrame::empty_with_schema(schema))?))?;
    let (model, mut sources) = (read_footer(&mut model)?, Vec::new());
    for path in parts {
        let footer = footer(path)?;
        let own = footer.file_metadata().schema_descr().columns();
        let wanted = model.file_metadata().schema_descr().columns().iter().enumerate();
        let place = |(at, wanted): (usize, &Arc<ColumnDescriptor>)| {
            (at..own.len()).chain(0..at.min(own.len())).find(|at| is_laid_out_like(&own[*at], wanted))
        };
        let Some(leaves) = wanted.map(place).collect() else {
            return Ok(false);
        };
        sources.push(SplicedFile { path, footer, leaves });
    }
    copy(&sources, &model, target).map_err(|cause| Error::other(cause).of_kind(ErrorKind::Io))?;
    Ok(true)
}

struct SplicedFile<'a> {
    path: &'a Path,
    footer: ParquetMetaData,
    /// Where it has each leaf of the result.
    leaves: Vec<usize>,
}

fn is_laid_out_like(own: &ColumnDescriptor, wanted: &ColumnDescriptor) -> bool {
    let layout = |column: &ColumnDescriptor| {
        (column.physical_type(), column.type_length(), column.max_def_level(), column.max_rep_level())
    };
    own.path() == wanted.path()
        && layout(own) == layout(wanted)
        && own.logical_type_ref() == wanted.logical_type_ref()
}

fn copy(sources: &[SplicedFile], model: &ParquetMetaData, target: &Path) -> parquet::errors::Result<()> {
    let schema = model.file_metadata().schema_descr();
    let properties = WriterProperties::builder()
        // Readers tell by this whose pages they are.
        .set_created_by("Polars".to_owned())
        .set_key_value_metadata(model.file_metadata().key_value_metadata().cloned());
    let mut writer = SerializedFileWriter::new(
        File::create(target)?,
        schema.root_schema_ptr(),
        Arc::new(properties.build()),
    )?;
    for SplicedFile { path, footer, leaves } in sources {
        let source = File::open(path)?;
        for group in footer.row_groups() {
            let mut copy = writer.next_row_group()?;
            for (chunk, column) in leaves.iter().map(|at| group.column(*at)).zip(schema.columns()) {
                let metadata = ColumnChunkMetaData::builder(column.clone())
                    .set_compression(chunk.compression())
                    .set_encodings_mask(*chunk.encodings_mask())
                    .set_num_values(chunk.num_values())
                    .set_total_compressed_size(chunk.compressed_size())
                    .set_total_uncompressed_size(chunk.uncompressed_size())
                    .set_data_page_offset(chunk.data_page_offset())
                    .set_dictionary_page_offset(chunk.dictionary_page_offset())
                    .build()?;
                let (bytes_written, rows_written) =
                    (chunk.compressed_size().unsigned_abs(), group.num_rows().unsigned_abs());
                let copied = ColumnCloseResult {
                    bytes_written,
                    rows_written,
                    metadata,
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                };
                copy.append_column(&source, copied)?;
            }
            copy.close()?;
        }
    }
    writer.close().map(drop)
}
