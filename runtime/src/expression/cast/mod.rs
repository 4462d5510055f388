//! `CAST` and `try_cast`.

pub mod from_text;
pub mod to_text;

use arrow_buffer::i256;
use polars::prelude::*;

use super::calendar::{DAY, SECOND};
use super::coerce::{is_moment, name};
use super::decimal::{self, Rounding, is_exact};
use super::kinds::{Kind, binary, boolean, date, double, string, timestamp};
use super::shapes::structs;
use super::typed::Typed;
use crate::error::{Result, through_polars};

#[derive(Clone, Copy, PartialEq)]
pub enum OnError {
    Fail,
    Null,
}

pub fn cast(value: Typed, to: &DataType, on_error: OnError) -> Result<Typed> {
    if value.dtype == *to {
        return Ok(value);
    }
    if !is_allowed(&value.dtype, to) {
        fail!("{} cannot be cast to {}", name(&value.dtype), name(to));
    }
    let widens =
        value.dtype.is_integer() && to.is_integer() && decimal::digits(&value.dtype) < decimal::digits(to);
    let (native, to) =
        (value.native.clone().filter(|_| widens).map(|native| native.cast(to.clone())), to.clone());
    let cast = Typed::kernel(to.clone(), vec![value], move |columns, _| convert(&columns[0], &to, on_error));
    Ok(Typed { native: cast.native.or(native), ..cast })
}

fn is_allowed(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    let is_instant = |dtype: &DataType| matches!(dtype, Datetime(_, Some(_)));
    match (from, to) {
        (Null, _) => true,
        (Duration(_), _) | (_, Duration(_)) => from == to,
        (List(from), List(to)) => is_allowed(from, to),
        (Struct(from), Struct(to)) => {
            from.len() == to.len() && from.iter().zip(to).all(|(from, to)| is_allowed(&from.dtype, &to.dtype))
        }
        (_, String) => true,
        (String, _) => !to.is_nested(),
        _ if from.is_numeric() => to.is_numeric() || to.is_bool() || is_instant(to),
        _ if to.is_numeric() => from.is_bool() || is_instant(from),
        _ => from == to || (is_moment(from) && is_moment(to)),
    }
}

pub fn convert(column: &Series, to: &DataType, on_error: OnError) -> Result<Series> {
    let converted = match (column.dtype(), to) {
        (from, _) if from == to => return Ok(column.clone()),
        (DataType::Null, _) => return Ok(Series::full_null(PlSmallStr::EMPTY, column.len(), to)),
        (DataType::List(_), DataType::List(element)) => {
            let lists = column
                .list()?
                .apply_to_inner(&|inner| convert(&inner, element, on_error).map_err(through_polars))?;
            return Ok(lists.into_series());
        }
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let field = |(values, to): (Series, &Field)| {
                Ok(convert(&values, &to.dtype, on_error)?.with_name(to.name.clone()))
            };
            let fields: Vec<Series> = column
                .struct_()?
                .fields_as_series()
                .into_iter()
                .zip(fields)
                .map(field)
                .collect::<Result<_>>()?;
            return structs(&fields, column.len(), Some(column));
        }
        (_, DataType::String) => return string::build(to_text::of(column)?),
        (DataType::String, _) => of_text(column, to)?,
        (DataType::Boolean, _) => of_exact(&column.cast(&DataType::Int8)?, 0, to)?,
        (DataType::Date, _) => Series::new(
            PlSmallStr::EMPTY,
            each(date::read(column)?.0, |days| i64::from(days).checked_mul(DAY)),
        )
        .cast(to)?,
        (DataType::Datetime(..), DataType::Date) => {
            date::build(each(timestamp::read(column)?.0, |at| i32::try_from(at.div_euclid(DAY)).ok()))?
        }
        (DataType::Datetime(..), DataType::Datetime(..)) => column.to_physical_repr().cast(to)?,
        (DataType::Datetime(..), _) if to.is_integer() => decimal::build(
            each(timestamp::read(column)?.0, |at| decimal::fit(at.div_euclid(SECOND).into(), to)),
            to,
        )?,
        (DataType::Datetime(..), _) => {
            of_double(each(timestamp::read(column)?.0, |at| Some(at as f64 / 1e6)), to)?
        }
        (from, _) if is_exact(from) => of_exact(column, decimal::digits(from).1 as i64, to)?,
        _ => of_double(double::read(&column.cast(&DataType::Float64)?)?.0, to)?,
    };
    if on_error == OnError::Fail && converted.null_count() > column.null_count() {
        let lost = column.filter(&(converted.is_null() & column.is_not_null()))?.head(Some(1));
        let shown: String = to_text::of(&lost)?.remove(0).unwrap_or_default().chars().take(80).collect();
        fail!(
            "the {} `{shown}` cannot be cast to {}; `try_cast` gives null for such a value",
            name(column.dtype()),
            name(to)
        );
    }
    Ok(converted)
}

