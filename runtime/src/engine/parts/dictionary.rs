//! Numbers a column's distinct values. Polars' writer first estimates their count and then casts the
//! column, which takes longer than compressing it.

use std::hash::Hash;

use polars::prelude::*;
use polars_arrow::array::{Array, BinaryViewArray, View};

/// A column is judged by its first two runs of this many values.
const TRIAL: usize = 2048;

pub(super) struct Dictionary {
    /// For each value that is not null, its place in `firsts`.
    pub keys: Vec<u32>,
    /// The row where each distinct value first is.
    pub firsts: Vec<IdxSize>,
}

impl Dictionary {
    /// `values` is one chunk. `None` if it has too many distinct values, or is of a type that has no dictionary here.
    pub fn of(values: &Series) -> PolarsResult<Option<Self>> {
        let physical = values.to_physical_repr();
        Ok(match physical.dtype() {
            DataType::Int16 => of_numbers(physical.i16()?, |value| value),
            DataType::Int32 => of_numbers(physical.i32()?, |value| value),
            DataType::Int64 => of_numbers(physical.i64()?, |value| value),
            DataType::Int128 if values.dtype().is_decimal() => of_numbers(physical.i128()?, |value| value),
            // By their bits, which keeps the sign of a zero.
            DataType::Float32 => of_numbers(physical.f32()?, f32::to_bits),
            DataType::Float64 => of_numbers(physical.f64()?, f64::to_bits),
            DataType::String => of_bytes(physical.str()?.as_binary().downcast_as_array()),
            DataType::Binary => of_bytes(physical.binary()?.downcast_as_array()),
            _ => None,
        })
    }

    /// `key_of` gets a row, and the key to give its value if that is new.
    fn build(
        array: &dyn Array,
        rows_per_value: usize,
        key_of: impl FnMut(usize, u32) -> u32,
    ) -> Option<Self> {
        let count = array.len() - array.null_count();
        let most = count / rows_per_value;
        match array.validity().filter(|valid| valid.unset_bits() > 0) {
            _ if most == 0 => None,
            Some(valid) => Self::of_rows(valid.true_idx_iter(), count, most, key_of),
            None => Self::of_rows(0..count, count, most, key_of),
        }
    }

    fn of_rows(
        rows: impl Iterator<Item = usize>,
        count: usize,
        most: usize,
        mut key_of: impl FnMut(usize, u32) -> u32,
    ) -> Option<Self> {
        let (mut keys, mut firsts) = (vec![0; count], Vec::new());
        let mut in_first_trial = 0;
        for (seen, (row, key)) in rows.zip(&mut keys).enumerate() {
            *key = key_of(row, firsts.len() as u32);
            if *key as usize == firsts.len() {
                firsts.push(row as IdxSize);
                if firsts.len() > most {
                    return None;
                }
            }
            if seen == TRIAL {
                in_first_trial = firsts.len();
            } else if seen == 2 * TRIAL {
                // New values come nearly as fast as at first, and too fast to fit.
                let new = firsts.len() - in_first_trial;
                if new * 16 > in_first_trial * 15 && new * (count / TRIAL) > most {
                    return None;
                }
            }
        }
        Some(Self { keys, firsts })
    }
}

fn of_numbers<T: PolarsNumericType, Bits: Hash + Eq>(
    numbers: &ChunkedArray<T>,
    bits: impl Fn(T::Native) -> Bits,
) -> Option<Dictionary> {
    let (array, mut known) = (numbers.downcast_as_array(), PlHashMap::new());
    let values = array.values().as_slice();
    Dictionary::build(array, 8, |row, new| *known.entry(bits(values[row])).or_insert(new))
}

fn of_bytes(array: &BinaryViewArray) -> Option<Dictionary> {
    let (mut short, mut long) = (PlHashMap::new(), PlHashMap::new());
    let views = array.views().as_slice();
    Dictionary::build(array, 2, |row, new| match views[row] {
        // Such a view is the value itself, with its length.
        view if view.length <= View::MAX_INLINE_SIZE => *short.entry(view.as_u128()).or_insert(new),
        _ => *long.entry(array.value(row)).or_insert(new),
    })
}
