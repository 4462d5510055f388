//! A sheet's cells as tab-separated text, in which only the text cells have quotes.

use std::io::Write;

use calamine::Data;

use super::archive::MAX_UNPACKED_BYTES;
use crate::error::{Result, bail};
use crate::formats::cells::DecimalMark;

/// Counted over the rectangle that has values.
const MAX_CELLS: u64 = 200_000_000;

/// The cells that have values. It is sparse, since one far cell must not cost gigabytes.
pub(super) struct Grid {
    /// Number cells are spelt with the mark that text cells are said to have.
    mark: DecimalMark,
    text: String,
    /// Each cell's row and column, and where its field lies in `text`.
    cells: Vec<((u32, u32), std::ops::Range<u32>)>,
}

impl Grid {
    pub fn new(mark: DecimalMark) -> Self {
        Self { mark, text: String::new(), cells: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn add(&mut self, place: (u32, u32), value: &Data) -> Result<()> {
        let quote = |text: &str| {
            format!("\"{}\"", text.replace("\r\n", "\n").replace('\r', "\n").replace('"', "\"\""))
        };
        let field = match value {
            Data::Empty => return Ok(()),
            Data::String(text) if text.is_empty() => return Ok(()),
            Data::String(text) => quote(text),
            Data::DateTime(moment) => {
                let milliseconds = (moment.as_f64() * 86_400_000.0).round() as i64;
                match moment.as_datetime() {
                    Some(at) if !moment.is_duration() && moment.as_f64() >= 1.0 => {
                        at.format(if milliseconds % 86_400_000 == 0 { "%F" } else { "%F %T%.3f" }).to_string()
                    }
                    _ => clock(milliseconds),
                }
            }
            Data::DateTimeIso(text) if text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"') => {
                text.clone()
            }
            Data::DateTimeIso(text) => quote(text),
            Data::DurationIso(text) => iso_milliseconds(text).map_or_else(|| quote(text), clock),
            Data::Float(number) => {
                let text =
                    if number.abs() < i64::MAX as f64 { number.to_string() } else { format!("{number:e}") };
                if self.mark == DecimalMark::Comma { text.replace('.', ",") } else { text }
            }
            other => other.to_string(),
        };
        if (self.text.len() + field.len()) as u64 > MAX_UNPACKED_BYTES {
            bail!(InvalidData, "a sheet has at most 1 GiB of text; save it as CSV");
        }
        let start = self.text.len() as u32;
        self.text.push_str(&field);
        self.cells.push((place, start..self.text.len() as u32));
        Ok(())
    }

    pub fn write(mut self, mut out: impl Write) -> Result<()> {
        self.cells.sort_by_key(|(place, _)| *place);
        self.cells.dedup_by_key(|(place, _)| *place);
        let columns = self.cells.iter().map(|((_, column), _)| *column);
        let (left, right) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
        let bottom = self.cells.last().map_or(0, |((row, _), _)| *row);
        if (u64::from(bottom) + 1).saturating_mul(u64::from(right - left) + 1) > MAX_CELLS {
            bail!(
                InvalidData,
                "the sheet's values span more than the limit of 200 million cells; delete those far from the table"
            );
        }
        let mut cells = self.cells.iter().peekable();
        for row in 0..=bottom {
            for column in left..=right {
                if let Some((_, field)) = cells.next_if(|(place, _)| *place == (row, column)) {
                    out.write_all(&self.text.as_bytes()[field.start as usize..field.end as usize])?;
                }
                out.write_all(if column == right { b"\r" } else { b"\t" })?;
            }
        }
        Ok(out.flush()?)
    }
}

/// A time of day or a duration, as a spreadsheet shows it.
fn clock(milliseconds: i64) -> String {
    let (sign, total) = (if milliseconds < 0 { "-" } else { "" }, milliseconds.unsigned_abs());
    let fraction = if total % 1000 == 0 { String::new() } else { format!(".{:03}", total % 1000) };
    format!("{sign}{:02}:{:02}:{:02}{fraction}", total / 3_600_000, total / 60_000 % 60, total / 1000 % 60)
}

/// Of a time such as `PT10H30M00S`.
fn iso_milliseconds(text: &str) -> Option<i64> {
    let (hours, rest) = text.strip_prefix("PT")?.split_once('H')?;
    let (minutes, seconds) = rest.strip_suffix('S')?.split_once('M')?;
    let [hours, minutes, seconds] = [hours, minutes, seconds].map(|part| part.parse::<f64>().ok());
    Some((((hours? * 60.0 + minutes?) * 60.0 + seconds?) * 1000.0).round() as i64)
}
