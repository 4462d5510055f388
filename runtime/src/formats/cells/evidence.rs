//! What a column's values show about its type, and about how they are written.

use polars::prelude::{DataType, TimeUnit, TimeZone};

use super::moments::{self, DateOrder, Moment};
use super::numerals::{self, DecimalMark, Numeral, SAFE_DIGITS, Short};
use super::words::{self, Booleans};
use super::{Cell, Vocabulary};
use crate::formats::excerpt;

/// With more strays than this a column is plainly text, and its other values need no look.
pub(super) const FEW_STRAYS: u64 = 3;

#[derive(Clone, Default)]
pub(in crate::formats) struct Evidence {
    pub(super) family: Family,
    /// How many values are of the family, and how many are not.
    pub(super) members: u64,
    pub(super) strays: u64,
    pub(super) first_stray: Option<Example>,
    first_member: Option<Example>,
    /// A bit for each of [`words::MISSING`].
    pub(super) missing_words: u32,
    pub(super) has_bare_value: bool,
    /// The first text cell of a sheet that no number cell is spelt like, such as `1.10`.
    pub(super) first_text_cell: Option<Example>,
    /// A text cell ends in a zero that a number with a decimal comma would lose.
    pub(super) has_padded_comma: bool,
    /// The first value that the two decimal marks, or the two date orders, read differently.
    pub(super) two_faced: Option<Example>,
}

#[derive(Clone)]
pub(super) struct Example {
    pub text: String,
    pub line: u64,
}

/// An array has an entry for each decimal mark or date order, which is `None` once it is ruled out.
#[derive(Clone, Copy, Default)]
pub(super) enum Family {
    #[default]
    Nothing,
    Booleans(Booleans),
    Numbers([Option<Numbers>; 2]),
    Moments([bool; 2], Moments),
    Times,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Numbers {
    not_int64: bool,
    not_integer: bool,
    not_float: bool,
    not_decimal: bool,
    pub has_groups: bool,
    whole_digits: usize,
    scale: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    any_time: bool,
    any_with_offset: bool,
    any_without_offset: bool,
    any_nanoseconds: bool,
    any_beyond_nanoseconds: bool,
    pub any_short_year: bool,
    pub any_needs_order: bool,
}

impl Evidence {
    /// `line` is asked for only when a value is kept as an example.
    #[inline]
    pub fn see(&mut self, cell: Cell, vocabulary: &Vocabulary, line: impl Fn() -> u64) {
        let text = cell.trimmed();
        if text.is_empty() || vocabulary.is_null(text) {
            return;
        }
        if let Some(word) = words::missing(text) {
            self.missing_words |= 1 << word;
        } else if self.strays <= FEW_STRAYS {
            self.has_bare_value |= !cell.is_quoted;
            let is_member = self.see_common(text, vocabulary) || self.see_any(text, vocabulary, &line);
            *(if is_member { &mut self.members } else { &mut self.strays }) += 1;
        }
    }

    /// For a sheet's text cell, after [`Self::see`].
    #[inline(never)]
    pub fn see_text_cell(&mut self, cell: Cell, vocabulary: &Vocabulary, line: impl Fn() -> u64) {
        let text = cell.trimmed();
        let is_text = || {
            let is_missing = text.is_empty() || vocabulary.is_null(text) || words::missing(text).is_some();
            let is_plain_number = text.parse::<f64>().is_ok_and(|number| number.to_string() == text);
            !(is_missing || is_plain_number || numerals::non_finite(text).is_some())
        };
        self.has_padded_comma |= text.ends_with('0') && text.contains(',');
        if self.first_text_cell.is_none() && is_text() {
            self.first_text_cell = Some(Example { text: excerpt(text), line: line() });
        }
    }

    /// Whether nothing has been seen but empty cells.
    pub fn is_blank(&self) -> bool {
        self.members + self.strays == 0 && self.missing_words == 0
    }

    /// The short way to what [`Self::see_any`] finds, for plain numbers and ISO dates. False leaves it to that.
    #[inline(always)]
    fn see_common(&mut self, text: &str, vocabulary: &Vocabulary) -> bool {
        match &mut self.family {
            Family::Numbers([Some(point), comma]) => {
                let Some(short) = Short::parse(text).filter(|short| short.scale == 0 || comma.is_none())
                else {
                    return false;
                };
                point.see_short(short);
                comma.iter_mut().for_each(|comma| comma.see_short(short));
                true
            }
            Family::Moments(_, seen) if vocabulary.pattern.is_none() => {
                Moment::iso_date(text).map(|date| seen.see(&date)).is_some()
            }
            _ => false,
        }
    }

