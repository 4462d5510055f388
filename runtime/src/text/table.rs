//! Rows of text in aligned columns.

use std::fmt::Display;

use polars::prelude::{AnyValue, DataFrame};
use unicode_width::UnicodeWidthStr;

use super::printable;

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

fn cell(value: AnyValue) -> String {
    const MAX_CHARACTERS: usize = 80;
    super::whole_cell(value, MAX_CHARACTERS)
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
