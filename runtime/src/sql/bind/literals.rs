//! Constants as they are written.

use polars::prelude::*;
use sqlparser::ast::Value;

use super::{excerpt, unsupported};
use crate::error::Result;
use crate::expression::decimal;
use crate::sql::scalar::Scalar;

pub fn value(literal: &Value) -> Result<Scalar> {
    let bytes = |bytes: &[u8]| Ok(Scalar::constant(Series::new(PlSmallStr::EMPTY, [bytes])));
    match literal {
        Value::Null => Ok(Scalar::null(&DataType::Null)),
        Value::Boolean(truth) => Ok(Scalar::truth(*truth)),
        Value::Number(digits, false) => number(digits),
        Value::SingleQuotedString(text) | Value::EscapedStringLiteral(text) => Ok(Scalar::text(text)),
        Value::DollarQuotedString(text) => Ok(Scalar::text(&text.value)),
        Value::HexStringLiteral(digits) => {
            let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
            let Some(all) = (0..digits.len()).step_by(2).map(byte).collect::<Option<Vec<_>>>() else {
                fail!("{} needs two hexadecimal digits for each byte", excerpt(literal))
            };
            bytes(&all)
        }
        Value::SingleQuotedByteStringLiteral(bits) if bits.is_empty() => bytes(&[]),
        Value::SingleQuotedByteStringLiteral(bits) => {
            let Some(number) = u64::from_str_radix(bits, 2).ok().filter(|_| bits.len() <= 64) else {
                fail!("{} needs up to 64 zeros and ones", excerpt(literal))
            };
            bytes(&number.to_be_bytes()[8 - bits.len().div_ceil(8).next_power_of_two()..])
        }
        other => Err(unsupported(excerpt(other))),
    }
}

/// A number with a point is exact, so that `0.06 + 0.01` is `0.07`, and is shown as a double.
pub fn number(digits: &str) -> Result<Scalar> {
    /// What a double tells apart.
    const MAX_EXACT_DIGITS: usize = 15;
    let (digits, name) = (digits.replace('_', ""), PlSmallStr::EMPTY);
    let length = digits.chars().filter(char::is_ascii_digit).count();
    Ok(match (digits.parse::<i128>(), digits.parse::<f64>(), decimal::parse(&digits)) {
        (Ok(whole), ..) if let Ok(whole) = i32::try_from(whole) => {
            Scalar::adaptable(Series::new(name, [whole]))
        }
        (Ok(whole), ..) if let Ok(whole) = i64::try_from(whole) => {
            Scalar::adaptable(Series::new(name, [whole]))
        }
        (Ok(whole), ..) => Scalar::adaptable(decimal::build(vec![Some(whole)], &DataType::Int128)?),
        (.., Some((exact, power))) if length <= MAX_EXACT_DIGITS && !digits.contains(['e', 'E']) => {
            let exact = decimal::build(
                vec![exact.to_i128()],
                &DataType::Decimal(length, power.unsigned_abs() as usize),
            )?;
            Scalar::adaptable(exact).shown_as(DataType::Float64)
        }
        (_, Ok(inexact), _) if inexact.is_finite() => Scalar::adaptable(Series::new(name, [inexact])),
        _ => fail!("{} is not a number that a double holds", excerpt(&digits)),
    })
}
