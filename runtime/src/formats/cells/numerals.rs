//! Reads a number. Each function gives `None` unless nothing of the text would be lost.

use std::borrow::Cow;

/// Any number of this many digits survives a double.
pub(super) const SAFE_DIGITS: usize = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::formats) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub(super) const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    /// The text with a decimal point and no thousands separators, if those stand where they should.
    pub(super) fn plain(self, text: &str) -> Option<Cow<'_, str>> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let is_plain =
            |byte: u8| byte.is_ascii_alphanumeric() || b"+-".contains(&byte) || (byte, mark) == (b'.', '.');
        if text.bytes().all(is_plain) {
            return Some(text.into());
        }
        let (sign, unsigned) = text.strip_prefix(['-', '−']).map_or(("", text), |rest| ("-", rest));
        let (whole, fraction) =
            unsigned.split_once(mark).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
        let mut plain = sign.to_owned();
        match whole.chars().find(|c| [other, ' ', '\u{a0}', '\u{202f}', '\'', '’'].contains(c)) {
            Some(between) => {
                let sizes: Vec<usize> = whole.split(between).map(str::len).collect();
                let [1..=3, middle @ .., 3] = &sizes[..] else {
                    return None;
                };
                // India groups by two above the thousands.
                let is_regular = middle.iter().all(|size| *size == 3)
                    || (between == ',' && middle.iter().all(|size| *size == 2));
                if !is_regular
                    || whole.starts_with('0')
                    || !whole.chars().all(|c| c.is_ascii_digit() || c == between)
                {
                    return None;
                }
                plain.extend(whole.split(between));
            }
            None => plain.push_str(whole),
        }
        if let Some(fraction) = fraction {
            plain.extend([".", fraction]);
        }
        Some(plain.into())
    }
}

/// The commonest numbers, read in one sweep: at most 15 digits, with or without a point among them.
#[derive(Clone, Copy)]
pub(super) struct Short {
    digits: i64,
    is_negative: bool,
    pub whole: usize,
    /// Zero if there is no point.
    pub scale: usize,
}

impl Short {
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        let (is_negative, bytes) = match text.as_bytes() {
            [b'-', rest @ ..] => (true, rest),
            all => (false, all),
        };
        if bytes.len() > SAFE_DIGITS {
            return None;
        }
        let (mut digits, mut whole) = (0, bytes.len());
        for (at, &byte) in bytes.iter().enumerate() {
            match byte.wrapping_sub(b'0') {
                digit @ 0..10 => digits = digits * 10 + i64::from(digit),
                _ if byte == b'.' && whole == bytes.len() && at + 1 < bytes.len() => whole = at,
                _ => return None,
            }
        }
        (whole == 1 || (whole > 1 && bytes[0] != b'0')).then_some(Self {
            digits,
            is_negative,
            whole,
            scale: bytes.len().saturating_sub(whole + 1),
        })
    }

    #[inline]
    pub fn integer(self) -> Option<i64> {
        (self.scale == 0).then_some(if self.is_negative { -self.digits } else { self.digits })
    }

    /// Both operands are exact, so the quotient is correctly rounded.
    #[inline]
    pub fn float(self) -> f64 {
        const POWERS: [f64; 16] =
            [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
        let magnitude = self.digits as f64 / POWERS[self.scale & 15];
        if self.is_negative { -magnitude } else { magnitude }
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
    let word = text.strip_prefix('-').unwrap_or(text);
    ["nan", "inf", "infinity"]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(word))
        .then(|| text.parse().ok())?
}

/// Without the plus sign and the leading zeros, for a column that the user says is numeric.
pub(super) fn unpadded(text: &str) -> String {
    let (sign, rest) =
        text.strip_prefix('-').map_or(("", text.strip_prefix('+').unwrap_or(text)), |rest| ("-", rest));
    let zeros =
        rest.as_bytes().windows(2).take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit()).count();
    format!("{sign}{}", &rest[zeros..])
}
