//! Moments and lengths of every unit as nanoseconds in 128 bits, where none overflows, and back.

use std::borrow::Cow;

use chrono::{NaiveDate, NaiveTime, Timelike};
use polars::prelude::*;

use crate::error::Result;
use crate::expression::calendar::{self, Zone};
use crate::expression::cast::from_text;
use crate::expression::{Typed, decimal};
use crate::sql::functions::{apply, cast, literal_text, polars, type_name, whole};

pub const NANOSECONDS_A_DAY: i64 = 86_400_000_000_000;

/// The nanoseconds in one stored unit.
pub(super) fn tick(dtype: &DataType) -> i128 {
    match dtype {
        DataType::Date => NANOSECONDS_A_DAY.into(),
        DataType::Datetime(TimeUnit::Milliseconds, _) | DataType::Duration(TimeUnit::Milliseconds) => {
            1_000_000
        }
        DataType::Datetime(TimeUnit::Microseconds, _) | DataType::Duration(TimeUnit::Microseconds) => 1000,
        _ => 1,
    }
}

pub fn nanoseconds(value: Typed) -> Result<Typed> {
    if value.dtype.is_null() {
        return Ok(Typed::null(&DataType::Int128));
    }
    let tick = lit(Scalar::new(DataType::Int128, AnyValue::Int128(tick(&value.dtype))));
    polars([value], |[value, ..]| value.to_physical().cast(DataType::Int128) * tick.clone())
}

pub(super) fn read(column: &Series) -> Result<Vec<Option<i128>>> {
    let tick = tick(column.dtype());
    Ok(decimal::read(column)?.0.into_iter().map(|count| count.map(|count| count * tick)).collect())
}

/// What lies outside the type becomes null.
fn built(nanoseconds: impl IntoIterator<Item = Option<i128>>, to: &DataType) -> Result<Series> {
    let counts = nanoseconds.into_iter().map(|value| i64::try_from(value?.div_euclid(tick(to))).ok());
    let counts = Int64Chunked::from_iter_options(PlSmallStr::EMPTY, counts);
    Ok(counts.cast(&to.to_physical())?.cast(to)?)
}

pub(super) fn built_strictly(nanoseconds: Vec<Option<i128>>, to: &DataType) -> Result<Series> {
    let absent = nanoseconds.iter().filter(|value| value.is_none()).count();
    let column = built(nanoseconds, to)?;
    if column.null_count() > absent {
        fail!("a result lies outside what {} ({to}) can hold", type_name(to));
    }
    Ok(column)
}

pub(super) fn of_nanoseconds(value: Typed, to: DataType) -> Result<Typed> {
    let value = cast(value, &DataType::Int128)?;
    Ok(Typed::kernel(to.clone(), vec![value], move |columns, _| built_strictly(read(&columns[0])?, &to)))
}

pub fn duration_of_days(days: Typed, to: &DataType) -> Result<Typed> {
    let days = if days.dtype.is_integer() { cast(days, &DataType::Int128)? } else { days };
    of_nanoseconds(apply("*", [days, whole(NANOSECONDS_A_DAY)])?, to.clone())
}

pub fn in_unit(column: &Series, to: &DataType) -> Result<Series> {
    built(read(column)?, to)
}

/// What the clocks of a column's zone show.
pub fn local(column: &Series) -> Result<Series> {
    let ambiguous = StringChunked::from_slice(PlSmallStr::EMPTY, &["raise"]);
    Ok(replace_time_zone(column.datetime()?, None, &ambiguous, NonExistent::Raise)?.into_series())
}

pub(super) fn zone_of(dtype: &DataType) -> Option<Zone> {
    match dtype {
        DataType::Datetime(_, Some(zone)) if *zone != TimeZone::UTC => Zone::parse(zone),
        _ => None,
    }
}

/// The digits of a fraction of a second that lie past the microseconds.
fn last_nanoseconds(text: &str) -> i128 {
    let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
    let digits: String = fraction.chars().take_while(char::is_ascii_digit).skip(6).take(3).collect();
    format!("{digits:0<3}").parse().unwrap_or(0)
}

pub fn is_in_whole_microseconds(text: &Typed) -> bool {
    literal_text(text).is_some_and(|text| last_nanoseconds(text) == 0)
}

/// `2024/01/05` as `2024-01-05`.
pub fn with_dashes(text: &str) -> Cow<'_, str> {
    if text.trim_start().as_bytes().get(4) == Some(&b'/') {
        text.replacen('/', "-", 2).into()
    } else {
        text.into()
    }
}

/// Text that is no such value becomes null. A timestamp with no offset is in the zone of `to`.
pub fn parsed(column: &Series, to: &DataType) -> Result<Series> {
    let zone = zone_of(to);
    let timestamp = |text: &str| {
        let mut at =
            from_text::timestamp(&with_dashes(text), matches!(to, DataType::Datetime(_, Some(_)))).ok()??;
        let has_offset = text.split_once([' ', 'T']).is_some_and(|(_, time)| {
            time.contains(|next: char| !next.is_ascii_digit() && !":.".contains(next))
        });
        if let Some(zone) = zone.filter(|_| !has_offset) {
            at = calendar::microseconds(zone.to_utc(calendar::moment(at).ok()?).ok()?);
        }
        Some(i128::from(at) * 1000 + last_nanoseconds(text))
    };
    let parse = |text: &str| match to {
        DataType::Time => {
            let time = ["%H:%M:%S%.f", "%H:%M"]
                .iter()
                .find_map(|layout| NaiveTime::parse_from_str(text, layout).ok())?;
            Some(i128::from(time.num_seconds_from_midnight()) * 1_000_000_000 + i128::from(time.nanosecond()))
        }
        DataType::Duration(_) => super::interval_of(text)
            .filter(|(months, ..)| *months == 0)
            .map(|(_, days, rest)| i128::from(days) * i128::from(NANOSECONDS_A_DAY) + rest),
        _ => timestamp(text),
    };
    built(column.str()?.iter().map(|text| parse(text?.trim())), to)
}

/// As a cast, but the parts of a date may be set apart by `/` or `.`, and the day may come first.
pub(super) fn in_any_layout(text: Typed, to: DataType) -> Result<Typed> {
    const DAYS: [&str; 6] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d-%m-%Y", "%d/%m/%Y", "%d.%m.%Y"];
    let standard: Result<Typed> = scalar!([text], |text: string| -> string {
        let has_year_first = text.chars().take_while(char::is_ascii_digit).count() == 4;
        let layouts = if has_year_first { &DAYS[..3] } else { &DAYS[3..] };
        let day = layouts.iter().find_map(|layout| NaiveDate::parse_and_remainder(text, layout).ok());
        day.map_or_else(|| text.to_owned(), |(day, time)| format!("{day}{time}"))
    });
    cast(standard?, &to)
}
