//! The functions of dates, times, timestamps and intervals.

mod arithmetic;
mod units;

use polars::prelude::*;

pub(super) use self::arithmetic::calculate;
pub use self::units::{NANOSECONDS_A_DAY, duration_of_days};
pub(super) use self::units::{in_unit, is_in_whole_microseconds, local, nanoseconds, parsed, with_dashes};
use super::Body::{Own, OwnCount, Shared};
use super::Parameter::{Any, Float, Moment, Text, Whole};
use super::{Function, apply, cast, constant_text, function, polars, polars_fallible, whole, words};
use crate::error::Result;
use crate::expression::decimal::{self, Rounding};
use crate::expression::functions::{self as shared, exactly};
pub(super) use crate::expression::kinds::TIMESTAMP_NTZ as TIMESTAMP;
use crate::expression::{Typed, kinds};

const SECOND: i64 = 1_000_000_000;

pub(super) static ALL: &[Function] = &[
    function("date_part, datepart", &[Text, Any], OwnCount(named_part)),
    function(
        "year, isoyear, quarter, month, week, weekofyear, day, dayofmonth, dayofweek, isodow, dayofyear, hour, minute, \
         second, millisecond, microsecond, decade, century, millennium, epoch",
        &[Any],
        OwnCount(|name, value| part(name, exactly::<1>(value)?)),
    ),
    function("date_trunc, datetrunc", &[Text, Moment], Own(truncated)),
    function("datediff, date_diff", &[Any, Moment, Moment], Own(difference)).needing(2),
    function(
        "moved by",
        &[Moment, Whole, Whole, Any],
        Own(|_, arguments| arithmetic::moved(exactly(arguments)?)),
    ),
    function("last_day", &[Moment], Own(|name, at| shared::call(name, vec![as_date(exactly(at)?)?]))),
    function("make_date", &[Whole, Whole, Whole], Shared("make_date")),
    function("dayname, monthname", &[Moment], Own(name_of)),
    function("strftime", &[Moment, Text], Own(formatted)),
    function("strptime, try_strptime", &[Text, Text], Own(read)),
    function("date, time, timestamp, datetime", &[Any, Text], Own(read)).needing(1),
    function("to_timestamp", &[Float], Own(of_seconds)),
    function("at time zone", &[Moment, Text], Own(in_zone)),
];

fn as_date([at]: [Typed; 1]) -> Result<Typed> {
    cast(at, &DataType::Date)
}

/// The one spelling of a part of a date, or of a unit of time.
fn canonical(written: &str) -> String {
    let written = written.to_lowercase();
    let known = match written.as_str() {
        "millennia" => "millennium",
        "centuries" | "c" => "century",
        "y" | "yr" | "yrs" => "year",
        "mon" | "mons" => "month",
        "isoweek" | "weekofyear" | "w" => "week",
        "dayofmonth" | "d" => "day",
        "dayofweek" | "weekday" => "dow",
        "dayofyear" => "doy",
        "h" | "hr" | "hrs" => "hour",
        "m" | "min" | "mins" => "minute",
        "s" | "sec" | "secs" => "second",
        "ms" => "millisecond",
        "us" => "microsecond",
        "ns" => "nanosecond",
        other => other.strip_suffix('s').unwrap_or(other),
    };
    known.to_owned()
}

/// A unit's length, as months and nanoseconds. One of them is zero.
pub fn unit_length(written: &str) -> Option<(i64, i64)> {
    Some(match canonical(written).as_str() {
        "millennium" => (12_000, 0),
        "century" => (1200, 0),
        "decade" => (120, 0),
        "year" => (12, 0),
        "quarter" | "q" => (3, 0),
        "month" | "mo" => (1, 0),
        "week" => (0, 7 * NANOSECONDS_A_DAY),
        "day" => (0, NANOSECONDS_A_DAY),
        "hour" => (0, 3600 * SECOND),
        "minute" => (0, 60 * SECOND),
        "second" => (0, SECOND),
        "millisecond" => (0, 1_000_000),
        "microsecond" => (0, 1000),
        "nanosecond" => (0, 1),
        _ => return None,
    })
}

fn named_part(_: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    part(&constant_text(&arguments.remove(0), "the part")?, exactly(arguments)?)
}