    fn see_any(&mut self, text: &str, vocabulary: &Vocabulary, line: &dyn Fn() -> u64) -> bool {
        let example = || Example { text: excerpt(text), line: line() };
        let is_member = if let Family::Nothing = self.family {
            let marks = DecimalMark::BOTH
                .map(|mark| vocabulary.mark.is_none_or(|given| given == mark).then(Numbers::default));
            let orders = DateOrder::BOTH.map(|order| vocabulary.order().is_none_or(|given| given == order));
            let families = [
                Family::Moments(orders, Moments::default()),
                Family::Numbers(marks),
                Family::Booleans(Booleans::default()),
                Family::Times,
                Family::Nothing,
            ];
            let is_member = families.into_iter().any(|family| {
                self.family = family;
                self.admits(text, vocabulary, &example)
            });
            self.first_member = is_member.then(example);
            is_member
        } else {
            self.admits(text, vocabulary, &example)
        };
        if !is_member {
            self.first_stray.get_or_insert_with(example);
        }
        is_member
    }

    /// A value that is not admitted changes nothing.
    fn admits(&mut self, text: &str, vocabulary: &Vocabulary, example: &dyn Fn() -> Example) -> bool {
        let is_two_faced = match &mut self.family {
            Family::Nothing => return false,
            Family::Times => return moments::time_of_day(text).is_some(),
            Family::Booleans(seen) => {
                return Booleans::of(text).map(|word| *seen = seen.with(word)).is_some();
            }
            Family::Numbers(readings) => {
                let read = [0, 1].map(|at| readings[at]?.with(text, DecimalMark::BOTH[at]));
                if read.iter().all(Option::is_none) {
                    return false;
                }
                *readings = read;
                text.contains(['.', ','])
            }
            Family::Moments(orders, seen) => {
                let read =
                    |at: usize| Moment::parse(text, DateOrder::BOTH[at], vocabulary.pattern.as_deref());
                let day_first = if orders[0] { read(0) } else { None };
                let month_first = match day_first {
                    Some(moment) if !moment.needs_order => day_first.filter(|_| orders[1]),
                    _ if orders[1] => read(1),
                    _ => None,
                };
                let Some(moment) = day_first.or(month_first) else {
                    return false;
                };
                *orders = [day_first.is_some(), month_first.is_some()];
                seen.see(&moment);
                day_first != month_first && moment.needs_order
            }
        };
        if is_two_faced {
            self.two_faced.get_or_insert_with(example);
        }
        true
    }

    /// Adds what a later part of the same file showed.
    pub fn merge(&mut self, later: Self) {
        match self.family.with(later.family) {
            Some(family) => {
                (self.family, self.members) = (family, self.members + later.members);
                self.first_stray = self.first_stray.take().or(later.first_stray);
            }
            None => {
                self.strays += later.members;
                self.first_stray = self.first_stray.take().or(later.first_member.clone());
            }
        }
        self.strays += later.strays;
        self.missing_words |= later.missing_words;
        self.has_padded_comma |= later.has_padded_comma;
        self.has_bare_value |= later.has_bare_value;
        self.first_member = self.first_member.take().or(later.first_member);
        self.first_text_cell = self.first_text_cell.take().or(later.first_text_cell);
        self.two_faced = self.two_faced.take().or(later.two_faced);
    }
}

impl Family {
    /// The family that holds the values of both.
    pub fn with(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Nothing, any) | (any, Self::Nothing) => Some(any),
            (Self::Times, Self::Times) => Some(Self::Times),
            (Self::Booleans(a), Self::Booleans(b)) => Some(Self::Booleans(a.with(b))),
            (Self::Numbers(a), Self::Numbers(b)) => {
                let both = [0, 1].map(|at| Some(a[at]?.merged(b[at]?)));
                both.iter().any(Option::is_some).then_some(Self::Numbers(both))
            }
            (Self::Moments(a, seen), Self::Moments(b, more)) => {
                let both = [a[0] && b[0], a[1] && b[1]];
                both.contains(&true).then_some(Self::Moments(both, seen.merged(more)))
            }
            _ => None,
        }
    }

    /// Which of the two decimal marks or date orders are still possible.
    pub fn readings(self) -> [bool; 2] {
        match self {
            Self::Numbers(readings) => readings.map(|reading| reading.is_some()),
            Self::Moments(orders, _) => orders,
            _ => [true; 2],
        }
    }

    /// With one reading chosen, so that files which are written differently can be merged.
    pub fn read_as(self, reading: usize) -> Self {
        match self {
            Self::Numbers(readings) => Self::Numbers([readings[reading]; 2]),
            Self::Moments(_, seen) => Self::Moments([true; 2], seen),
            other => other,
        }
    }

    /// The narrowest type that holds every value, once a reading is chosen.
    pub fn dtype(self) -> DataType {
        match self {
            Self::Nothing => DataType::Null,
            Self::Booleans(seen) if seen.is_convincing() => DataType::Boolean,
            Self::Numbers([Some(numbers), _]) => numbers.dtype(),
            Self::Moments(_, seen) => seen.dtype(),
            Self::Times => DataType::Time,
            Self::Booleans(_) | Self::Numbers(_) => DataType::String,
        }
    }
}

