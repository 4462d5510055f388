//! `+ - * /` where a side is a date, a timestamp or an interval.

use chrono::TimeDelta;
use polars::prelude::*;

use super::TIMESTAMP;
use super::units::{NANOSECONDS_A_DAY, built_strictly, nanoseconds, of_nanoseconds, read, tick, zone_of};
use crate::error::Result;
use crate::expression::calendar::{self, out_of_range};
use crate::expression::functions::Operator;
use crate::expression::kinds::{Kind, Values, long};
use crate::expression::{Typed, decimal};
use crate::sql::functions::coerce::{common_type, is_moment};
use crate::sql::functions::{apply, cast, polars, type_name, whole};

pub fn calculate(operator: Operator, [left, right]: [Typed; 2]) -> Result<Typed> {
    use DataType::*;
    use Operator::{Add, Divide, Multiply, Subtract};
    let signed = |value| if operator == Subtract { apply("-", [whole(0), value]) } else { Ok(value) };
    let name = match operator {
        Add => "+",
        Subtract => "-",
        Multiply => "*",
        _ => "/",
    };
    match (left.dtype.clone(), operator, right.dtype.clone()) {
        (Null, _, own) | (own, _, Null) => Ok(Typed::null(&own)),
        (String, Subtract, own) if left.is_adaptable => calculate(operator, [cast(left, &own)?, right]),
        (own, Subtract, String) if right.is_adaptable => calculate(operator, [left, cast(right, &own)?]),
        (Date, Subtract, Date) => polars([left, right], |[end, start, _]| {
            end.to_physical().cast(Int64) - start.to_physical().cast(Int64)
        }),
        (Date, Add | Subtract, days) if days.is_integer() => {
            apply("moved by", [left, whole(0), signed(right)?, whole(0)])
        }
        (Date | Datetime(..), Add | Subtract, Duration(_)) => {
            apply("moved by", [left, whole(0), whole(0), signed(nanoseconds(right)?)?])
        }
        (Date, Add, Time) => {
            apply("moved by", [cast(left, &TIMESTAMP)?, whole(0), whole(0), nanoseconds(right)?])
        }
        (other, Add, own) if is_moment(&own) && !is_moment(&other) => calculate(operator, [right, left]),
        (other, Multiply, Duration(_)) if other.is_numeric() => calculate(operator, [right, left]),
        (Duration(_), Divide, Duration(_)) => apply("/", [nanoseconds(left)?, nanoseconds(right)?]),
        (own @ Duration(_), Multiply | Divide, other) if other.is_numeric() => {
            let right = if other.is_decimal() { cast(right, &Float64)? } else { right };
            let right = if operator == Divide { apply("nullif", [right, whole(0)])? } else { right };
            of_nanoseconds(apply(name, [nanoseconds(left)?, right])?, own)
        }
        (a, _, b)
            if (a.is_duration() && b.is_duration() && matches!(operator, Add | Subtract))
                || (operator == Subtract
                    && ((is_moment(&a) && is_moment(&b)) || (a == Time && b == Time))) =>
        {
            let unit = match common_type(&[left.clone(), right.clone()])? {
                Datetime(unit, _) | Duration(unit) => unit,
                _ => TimeUnit::Nanoseconds,
            };
            of_nanoseconds(apply(name, [nanoseconds(left)?, nanoseconds(right)?])?, Duration(unit))
        }
        (a, _, b) => {
            fail!("it is not supported for {} and {}; use an INTERVAL", type_name(&a), type_name(&b))
        }
    }
}

/// Adds months, then days on the calendar of the value's zone, then nanoseconds. A date stays one if those are
/// constant and make whole days.
pub(super) fn moved([at, months, days, rest]: [Typed; 4]) -> Result<Typed> {
    let rest = cast(rest, &DataType::Int128)?;
    let constant = rest.as_literal().and_then(|rest| decimal::read(rest).ok()?.at(0));
    let dtype = match &at.dtype {
        DataType::Time => fail!("an interval goes with a date or a timestamp, not with a time"),
        DataType::Date if constant.is_none_or(|rest| rest % tick(&at.dtype) != 0) => TIMESTAMP,
        DataType::Datetime(TimeUnit::Milliseconds, zone)
            if constant.is_some_and(|rest| rest % tick(&at.dtype) != 0) =>
        {
            DataType::Datetime(TimeUnit::Microseconds, zone.clone())
        }
        own => own.clone(),
    };
    let zone = zone_of(&dtype);
    Ok(Typed::kernel(dtype.clone(), vec![at, months, days, rest], move |columns, rows| {
        let (moments, rests) = (Values(read(&columns[0])?), decimal::read(&columns[3])?);
        let (months, days) = (long::read(&columns[1])?, long::read(&columns[2])?);
        let on_calendar = |at: i128, months: i64, days: i64| -> Result<i128> {
            if months == 0 && (days == 0 || zone.is_none()) {
                return Ok(at + i128::from(days) * i128::from(NANOSECONDS_A_DAY));
            }
            let utc = calendar::moment(at.div_euclid(1000).try_into().map_err(|_| out_of_range())?)?;
            let local = calendar::add_months(zone.map_or(Ok(utc), |zone| zone.to_local(utc))?, months)?;
            let local = TimeDelta::try_days(days)
                .and_then(|days| local.checked_add_signed(days))
                .ok_or_else(out_of_range)?;
            let utc = zone.map_or(Ok(local), |zone| zone.to_utc(local))?;
            Ok(i128::from(calendar::microseconds(utc)) * 1000 + at.rem_euclid(1000))
        };
        let compute = |row| match (moments.at(row), months.at(row), days.at(row), rests.at(row)) {
            (Some(at), Some(months), Some(days), Some(rest)) => {
                let at = on_calendar(at, months, days)?.checked_add(rest).ok_or_else(out_of_range)?;
                // Polars cannot show what lies past the calendar.
                calendar::moment(at.div_euclid(1000).try_into().map_err(|_| out_of_range())?)
                    .map(|_| Some(at))
            }
            _ => Ok(None),
        };
        built_strictly((0..rows).map(compute).collect::<Result<_>>()?, &dtype)
    }))
}
