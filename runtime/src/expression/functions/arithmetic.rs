//! Spark's `+ - * / % div`, where an overflow or a division by zero is an error.

use arrow_buffer::i256;
use polars::prelude::DataType;

use super::calculation::{Calculation, Operator};
use super::{dates, exactly};
use crate::error::Result;
use crate::expression::cast::{OnError, cast};
use crate::expression::decimal;
use crate::expression::{Dialect, Typed, coerce};

pub fn call(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let operator = match name.trim_start_matches("try_") {
        "+" | "add" => Operator::Add,
        "-" | "subtract" => Operator::Subtract,
        "*" | "multiply" => Operator::Multiply,
        "/" | "divide" => Operator::Divide,
        "%" | "mod" => Operator::Remainder,
        "div" => Operator::WholeDivide,
        "pmod" => Operator::PositiveRemainder,
        _ => return signed(name, exactly(arguments)?),
    };
    let [left, right] = exactly(arguments)?;
    if matches!(operator, Operator::Add | Operator::Subtract)
        && [&left, &right].iter().any(|side| coerce::is_moment(&side.dtype))
    {
        return dates::arithmetic(left, right, operator == Operator::Subtract);
    }
    let on_error = if name.starts_with("try_") { OnError::Null } else { OnError::Fail };
    let (left, right) = operands(operator, left, right, on_error)?;
    let dtype = spark_result(operator, &left.dtype, &right.dtype);
    Ok(Calculation { operator, dtype, on_error, dialect: &Dialect::SPARK }.of(left, right))
}

/// Both integers of one type, both floats of one type, or both decimals.
fn operands(operator: Operator, left: Typed, right: Typed, on_error: OnError) -> Result<(Typed, Typed)> {
    let (left, right) =
        (coerce::narrowed(left.clone(), &right.dtype)?, coerce::narrowed(right, &left.dtype)?);
    let common = match coerce::wider(&left.dtype, &right.dtype) {
        Some(DataType::Null) if operator == Operator::WholeDivide => DataType::Int64,
        Some(DataType::Null) => DataType::Float64,
        Some(common) if common.is_numeric() && !(operator == Operator::WholeDivide && common.is_float()) => {
            common
        }
        _ => fail!(
            "it does not take {} and {}; cast them to numbers that it takes",
            coerce::name(&left.dtype),
            coerce::name(&right.dtype)
        ),
    };
    let convert = |side: Typed| {
        let to = match (&common, operator) {
            (DataType::Decimal(..), _) if side.dtype.is_null() => common.clone(),
            (DataType::Decimal(..), _) => {
                DataType::Decimal(decimal::digits(&side.dtype).0, decimal::digits(&side.dtype).1)
            }
            (_, Operator::Divide) => DataType::Float64,
            (_, Operator::WholeDivide) => DataType::Int64,
            _ => common.clone(),
        };
        // Text goes through the common type first, so `'1.5' / 2` fails as in Spark.
        let side = if side.dtype.is_string() { cast(side, &common, on_error)? } else { side };
        cast(side, &to, OnError::Fail)
    };
    Ok((convert(left)?, convert(right)?))
}

fn spark_result(operator: Operator, left: &DataType, right: &DataType) -> DataType {
    let ((p1, s1), (p2, s2)) = (decimal::digits(left), decimal::digits(right));
    let common = s1.max(s2);
    match operator {
        Operator::WholeDivide => DataType::Int64,
        _ if !left.is_decimal() => left.clone(),
        Operator::Add | Operator::Subtract => decimal::adjusted((p1 - s1).max(p2 - s2) + common + 1, common),
        Operator::Multiply => decimal::adjusted(p1 + p2 + 1, s1 + s2),
        Operator::Divide => decimal::adjusted(p1 - s1 + s2 + (s1 + p2 + 1).max(6), (s1 + p2 + 1).max(6)),
        Operator::Remainder | Operator::PositiveRemainder => {
            decimal::adjusted((p1 - s1).min(p2 - s2) + common, common)
        }
    }
}

/// `abs`, `negative` and `positive`.
fn signed(name: &str, [value]: [Typed; 1]) -> Result<Typed> {
    let (value, is_abs) = (coerce::numeric(value)?, name == "abs");
    let dtype = value.dtype.clone();
    if name == "positive" {
        return Ok(value);
    }
    if dtype.is_float() {
        let result: Result<Typed> =
            scalar!([value], |number: double| -> double { if is_abs { number.abs() } else { -number } });
        return cast(result?, &dtype, OnError::Fail);
    }
    Ok(Typed::kernel(dtype.clone(), vec![value], move |columns, _| {
        let turn = |number: i128| match decimal::fit(
            i256::from_i128(if is_abs { number.abs() } else { -number }),
            &dtype,
        ) {
            Some(turned) => Ok(turned),
            None => fail!("a result overflows {}; cast the value to a wider type", coerce::name(&dtype)),
        };
        decimal::build(
            decimal::read(&columns[0])?
                .0
                .into_iter()
                .map(|number| number.map(turn).transpose())
                .collect::<Result<_>>()?,
            &dtype,
        )
    }))
}