fn each<A, B>(values: Vec<Option<A>>, convert: impl Fn(A) -> Option<B>) -> Vec<Option<B>> {
    values.into_iter().map(|value| value.and_then(&convert)).collect()
}

/// `digits` times ten to the `power`, as an integer or a decimal.
fn exactly((digits, power): (i256, i64), to: &DataType) -> Option<i128> {
    let rounding = if to.is_decimal() { Rounding::HalfUp } else { Rounding::TowardsZero };
    decimal::fit(decimal::shift(digits, power + decimal::digits(to).1 as i64, rounding)?, to)
}

fn of_exact(column: &Series, scale: i64, to: &DataType) -> Result<Series> {
    let values = decimal::read(column)?.0;
    match to {
        DataType::Boolean => boolean::build(each(values, |value| Some(value != 0))),
        DataType::Datetime(..) => timestamp::build(each(values, |value| {
            exactly((i256::from_i128(value), 6 - scale), &DataType::Int64).map(|at| at as i64)
        })),
        DataType::Float32 => Ok(Series::new(
            PlSmallStr::EMPTY,
            each(values, |value| format!("{value}e-{scale}").parse::<f32>().ok()),
        )),
        DataType::Float64 => double::build(each(values, |value| {
            Some(if scale == 0 { value as f64 } else { decimal::to_double(value, -scale) })
        })),
        _ => decimal::build(each(values, |value| exactly((i256::from_i128(value), -scale), to)), to),
    }
}

fn of_double(values: Vec<Option<f64>>, to: &DataType) -> Result<Series> {
    // Two to the 63rd counts as the greatest bigint.
    let whole = |value: f64| (value.is_finite() && value.abs() <= i64::MAX as f64).then_some(value as i64);
    match to {
        DataType::Boolean => boolean::build(each(values, |value| Some(value != 0.0))),
        DataType::Datetime(..) => timestamp::build(each(values, |value| whole(value * 1e6))),
        DataType::Float32 => Ok(Series::new(PlSmallStr::EMPTY, each(values, |value| Some(value as f32)))),
        DataType::Float64 => double::build(values),
        DataType::Decimal(..) => {
            decimal::build(each(values, |value| exactly(decimal::of_double(value)?, to)), to)
        }
        _ => decimal::build(each(values, |value| decimal::fit(whole(value)?.into(), to)), to),
    }
}

fn of_text(column: &Series, to: &DataType) -> Result<Series> {
    let texts = string::read(column)?.0;
    let trimmed = each(texts.clone(), |text| Some(from_text::trimmed(text)));
    match to {
        DataType::Binary => binary::build(each(texts, |text| Some(text.into()))),
        DataType::Boolean => boolean::build(each(trimmed, from_text::boolean)),
        DataType::Float32 => Ok(Series::new(PlSmallStr::EMPTY, each(trimmed, from_text::float::<f32>))),
        DataType::Float64 => double::build(each(trimmed, from_text::float)),
        DataType::Decimal(..) => decimal::build(each(trimmed, |text| exactly(decimal::parse(text)?, to)), to),
        DataType::Date => date::build(each(trimmed, |text| Some(from_text::date(text)?.to_epoch_days()))),
        DataType::Datetime(_, zone) => {
            let moments = trimmed
                .into_iter()
                .map(|text| text.map_or(Ok(None), |text| from_text::timestamp(text, zone.is_some())));
            Ok(Series::new(PlSmallStr::EMPTY, moments.collect::<Result<Vec<_>>>()?).cast(to)?)
        }
        _ => decimal::build(each(trimmed, |text| decimal::fit(text.parse::<i64>().ok()?.into(), to)), to),
    }
}
