//! Numbers and small tables, as people read them.

mod cell;
mod table;

use std::time::Duration;

pub(crate) use self::cell::whole_cell;
pub(crate) use self::table::Table;

/// `1234567` as `1,234,567`.
pub(crate) fn number(value: u64) -> String {
    grouped(&value.to_string())
}

pub(crate) fn grouped(digits: &str) -> String {
    let mut text = String::new();
    for (at, digit) in digits.chars().enumerate() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 row`, `2 rows`.
pub(crate) fn count(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

pub(crate) fn bytes(value: u64) -> String {
    indicatif::HumanBytes(value).to_string()
}

pub(crate) fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        0 => format!("{} ms", elapsed.as_millis()),
        1..60 => format!("{:.1} s", elapsed.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

pub(crate) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let (amount, unit) = text.split_at(text.find(|next: char| !next.is_ascii_digit()).unwrap_or(text.len()));
    let seconds = match (amount, unit) {
        ("0", "") | (_, "s") => Some(1),
        (_, "m") => Some(60),
        (_, "h") => Some(3600),
        (_, "d") => Some(86_400),
        (_, "w") => Some(7 * 86_400),
        _ => None,
    };
    let total =
        amount.parse::<u64>().ok().zip(seconds).and_then(|(amount, seconds)| amount.checked_mul(seconds));
    total.map(Duration::from_secs).ok_or("write a whole number and a unit, as in 30m, 12h, 7d or 4w")
}

/// Escapes control characters, so that data cannot drive the terminal or break a line.
pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}
