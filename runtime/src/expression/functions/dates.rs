//! The parts of dates and timestamps, and arithmetic on them.

use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta, Timelike};
use lakeform_syntax::spark::{Kind, unit};
use polars::prelude::{DataType, TimeUnit};

use super::{Last, check_constant, exactly, or_default, unsupported};
use crate::error::{Result, error};
use crate::expression::calendar::{
    self, DAY, SECOND, Zone, add_months, day, microseconds, moment, out_of_range,
};
use crate::expression::cast::{OnError, cast};
use crate::expression::kinds::{TIMESTAMP, TIMESTAMP_NTZ, boolean, string};
use crate::expression::{Typed, coerce, decimal};

pub fn call(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let zone = |name: &str| {
        Zone::parse(name).ok_or_else(|| {
            error!(
                InvalidData,
                "`{name}` is not a time zone; use a region such as `Europe/Paris`, or an offset"
            )
        })
    };
    match name {
        "extract" | "date_part" => {
            let field = arguments
                .remove(0)
                .constant::<string, _>("the field", str::to_lowercase)?
                .unwrap_or_default();
            extract(&field, arguments)
        }
        "second" => scalar!(arguments, |at: timestamp| -> int { moment(at)?.second() as i32 }),
        "weekday" => {
            scalar!(arguments, |days: date| -> int { day(days)?.weekday().num_days_from_monday() as i32 })
        }
        "last_day" => scalar!(arguments, |days: date| -> date {
            days + i32::from(day(days)?.num_days_in_month()) - day(days)?.day() as i32
        }),
        "date_add" | "dateadd" | "date_sub" => {
            if !matches!(
                arguments[1].dtype,
                DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::String | DataType::Null
            ) {
                fail!("the days must be an int, not {}; cast them", coerce::name(&arguments[1].dtype));
            }
            let sign = if name == "date_sub" { -1 } else { 1 };
            scalar!(arguments, |days: date, count: int| -> date {
                count.checked_mul(sign).and_then(|count| days.checked_add(count)).ok_or_else(out_of_range)?
            })
        }
        "datediff" | "date_diff" => scalar!(arguments, |end: date, start: date| -> int {
            end.checked_sub(start).ok_or_else(out_of_range)?
        }),
        "add_months" => scalar!(arguments, |days: date, months: int| -> date {
            add_months(day(days)?.into(), months.into())?.date().to_epoch_days()
        }),
        "months_between" => {
            scalar!(or_default(arguments, 3, Typed::of::<boolean>(true)?), |end: timestamp,
                                                                            start: timestamp,
                                                                            rounds: boolean|
             -> double {
                let months = months_between(moment(end)?, moment(start)?);
                if rounds { (months * 1e8 + 0.5).floor() / 1e8 } else { months }
            })
        }
        "make_date" => scalar!(arguments, |year: int, month: int, day: int| -> date {
            let date = u32::try_from(month)
                .ok()
                .zip(u32::try_from(day).ok())
                .and_then(|(month, day)| NaiveDate::from_ymd_opt(year, month, day));
            date.ok_or_else(|| error!(InvalidData, "there is no date {year}-{month}-{day}"))?.to_epoch_days()
        }),
        "trunc" => scalar!(arguments, |days: date, level: string| -> date {
            start_of(day(days)?, &level.to_lowercase()).map(|start| start.to_epoch_days())
        }),
        "date_trunc" => scalar!(arguments, |level: string, at: timestamp| -> timestamp {
            let level = level.to_lowercase();
            match unit(if level == "dd" { "day" } else { &level })
                .filter(|(_, length)| (1..=DAY.into()).contains(length) && !level.ends_with('s'))
            {
                Some((_, length)) => Some(at - at.rem_euclid(length as i64)),
                None => start_of(moment(at)?.date(), &level).map(|start| microseconds(start.into())),
            }
        }),
        "timestamp_seconds" => {
            let seconds = coerce::numeric(arguments.remove(0))?;
            if seconds.dtype.is_float() {
                return scalar!([seconds], |seconds: double| -> timestamp {
                    seconds.is_finite().then_some((seconds * 1e6) as i64)
                });
            }
            if decimal::digits(&seconds.dtype).1 > 6 {
                fail!("a timestamp has at most six places; round the seconds");
            }
            cast(seconds, &TIMESTAMP, OnError::Fail)
        }
        "from_utc_timestamp" | "to_utc_timestamp" => {
            check_constant(&arguments[1], zone)?;
            let shift = if name == "to_utc_timestamp" { Zone::to_utc } else { Zone::to_local };
            scalar!(arguments, with last = Last(None), |at: timestamp, name: string| -> timestamp { microseconds(shift(*last.get(name, zone)?, moment(at)?)?) })
        }
        "timestampdiff" | "timestampadd" => in_units(name, arguments),
        "day" | "dayofmonth" | "dayofweek" | "dayofyear" | "hour" | "minute" | "month" | "quarter"
        | "weekofyear" | "year" => extract(
            match name {
                "dayofmonth" => "day",
                "dayofyear" => "doy",
                "weekofyear" => "week",
                _ => name,
            },
            arguments,
        ),
        _ => Err(unsupported()),
    }
}

