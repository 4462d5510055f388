//! What Spark accepts when it casts text.

use std::str::FromStr;

use chrono::NaiveDate;

use crate::error::Result;
use crate::expression::calendar::{self, Zone};

pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|character: char| character <= ' ' || character == '\x7f')
}

pub fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "1" => Some(true),
        "f" | "false" | "n" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// Java allows a type's letter after the digits.
pub fn float<F: FromStr>(text: &str) -> Option<F> {
    let bare = text
        .strip_suffix(['d', 'D', 'f', 'F'])
        .filter(|bare| bare.ends_with(|last: char| last.is_ascii_digit() || last == '.'));
    bare.unwrap_or(text).parse().ok()
}

fn number(text: &str, lengths: std::ops::RangeInclusive<usize>) -> Option<u32> {
    text.parse()
        .ok()
        .filter(|_| lengths.contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_digit()))
}

/// `yyyy`, `yyyy-m` or `yyyy-m-d`, and what follows a space or a `T` after the last.
fn split_date(text: &str) -> Option<(NaiveDate, Option<&str>)> {
    let (date, time) = text.split_once([' ', 'T']).map_or((text, None), |(date, time)| (date, Some(time)));
    let parts: Vec<&str> = date.strip_prefix(['+', '-']).unwrap_or(date).split('-').collect();
    let year = i32::try_from(number(parts[0], 4..=7)?).ok()? * if date.starts_with('-') { -1 } else { 1 };
    let part = |at: usize| parts.get(at).map_or(Some(1), |part| number(part, 1..=2));
    NaiveDate::from_ymd_opt(year, part(1)?, part(2)?)
        .filter(|_| parts.len() == 3 || (parts.len() < 3 && time.is_none()))
        .map(|date| (date, time))
}

pub fn date(text: &str) -> Option<NaiveDate> {
    split_date(text).map(|(date, _)| date)
}

/// A zone in the text is applied to an instant, and passed over for a local time.
pub fn timestamp(text: &str, is_instant: bool) -> Result<Option<i64>> {
    let is_only_a_time = text
        .strip_prefix('T')
        .unwrap_or(text)
        .split_once(':')
        .is_some_and(|(hour, _)| number(hour, 1..=2).is_some());
    if is_only_a_time && is_instant {
        fail!("`{text}` has no date, and taking today's is not supported; put a date before it");
    }
    let read = || {
        let (date, time) = split_date(text)?;
        let time = time.unwrap_or("0");
        let (clock, zone) = time.split_at(
            time.find(|next: char| !next.is_ascii_digit() && next != ':' && next != '.')
                .unwrap_or(time.len()),
        );
        let (whole, fraction) = clock.split_once('.').unwrap_or((clock, ""));
        let parts: Vec<&str> = whole.split(':').collect();
        if parts.len() > 3
            || (parts.len() < 3 && (clock.contains('.') || !zone.is_empty()))
            || !fraction.bytes().all(|digit| digit.is_ascii_digit())
        {
            return None;
        }
        let part = |at: usize| parts.get(at).map_or(Some(0), |part| number(part, 1..=2));
        let local = date.and_hms_micro_opt(
            part(0)?,
            part(1)?,
            part(2)?,
            number(&format!("{fraction:0<6}")[..6], 6..=6)?,
        )?;
        Some((local, if zone.is_empty() { None } else { Some(Zone::parse(zone.trim())?) }))
    };
    let utc =
        read().map(|(local, zone)| zone.filter(|_| is_instant).map_or(Ok(local), |zone| zone.to_utc(local)));
    Ok(utc.transpose()?.map(calendar::microseconds))
}