impl Numbers {
    #[inline]
    fn see_short(&mut self, short: Short) {
        self.not_integer |= short.scale > 0;
        self.not_int64 |= short.scale > 0;
        self.whole_digits = self.whole_digits.max(short.whole);
        self.scale = self.scale.max(short.scale);
    }

    fn with(self, text: &str, mark: DecimalMark) -> Option<Self> {
        let plain = mark.plain(text)?;
        let Some(numeral) = Numeral::parse(&plain) else {
            let unending = Self { not_int64: true, not_integer: true, not_decimal: true, ..self };
            return numerals::non_finite(text).map(|_| unending);
        };
        let scale = numeral.fraction.map_or(0, str::len);
        Some(self.merged(Self {
            not_integer: !numeral.is_integer(),
            not_int64: !numeral.is_integer() || (numeral.whole.len() > 18 && plain.parse::<i64>().is_err()),
            not_float: (numeral.has_exponent || numeral.whole.len() + scale > SAFE_DIGITS)
                && numeral.float().is_none(),
            not_decimal: numeral.has_exponent,
            has_groups: plain.len() < text.chars().count(),
            whole_digits: numeral.whole.len(),
            scale,
        }))
    }

    fn merged(self, other: Self) -> Self {
        Self {
            not_int64: self.not_int64 || other.not_int64,
            not_integer: self.not_integer || other.not_integer,
            not_float: self.not_float || other.not_float,
            not_decimal: self.not_decimal || other.not_decimal,
            has_groups: self.has_groups || other.has_groups,
            whole_digits: self.whole_digits.max(other.whole_digits),
            scale: self.scale.max(other.scale),
        }
    }

    fn dtype(self) -> DataType {
        if !self.not_int64 {
            DataType::Int64
        } else if self.not_integer && !self.not_float {
            DataType::Float64
        } else if !self.not_decimal && self.whole_digits + self.scale <= 38 {
            DataType::Decimal(38, self.scale)
        } else {
            DataType::String
        }
    }
}

impl Moments {
    #[inline]
    fn see(&mut self, moment: &Moment) {
        *self = self.merged(Self {
            any_time: moment.time.is_some(),
            any_with_offset: moment.has_offset,
            any_without_offset: !moment.has_offset,
            any_nanoseconds: moment.time.is_some_and(|time| time % 1000 != 0),
            any_beyond_nanoseconds: i64::try_from(moment.nanoseconds()).is_err(),
            any_short_year: moment.has_short_year,
            any_needs_order: moment.needs_order,
        });
    }

    #[inline]
    fn merged(self, other: Self) -> Self {
        Self {
            any_time: self.any_time | other.any_time,
            any_with_offset: self.any_with_offset | other.any_with_offset,
            any_without_offset: self.any_without_offset | other.any_without_offset,
            any_nanoseconds: self.any_nanoseconds | other.any_nanoseconds,
            any_beyond_nanoseconds: self.any_beyond_nanoseconds | other.any_beyond_nanoseconds,
            any_short_year: self.any_short_year | other.any_short_year,
            any_needs_order: self.any_needs_order | other.any_needs_order,
        }
    }

    fn dtype(self) -> DataType {
        if (self.any_with_offset && self.any_without_offset)
            || (self.any_nanoseconds && self.any_beyond_nanoseconds)
        {
            return DataType::String;
        }
        let unit = if self.any_nanoseconds { TimeUnit::Nanoseconds } else { TimeUnit::Microseconds };
        if self.any_time {
            DataType::Datetime(unit, self.any_with_offset.then_some(TimeZone::UTC))
        } else {
            DataType::Date
        }
    }
}
