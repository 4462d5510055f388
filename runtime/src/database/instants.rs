//! Times as SQLite keeps them: ISO 8601 text.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use polars::prelude::*;

pub(super) const MICROSECONDS_PER_DAY: i64 = 86_400_000_000;

/// In microseconds. As for SQLite's own functions, a time with no offset is in UTC.
pub(super) fn parse_instant(text: &str) -> Option<i64> {
    let text = text.trim().replacen('T', " ", 1);
    let attempt = |clock: &str| {
        let zoned = DateTime::parse_from_str(&text, &format!("%Y-%m-%d {clock}%#z")).map(|at| at.naive_utc());
        zoned.or_else(|_| NaiveDateTime::parse_from_str(&text, &format!("%Y-%m-%d {clock}"))).ok()
    };
    let midnight = || Some(NaiveDate::parse_from_str(&text, "%Y-%m-%d").ok()?.and_time(NaiveTime::MIN));
    // chrono takes a year of any length, which would make `03-04-05` a date.
    let at = attempt("%H:%M:%S%.f")
        .or_else(|| attempt("%H:%M"))
        .or_else(midnight)
        .filter(|_| text.find('-') == Some(4))?;
    at.and_utc().timestamp_subsec_nanos().is_multiple_of(1000).then(|| at.and_utc().timestamp_micros())
}

/// Each text as a number, or an error that shows the first which is not `what`.
pub(super) fn parse_each<T: PolarsNumericType>(
    texts: &Series,
    what: &str,
    parse: impl Fn(&str) -> Option<T::Native>,
) -> PolarsResult<ChunkedArray<T>> {
    let convert = |text| {
        parse(text).ok_or_else(|| polars_err!(ComputeError: "{}", misfit(&format!("{text:.80}"), what)))
    };
    texts.str()?.try_apply_nonnull_values_generic(convert)
}

pub(super) fn misfit(value: &str, what: &str) -> String {
    format!(
        "it has the value {}, which does not fit {what}; mend that, or convert the column in a query",
        crate::text::printable(value)
    )
}
