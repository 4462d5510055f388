//! Days and microseconds since 1970, on the Gregorian calendar.

use chrono::{
    DateTime, Datelike, FixedOffset, Months, NaiveDate, NaiveDateTime, Offset, TimeDelta, TimeZone,
};
use chrono_tz::Tz;

use crate::error::{Error, Result, error};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;

pub fn out_of_range() -> Error {
    error!(InvalidData, "a date is out of the supported range, 262,000 years either side of year 0")
}

pub fn day(days: i32) -> Result<NaiveDate> {
    NaiveDate::from_epoch_days(days).ok_or_else(out_of_range)
}

pub fn moment(microseconds: i64) -> Result<NaiveDateTime> {
    DateTime::from_timestamp_micros(microseconds).map(|moment| moment.naive_utc()).ok_or_else(out_of_range)
}

pub fn microseconds(moment: NaiveDateTime) -> i64 {
    moment.and_utc().timestamp_micros()
}

/// A day that the month lacks becomes its last.
pub fn add_months(moment: NaiveDateTime, months: i64) -> Result<NaiveDateTime> {
    let count = Months::new(u32::try_from(months.unsigned_abs()).map_err(|_| out_of_range())?);
    if months < 0 { moment.checked_sub_months(count) } else { moment.checked_add_months(count) }
        .ok_or_else(out_of_range)
}

pub fn is_last_of_month(day: impl Datelike) -> bool {
    day.day() == u32::from(day.num_days_in_month())
}

pub fn year_text(year: i32) -> String {
    if (0..=9999).contains(&year) { format!("{year:04}") } else { format!("{year:+05}") }
}

#[derive(Clone, Copy)]
pub enum Zone {
    Fixed(FixedOffset),
    Region(Tz),
}

impl Zone {
    pub fn parse(text: &str) -> Option<Self> {
        // Java's short names, where they differ from the database's or it lacks them.
        const SHORT: [(&str, &str); 8] = [
            ("PST", "America/Los_Angeles"),
            ("CST", "America/Chicago"),
            ("JST", "Asia/Tokyo"),
            ("IST", "Asia/Kolkata"),
            ("ECT", "Europe/Paris"),
            ("CTT", "Asia/Shanghai"),
            ("AET", "Australia/Sydney"),
            ("BET", "America/Sao_Paulo"),
        ];
        let offset = ["UTC", "GMT", "UT"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
        if text == "Z" || (offset.is_empty() && !text.is_empty()) {
            return FixedOffset::east_opt(0).map(Self::Fixed);
        }
        let Some(digits) = offset
            .strip_prefix(['+', '-'])
            .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b':'))
        else {
            return SHORT
                .iter()
                .find(|(short, _)| *short == text)
                .map_or(text, |(_, region)| region)
                .parse()
                .ok()
                .map(Self::Region);
        };
        let parts: Vec<&str> = match digits.len() {
            4 | 6 if !digits.contains(':') => {
                (0..digits.len()).step_by(2).map(|at| &digits[at..at + 2]).collect()
            }
            _ => digits.split(':').collect(),
        };
        let part = |text: &&str| text.parse::<i32>().ok().filter(|number| text.len() <= 2 && *number < 60);
        let seconds: i32 = parts
            .iter()
            .zip([3600, 60, 1])
            .map(|(text, unit)| Some(part(text)? * unit))
            .sum::<Option<_>>()?;
        FixedOffset::east_opt(if offset.starts_with('-') { -seconds } else { seconds })
            .filter(|_| parts.len() <= 3 && seconds <= 18 * 3600)
            .map(Self::Fixed)
    }

    fn offset_at(self, utc: NaiveDateTime) -> FixedOffset {
        match self {
            Self::Fixed(offset) => offset,
            Self::Region(region) => region.offset_from_utc_datetime(&utc).fix(),
        }
    }

    /// The zone database stops there, where Java goes on with the last rule.
    fn require_known(self, moment: NaiveDateTime) -> Result<()> {
        if matches!(self, Self::Region(_)) && moment.year() > 2099 {
            fail!("the rules of a named time zone are known up to 2099; use an offset such as `+01:00`");
        }
        Ok(())
    }

    pub fn to_local(self, utc: NaiveDateTime) -> Result<NaiveDateTime> {
        self.require_known(utc)?;
        utc.checked_add_offset(self.offset_at(utc)).ok_or_else(out_of_range)
    }

    /// A time that is skipped or repeated takes the offset from before the change.
    pub fn to_utc(self, local: NaiveDateTime) -> Result<NaiveDateTime> {
        self.require_known(local)?;
        let known = match self {
            Self::Fixed(offset) => Some(offset),
            Self::Region(region) => {
                region.offset_from_local_datetime(&local).earliest().map(|offset| offset.fix())
            }
        };
        let offset = known.or_else(|| Some(self.offset_at(local.checked_sub_signed(TimeDelta::days(1))?)));
        offset.and_then(|offset| local.checked_sub_offset(offset)).ok_or_else(out_of_range)
    }
}
