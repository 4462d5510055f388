//! Reads a date, a time or both, in their usual spellings.

use chrono::format::{Fixed, Item, Numeric, Parsed, StrftimeItems};
use chrono::{NaiveDate, NaiveTime, Timelike};

pub(super) const NANOSECONDS_PER_DAY: i128 = 86_400_000_000_000;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl DateOrder {
    pub const BOTH: [Self; 2] = [Self::DayFirst, Self::MonthFirst];
}

/// The user's `--date-format`.
pub(super) struct DatePattern {
    items: Vec<Item<'static>>,
    pub order: Option<DateOrder>,
}

impl DatePattern {
    pub fn new(pattern: &str) -> Option<Self> {
        let items = StrftimeItems::new(pattern).parse_to_owned().ok()?;
        let order = items.iter().find_map(|item| match item {
            Item::Numeric(Numeric::Day, _) => Some(Some(DateOrder::DayFirst)),
            Item::Numeric(Numeric::Month, _) => Some(Some(DateOrder::MonthFirst)),
            Item::Numeric(Numeric::Year | Numeric::YearMod100, _) | Item::Fixed(Fixed::ShortMonthName) => {
                Some(None)
            }
            _ => None,
        });
        Some(Self { order: order.flatten(), items })
    }

    fn read(&self, text: &str) -> Option<Moment> {
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, text, self.items.iter()).ok()?;
        if let Some(seconds) = parsed.timestamp() {
            let time = seconds.rem_euclid(86_400) * 1_000_000_000;
            return Some(Moment {
                time: Some(time),
                has_offset: true,
                ..Moment::on(seconds.div_euclid(86_400).try_into().ok()?)
            });
        }
        // `%Y` would take the 24 of 1/2/24 for the year 24, and `%Y%m%d` most short numbers.
        let date = parsed.to_naive_date().ok().filter(|_| parsed.year().is_none_or(|year| year >= 1000))?;
        if text.bytes().all(|byte| byte.is_ascii_digit()) && text.len() % 2 == 1 && parsed.ordinal().is_none()
        {
            return None;
        }
        let time = match parsed.hour_mod_12() {
            Some(_) => Some(
                since_midnight(parsed.to_naive_time().ok()?)
                    - i64::from(parsed.offset().unwrap_or(0)) * 1_000_000_000,
            ),
            None => None,
        };
        Some(Moment { time, has_offset: parsed.offset().is_some(), ..Moment::on(date.to_epoch_days()) })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Moment {
    /// Since 1970.
    pub days: i32,
    /// Nanoseconds after midnight, less the offset.
    pub time: Option<i64>,
    pub has_offset: bool,
    pub has_short_year: bool,
    /// Whether the other [`DateOrder`] might read it otherwise.
    pub needs_order: bool,
}

impl Moment {
    fn on(days: i32) -> Self {
        Self { days, time: None, has_offset: false, has_short_year: false, needs_order: false }
    }

    /// Since 1970, in UTC if there is an offset.
    pub fn nanoseconds(&self) -> i128 {
        i128::from(self.days) * NANOSECONDS_PER_DAY + i128::from(self.time.unwrap_or(0))
    }

    #[inline]
    pub fn parse(text: &str, order: DateOrder, pattern: Option<&DatePattern>) -> Option<Self> {
        if let Some(given) = pattern.and_then(|pattern| pattern.read(text)) {
            return Some(given);
        }
        let (date, rest) = match text.as_bytes() {
            [_, _, _, _, b'-', _, _, b'-', _, last, rest @ ..] if last.is_ascii_digit() => {
                (Self::iso_date(text.get(..10)?)?, rest)
            }
            other if other.len() <= 64 => spelt_date(other, order)?,
            _ => return None,
        };
        if rest.is_empty() { Some(date) } else { date.at(rest) }
    }

    /// `YYYY-MM-DD`, and nothing else.
    #[inline(always)]
    pub fn iso_date(text: &str) -> Option<Self> {
        let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = *text.as_bytes() else {
            return None;
        };
        Self::of(number(&[y1, y2, y3, y4])?, number(&[m1, m2])?, number(&[d1, d2])?)
    }

    #[inline]
    fn of(year: u32, month: u32, day: u32) -> Option<Self> {
        Some(Self::on(NaiveDate::from_ymd_opt(year.cast_signed(), month, day)?.to_epoch_days()))
    }

