//! Arithmetic on two columns whose types a dialect has already chosen. Nothing wraps around.

use arrow_buffer::i256;
use polars::prelude::arity::broadcast_binary_elementwise_values;
use polars::prelude::*;

use crate::error::Result;
use crate::expression::cast::OnError;
use crate::expression::decimal::{self, Rounding};
use crate::expression::kinds::{Kind, double};
use crate::expression::{Dialect, Typed, coerce};

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    WholeDivide,
    Remainder,
    PositiveRemainder,
}

impl Operator {
    fn divides(self) -> bool {
        !matches!(self, Self::Add | Self::Subtract | Self::Multiply)
    }
}

pub struct Calculation {
    pub operator: Operator,
    /// Of the result.
    pub dtype: DataType,
    pub on_error: OnError,
    pub dialect: &'static Dialect,
}

impl Calculation {
    /// The operands are integers of one type, floats of one type, or decimals.
    pub fn of(self, left: Typed, right: Typed) -> Typed {
        Typed::kernel(self.dtype.clone(), vec![left, right], move |columns, rows| {
            let (left, right) = (&columns[0], &columns[1]);
            if left.dtype().is_float() {
                return self.inexact(left, right, rows);
            }
            self.in_bulk(left, right)?.map_or_else(|| self.exact(left, right, rows), Ok)
        })
    }

    fn undefined<T>(&self, problem: impl std::fmt::Display) -> Result<Option<T>> {
        if self.on_error == OnError::Fail {
            fail!("{problem}; {}", self.dialect.advice);
        }
        Ok(None)
    }

    fn inexact(&self, left: &Series, right: &Series, rows: usize) -> Result<Series> {
        // A float's result, rounded from a double's, is the same.
        let (left, right) = (left.cast(&DataType::Float64)?, right.cast(&DataType::Float64)?);
        let apply = |a: f64, b: f64| match self.operator {
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Multiply => a * b,
            Operator::Divide | Operator::WholeDivide => a / b,
            Operator::PositiveRemainder if a % b < 0.0 => (a % b + b) % b,
            Operator::Remainder | Operator::PositiveRemainder => a % b,
        };
        if !(self.operator.divides() && self.dialect.fails_on_zero_divisor) {
            let results: Float64Chunked =
                broadcast_binary_elementwise_values(left.f64()?, right.f64()?, apply);
            return Ok(results.cast(&self.dtype)?);
        }
        let (left, right) = (double::read(&left)?, double::read(&right)?);
        let compute = |row| match left.at(row).zip(right.at(row)) {
            Some((_, 0.0)) => self.undefined("division by zero"),
            both => Ok(both.map(|(a, b)| apply(a, b))),
        };
        Ok(double::build((0..rows).map(compute).collect::<Result<_>>()?)?.cast(&self.dtype)?)
    }

    /// The quick way, for operands that need no rescaling. `None` leaves the rows to `exact`: what lies under a
    /// null may overflow too.
    fn in_bulk(&self, left: &Series, right: &Series) -> Result<Option<Series>> {
        let [s1, s2, scale] =
            [left.dtype(), right.dtype(), &self.dtype].map(|dtype| decimal::digits(dtype).1);
        let is_aligned = match self.operator {
            Operator::Add | Operator::Subtract => s1 == scale && s2 == scale,
            Operator::Multiply => s1 + s2 == scale,
            _ => false,
        };
        if !is_aligned {
            return Ok(None);
        }
        let (left, right, mut overflows) = (left.to_physical_repr(), right.to_physical_repr(), false);
        macro_rules! each {
            ($read:ident, $chunked:ty, $fits:expr) => {
                match self.operator {
                    Operator::Add => each!($read, $chunked, $fits, overflowing_add),
                    Operator::Subtract => each!($read, $chunked, $fits, overflowing_sub),
                    _ => each!($read, $chunked, $fits, overflowing_mul),
                }
            };
            ($read:ident, $chunked:ty, $fits:expr, $operation:ident) => {{
                let apply = |a: $read, b| {
                    let (result, wraps) = a.$operation(b);
                    overflows |= wraps | !$fits(result);
                    result
                };
                let results: $chunked =
                    broadcast_binary_elementwise_values(left.$read()?, right.$read()?, apply);
                results
            }};
        }
        let results = match self.dtype {
            DataType::Int32 => each!(i32, Int32Chunked, |_| true).into_series(),
            DataType::Int64 => each!(i64, Int64Chunked, |_| true).into_series(),
            DataType::Decimal(precision, scale) => {
                let range = decimal::range(&self.dtype);
                each!(i128, Int128Chunked, |result| range.contains(&result))
                    .into_decimal_unchecked(precision, scale)
                    .into_series()
            }
            _ => return Ok(None),
        };
        Ok((!overflows).then_some(results))
    }

    fn exact(&self, left: &Series, right: &Series, rows: usize) -> Result<Series> {
        let [s1, s2, scale] =
            [left.dtype(), right.dtype(), &self.dtype].map(|dtype| decimal::digits(dtype).1 as i64);
        let (operator, common) = (self.operator, s1.max(s2));
        let shift = |value, power| decimal::shift(value, power, Rounding::HalfUp);
        let apply = |a: i256, b: i256| {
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
        let (left, right) = (decimal::read(left)?, decimal::read(right)?);
        let compute = |row| match left.at(row).zip(right.at(row)) {
            Some((_, 0)) if operator.divides() && !self.dialect.fails_on_zero_divisor => Ok(None),
            Some((_, 0)) if operator.divides() => self.undefined("division by zero"),
            Some((a, b)) => match apply(i256::from_i128(a), i256::from_i128(b))
                .and_then(|result| decimal::fit(result, &self.dtype))
            {
                None => self.undefined(format_args!("a result overflows {}", coerce::name(&self.dtype))),
                result => Ok(result),
            },
            None => Ok(None),
        };
        decimal::build((0..rows).map(compute).collect::<Result<_>>()?, &self.dtype)
    }
}
