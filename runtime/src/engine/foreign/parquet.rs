//! Parquet through the `parquet` crate. Polars' reader shifts or loses values in layouts that it does not write.

use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::{RecordBatch, RecordBatchOptions};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, ParquetMetaData};
use polars::prelude::{Arc, ArrowDataType, DataFrame, DataType, Field, LazyFrame, Schema, SchemaRef};

use super::legacy_timestamps::{self, Needs};
use super::relabel;
use crate::engine::arrow_import::{from_record_batch, import_field};
use crate::engine::arrow_types::{distinct_names, held_field};
use crate::engine::files::scan_parquet;
use crate::engine::footer::{read_footer, rows_in};
use crate::engine::{Stream, guarded, on_own_thread, schema_of};
use crate::error::without_panic_message;
use crate::error::{About, Error, Result, bail, error};

const BATCH_BYTES: i64 = 8 << 20;
const MAX_BATCH_ROWS: i64 = 65_536;

type Batches = Box<dyn Iterator<Item = Result<DataFrame>> + Send>;

/// A file whose footer has been read. It is not kept open.
pub(crate) struct ForeignParquet {
    path: PathBuf,
    schema: SchemaRef,
    layout: Layout,
}

enum Layout {
    /// Polars wrote it, perhaps with types that only Polars has.
    OfPolars,
    Other {
        /// As the crate is to read it.
        arrow: arrow_schema::SchemaRef,
        legacy_timestamps: Vec<Option<Needs>>,
        /// Only flat columns, in the encodings that Polars writes itself.
        is_plain: bool,
    },
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    error!(InvalidData, "it cannot be read as Parquet ({cause}); is it cut off or damaged?")
}

impl ForeignParquet {
    pub fn open(path: &Path) -> Result<Self> {
        guarded(|| {
            let footer = read_footer(&mut File::open(path)?).map_err(unreadable)?;
            if footer.file_metadata().created_by().is_some_and(|writer| writer.starts_with("Polars"))
                && let Some(schema) = schema_by_polars(path)
            {
                return Ok(Self { path: path.to_owned(), schema, layout: Layout::OfPolars });
            }
            let legacy_timestamps =
                legacy_timestamps::survey(File::open(path)?, &footer).map_err(unreadable)?;
            let is_plain = rows_in(&footer) == footer.file_metadata().num_rows()
                && footer.row_groups().iter().flat_map(|group| group.columns()).all(is_plain);
            let read =
                ArrowReaderMetadata::try_new(Arc::new(footer), Default::default()).map_err(unreadable)?;
            let fields = relabel::as_polars_holds(read.schema().fields(), read.metadata());
            let arrow = Arc::new(arrow_schema::Schema::new(fields));
            let schema = polars_schema(&arrow)?;
            Ok(Self {
                path: path.to_owned(),
                schema,
                layout: Layout::Other { arrow, legacy_timestamps, is_plain },
            })
        })
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The INT96 columns with a year that nanoseconds cannot reach, such as 9999.
    pub fn columns_with_far_years(&self) -> impl Iterator<Item = String> {
        let needs = match &self.layout {
            Layout::OfPolars => &[][..],
            Layout::Other { legacy_timestamps, .. } => legacy_timestamps,
        };
        let columns = self.schema.iter_names().zip(needs);
        columns
            .filter(|(_, needs)| needs.is_some_and(|needs| needs.far_years))
            .map(|(name, _)| name.to_string())
    }

    /// Reads the INT96 columns that `is_wanted` names as microseconds, and the others as nanoseconds.
    pub fn use_microseconds(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let Layout::Other { arrow, legacy_timestamps, .. } = &mut self.layout else {
            return Ok(());
        };
        let mut fields = arrow.fields().to_vec();
        for ((field, needs), name) in fields.iter_mut().zip(legacy_timestamps).zip(self.schema.iter_names()) {
            match needs.filter(|_| is_wanted(name)) {
                Some(Needs { nanoseconds: true, .. }) => bail!(
                    InvalidData,
                    "column `{name}` has nanoseconds, and must be microseconds for the table or for a year outside \
                     1678 to 2261; round it where the file is made"
                ),
                Some(_) => *field = relabel::in_microseconds(field),
                None => {}
            }
        }
        *arrow = Arc::new(arrow_schema::Schema::new(fields));
        self.schema = polars_schema(arrow)?;
        Ok(())
    }

    /// A scan by Polars, which skips what a query does not need. `None` unless it reads this file rightly.
    pub fn scan(&self) -> Result<Option<LazyFrame>> {
        let is_right = match self.layout {
            Layout::OfPolars => true,
            Layout::Other { is_plain, .. } => {
                is_plain && schema_by_polars(&self.path).as_ref() == Some(&self.schema)
            }
        };
        is_right.then(|| scan_parquet(&self.path)).transpose()
    }

    /// In bounded memory. A file with no rows gives no batch.
    pub fn batches(&self) -> Result<Batches> {
        let Layout::Other { arrow, .. } = &self.layout else {
            return Ok(Box::new(Stream::start(scan_parquet(&self.path)?)?));
        };
        let mut file = File::open(&self.path)?;
        let footer = with_true_rows(read_footer(&mut file).map_err(unreadable)?);
        let mut left = rows_in(&footer);
        let row_bytes =
            footer.row_groups().iter().map(|group| group.total_byte_size() / group.num_rows().max(1)).max();
        let batch_rows = (BATCH_BYTES / row_bytes.unwrap_or(1).max(1)).clamp(1, MAX_BATCH_ROWS);
        let mut reader = guarded(|| {
            let mut read =
                ArrowReaderMetadata::try_new(Arc::new(footer), Default::default()).map_err(unreadable)?;
            if read.schema().fields() != arrow.fields() {
                let options = ArrowReaderOptions::new().with_schema(arrow.clone());
                read = ArrowReaderMetadata::try_new(read.metadata().clone(), options).map_err(unreadable)?;
            }
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, read);
            builder.with_batch_size(batch_rows as usize).build().map_err(unreadable)
        })?;
        let fields = arrow.fields().iter().zip(self.schema.iter_names());
        let fields =
            fields.map(|(field, name)| field.as_ref().clone().with_name(name.as_str()).with_nullable(true));
        let named = Arc::new(arrow_schema::Schema::new(fields.collect::<Vec<_>>()));
        let mut next = move || {
            let Some(batch) = reader.next().transpose().map_err(unreadable)? else {
                return if left == 0 {
                    Ok(None)
                } else {
                    Err(unreadable("its pages and its footer differ in their rows"))
                };
            };
            left -= batch.num_rows() as i64;
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            from_record_batch(&RecordBatch::try_new_with_options(
                named.clone(),
                batch.columns().to_vec(),
                &options,
            )?)
            .map(Some)
        };
        let mut has_failed = false;
        Ok(Box::new(std::iter::from_fn(move || {
            let batch = (!has_failed).then(|| guarded(&mut next))?;
            has_failed = batch.is_err();
            batch.transpose()
        })))
    }
}

