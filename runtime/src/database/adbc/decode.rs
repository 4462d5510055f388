//! What a driver gives, as the type that its column has. No value is rounded or wrapped on the way.

use chrono::{NaiveTime, Timelike};
use polars::prelude::*;

use super::postgres::numeric;
use crate::database::instants::{MICROSECONDS_PER_DAY, misfit, parse_each, parse_instant};
use crate::schema::type_name;

/// From 4714 BC, where PostgreSQL's calendar starts, to the year 262,000. A driver wraps an infinity, and a time that is
/// too late for 64 bits, to before that.
const DAYS: std::ops::RangeInclusive<i64> = -2_440_588..=94_974_000;

pub(super) fn decode(values: &Series, to: &DataType) -> PolarsResult<Series> {
    let what = type_name(to);
    let decoded = match (values.dtype(), to) {
        (_, DataType::Null) => Series::new_null(values.name().clone(), values.len()),
        (DataType::List(_), DataType::List(element)) => {
            values.list()?.apply_to_inner(&|inner| decode(&inner, element))?.into_series()
        }
        (DataType::String, DataType::Decimal(digits, scale)) => {
            let unscaled =
                parse_each::<Int128Type>(values, &what, |text| parse_decimal(text, *digits, *scale))?;
            unscaled.into_decimal_unchecked(*digits, *scale).into_series()
        }
        (DataType::Binary, DataType::Decimal(digits, scale)) => {
            let refuse = |value: String| polars_err!(ComputeError: "{}", misfit(&value, &what));
            let convert = |bytes| numeric::unscaled(bytes, *digits, *scale).map_err(refuse);
            let unscaled: Int128Chunked = values.binary()?.try_apply_nonnull_values_generic(convert)?;
            unscaled.into_decimal_unchecked(*digits, *scale).into_series()
        }
        (DataType::String, DataType::Datetime(unit, zone)) => {
            parse_each::<Int64Type>(values, &what, parse_instant)?
                .into_datetime(*unit, zone.clone())
                .into_series()
        }
        (DataType::String, DataType::Date) => {
            let day = |text: &str| {
                let at = parse_instant(text).filter(|at| at % MICROSECONDS_PER_DAY == 0)?;
                i32::try_from(at / MICROSECONDS_PER_DAY).ok()
            };
            parse_each::<Int32Type>(values, &what, day)?.into_date().into_series()
        }
        (DataType::String, DataType::Time) => {
            parse_each::<Int64Type>(values, &what, parse_time)?.into_time().into_series()
        }
        (from, _) if from == to => values.clone(),
        _ => values.strict_cast(to)?,
    };
    require_in_calendar(&decoded).map(|()| decoded.with_name(values.name().clone()))
}

pub(super) fn require_in_calendar(values: &Series) -> PolarsResult<()> {
    let per_day = match values.dtype() {
        DataType::Date => 1,
        DataType::Datetime(TimeUnit::Microseconds, _) => MICROSECONDS_PER_DAY,
        DataType::Datetime(TimeUnit::Milliseconds, _) => MICROSECONDS_PER_DAY / 1000,
        DataType::List(_) => return require_in_calendar(&values.list()?.get_inner()),
        DataType::Array(..) => return require_in_calendar(&values.array()?.get_inner()),
        DataType::Struct(_) => {
            return values.struct_()?.fields_as_series().iter().try_for_each(require_in_calendar);
        }
        _ => return Ok(()),
    };
    let ticks = values.to_physical_repr();
    let is_outside = |end: Option<i64>| end.is_some_and(|ticks| !DAYS.contains(&ticks.div_euclid(per_day)));
    if is_outside(ticks.min()?) || is_outside(ticks.max()?) {
        polars_bail!(ComputeError: "{}", misfit("infinity, or a year beyond 262,000", &type_name(values.dtype())));
    }
    Ok(())
}

fn parse_time(text: &str) -> Option<i64> {
    let time =
        ["%H:%M:%S%.f", "%H:%M"].into_iter().find_map(|form| NaiveTime::parse_from_str(text, form).ok())?;
    (time.nanosecond() < 1_000_000_000)
        .then(|| i64::from(time.num_seconds_from_midnight()) * 1_000_000_000 + i64::from(time.nanosecond()))
}

/// `None` unless the type holds it exactly. Polars' own cast rounds.
fn parse_decimal(text: &str, digits: usize, scale: usize) -> Option<i128> {
    let (text, exponent) = match text.split_once('e') {
        Some((text, exponent)) => (text, exponent.parse::<i32>().ok()?),
        None => (text, 0),
    };
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |text| (-1, text));
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = fraction.trim_end_matches('0');
    let mut unscaled = 0_i128;
    for digit in whole.bytes().chain(fraction.bytes()) {
        unscaled = unscaled.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())?;
    }
    let shift =
        i32::try_from(scale).ok()?.checked_add(exponent)?.checked_sub(fraction.len().try_into().ok()?)?;
    let unscaled = unscaled.checked_mul(10_i128.checked_pow(shift.try_into().ok()?)?)?;
    (text.bytes().any(|byte| byte.is_ascii_digit()) && unscaled < 10_i128.pow(digits as u32))
        .then_some(sign * unscaled)
}
