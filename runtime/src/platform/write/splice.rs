//! Joins staged Parquet files into one without decoding them, under a footer that has no field ids.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnDescriptor;

/// `model` is a file whose schema the result gets. False, with nothing written, if a part is laid out otherwise.
pub(super) fn splice(parts: &[&Path], model: &Path, target: &Path) -> Result<bool> {
    let footer = |path: &Path| ParquetMetaDataReader::new().parse_and_finish(&File::open(path)?);
    let (model, footers) =
        (footer(model)?, parts.iter().map(|path| footer(path)).collect::<Result<Vec<_>>>()?);
    let schema = model.file_metadata().schema_descr();
    let layout = |column: &Arc<ColumnDescriptor>| {
        let levels = (column.max_def_level(), column.max_rep_level());
        (
            column.path().clone(),
            column.physical_type(),
            column.type_length(),
            column.logical_type_ref().cloned(),
            levels,
        )
    };
    if !footers.iter().all(|own| {
        own.file_metadata()
            .schema_descr()
            .columns()
            .iter()
            .map(layout)
            .eq(schema.columns().iter().map(layout))
    }) {
        return Ok(false);
    }

    let properties = WriterProperties::builder()
        .set_key_value_metadata(model.file_metadata().key_value_metadata().cloned());
    let mut writer = SerializedFileWriter::new(
        File::create(target)?,
        schema.root_schema_ptr(),
        Arc::new(properties.build()),
    )?;
    for (path, footer) in parts.iter().zip(&footers) {
        let source = File::open(path)?;
        for group in footer.row_groups() {
            let mut copy = writer.next_row_group()?;
            for (chunk, column) in group.columns().iter().zip(schema.columns()) {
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
    writer.close().map(|_| true)
}
