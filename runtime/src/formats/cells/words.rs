//! The usual words for a missing value, and for true and false.

/// The first [`SURELY_MISSING`] are rarely anything else.
pub(super) const MISSING: [&str; 18] = [
    "NA", "N/A", "#N/A", "NULL", "\\N", "<NA>", "(null)", "None", "nil", "NaT", "-", "—", "#DIV/0!",
    "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
];
pub(super) const SURELY_MISSING: usize = 7;

/// Its place in [`MISSING`]. These are missing among numbers, dates and booleans; in text they stay.
#[inline]
pub(super) fn missing(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'-'] | [b'N' | b'n' | b'#' | b'\\' | b'<' | b'(' | 0xe2, _, ..] if text.len() <= 7 => {
            MISSING.iter().position(|word| word.eq_ignore_ascii_case(text))
        }
        _ => None,
    }
}

/// `(false, true)`. Only the first [`SURELY_BOOLEAN`] pairs count with one of their words alone,
/// since a column of `NO` may be Norway and one of `F` a sex.
const BOOLEANS: [(&str, &str); 7] = [
    ("false", "true"),
    ("falsch", "wahr"),
    ("faux", "vrai"),
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("0", "1"),
];
const SURELY_BOOLEAN: usize = 3;

/// The spellings of booleans that a column has, two bits to a pair.
#[derive(Clone, Copy, Default)]
pub(super) struct Booleans(u16);

impl Booleans {
    /// Digits are numbers until a column is known to be boolean.
    pub fn of(text: &str) -> Option<Self> {
        spelling(text).filter(|bit| bit / 2 < BOOLEANS.len() - 1).map(|bit| Self(1 << bit))
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn is_convincing(self) -> bool {
        self.0 & ((1 << (2 * SURELY_BOOLEAN)) - 1) != 0
            || (0..BOOLEANS.len()).any(|pair| self.0 >> (2 * pair) & 3 == 3)
    }
}

fn spelling(text: &str) -> Option<usize> {
    BOOLEANS.iter().flat_map(|(no, yes)| [no, yes]).position(|word| word.eq_ignore_ascii_case(text))
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    spelling(text).map(|bit| bit % 2 == 1)
}