    fn at(self, text: &[u8]) -> Option<Self> {
        let [b'T' | b' ', text @ ..] = text.strip_prefix(b",").unwrap_or(text) else {
            return None;
        };
        let mut cursor = Cursor(text.trim_ascii_start());
        let time = cursor.time()?;
        let zone = cursor.0.trim_ascii_start();
        let offset_minutes = match zone.strip_prefix(b"UTC").or(zone.strip_prefix(b"GMT")).unwrap_or(zone) {
            [] | b"Z" => 0,
            [sign @ (b'+' | b'-'), offset @ ..] => {
                let (hours, minutes) = match offset {
                    [_, _] => (number(offset)?, 0),
                    [h1, h2, m1, m2] | [h1, h2, b':', m1, m2] => (number(&[*h1, *h2])?, number(&[*m1, *m2])?),
                    _ => return None,
                };
                (hours < 24 && minutes < 60)
                    .then_some(i64::from(hours * 60 + minutes) * if *sign == b'-' { -1 } else { 1 })?
            }
            _ => return None,
        };
        Some(Self {
            time: Some(time - offset_minutes * 60_000_000_000),
            has_offset: !zone.is_empty(),
            ..self
        })
    }
}

/// A date that is not ISO 8601, and what follows it.
fn spelt_date(text: &[u8], order: DateOrder) -> Option<(Moment, &[u8])> {
    let mut cursor = Cursor(text);
    if cursor.name(&WEEKDAYS).is_some() {
        cursor.gap();
    }
    let (mut needs_order, first_month) = (false, cursor.name(&MONTHS));
    if first_month.is_some() {
        cursor.gap();
    }
    let first = cursor.digits(4)?;
    for ordinal in [b"st", b"nd", b"rd", b"th"] {
        cursor.0 = cursor.0.strip_prefix(ordinal).unwrap_or(cursor.0);
    }
    let gap = cursor.gap();
    let (year, month, day) = if let Some(month) = first_month {
        (cursor.digits(4).filter(|year| year.len() == 4)?, month, first)
    } else if let Some(month) = cursor.name(&MONTHS) {
        cursor.gap();
        let last = cursor.digits(4)?;
        if first.len() == 4 { (first, month, last) } else { (last, month, first) }
    } else {
        let (second, second_gap, last) = (cursor.digits(2)?, cursor.gap(), cursor.digits(4)?);
        // A version such as 1.2.10 and a code such as 10-11-12 are no dates.
        let is_plausible = match gap {
            b"/" => true,
            b"." => first.len() == 4 || last.len() == 4 || (first.len(), second.len()) == (2, 2),
            b"-" => first.len() == 4 || last.len() == 4,
            _ => false,
        };
        if !is_plausible || gap != second_gap {
            return None;
        }
        // Nobody who writes dots puts the month first.
        needs_order = first.len() != 4 && gap != b".";
        match order {
            _ if first.len() == 4 => (first, number(second)?, last),
            DateOrder::MonthFirst if needs_order => (last, number(first)?, second),
            _ => (last, number(second)?, first),
        }
    };
    let full_year = match (year.len(), number(year)?) {
        (4, full) => full,
        (2, short @ 69..) => 1900 + short,
        (2, short) => 2000 + short,
        _ => return None,
    };
    let date = Moment::of(full_year, month, number(day).filter(|_| day.len() <= 2)?)?;
    Some((Moment { needs_order, has_short_year: year.len() == 2, ..date }, cursor.0))
}

/// `H:MM`, `H:MM:SS` or `H:MM:SS.fffffffff`, perhaps with AM or PM, as nanoseconds since midnight.
pub(super) fn time_of_day(text: &str) -> Option<i64> {
    let mut cursor = Cursor(text.as_bytes());
    cursor.time().filter(|_| cursor.0.is_empty())
}

fn since_midnight(time: NaiveTime) -> i64 {
    i64::from(time.num_seconds_from_midnight()) * 1_000_000_000 + i64::from(time.nanosecond())
}

#[inline]
fn number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + u32::from(digit - b'0')))
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take_while(&mut self, accepts: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().take_while(|byte| accepts(byte)).count());
        self.0 = rest;
        taken
    }

    fn skip(&mut self, marks: &[u8]) -> bool {
        self.0
            .split_first()
            .filter(|(first, _)| marks.contains(first))
            .map(|(_, rest)| self.0 = rest)
            .is_some()
    }

    fn digits(&mut self, at_most: usize) -> Option<&'a [u8]> {
        Some(self.take_while(u8::is_ascii_digit)).filter(|digits| (1..=at_most).contains(&digits.len()))
    }

    fn gap(&mut self) -> &'a [u8] {
        self.take_while(|byte| b" ,./-".contains(byte))
    }

    /// The place, from 1, of the name that the next word is or abbreviates. Other words stay unread.
    fn name(&mut self, names: &[&str]) -> Option<u32> {
        let mut ahead = Self(self.0);
        let word = ahead.take_while(u8::is_ascii_alphabetic);
        let is_it = |name: &&str| {
            (matches!(word.len(), 3 | 4) || word.len() == name.len())
                && name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let place = names.iter().position(is_it)?;
        *self = ahead;
        Some(place as u32 + 1)
    }

    fn time(&mut self) -> Option<i64> {
        let mut hours = number(self.digits(2)?)?;
        let mut sixtieths =
            || self.skip(b":").then(|| self.digits(2).filter(|two| two.len() == 2).and_then(number));
        let (minutes, seconds) = (sixtieths()??, sixtieths());
        let mut nanoseconds = 0;
        if seconds.is_some() && self.skip(b".,") {
            let fraction = self.digits(9)?;
            nanoseconds = number(fraction)? * 10u32.pow(9 - fraction.len() as u32);
        }
        let spaceless = self.0.strip_prefix("\u{202f}".as_bytes()).unwrap_or(self.0).trim_ascii_start();
        if let [half @ (b'a' | b'A' | b'p' | b'P'), b'm' | b'M', rest @ ..] = spaceless {
            hours = (1..=12)
                .contains(&hours)
                .then_some(hours % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 })?;
            self.0 = rest;
        }
        let time = NaiveTime::from_hms_opt(hours, minutes, seconds.unwrap_or(Some(0))?)?;
        Some(since_midnight(time) + i64::from(nanoseconds))
    }
}
