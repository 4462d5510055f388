//! An exact number, for a field of a row.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, error};

/// A number of at most `PRECISION` digits, `SCALE` of them after the point, as in `Decimal<10, 2>`.
///
/// Compute with its [`units`](Self::units), which are whole numbers, so that each rounding is yours.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const PRECISION: usize, const SCALE: usize>(i128);

impl<const PRECISION: usize, const SCALE: usize> Decimal<PRECISION, SCALE> {
    pub(super) const IS_VALID: () = assert!(
        PRECISION >= 1 && PRECISION <= 38 && SCALE <= PRECISION,
        "a `Decimal` has 1 to 38 digits, and no more than those after its point"
    );

    /// From a count of its last digit: 1999 is 19.99 at a scale of 2. Too many digits are an error.
    pub fn from_units(units: i128) -> Result<Self> {
        let () = Self::IS_VALID;
        if units.unsigned_abs() < 10_u128.pow(PRECISION as u32) {
            return Ok(Self(units));
        }
        Err(error!(InvalidData, "{} does not fit decimal[{PRECISION},{SCALE}]", Self(units)))
    }

    /// The count of its last digit.
    pub fn units(self) -> i128 {
        self.0
    }

    /// As a float, which may round it.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / 10_f64.powi(SCALE as i32)
    }
}

/// Reads `-19.99`. A digit that would be lost is an error.
impl<const PRECISION: usize, const SCALE: usize> FromStr for Decimal<PRECISION, SCALE> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_number = text.bytes().any(|byte| byte.is_ascii_digit())
            && fraction.bytes().all(|byte| byte.is_ascii_digit());
        let fraction = fraction.trim_end_matches('0');
        let zero = if whole.ends_with(|last: char| last.is_ascii_digit()) { "" } else { "0" };
        match format!("{whole}{zero}{fraction:0<SCALE$}").parse() {
            Ok(units) if is_number && fraction.len() <= SCALE => Self::from_units(units),
            _ => Err(error!(InvalidData, "`{text}` is not a decimal[{PRECISION},{SCALE}]")),
        }
    }
}

impl<const PRECISION: usize, const SCALE: usize> fmt::Display for Decimal<PRECISION, SCALE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = format!("{:0>width$}", self.0.unsigned_abs(), width = SCALE + 1);
        if SCALE > 0 {
            digits.insert(digits.len() - SCALE, '.');
        }
        f.pad_integral(self.0 >= 0, "", &digits)
    }
}

impl<const PRECISION: usize, const SCALE: usize> fmt::Debug for Decimal<PRECISION, SCALE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
