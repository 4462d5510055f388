//! INT96 timestamps, which have nanoseconds and any year. No type of Polars has both.

use std::fs::File;
use std::sync::Arc;

use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::Int96Type;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

/// What the INT96 values in a top-level column need.
#[derive(Clone, Copy, Default)]
pub(super) struct Needs {
    pub nanoseconds: bool,
    /// A year before 1678 or after 2261.
    pub far_years: bool,
}

/// For each top-level column; `None` if it has no INT96.
pub(super) fn survey(file: File, footer: &ParquetMetaData) -> Result<Vec<Option<Needs>>> {
    let (schema, file) = (footer.file_metadata().schema_descr(), Arc::new(file));
    let mut all = vec![None::<Needs>; schema.root_schema().get_fields().len()];
    for (leaf, column) in
        schema.columns().iter().enumerate().filter(|(_, column)| column.physical_type() == Type::INT96)
    {
        let needs = all[schema.get_column_root_idx(leaf)].get_or_insert_default();
        for group in footer.row_groups() {
            let pages =
                SerializedPageReader::new(file.clone(), group.column(leaf), group.num_rows() as usize, None)?;
            let mut reader = ColumnReaderImpl::<Int96Type>::new(column.clone(), Box::new(pages));
            loop {
                let (mut defined, mut repeated, mut values) = Default::default();
                if reader.read_records(8192, Some(&mut defined), Some(&mut repeated), &mut values)?.2 == 0 {
                    break;
                }
                for value in values {
                    needs.far_years |= value.to_micros().unsigned_abs() >= i64::MAX as u64 / 1000;
                    needs.nanoseconds |= value.to_nanos() != value.to_micros().wrapping_mul(1000);
                }
            }
        }
    }
    Ok(all)
}
