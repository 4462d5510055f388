//! `INTERVAL`, alone and beside a date or a timestamp.

use polars::prelude::{DataType, TimeUnit};
use sqlparser::ast::{self, BinaryOperator, Expr, UnaryOperator};

use super::expressions::{Clause, call_as};
use super::operators::{compared, comparison, without_brackets};
use super::{excerpt, unsupported};
use crate::error::Result;
use crate::expression::decimal;
use crate::sql::functions::{NANOSECONDS_A_DAY, interval_of, unit_length};
use crate::sql::scalar::Scalar;

/// Months, days and nanoseconds, since the first two have no fixed length.
struct Interval([Scalar; 3]);

fn wide(nanoseconds: i128) -> Result<Scalar> {
    Ok(Scalar::constant(decimal::build(vec![Some(nanoseconds)], &DataType::Int128)?))
}

fn is_zero(part: &Scalar) -> bool {
    part.as_constant().is_some_and(|part| decimal::read(part).is_ok_and(|part| part.at(0) == Some(0)))
}

impl Interval {
    fn of_text(text: &str) -> Result<Self> {
        let Some((months, days, rest)) = interval_of(text) else {
            fail!("'{text}' is not an interval; write one like '1 month 2 days 3 hours'")
        };
        Ok(Self([Scalar::whole(months), Scalar::whole(days), wide(rest)?]))
    }

    fn times(self, count: &Scalar) -> Result<Self> {
        if !count.dtype().is_integer() && !count.dtype().is_null() {
            fail!("an interval is counted in whole numbers; cast the count");
        }
        let [months, days, rest] = self
            .0
            .map(|part| if is_zero(&part) { Ok(part) } else { Scalar::call("*", [part, count.clone()]) });
        Ok(Self([months?, days?, rest?]))
    }

    /// With a month as 30 days.
    fn nanoseconds(self) -> Result<Scalar> {
        let [months, days, rest] = self.0;
        let days = Scalar::call("+", [Scalar::call("*", [months, wide(30)?])?, days])?;
        Scalar::call("+", [Scalar::call("*", [days, wide(NANOSECONDS_A_DAY.into())?])?, rest])
    }
}

fn is_interval(expr: &Expr) -> bool {
    match without_brackets(expr) {
        Expr::Interval(_) => true,
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => is_interval(expr),
        Expr::BinaryOp { left, op: BinaryOperator::Multiply, right } => {
            is_interval(left) != is_interval(right)
        }
        _ => false,
    }
}

impl Clause<'_> {
    /// `expr` is one, by `is_interval`.
    fn interval(&mut self, expr: &Expr) -> Result<Interval> {
        match without_brackets(expr) {
            Expr::UnaryOp { expr, .. } => self.interval(expr)?.times(&Scalar::whole(-1)),
            Expr::BinaryOp { left, right, .. } => {
                let (interval, count) = if is_interval(left) { (left, right) } else { (right, left) };
                self.interval(interval)?.times(&self.scalar(count)?)
            }
            Expr::Interval(ast::Interval { value, leading_field, last_field: None, .. }) => {
                let (count, unit) = (
                    self.scalar(value)?,
                    leading_field.as_ref().map(ToString::to_string).unwrap_or_default(),
                );
                match count.as_constant().filter(|count| !count.has_nulls()) {
                    Some(count) => Interval::of_text(format!("{} {unit}", count.str_value(0)?).trim()),
                    None if unit_length(&unit).is_some() => {
                        Interval::of_text(&format!("1 {unit}"))?.times(&count)
                    }
                    None => fail!("an interval that is not constant is written like `INTERVAL (n) DAY`"),
                }
            }
            other => Err(unsupported(excerpt(other))),
        }
    }

    /// An interval as a value of its own.
    pub fn duration(&mut self, expr: &Expr) -> Result<Scalar> {
        let interval = self.interval(expr)?;
        if !is_zero(&interval.0[0]) {
            fail!("an interval of months or years can only be added to or taken from a date or a timestamp");
        }
        interval.nanoseconds()?.cast(&DataType::Int64)?.cast(&DataType::Duration(TimeUnit::Nanoseconds))
    }

    /// `value` plus or minus `amount`, which may be an interval.
    pub fn shifted(&mut self, value: Scalar, amount: &Expr, is_back: bool) -> Result<Scalar> {
        let name = if is_back { "-" } else { "+" };
        if !is_interval(amount) || value.dtype().is_duration() || value.shown().is_duration() {
            return call_as(name, name, [value, self.scalar(amount)?]);
        }
        let interval = self.interval(amount)?.times(&Scalar::whole(if is_back { -1 } else { 1 }))?;
        call_as(name, "moved by", [&[value][..], &interval.0].concat())
    }

    /// The operations in which an interval may have months.
    pub fn with_interval(
        &mut self,
        left: &Expr,
        operator: &BinaryOperator,
        right: &Expr,
    ) -> Result<Option<Scalar>> {
        let (value, amount) = match (is_interval(left), operator, is_interval(right)) {
            (true, _, true) if let Some(name) = comparison(operator) => {
                let (left, right) =
                    (self.interval(left)?.nanoseconds()?, self.interval(right)?.nanoseconds()?);
                return compared(name, &[left], &[right]).map(Some);
            }
            (false, BinaryOperator::Plus | BinaryOperator::Minus, true) => (left, right),
            (true, BinaryOperator::Plus, false) => (right, left),
            _ => return Ok(None),
        };
        let value = self.scalar(value)?;
        self.shifted(value, amount, *operator == BinaryOperator::Minus).map(Some)
    }
}
