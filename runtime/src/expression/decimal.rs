//! Exact numbers. An integer and a decimal are both an `i128`, the decimal times ten to its scale.

use std::ops::RangeInclusive;

use arrow_buffer::i256;
use polars::prelude::*;

use super::kinds::Values;
use crate::error::Result;

pub const MAX_PRECISION: usize = 38;

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
    TowardsZero,
}

pub fn is_exact(dtype: &DataType) -> bool {
    dtype.is_integer() || dtype.is_decimal()
}

/// The precision and scale of an exact type.
pub fn digits(dtype: &DataType) -> (usize, usize) {
    match *dtype {
        DataType::Decimal(precision, scale) => (precision, scale),
        DataType::Int8 | DataType::UInt8 => (3, 0),
        DataType::Int16 | DataType::UInt16 => (5, 0),
        DataType::Int32 | DataType::UInt32 => (10, 0),
        DataType::Int128 | DataType::UInt128 => (MAX_PRECISION + 1, 0),
        _ => (20, 0),
    }
}

pub fn read(column: &Series) -> Result<Values<i128>> {
    Ok(Values(column.to_physical_repr().strict_cast(&DataType::Int128)?.i128()?.iter().collect()))
}

/// The values must fit.
pub fn build(values: Vec<Option<i128>>, dtype: &DataType) -> Result<Series> {
    let values = Int128Chunked::from_iter_options(PlSmallStr::EMPTY, values.into_iter());
    Ok(match *dtype {
        DataType::Decimal(precision, scale) => values.into_decimal_unchecked(precision, scale).into_series(),
        _ => values.into_series().strict_cast(dtype)?,
    })
}

/// The values that an exact type holds, as far as an `i128` does.
pub fn range(dtype: &DataType) -> RangeInclusive<i128> {
    match *dtype {
        DataType::Decimal(precision, _) => {
            1 - 10i128.pow(precision as u32)..=10i128.pow(precision as u32) - 1
        }
        DataType::Int8 => i8::MIN.into()..=i8::MAX.into(),
        DataType::Int16 => i16::MIN.into()..=i16::MAX.into(),
        DataType::Int32 => i32::MIN.into()..=i32::MAX.into(),
        DataType::Int128 => i128::MIN..=i128::MAX,
        DataType::UInt8 => 0..=u8::MAX.into(),
        DataType::UInt16 => 0..=u16::MAX.into(),
        DataType::UInt32 => 0..=u32::MAX.into(),
        DataType::UInt64 => 0..=u64::MAX.into(),
        DataType::UInt128 => 0..=i128::MAX,
        _ => i64::MIN.into()..=i64::MAX.into(),
    }
}

pub fn fit(value: i256, dtype: &DataType) -> Option<i128> {
    value.to_i128().filter(|value| range(dtype).contains(value))
}

pub fn divide(value: i256, by: i256, rounding: Rounding) -> Option<i256> {
    let (quotient, remainder) = (value.checked_div(by)?, value.checked_rem(by)?);
    let is_negative = value.is_negative() != by.is_negative();
    let (below, above) = (remainder.wrapping_abs(), by.wrapping_abs() - remainder.wrapping_abs());
    let moves_out = remainder != i256::ZERO
        && match rounding {
            Rounding::HalfUp => below >= above,
            Rounding::HalfEven => {
                below > above || (below == above && quotient.checked_rem(i256::from(2))? != i256::ZERO)
            }
            Rounding::Floor => is_negative,
            Rounding::Ceiling => !is_negative,
            Rounding::TowardsZero => false,
        };
    Some(if moves_out { quotient + if is_negative { i256::MINUS_ONE } else { i256::ONE } } else { quotient })
}

/// `value` times ten to the `power`, or `None` if that overflows.
pub fn shift(value: i256, power: i64, rounding: Rounding) -> Option<i256> {
    let ten_to = |power: i64| i256::from(10).checked_pow(u32::try_from(power).ok()?);
    match power {
        _ if power == 0 || value == i256::ZERO => Some(value),
        1.. => value.checked_mul(ten_to(power)?),
        _ => divide(value, ten_to((-power).min(76))?, rounding),
    }
}

/// Plain or scientific notation, as its digits and the power of ten to multiply them by.
pub fn parse(text: &str) -> Option<(i256, i64)> {
    const KEPT_DIGITS: usize = 72;
    let (mantissa, power) = text
        .split_once(['e', 'E'])
        .map_or(Some((text, 0)), |(mantissa, power)| Some((mantissa, power.parse::<i32>().ok()?)))?;
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let all = [whole, fraction].concat();
    if all.is_empty() || !all.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    // Digits this far down cannot change how 38 round.
    let significant = all.trim_start_matches('0');
    let kept = &significant[..significant.len().min(KEPT_DIGITS)];
    let value = if kept.is_empty() { i256::ZERO } else { i256::from_string(kept)? };
    let power = i64::from(power) - fraction.len() as i64 + (significant.len() - kept.len()) as i64;
    Some((if mantissa.starts_with('-') { value.wrapping_neg() } else { value }, power))
}

/// A double as the decimal that prints it, which is the one that Spark rounds.
pub fn of_double(value: f64) -> Option<(i256, i64)> {
    parse(&format!("{value:e}"))
}

pub fn to_double(value: impl std::fmt::Display, power: i64) -> f64 {
    format!("{value}e{power}").parse().unwrap_or(f64::NAN)
}

pub fn plain(value: impl std::fmt::Display, scale: usize) -> String {
    let text = value.to_string();
    let (sign, digits) = text.strip_prefix('-').map_or(("", text.as_str()), |digits| ("-", digits));
    let digits = format!("{digits:0>width$}", width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{sign}{whole}{}{fraction}", if scale == 0 { "" } else { "." })
}

/// A result that needs more than 38 digits gives up places after the point, down to six.
pub fn adjusted(precision: usize, scale: usize) -> DataType {
    if precision <= MAX_PRECISION {
        return DataType::Decimal(precision.max(1), scale);
    }
    DataType::Decimal(MAX_PRECISION, MAX_PRECISION.saturating_sub(precision - scale).max(scale.min(6)))
}
