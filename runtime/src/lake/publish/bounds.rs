//! A Parquet file's statistics as Iceberg's column metrics, by which readers skip files.

use std::collections::HashMap;

use iceberg::spec::{Datum, PrimitiveType, Schema};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::statistics::Statistics;

/// Longer bounds would bloat the manifest, and are left out.
const MAX_BOUND_BYTES: usize = 256;

/// By field id.
#[derive(Default)]
pub(super) struct Metrics {
    pub sizes: HashMap<i32, u64>,
    pub values: HashMap<i32, u64>,
    pub nulls: HashMap<i32, u64>,
    pub lower: HashMap<i32, Datum>,
    pub upper: HashMap<i32, Datum>,
}

impl Metrics {
    /// A metric that one row group lacks is left out, since a wrong one would lose rows.
    pub fn of(footer: &ParquetMetaData, schema: &Schema) -> Self {
        let mut metrics = Self::default();
        for (at, column) in footer.file_metadata().schema_descr().columns().iter().enumerate() {
            let info = column.self_type().get_basic_info();
            let Some(field) = info.has_id().then(|| schema.field_by_id(info.id())).flatten() else {
                continue;
            };
            let chunks = || footer.row_groups().iter().map(|group| group.column(at));
            metrics
                .sizes
                .insert(field.id, chunks().map(|chunk| chunk.compressed_size().unsigned_abs()).sum());
            // Parquet counts a null struct or an empty list among its fields' nulls.
            let (Some(ty), 1) = (field.field_type.as_primitive_type(), column.path().parts().len()) else {
                continue;
            };
            metrics.values.insert(field.id, chunks().map(|chunk| chunk.num_values().unsigned_abs()).sum());
            let nulls = |chunk: &ColumnChunkMetaData| chunk.statistics()?.null_count_opt();
            metrics.nulls.extend(chunks().map(nulls).sum::<Option<u64>>().map(|count| (field.id, count)));

            let with_values =
                chunks().filter(|chunk| nulls(chunk) != Some(chunk.num_values().unsigned_abs()));
            let ranges: Option<Vec<_>> = with_values.map(|chunk| range(chunk.statistics()?, ty)).collect();
            let widen = |(low, high): (Datum, Datum), (from, to)| {
                (if from < low { from } else { low }, if to > high { to } else { high })
            };
            if let Some((low, high)) = ranges.into_iter().flatten().reduce(widen) {
                metrics.lower.insert(field.id, low);
                metrics.upper.insert(field.id, high);
            }
        }
        metrics
    }
}

fn range(statistics: &Statistics, ty: &PrimitiveType) -> Option<(Datum, Datum)> {
    let datum = |bytes: &[u8]| {
        let mut bytes = (bytes.len() <= MAX_BOUND_BYTES).then(|| bytes.to_vec())?;
        // Parquet keeps a small decimal as a little-endian integer, and Iceberg as a big-endian one.
        if matches!(
            (ty, statistics),
            (PrimitiveType::Decimal { .. }, Statistics::Int32(_) | Statistics::Int64(_))
        ) {
            bytes.reverse();
        }
        Datum::try_from_bytes(&bytes, ty.clone()).ok().filter(|datum| !datum.is_nan())
    };
    datum(statistics.min_bytes_opt()?).zip(datum(statistics.max_bytes_opt()?))
}