/// Parquet lacks these units, and Polars takes the values and bounds in the file for them.
fn has_borrowed_unit(dtype: &ArrowDataType) -> bool {
    use ArrowDataType::*;
    match dtype {
        Struct(fields) => fields.iter().any(|field| has_borrowed_unit(&field.dtype)),
        Timestamp(unit, _) | Duration(unit) | Time32(unit) => {
            *unit == polars_arrow::datatypes::TimeUnit::Second
        }
        other => *other == Date64,
    }
}

/// `None` if Polars fails on the footer, or would misread its types.
fn schema_by_polars(path: &Path) -> Option<SchemaRef> {
    let read = || {
        without_panic_message();
        let footer = polars_parquet::read::read_metadata(&mut File::open(path)?).map_err(Error::other)?;
        let arrow = polars_parquet::read::infer_schema(&footer)?;
        let is_held = |field| held_field(field).is_ok_and(|held| held == *field);
        match arrow.iter_values().all(|field| is_held(field) && !has_borrowed_unit(&field.dtype)) {
            true => schema_of(&scan_parquet(path)?).map(Some),
            false => Ok(None),
        }
    };
    on_own_thread("lakeform-footer", read).ok()?
}

fn is_plain(chunk: &ColumnChunkMetaData) -> bool {
    let is_usual = |encoding| {
        matches!(
            encoding,
            Encoding::PLAIN | Encoding::PLAIN_DICTIONARY | Encoding::RLE | Encoding::RLE_DICTIONARY
        )
    };
    chunk.column_descr().max_rep_level() == 0
        // A page may have several gzip members, and LZ4 has two framings.
        && !matches!(chunk.compression(), Compression::GZIP(_) | Compression::LZ4)
        // Java's writer names this for levels that it does not write.
        && chunk.encodings().all(|encoding| is_usual(encoding) || encoding.to_string() == "BIT_PACKED")
}

/// The crate reads no more rows at a time than the file's total says.
fn with_true_rows(footer: ParquetMetaData) -> ParquetMetaData {
    let stated = footer.file_metadata();
    let mended = FileMetaData::new(
        stated.version(),
        rows_in(&footer),
        stated.created_by().map(str::to_owned),
        stated.key_value_metadata().cloned(),
        stated.schema_descr_ptr(),
        stated.column_orders().cloned(),
    );
    ParquetMetaData::new(mended, footer.into_builder().take_row_groups())
}

fn polars_schema(arrow: &arrow_schema::Schema) -> Result<SchemaRef> {
    let names = distinct_names(arrow.fields().iter().map(|field| field.name().as_str()));
    let fields = arrow.fields().iter().zip(names).map(|(field, name)| {
        let held = import_field(field).about(format_args!("column `{name}`"))?;
        Ok(Field::new(name.into(), DataType::from_arrow_field(&held)))
    });
    Ok(Arc::new(fields.collect::<Result<Schema>>()?))
}
