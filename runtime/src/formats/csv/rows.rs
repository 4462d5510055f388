//! A block's rows, a slab at a time, each with as many fields as the header.

use super::blocks::Block;
use super::layout::Layout;
use super::records::Records;
use crate::error::{Result, bail};
use crate::formats::cells::Cell;

/// A slab's text and spans stay in the processor's cache while its columns are read.
const SLAB_FIELDS: usize = 8 << 10;

pub(super) struct Rows<'a> {
    block: &'a Block,
    layout: &'a Layout,
    records: Records<'a>,
    /// Where each row of the slab starts.
    starts: Vec<usize>,
    /// The start of the slab, and its line.
    anchor: (usize, u64),
    /// The line after the slab.
    next_line: u64,
    /// After this, the file has only blank lines.
    text_end: usize,
    empty_rows: u64,
}

impl<'a> Rows<'a> {
    pub fn new(block: &'a Block, layout: &'a Layout) -> Result<Self> {
        let text = block.text(layout.syntax)?;
        let is_filler = |c: char| c.is_ascii_whitespace() || c == char::from(layout.syntax.separator);
        Ok(Self {
            block,
            layout,
            records: Records::new(text, layout.syntax),
            starts: Vec::new(),
            anchor: (0, block.first_line),
            next_line: block.first_line,
            text_end: if block.is_last { text.trim_end_matches(is_filler).len() } else { usize::MAX },
            empty_rows: 0,
        })
    }

    /// Reads the next slab. False at the end of the block.
    pub fn advance(&mut self) -> Result<bool> {
        let width = self.layout.header.len();
        self.anchor = (self.records.position(), self.next_line);
        self.records.truncate(0);
        self.starts.clear();
        while !self.records.is_done() && self.records.len() < SLAB_FIELDS {
            let (start, before) = (self.records.position(), self.records.len());
            let found = match self.records.split() {
                Ok(found) => found,
                Err(error) => return Err(error.within(format_args!("line {}", self.line_at(start)))),
            };
            let is_blank =
                |cell: Cell| cell.text.trim_ascii().is_empty() && (!cell.is_quoted || self.layout.quotes_all);
            // With one column, a blank line among the rows is a missing value.
            if self.records.cells(before, 1).all(is_blank)
                && (width > 1 || found > 1 || start >= self.text_end)
            {
                self.records.truncate(before);
                self.empty_rows += 1;
            } else if found == width {
                self.starts.push(start);
            } else {
                bail!(
                    InvalidData,
                    "line {} has {} where the header has {width}, so it breaks off at column {}; is the file cut \
                     off, or a value with a separator not in quotes? Lines around the table need `--skip-rows` or `--skip-footer`",
                    self.line_at(start),
                    crate::text::count(found as u64, "field"),
                    found.min(width) + 1
                );
            }
        }
        self.next_line = self.line_at(self.records.position());
        Ok(!self.starts.is_empty())
    }

    /// The line of a row that spans several, each of which would be a whole row if quotes were text.
    pub fn line_that_may_hide_rows(&self) -> Option<u64> {
        let (width, separator) = (self.layout.header.len(), self.layout.syntax.separator);
        // The last line of a file may have no end.
        let line_ends = self.next_line - self.anchor.1 + u64::from(self.records.is_done());
        if width == 1 || line_ends <= self.starts.len() as u64 {
            return None;
        }
        let ends = self.starts.iter().skip(1).copied().chain([self.records.position()]);
        let row = self.starts.iter().zip(ends).position(|(&start, end)| {
            let lines = self.block.bytes[start..end].split(|byte| matches!(byte, b'\n' | b'\r'));
            let mut lines = lines.filter(|line| line.iter().any(|byte| *byte != separator && *byte != b' '));
            lines.clone().nth(1).is_some()
                && lines.all(|line| memchr::memchr_iter(separator, line).count() + 1 == width)
        })?;
        Some(self.line(row))
    }

    #[inline]
    pub fn column(&self, field: usize) -> impl Iterator<Item = Cell<'_>> {
        let keeps_empty = !self.layout.quotes_all;
        let cells = self.records.cells(field, self.layout.header.len());
        cells.map(move |cell| Cell { is_quoted: cell.is_quoted && keeps_empty, ..cell })
    }

    pub fn line(&self, row: usize) -> u64 {
        self.line_at(self.starts.get(row).copied().unwrap_or(self.anchor.0))
    }

    fn line_at(&self, position: usize) -> u64 {
        self.anchor.1 + self.layout.syntax.count_lines(&self.block.bytes[self.anchor.0..position])
    }

    pub fn empty_rows(&self) -> u64 {
        self.empty_rows
    }

    /// The file's last row and its line, if this slab has it.
    pub fn last_of_file(&self) -> Option<(Vec<&str>, u64)> {
        let row = self.starts.len().checked_sub(1).filter(|_| self.records.position() >= self.text_end)?;
        Some((
            self.records.cells(row * self.layout.header.len(), 1).map(|cell| cell.text).collect(),
            self.line(row),
        ))
    }
}
