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
                Ok(encode_rows_unordered(&batch.columns().iter().map(exact).collect::<Vec<_>>())?)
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

/// Floats as their bits, since the row encoding takes `-0.0` for `0.0`.
fn exact(column: &Column) -> Column {
    let bits: UInt64Chunked = match (column.f64(), column.f32()) {
        (Ok(floats), _) => floats.iter().map(|value| value.map(f64::to_bits)).collect(),
        (_, Ok(floats)) => floats.iter().map(|value| value.map(|value| u64::from(value.to_bits()))).collect(),
        _ => return column.clone(),
    };
    bits.into_column()
}
