//! Tells whether two plans give the same rows, in bounded memory.

use polars::prelude::row_encode::encode_rows_unordered;
use polars::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::Stream;
use crate::error::Result;

/// Rests on Polars' row encoding, which changes between releases: compare it, never store it.
#[derive(Default)]
pub(crate) struct RowsDigest {
    any_order: u128,
    in_order: u128,
}

impl RowsDigest {
    pub fn of(plan: LazyFrame) -> Result<Self> {
        const ODD_MULTIPLIER: u128 = 0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645;
        let mut digest = Self::default();
        for batch in Stream::start(plan)? {
            let batch = batch?;
            let rows = super::guarded(|| {
                let columns = batch.materialized_column_iter().map(|values| exact(values).map(Column::from));
                Ok(encode_rows_unordered(&columns.collect::<PolarsResult<Vec<_>>>()?)?)
            })?;
            for row in rows.iter() {
                let hash = xxh3_128(row.unwrap_or_default());
                digest.any_order = digest.any_order.wrapping_add(hash);
                digest.in_order = digest.in_order.wrapping_mul(ODD_MULTIPLIER).wrapping_add(hash);
            }
        }
        Ok(digest)
    }

    pub fn has_same_rows(&self, other: &Self) -> bool {
        self.any_order == other.any_order
    }

    pub fn has_same_order(&self, other: &Self) -> bool {
        self.in_order == other.in_order
    }
}

/// The floats of a stored type as their bits, since the row encoding takes `-0.0` for `0.0`.
fn exact(values: &Series) -> PolarsResult<Series> {
    let bits: UInt64Chunked = match values.dtype() {
        DataType::Float64 => values.f64()?.iter().map(|value| value.map(f64::to_bits)).collect(),
        DataType::Float32 => values.f32()?.iter().map(|value| Some(u64::from(value?.to_bits()))).collect(),
        DataType::List(_) => return Ok(values.list()?.apply_to_inner(&|inner| exact(&inner))?.into_series()),
        DataType::Struct(_) => return Ok(values.struct_()?.try_apply_fields(exact)?.into_series()),
        _ => return Ok(values.clone()),
    };
    Ok(bits.with_name(values.name().clone()).into_series())
}