fn part(written: &str, [at]: [Typed; 1]) -> Result<Typed> {
    let name = canonical(written);
    if name == "epoch" {
        let at = if at.dtype.is_duration() { at } else { Moment.accept(at)? };
        return apply("/", [nanoseconds(at)?, whole(SECOND)]);
    }
    if at.dtype.is_duration() {
        return part_of_length(&name, at);
    }
    let mut at = Moment.accept(at)?;
    let is_of_clock = unit_length(&name).is_some_and(|(_, length)| (1..NANOSECONDS_A_DAY).contains(&length));
    if at.dtype.is_date() && (is_of_clock || name == "time") {
        at = cast(at, &TIMESTAMP)?;
    } else if at.dtype == DataType::Time && !is_of_clock && name != "time" {
        fail!("a time has no {name}");
    }
    fn within_minute(at: Expr, unit: f64) -> Expr {
        let (seconds, rest) = (at.clone().dt().second().cast(DataType::Float64), at.dt().nanosecond());
        seconds * lit(1e9 / unit) + rest.cast(DataType::Float64) / lit(unit)
    }
    let build: fn(Expr) -> Expr = match name.as_str() {
        "millennium" => |at| at.dt().millennium(),
        "century" => |at| at.dt().century(),
        "decade" => |at| at.dt().year().floor_div(lit(10)),
        "year" => |at| at.dt().year(),
        "isoyear" => |at| at.dt().iso_year(),
        "quarter" => |at| at.dt().quarter(),
        "month" => |at| at.dt().month(),
        "week" => |at| at.dt().week(),
        "day" => |at| at.dt().day(),
        "doy" => |at| at.dt().ordinal_day(),
        "dow" => |at| at.dt().weekday() % lit(7),
        "isodow" => |at| at.dt().weekday(),
        "hour" => |at| at.dt().hour(),
        "minute" => |at| at.dt().minute(),
        "second" => |at| at.dt().second(),
        "millisecond" => |at| within_minute(at, 1e6),
        "microsecond" => |at| within_minute(at, 1e3),
        "nanosecond" => |at| within_minute(at, 1.0),
        "time" => |at| at.dt().time(),
        "timezone" if matches!(at.dtype, DataType::Datetime(_, Some(_))) => {
            |at| (at.clone().dt().base_utc_offset() + at.dt().dst_offset()).dt().total_seconds(false)
        }
        _ => fail!("the part `{written}` is not supported for this value"),
    };
    polars([at], |[at, ..]| build(at))
}

/// Each part is what the larger ones leave over, and days are the largest.
fn part_of_length(name: &str, length: Typed) -> Result<Typed> {
    let (unit, above) = match name {
        "day" => (NANOSECONDS_A_DAY, i64::MAX),
        "hour" => (3600 * SECOND, 24),
        "minute" => (60 * SECOND, 60),
        "second" => (SECOND, 60),
        _ => fail!("an interval has the parts day, hour, minute, second and epoch"),
    };
    apply("%", [apply("div", [nanoseconds(length)?, whole(unit)])?, whole(above)])
}

fn unit(written: &Typed) -> Result<(i64, i64)> {
    let written = constant_text(written, "the unit")?;
    let Some(length) = unit_length(&written) else {
        fail!("`{written}` is not a unit, such as 'day' or 'month'")
    };
    Ok(length)
}

fn truncated(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [written, at] = exactly(arguments)?;
    let every = match unit(&written)? {
        (0, length) if length == 7 * NANOSECONDS_A_DAY => "1w".to_owned(),
        (0, NANOSECONDS_A_DAY) => "1d".to_owned(),
        (0, length) if length >= 1000 => format!("{length}ns"),
        (months @ 1..=12, _) => format!("{months}mo"),
        _ => fail!("the unit is from a microsecond to a year"),
    };
    let at = if at.dtype.is_date() { cast(at, &TIMESTAMP)? } else { at };
    polars_fallible([at, words(&every)], |[at, every, _]| at.dt().truncate(every))
}

/// The boundaries of a unit that lie between two moments. With two arguments, it is Spark's: days up to the first.
fn difference(_: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    if arguments.len() == 2 {
        arguments = vec![words("day"), arguments[1].clone(), Moment.accept(arguments[0].clone())?];
    }
    let [written, start, end] = exactly(arguments)?;
    let (months, length) = unit(&written)?;
    let count = |at: Typed| match length {
        0 => polars([as_date([at])?], |[day, ..]| {
            let year = day.clone().dt().year().cast(DataType::Int64);
            (year * lit(12) + day.dt().month().cast(DataType::Int64) - lit(1)).floor_div(lit(months))
        }),
        NANOSECONDS_A_DAY.. => polars([as_date([at])?], |[day, ..]| day.to_physical().cast(DataType::Int64)),
        _ => cast(polars([nanoseconds(at)?], |[at, ..]| at.floor_div(lit(length)))?, &DataType::Int64),
    };
    let crossed = apply("-", [count(end)?, count(start)?])?;
    if length > NANOSECONDS_A_DAY { apply("div", [crossed, whole(7)]) } else { Ok(crossed) }
}

