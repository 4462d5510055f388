//! Iceberg's position deletes: a Parquet file that lists the rows of one data file which its table no longer has.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY, ProjectionMask};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::WriterProperties;
use serde::{Deserialize, Serialize};

use super::KeptFile;
use crate::disk::Digest;
use crate::engine::{Bitmap, MutableBitmap};
use crate::error::{About, Error, Result};
use crate::location::Location;

/// The ids that Iceberg reserves for the two columns.
pub(crate) const PATH_FIELD_ID: i32 = 2_147_483_546;
const POSITION_FIELD_ID: i32 = 2_147_483_545;
const BATCH_ROWS: usize = 8192;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DeleteFile {
    pub location: Location,
    pub digest: Digest,
    pub rows: u64,
    pub bytes: u64,
}

impl DeleteFile {
    /// Lists the rows of `data_file` whose bits in `live` are clear. The file is not yet synced.
    pub fn write(path: &Path, data_file: &str, live: &Bitmap) -> Result<Self> {
        let deleted: Vec<i64> = (!live).true_idx_iter().map(|position| position as i64).collect();
        write_positions(File::create(path).at(path)?, data_file, &deleted).map_err(Error::other).at(path)?;
        Ok(Self {
            location: Location::Local(path.to_owned()),
            digest: Digest::of_file(path)?,
            rows: deleted.len() as u64,
            bytes: path.metadata().at(path)?.len(),
        })
    }

    /// A set bit for each row that is left, of a data file of `stored_rows`.
    pub fn live_rows(&self, stored_rows: u64) -> Result<Bitmap> {
        let damaged = |problem: &str| KeptFile::damaged(&self.location, problem);
        KeptFile { location: self.location.clone(), bytes: self.bytes }.require_intact()?;
        let mut bytes = Vec::new();
        self.location.stream()?.read_to_end(&mut bytes).about(&self.location)?;
        // One wrong bit would bring a row back, and take another away.
        if Digest::of_bytes(&bytes) != self.digest {
            return Err(damaged("does not hold the bytes that were written"));
        }
        let mut live = MutableBitmap::from_len_set(stored_rows as usize);
        for position in read_positions(bytes).map_err(Error::other).about(&self.location)? {
            match usize::try_from(position) {
                Ok(position) if position < live.len() => live.set(position, false),
                _ => return Err(damaged("lists a row that its data file does not have")),
            }
        }
        Ok(live.freeze())
    }
}

fn write_positions(file: File, data_file: &str, positions: &[i64]) -> parquet::errors::Result<()> {
    let field = |name, dtype, id: i32| {
        Field::new(name, dtype, false)
            .with_metadata([(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())].into())
    };
    let schema = Arc::new(Schema::new(vec![
        field("file_path", DataType::Utf8, PATH_FIELD_ID),
        field("pos", DataType::Int64, POSITION_FIELD_ID),
    ]));
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .set_column_dictionary_enabled("pos".into(), false)
        .set_column_encoding("pos".into(), Encoding::DELTA_BINARY_PACKED);
    let mut writer = ArrowWriter::try_new(file, schema.clone(), Some(properties.build()))?;
    for positions in positions.chunks(BATCH_ROWS) {
        let paths = StringArray::from_iter_values(std::iter::repeat_n(data_file, positions.len()));
        let positions = Int64Array::from(positions.to_vec());
        writer.write(&RecordBatch::try_new(schema.clone(), vec![Arc::new(paths), Arc::new(positions)])?)?;
    }
    writer.close().map(drop)
}

fn read_positions(file: Vec<u8>) -> parquet::errors::Result<Vec<i64>> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(file))?;
    let only_positions = ProjectionMask::leaves(reader.parquet_schema(), [1]);
    let mut positions = Vec::new();
    for batch in reader.with_projection(only_positions).with_batch_size(BATCH_ROWS).build()? {
        positions.extend(batch?.column(0).as_primitive::<Int64Type>().values());
    }
    Ok(positions)
}
