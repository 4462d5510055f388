//! Tells equal rows by their hashes.

use std::collections::HashMap;

use polars::prelude::row_encode::encode_rows_unordered;
use polars::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use super::{Bitmap, MutableBitmap, Stream};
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
            for hash in row_hashes(&batch?)? {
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

/// Of rows in their stored types. As with a digest, compare them and never store them.
pub(crate) fn row_hashes(rows: &DataFrame) -> Result<Vec<u128>> {
    super::guarded(|| {
        let columns = rows.materialized_column_iter().map(|values| exact(values).map(Column::from));
        let encoded = encode_rows_unordered(&columns.collect::<PolarsResult<Vec<_>>>()?)?;
        Ok(encoded.iter().map(|row| xxh3_128(row.unwrap_or_default())).collect())
    })
}

/// For each side, a set bit at the rows that are left once equal ones are paired off.
pub(crate) fn unmatched(one: &[u128], other: &[u128]) -> [Bitmap; 2] {
    /// Bounds the table of counts. Longer sides take several passes.
    const ROWS_PER_PASS: usize = 4 << 20;
    let [mut left_of_one, mut left_of_other] =
        [one, other].map(|side| MutableBitmap::from_len_set(side.len()));
    // A dump or an upsert mostly keeps the order, and rows that are equal in the same place need no table.
    let mut unpaired = one.len();
    for (at, _) in one.iter().zip(other).enumerate().filter(|(_, (one, other))| one == other) {
        left_of_one.set(at, false);
        left_of_other.set(at, false);
        unpaired -= 1;
    }
    let [one_due, other_due] = [&left_of_one, &left_of_other].map(|left| left.clone().freeze());
    let passes = unpaired.div_ceil(ROWS_PER_PASS).next_power_of_two();
    for pass in 0..passes {
        let is_due = |(_, hash): &(usize, &u128)| **hash as usize & (passes - 1) == pass;
        let [one, other] = [(one, &one_due), (other, &other_due)]
            .map(|(hashes, due)| move || due.true_idx_iter().map(move |at| (at, &hashes[at])).filter(is_due));
        // How many of `one` are still free, and how many were paired.
        let mut counts: HashMap<u128, (usize, usize), _> =
            HashMap::with_capacity_and_hasher(unpaired / passes, PlRandomState::default());
        one().for_each(|(_, hash)| counts.entry(*hash).or_default().0 += 1);
        for (at, hash) in other() {
            if let Some((free @ 1.., paired)) = counts.get_mut(hash) {
                (*free, *paired) = (*free - 1, *paired + 1);
                left_of_other.set(at, false);
            }
        }
        for (at, hash) in one() {
            if let Some((_, paired @ 1..)) = counts.get_mut(hash) {
                *paired -= 1;
                left_of_one.set(at, false);
            }
        }
    }
    [left_of_one.freeze(), left_of_other.freeze()]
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