fn extract(field: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let of_day: fn(NaiveDate) -> i32 = match field {
        "year" | "y" | "years" | "yr" | "yrs" => |day| day.year(),
        "yearofweek" => |day| day.iso_week().year(),
        "quarter" | "qtr" => |day| day.quarter() as i32,
        "month" | "mon" | "mons" | "months" => |day| day.month() as i32,
        "week" | "w" | "weeks" => |day| day.iso_week().week() as i32,
        "day" | "d" | "days" => |day| day.day() as i32,
        "dayofweek" | "dow" => |day| day.weekday().number_from_sunday() as i32,
        "dayofweek_iso" | "dow_iso" => |day| day.weekday().number_from_monday() as i32,
        "doy" => |day| day.ordinal() as i32,
        "hour" | "h" | "hours" | "hr" | "hrs" => {
            return scalar!(arguments, |at: timestamp| -> int { moment(at)?.hour() as i32 });
        }
        "minute" | "m" | "min" | "mins" | "minutes" => {
            return scalar!(arguments, |at: timestamp| -> int { moment(at)?.minute() as i32 });
        }
        "second" | "s" | "sec" | "seconds" | "secs" => {
            let within: Result<Typed> =
                scalar!(arguments, |at: timestamp| -> long { at.rem_euclid(60 * SECOND) });
            const SECONDS: DataType = DataType::Decimal(8, 6);
            return Ok(Typed::kernel(SECONDS, vec![within?], |columns, _| {
                decimal::build(decimal::read(&columns[0])?.0, &SECONDS)
            }));
        }
        _ => fail!("the field `{field}` is not supported"),
    };
    scalar!(arguments, |days: date| -> int { of_day(day(days)?) })
}

/// `None` for a level that Spark does not know, as there.
fn start_of(day: NaiveDate, level: &str) -> Option<NaiveDate> {
    match level {
        "year" | "yyyy" | "yy" => day.with_ordinal(1),
        "quarter" => day.with_day(1)?.with_month0(day.month0() / 3 * 3),
        "month" | "mon" | "mm" => day.with_day(1),
        "week" => day.checked_sub_signed(TimeDelta::days(day.weekday().num_days_from_monday().into())),
        _ => None,
    }
}

fn month_number(day: impl Datelike) -> i64 {
    i64::from(day.year()) * 12 + i64::from(day.month0())
}

/// The rest counts as a part of 31 days.
fn months_between(end: NaiveDateTime, start: NaiveDateTime) -> f64 {
    let months = (month_number(end) - month_number(start)) as f64;
    if end.day() == start.day() || (calendar::is_last_of_month(end) && calendar::is_last_of_month(start)) {
        return months;
    }
    let seconds =
        |at: NaiveDateTime| i64::from(at.day()) * 86_400 + i64::from(at.num_seconds_from_midnight());
    months + (seconds(end) - seconds(start)) as f64 / (31.0 * 86_400.0)
}

