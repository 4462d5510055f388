//! Numbers and small tables, as people read them.

use std::fmt::Display;
use std::time::Duration;

use polars::prelude::{AnyValue, DataFrame};
use unicode_width::UnicodeWidthStr;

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

/// Columns of text, padded to line up.
#[derive(Default)]
pub(crate) struct Table {
    rows: Vec<Vec<String>>,
    right_aligned: Vec<usize>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl Display>) -> Self {
        let mut table = Self::default();
        table.row(header);
        table
    }

    pub fn align_right(mut self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.right_aligned.extend(columns);
        self
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Display>) {
        self.rows.push(cells.into_iter().map(|cell| printable(&cell.to_string())).collect());
    }

    /// A frame's names, types and values.
    pub fn of_frame(frame: &DataFrame) -> Self {
        let columns = frame.columns();
        let numeric = (0..columns.len()).filter(|&at| columns[at].dtype().is_numeric());
        let mut table = Self::new(columns.iter().map(|column| column.name())).align_right(numeric);
        table.row(columns.iter().map(|column| column.dtype()));
        for row in 0..frame.height() {
            table.row(
                columns.iter().map(|column| column.get(row).map_or_else(|error| error.to_string(), cell)),
            );
        }
        table
    }
}

pub(crate) fn cell(value: AnyValue) -> String {
    const MAX_CHARACTERS: usize = 80;
    let text = match value {
        // Polars rounds floats for display, which would hide a difference.
        AnyValue::Float64(float) => format!("{float:?}"),
        AnyValue::Float32(float) => format!("{float:?}"),
        other => other.str_value().into_owned(),
    };
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text,
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let column_width =
            |at: usize| self.rows.iter().filter_map(|row| row.get(at)).map(|cell| cell.width()).max();
        let widths: Vec<usize> = (0..).map_while(column_width).collect();
        for (position, row) in self.rows.iter().enumerate() {
            let mut line = String::new();
            for (at, cell) in row.iter().enumerate() {
                let padding = " ".repeat(widths[at] - cell.width());
                let (before, after) =
                    if self.right_aligned.contains(&at) { (&*padding, "") } else { ("", &*padding) };
                line.extend([before, cell, after, "  "]);
            }
            write!(f, "{}{}", if position == 0 { "" } else { "\n" }, line.trim_end())?;
        }
        Ok(())
    }
}
