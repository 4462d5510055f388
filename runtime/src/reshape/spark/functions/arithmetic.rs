//! `+ - * / % div`, where an overflow or a division by zero is an error.

use arrow_buffer::i256;
use polars::prelude::DataType;

use super::{dates, exactly};
use crate::error::Result;
use crate::reshape::spark::cast::{OnError, cast};
use crate::reshape::spark::decimal::{self, Rounding};
use crate::reshape::spark::kinds::{Kind, double};
use crate::reshape::spark::{Typed, coerce};

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    WholeDivide,
    Remainder,
    PositiveRemainder,
}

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
    Ok(if left.dtype.is_float() {
        inexact(operator, left, right, on_error)
    } else {
        exact(operator, left, right, on_error)
    })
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

impl Operator {
    fn divides(self) -> bool {
        !matches!(self, Self::Add | Self::Subtract | Self::Multiply)
    }
}

fn undefined<T>(on_error: OnError, problem: impl std::fmt::Display) -> Result<Option<T>> {
    if on_error == OnError::Fail {
        fail!("{problem}; the `try_` functions, such as `try_divide` and `try_add`, give null there");
    }
    Ok(None)
}

fn inexact(operator: Operator, left: Typed, right: Typed, on_error: OnError) -> Typed {
    let dtype = left.dtype.clone();
    Typed::kernel(dtype.clone(), vec![left, right], move |columns, rows| {
        // A float's result, rounded from a double's, is the same.
        let (left, right) = (columns[0].cast(&DataType::Float64)?, columns[1].cast(&DataType::Float64)?);
        let (left, right) = (double::read(&left)?, double::read(&right)?);
        let compute = |row| {
            let Some((a, b)) = left.at(row).zip(right.at(row)) else { return Ok(None) };
            Ok(Some(match operator {
                _ if b == 0.0 && operator.divides() => return undefined(on_error, "division by zero"),
                Operator::Add => a + b,
                Operator::Subtract => a - b,
                Operator::Multiply => a * b,
                Operator::Divide | Operator::WholeDivide => a / b,
                Operator::PositiveRemainder if a % b < 0.0 => (a % b + b) % b,
                Operator::Remainder | Operator::PositiveRemainder => a % b,
            }))
        };
        Ok(double::build((0..rows).map(compute).collect::<Result<_>>()?)?.cast(&dtype)?)
    })
}

fn exact(operator: Operator, left: Typed, right: Typed, on_error: OnError) -> Typed {
    let ((p1, s1), (p2, s2)) = (decimal::digits(&left.dtype), decimal::digits(&right.dtype));
    let common = s1.max(s2);
    let dtype = match operator {
        Operator::WholeDivide => DataType::Int64,
        _ if left.dtype.is_integer() => left.dtype.clone(),
        Operator::Add | Operator::Subtract => decimal::adjusted((p1 - s1).max(p2 - s2) + common + 1, common),
        Operator::Multiply => decimal::adjusted(p1 + p2 + 1, s1 + s2),
        Operator::Divide => decimal::adjusted(p1 - s1 + s2 + (s1 + p2 + 1).max(6), (s1 + p2 + 1).max(6)),
        Operator::Remainder | Operator::PositiveRemainder => {
            decimal::adjusted((p1 - s1).min(p2 - s2) + common, common)
        }
    };
    let [s1, s2, common, scale] = [s1, s2, common, decimal::digits(&dtype).1].map(|scale| scale as i64);
    let shift = |value, power| decimal::shift(value, power, Rounding::HalfUp);
    let apply = move |a: i256, b: i256| {
        let aligned = || shift(a, common - s1).zip(shift(b, common - s2));
        match operator {
            Operator::Add => aligned().and_then(|(a, b)| shift(a.checked_add(b)?, scale - common)),
            Operator::Subtract => aligned().and_then(|(a, b)| shift(a.checked_sub(b)?, scale - common)),
            Operator::Multiply => shift(a.checked_mul(b)?, scale - s1 - s2),
            Operator::Divide => decimal::divide(
                shift(a, (scale + s2 - s1).max(0))?,
                shift(b, (s1 - s2 - scale).max(0))?,
                Rounding::HalfUp,
            ),
            Operator::WholeDivide => aligned().and_then(|(a, b)| a.checked_div(b)),
            Operator::Remainder | Operator::PositiveRemainder => {
                let (a, b) = aligned()?;
                let remainder = a.checked_rem(b)?;
                let turns = operator == Operator::PositiveRemainder && remainder.is_negative();
                shift(if turns { (remainder + b).checked_rem(b)? } else { remainder }, scale - common)
            }
        }
    };
    Typed::kernel(dtype.clone(), vec![left, right], move |columns, rows| {
        let (left, right) = (decimal::read(&columns[0])?, decimal::read(&columns[1])?);
        let compute = |row| match left.at(row).zip(right.at(row)) {
            None => Ok(None),
            Some((_, 0)) if operator.divides() => undefined(on_error, "division by zero"),
            Some((a, b)) => match apply(i256::from_i128(a), i256::from_i128(b))
                .and_then(|result| decimal::fit(result, &dtype))
            {
                None => undefined(on_error, format_args!("a result overflows {}", coerce::name(&dtype))),
                result => Ok(result),
            },
        };
        decimal::build((0..rows).map(compute).collect::<Result<_>>()?, &dtype)
    })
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
