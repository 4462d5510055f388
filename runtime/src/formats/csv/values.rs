//! Reads one value. Each function gives `None` unless nothing of the text would be lost.

use chrono::{NaiveDate, NaiveTime, Timelike};

/// How a missing value is written among numbers, dates and booleans. In text these stay text.
pub(super) fn is_missing(text: &str) -> bool {
    matches!(text, "" | "NA" | "N/A" | "n/a" | "#N/A" | "null" | "NULL" | "None" | "\\N")
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// A number in plain or scientific notation.
pub(super) struct Numeral<'a> {
    text: &'a str,
    pub whole: &'a str,
    pub fraction: Option<&'a str>,
    pub has_exponent: bool,
}

impl<'a> Numeral<'a> {
    /// A leading zero or plus sign marks a code or a phone number, so it is no numeral.
    pub fn parse(text: &'a str) -> Option<Self> {
        fn digits(text: &str) -> (&str, &str) {
            text.split_at(text.bytes().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
        }
        let (whole, rest) = digits(text.strip_prefix('-').unwrap_or(text));
        let (fraction, rest) = rest
            .strip_prefix('.')
            .map(digits)
            .map_or((None, rest), |(fraction, rest)| (Some(fraction), rest));
        let has_exponent = !rest.is_empty();
        if has_exponent {
            let power = rest.strip_prefix(['e', 'E'])?;
            power.parse::<i16>().ok()?;
        }
        let has_digits = !whole.is_empty() || fraction.is_some_and(|fraction| !fraction.is_empty());
        (has_digits && !(whole.len() > 1 && whole.starts_with('0'))).then_some(Self {
            text,
            whole,
            fraction,
            has_exponent,
        })
    }

    pub fn is_integer(&self) -> bool {
        self.fraction.is_none() && !self.has_exponent
    }

    /// The value as a double, if that holds all the digits which tell it from its neighbours.
    pub fn float(&self) -> Option<f64> {
        /// Any number of this many digits survives a double.
        const SAFE_DIGITS: usize = 15;
        let fraction = self.fraction.unwrap_or_default().trim_end_matches('0');
        let value: f64 = self.text.parse().ok()?;
        if !self.has_exponent && self.whole.len() + fraction.len() <= SAFE_DIGITS {
            return Some(value);
        }
        let digits = [self.whole, fraction].concat();
        let significant = digits.trim_matches('0').len();
        let is_held = if self.is_integer() {
            format!("{value:.0}") == self.text
        } else {
            // Longer ones do if they are a double's own digits, as `repr` and `%.18e` print them.
            let spells_it = |printed: String| printed.replace('.', "").starts_with(digits.trim_matches('0'));
            significant <= SAFE_DIGITS
                || spells_it(format!("{:e}", value.abs()))
                || spells_it(format!("{:.*e}", significant - 1, value.abs()))
        };
        (is_held && value.is_finite() && (value != 0.0 || significant == 0)).then_some(value)
    }

    /// The value times ten to the `scale`.
    pub fn scaled(&self, scale: usize) -> Option<i128> {
        let fraction = self.fraction.unwrap_or_default().trim_end_matches('0');
        let padding = scale.checked_sub(fraction.len()).filter(|_| !self.has_exponent)?;
        let mut digits = self.whole.bytes().chain(fraction.bytes()).chain(std::iter::repeat_n(b'0', padding));
        let magnitude = digits
            .try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add(i128::from(digit - b'0')))?;
        Some(if self.text.starts_with('-') { -magnitude } else { magnitude })
    }
}

pub(super) fn non_finite(text: &str) -> Option<f64> {
    match text {
        "NaN" | "nan" => Some(f64::NAN),
        "inf" | "Inf" | "Infinity" => Some(f64::INFINITY),
        "-inf" | "-Inf" | "-Infinity" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}

fn number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + u32::from(digit - b'0')))
}

/// An ISO 8601 date, perhaps with a time and an offset.
pub(super) struct Moment {
    /// Since 1970, in UTC if there is an offset.
    pub nanoseconds: i128,
    pub has_time: bool,
    pub has_offset: bool,
}

pub(super) const NANOSECONDS_PER_DAY: i128 = 86_400_000_000_000;

impl Moment {
    pub fn parse(text: &str) -> Option<Self> {
        let (date, rest) =
            text.as_bytes().split_at_checked(10).filter(|(date, _)| date[4] == b'-' && date[7] == b'-')?;
        let date = NaiveDate::from_ymd_opt(
            number(&date[..4])?.cast_signed(),
            number(&date[5..7])?,
            number(&date[8..])?,
        )?;
        let midnight = i128::from(date.to_epoch_days()) * NANOSECONDS_PER_DAY;
        let (b'T' | b' ', rest) = rest.split_first().map_or((b'T', rest), |(first, rest)| (*first, rest))
        else {
            return None;
        };
        if text.len() == 10 {
            return Some(Self { nanoseconds: midnight, has_time: false, has_offset: false });
        }
        let (time, zone) =
            rest.split_at(rest.iter().position(|byte| b"Z+- ".contains(byte)).unwrap_or(rest.len()));
        let offset_minutes = match zone.trim_ascii_start() {
            [] | b"Z" | b"UTC" => 0,
            [sign @ (b'+' | b'-'), offset @ ..] => {
                let (hours, minutes) = match offset {
                    [_, _] => (number(offset)?, 0),
                    [h1, h2, m1, m2] | [h1, h2, b':', m1, m2] => (number(&[*h1, *h2])?, number(&[*m1, *m2])?),
                    _ => return None,
                };
                (hours < 24 && minutes < 60)
                    .then_some(i128::from(hours * 60 + minutes) * if *sign == b'-' { -1 } else { 1 })?
            }
            _ => return None,
        };
        let nanoseconds = midnight + i128::from(time_of_day(time)?) - offset_minutes * 60_000_000_000;
        Some(Self { nanoseconds, has_time: true, has_offset: !zone.is_empty() })
    }
}

/// `HH:MM`, `HH:MM:SS` or `HH:MM:SS.fffffffff`, as nanoseconds since midnight.
pub(super) fn time_of_day(text: &[u8]) -> Option<i64> {
    let [h1, h2, b':', m1, m2, rest @ ..] = text else {
        return None;
    };
    let (seconds, nanoseconds) = match rest {
        [] => (0, 0),
        [b':', s1, s2] => (number(&[*s1, *s2])?, 0),
        [b':', s1, s2, b'.', fraction @ ..] if (1..=9).contains(&fraction.len()) => {
            (number(&[*s1, *s2])?, number(fraction)? * 10u32.pow(9 - fraction.len() as u32))
        }
        _ => return None,
    };
    let time = NaiveTime::from_hms_opt(number(&[*h1, *h2])?, number(&[*m1, *m2])?, seconds)?;
    Some(i64::from(time.num_seconds_from_midnight()) * 1_000_000_000 + i64::from(nanoseconds))
}