fn name_of(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    apply("strftime", [as_date(exactly(arguments)?)?, words(if name == "dayname" { "%A" } else { "%B" })])
}

fn pattern(written: &Typed) -> Result<String> {
    let pattern = constant_text(written, "the format")?;
    if chrono::format::StrftimeItems::new(&pattern).parse().is_err() {
        fail!("the format `{pattern}` has a `%` that stands for nothing");
    }
    Ok(pattern)
}

fn formatted(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [mut at, written] = exactly(arguments)?;
    // Polars panics on a format that asks a time for its year.
    if at.dtype == DataType::Time {
        at = apply("+", [cast(words("1970-01-01"), &DataType::Date)?, at])?;
    }
    let (pattern, at) = (pattern(&written)?, if at.dtype.is_date() { cast(at, &TIMESTAMP)? } else { at });
    polars_fallible([at], |[at, ..]| at.dt().strftime(&pattern))
}

fn read(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let value = arguments.remove(0);
    let dtype = match name {
        "date" => DataType::Date,
        "time" => DataType::Time,
        _ => TIMESTAMP,
    };
    let Some(written) = arguments.first() else {
        return if value.dtype.is_string() {
            units::in_any_layout(value, dtype)
        } else {
            cast(value, &dtype)
        };
    };
    let options = StrptimeOptions {
        format: Some(pattern(written)?.into()),
        strict: name != "try_strptime",
        ..Default::default()
    };
    polars_fallible([Text.accept(value)?], |[text, ..]| {
        text.str().strptime(dtype.clone(), options.clone(), lit("latest"))
    })
}

fn of_seconds(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [seconds] = exactly(arguments)?;
    let microseconds = apply("round", [apply("*", [cast(seconds, &DataType::Float64)?, whole(1_000_000)])?])?;
    cast(cast(microseconds, &DataType::Int64)?, &kinds::TIMESTAMP)
}

/// An instant becomes the zone's local time, and a local time the instant that it is there.
fn in_zone(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [at, zone] = exactly(arguments)?;
    let is_instant = matches!(at.dtype, DataType::Datetime(_, Some(_)));
    let name = if is_instant { "from_utc_timestamp" } else { "to_utc_timestamp" };
    let moved = shared::call(name, vec![cast(at, &kinds::TIMESTAMP)?, zone])?;
    if is_instant { cast(moved, &TIMESTAMP) } else { Ok(moved) }
}

/// The months, days and nanoseconds of a text such as `1 year 2 days` or `3 days 04:05:06`.
pub fn interval_of(text: &str) -> Option<(i64, i64, i128)> {
    let (mut months, mut days, mut rest) = (0i64, 0i64, 0i128);
    let mut text = text.trim();
    let is_numeral = |next: char| next.is_ascii_digit() || "+-.:".contains(next);
    loop {
        let (number, after) = text.split_at(text.find(|next| !is_numeral(next)).unwrap_or(text.len()));
        let after = after.trim_start();
        let (word, after) =
            after.split_at(after.find(|next: char| !next.is_alphabetic()).unwrap_or(after.len()));
        if number.contains(':') && word.is_empty() {
            let sign = if number.starts_with('-') { -1 } else { 1 };
            let mut clock = number.trim_start_matches(['+', '-']).split(':');
            for unit in [3600 * SECOND, 60 * SECOND, SECOND] {
                rest = rest.checked_add(sign * clock.next().map_or(Some(0), |count| times(count, unit))?)?;
            }
            clock.next().is_none().then_some(())?;
        } else {
            match unit_length(word)? {
                (0, length) if length >= NANOSECONDS_A_DAY => {
                    let (length, day) = (times(number, length)?, i128::from(NANOSECONDS_A_DAY));
                    days = days.checked_add((length / day).try_into().ok()?)?;
                    rest = rest.checked_add(length % day)?;
                }
                (0, length) => rest = rest.checked_add(times(number, length)?)?,
                (each, _) => months = months.checked_add(number.parse::<i64>().ok()?.checked_mul(each)?)?,
            }
        }
        text = after.trim_start_matches([' ', ',']);
        if text.is_empty() {
            return Some((months, days, rest));
        }
    }
}

fn times(count: &str, unit: i64) -> Option<i128> {
    let (digits, power) = decimal::parse(count)?;
    decimal::shift(digits.checked_mul(unit.into())?, power, Rounding::TowardsZero)?.to_i128()
}
