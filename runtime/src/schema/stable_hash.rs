//! Hashes of rows that are stored, so how they are made is part of the lake's format.

use polars::prelude::*;

use super::{conform_frame, stored_schema};
use crate::error::Result;

/// Equal for equal values, whichever types their columns are later widened to.
pub(crate) fn stable_hashes(rows: &DataFrame) -> Result<Vec<[u8; 16]>> {
    let rows = conform_frame(rows, &stored_schema(rows.schema()))?;
    let mut encoded = vec![Vec::new(); rows.height()];
    for values in rows.materialized_column_iter() {
        encoded.iter_mut().zip(values.rechunk().iter()).for_each(|(row, value)| encode(value, row));
    }
    let start = |hash: blake3::Hash| std::array::from_fn(|at| hash.as_bytes()[at]);
    Ok(encoded.iter().map(|row| start(blake3::hash(row))).collect())
}

fn encode(value: AnyValue, row: &mut Vec<u8>) {
    if value.is_null() {
        return row.extend(u64::MAX.to_le_bytes());
    }
    let bytes = canonical(value);
    row.extend((bytes.len() as u64).to_le_bytes());
    row.extend(bytes);
}

/// A number in decimal digits with no trailing zeros, a date or a time as its count of units, and text as it is.
fn canonical(value: AnyValue) -> Vec<u8> {
    fn each<'a>(values: impl Iterator<Item = AnyValue<'a>>) -> Vec<u8> {
        let mut bytes = Vec::new();
        values.for_each(|value| encode(value, &mut bytes));
        bytes
    }
    let text = match value {
        AnyValue::Binary(bytes) => return bytes.to_vec(),
        AnyValue::List(elements) => return each(elements.rechunk().iter()),
        AnyValue::Struct(..) => return each(value._iter_struct_av()),
        AnyValue::String(text) => text.to_owned(),
        AnyValue::Boolean(truth) => u8::from(truth).to_string(),
        AnyValue::Date(days) => days.to_string(),
        AnyValue::Datetime(ticks, ..) | AnyValue::Time(ticks) => ticks.to_string(),
        // Adding zero turns a negative zero into the plain one, which it equals as a key.
        AnyValue::Float32(number) => (f64::from(number) + 0.0).to_string(),
        AnyValue::Float64(number) => (number + 0.0).to_string(),
        AnyValue::Decimal(unscaled, _, scale) => {
            let (unit, sign) = (10_u128.pow(scale as u32), if unscaled < 0 { "-" } else { "" });
            let (whole, fraction) = (unscaled.unsigned_abs() / unit, unscaled.unsigned_abs() % unit);
            let fraction = format!(".{fraction:0scale$}");
            format!("{sign}{whole}{}", fraction.trim_end_matches('0').trim_end_matches('.'))
        }
        AnyValue::UInt128(number) => number.to_string(),
        integer => integer.extract::<i128>().map(|number| number.to_string()).unwrap_or_default(),
    };
    text.into_bytes()
}
