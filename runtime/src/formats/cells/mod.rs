//! From the text of cells to typed columns, for every format that has no types of its own.

mod column;
mod evidence;
mod moments;
mod numerals;
mod retype;
mod settle;
mod words;

use std::sync::Arc;

pub(super) use self::column::ColumnBuilder;
pub(super) use self::evidence::Evidence;
use self::moments::{DateOrder, DatePattern};
pub(super) use self::numerals::DecimalMark;
pub(crate) use self::retype::parse_texts;
pub(super) use self::settle::{ColumnPlan, Findings, Habits, Leaf, Target, settle};
use super::options::Settings;

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub text: &'a str,
    /// Quotes tell empty text from a missing value.
    pub is_quoted: bool,
}

impl<'a> Cell<'a> {
    #[inline]
    fn trimmed(self) -> &'a str {
        match self.text.as_bytes() {
            [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => self.text,
            _ => self.text.trim(),
        }
    }
}

/// What the options say about values.
#[derive(Clone)]
pub(super) struct Vocabulary {
    nulls: Arc<[String]>,
    pattern: Option<Arc<DatePattern>>,
    mark: Option<DecimalMark>,
}

impl Vocabulary {
    pub fn of(settings: &Settings) -> Self {
        Self {
            nulls: settings.given.null.as_slice().into(),
            pattern: settings.given.date_format.as_deref().and_then(DatePattern::new).map(Arc::new),
            mark: settings.decimal,
        }
    }

    #[inline]
    fn is_null(&self, text: &str) -> bool {
        self.nulls.iter().any(|word| word == text)
    }

    fn order(&self) -> Option<DateOrder> {
        self.pattern.as_ref()?.order
    }
}

/// Whether this is a number or a date, and so more likely a value than a column's name.
pub(super) fn is_figure(text: &str) -> bool {
    let text = text.trim();
    DecimalMark::BOTH
        .iter()
        .any(|mark| numerals::Numeral::parse(&mark.plain(text).unwrap_or_default()).is_some())
        || DateOrder::BOTH.iter().any(|order| moments::Moment::parse(text, *order, None).is_some())
}

/// Such as `NA`.
pub(super) fn is_missing_word(text: &str) -> bool {
    words::missing(text.trim()).is_some()
}
