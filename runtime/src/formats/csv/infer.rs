//! The narrowest type that holds every value of a column.

use polars::prelude::{DataType, TimeUnit, TimeZone};

use super::values::{self, Moment, Numeral};

/// What a column's values have shown so far.
#[derive(Default)]
pub(super) struct Evidence {
    has_missing_word: bool,
    family: Family,
}

#[derive(Default)]
enum Family {
    #[default]
    Nothing,
    Booleans,
    Numbers(Numbers),
    Moments(Moments),
    Text,
}

#[derive(Default)]
struct Numbers {
    not_int64: bool,
    not_integer: bool,
    not_float: bool,
    not_decimal: bool,
    whole_digits: usize,
    scale: usize,
}

#[derive(Default)]
struct Moments {
    any_time: bool,
    any_with_offset: bool,
    any_without_offset: bool,
    any_nanoseconds: bool,
    any_beyond_nanoseconds: bool,
}

impl Evidence {
    pub fn see(&mut self, text: &str) {
        if matches!(self.family, Family::Text) {
            return;
        }
        let text = text.trim_ascii();
        if values::is_missing(text) {
            self.has_missing_word |= !text.is_empty();
            return;
        }
        if matches!(self.family, Family::Nothing) {
            self.family = match (values::boolean(text), Moment::parse(text)) {
                (Some(_), _) => Family::Booleans,
                (_, Some(_)) => Family::Moments(Moments::default()),
                _ => Family::Numbers(Numbers::default()),
            };
        }
        let fits = match &mut self.family {
            Family::Booleans => values::boolean(text).is_some(),
            Family::Numbers(numbers) => numbers.see(text),
            Family::Moments(moments) => Moment::parse(text).map(|moment| moments.see(&moment)).is_some(),
            Family::Nothing | Family::Text => false,
        };
        if !fits {
            self.family = Family::Text;
        }
    }

    /// Whether all that it has are words such as `NA`.
    pub fn is_only_missing_words(&self) -> bool {
        matches!(self.family, Family::Nothing) && self.has_missing_word
    }

    /// `Null` for a column with no values at all.
    pub fn verdict(&self) -> DataType {
        match &self.family {
            // With nothing beside it, `NA` may as well be Namibia.
            Family::Nothing if self.has_missing_word => DataType::String,
            Family::Nothing => DataType::Null,
            Family::Booleans => DataType::Boolean,
            Family::Numbers(numbers) => numbers.verdict(),
            Family::Moments(moments) => moments.verdict(),
            Family::Text => DataType::String,
        }
    }
}

impl Numbers {
    fn see(&mut self, text: &str) -> bool {
        let Some(numeral) = Numeral::parse(text) else {
            (self.not_int64, self.not_integer, self.not_decimal) = (true, true, true);
            return values::non_finite(text).is_some();
        };
        let scale = numeral.fraction.map_or(0, str::len);
        self.not_integer |= !numeral.is_integer();
        self.not_int64 |= !numeral.is_integer() || (numeral.whole.len() > 18 && text.parse::<i64>().is_err());
        self.not_float |=
            (numeral.has_exponent || numeral.whole.len() + scale > 15) && numeral.float().is_none();
        self.not_decimal |= numeral.has_exponent;
        self.whole_digits = self.whole_digits.max(numeral.whole.len());
        self.scale = self.scale.max(scale);
        true
    }

    fn verdict(&self) -> DataType {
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
    fn see(&mut self, moment: &Moment) {
        self.any_time |= moment.has_time;
        self.any_with_offset |= moment.has_offset;
        self.any_without_offset |= !moment.has_offset;
        self.any_nanoseconds |= moment.nanoseconds % 1000 != 0;
        self.any_beyond_nanoseconds |= i64::try_from(moment.nanoseconds).is_err();
    }

    fn verdict(&self) -> DataType {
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
