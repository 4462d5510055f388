//! Interval literals.

use sqlparser::tokenizer::Token;

use super::tokens::{Parsed, Parser};
use super::{Kind, Mistake, Place};

impl Parser {
    /// `INTERVAL 1 DAY 2 HOURS`, with quotes around each number or around it all.
    pub(super) fn interval(&mut self) -> Parsed<Kind> {
        let at = self.place();
        let mut words: Vec<String> = Vec::new();
        if self.word_at(2).as_deref() == Some("to")
            && let Some(text) = self.text()?
        {
            let first = self.name()?.to_lowercase();
            self.expect_words("to")?;
            let words = spelled_out(&text, &first, &self.name()?.to_lowercase());
            let mistake = "write a range of units like `'1-2' YEAR TO MONTH` or `'1 02:03:04' DAY TO SECOND`";
            return self.total(at, &words.ok_or_else(|| Mistake::new(at, mistake))?);
        }
        loop {
            let is_more = words.is_empty()
                || self
                    .word_at(if *self.peek() == Token::Minus { 2 } else { 1 })
                    .is_some_and(|word| unit(&word).is_some());
            match self.peek() {
                Token::SingleQuotedString(_) | Token::DoubleQuotedString(_) if is_more => {
                    words.extend(
                        self.text()?.unwrap_or_default().to_lowercase().split_whitespace().map(str::to_owned),
                    );
                }
                Token::Number(..) | Token::Minus if is_more => words.extend(match self.number()? {
                    Kind::Number { digits, suffix } => Some(digits + &suffix),
                    _ => None,
                }),
                _ => break,
            }
            if words.len() % 2 == 1 {
                words.push(self.name()?.to_lowercase());
            } else {
                break;
            }
        }
        self.total(at, &words)
    }

    /// The words are numbers and units by turns.
    fn total(&self, at: Place, words: &[String]) -> Parsed<Kind> {
        let mistake = || {
            Mistake::new(
                at,
                "write an interval as whole numbers with their units, such as `INTERVAL 1 DAY 2 HOURS`; only seconds take a fraction",
            )
        };
        let (mut months, mut microseconds, mut has_time) = (0i128, 0i128, false);
        for pair in words.chunks(2) {
            let (in_months, in_microseconds) = pair.get(1).and_then(|word| unit(word)).ok_or_else(mistake)?;
            has_time |= (1..86_400_000_000).contains(&in_microseconds);
            match pair[0].split_once('.') {
                Some((whole, fraction)) if in_microseconds == 1_000_000 && fraction.len() <= 6 => {
                    microseconds +=
                        i128::from(format!("{whole}{fraction:0<6}").parse::<i64>().map_err(|_| mistake())?);
                }
                _ => {
                    let amount = i128::from(pair[0].parse::<i64>().map_err(|_| mistake())?);
                    (months, microseconds) =
                        (months + amount * in_months, microseconds + amount * in_microseconds);
                }
            }
        }
        match (i32::try_from(months), i64::try_from(microseconds)) {
            _ if words.is_empty() || self.word_at(0).as_deref() == Some("to") => Err(mistake()),
            _ if months != 0 && microseconds != 0 => {
                Err(Mistake::new(at, "one interval cannot mix years or months with smaller units; add two"))
            }
            (Ok(months), Ok(microseconds)) => Ok(Kind::Interval { months, microseconds, has_time }),
            _ => Err(Mistake::new(at, "this interval is too long")),
        }
    }
}

/// `'-1:30' HOUR TO MINUTE` as `-1 hour -30 minute`.
fn spelled_out(text: &str, first: &str, last: &str) -> Option<Vec<String>> {
    // Each unit, with the character after its number and the limit for it when it is not the first.
    let units: &[(&str, char, f64)] = match first {
        "year" => &[("year", '-', 0.0), ("month", '-', 12.0)],
        _ => &[("day", ' ', 0.0), ("hour", ':', 24.0), ("minute", ':', 60.0), ("second", ':', 60.0)],
    };
    let position = |name| units.iter().position(|(unit, ..)| *unit == name);
    let units = units.get(position(first)?..=position(last)?).filter(|units| units.len() > 1)?;
    let text = text.trim();
    let (sign, mut rest) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let mut words = Vec::new();
    for &(unit, separator, limit) in units {
        let number;
        (number, rest) = if unit == last { (rest, "") } else { rest.split_once(separator)? };
        let is_unsigned = number.starts_with(|digit: char| digit.is_ascii_digit());
        if !is_unsigned || (unit != first && number.parse::<f64>().ok()? >= limit) {
            return None;
        }
        words.extend([format!("{sign}{number}"), unit.to_owned()]);
    }
    Some(words)
}

/// A unit's length, in months or in microseconds.
pub fn unit(word: &str) -> Option<(i128, i128)> {
    Some(match word.strip_suffix('s').unwrap_or(word) {
        "year" => (12, 0),
        "month" => (1, 0),
        "week" => (0, 7 * 86_400_000_000),
        "day" => (0, 86_400_000_000),
        "hour" => (0, 3_600_000_000),
        "minute" => (0, 60_000_000),
        "second" => (0, 1_000_000),
        "millisecond" => (0, 1000),
        "microsecond" => (0, 1),
        _ => return None,
    })
}