fn whole_months(start: NaiveDateTime, end: NaiveDateTime) -> i64 {
    // As Java does: a day that is not complete is dropped first, which can step into another month.
    let end_day = match (end.date().cmp(&start.date()), end.time().cmp(&start.time())) {
        (std::cmp::Ordering::Greater, std::cmp::Ordering::Less) => end.date().pred_opt(),
        (std::cmp::Ordering::Less, std::cmp::Ordering::Greater) => end.date().succ_opt(),
        _ => None,
    };
    let packed = |day: NaiveDate| month_number(day) * 32 + i64::from(day.day());
    (packed(end_day.unwrap_or(end.date())) - packed(start.date())) / 32
}

fn in_units(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let word = arguments.remove(0).constant::<string, _>("the unit", str::to_lowercase)?.unwrap_or_default();
    let length = match word.as_str() {
        "quarter" => Some((3, 0)),
        "dayofyear" if name == "timestampadd" => unit("day"),
        _ => unit(&word).filter(|_| !word.ends_with('s')),
    };
    let Some((months, length)) = length.map(|(months, length)| (months as i64, length as i64)) else {
        fail!("`{word}` is not a unit, such as DAY or HOUR")
    };
    if name == "timestampdiff" {
        return scalar!(arguments, |start: timestamp, end: timestamp| -> long {
            if months > 0 {
                whole_months(moment(start)?, moment(end)?) / months
            } else {
                end.checked_sub(start).ok_or_else(out_of_range)? / length
            }
        });
    }
    let dtype = if arguments[1].dtype == TIMESTAMP_NTZ { TIMESTAMP_NTZ } else { TIMESTAMP };
    let moved: Result<Typed> = scalar!(arguments, |count: long, at: timestamp| -> timestamp {
        let (months, length) =
            months.checked_mul(count).zip(length.checked_mul(count)).ok_or_else(out_of_range)?;
        moved(at, months, length)?
    });
    cast(moved?, &dtype, OnError::Fail)
}

fn moved(at: i64, months: i64, length: i64) -> Result<i64> {
    microseconds(add_months(moment(at)?, months)?).checked_add(length).ok_or_else(out_of_range)
}

/// A date stays one unless the interval has hours or less.
pub fn add_interval(value: Typed, interval: &Kind, subtracts: bool) -> Result<Typed> {
    let &Kind::Interval { months, microseconds, has_time } = interval else { return Err(unsupported()) };
    let dtype = match value.dtype {
        DataType::Date if has_time => TIMESTAMP,
        DataType::Date | DataType::Datetime(..) => value.dtype.clone(),
        DataType::String if months == 0 => DataType::String,
        _ => fail!("an interval goes with a date or a timestamp, not with {}", coerce::name(&value.dtype)),
    };
    let sign = if subtracts { -1 } else { 1 };
    let result: Result<Typed> = scalar!([value], |at: timestamp| -> timestamp {
        moved(at, sign * i64::from(months), microseconds.saturating_mul(sign))?
    });
    cast(result?, &dtype, OnError::Fail)
}

/// `+` and `-` where one side is a date or a timestamp.
pub fn arithmetic(left: Typed, right: Typed, subtracts: bool) -> Result<Typed> {
    const INTERVAL: DataType = DataType::Duration(TimeUnit::Microseconds);
    let is_moment_or_text = |side: &Typed| coerce::is_moment(&side.dtype) || side.dtype.is_string();
    if subtracts && is_moment_or_text(&left) && is_moment_or_text(&right) {
        let sides = exactly::<2>(coerce::unified(vec![left, right])?.1)?;
        let length: Result<Typed> = scalar!(sides, |end: timestamp, start: timestamp| -> long {
            end.checked_sub(start).ok_or_else(out_of_range)?
        });
        return Ok(Typed::kernel(INTERVAL, vec![length?], |columns, _| Ok(columns[0].cast(&INTERVAL)?)));
    }
    match (&left.dtype, &right.dtype) {
        (DataType::Date, days) if days.is_integer() => {
            call(if subtracts { "date_sub" } else { "date_add" }, vec![left, right])
        }
        (days, DataType::Date) if days.is_integer() && !subtracts => call("date_add", vec![right, left]),
        (a, b) => {
            fail!("it is not supported for {} and {}; add an INTERVAL", coerce::name(a), coerce::name(b))
        }
    }
}
