//! Splits text into records and fields.
//!
//! The tokenizer is our own because the available ones pad short rows, or accept an unclosed quote,
//! or cannot tell `""` from an empty field. Each of those is a silent misread.

use memchr::{memchr, memchr_iter, memchr2};

use crate::error::{Result, bail};
use crate::formats::cells::Cell;

pub(super) const MAX_COLUMNS: usize = 10_000;

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub separator: u8,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    /// Spaces follow each separator, and are no part of the field.
    pub skips_spaces: bool,
    /// The text was made from a sheet. Only a carriage return ends a line, so that lines are rows.
    pub is_sheet: bool,
}

impl Syntax {
    pub fn count_lines(self, bytes: &[u8]) -> u64 {
        let lone_returns = memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n')).count();
        (lone_returns + if self.is_sheet { 0 } else { memchr_iter(b'\n', bytes).count() }) as u64
    }

    /// Whether a quote after `before` starts a field. Elsewhere it is a character, as in `5" disk`.
    /// `None` if `before` has nothing that tells.
    pub fn opens_field(self, before: &[u8]) -> Option<bool> {
        let last = before.iter().rev().find(|byte| !(self.skips_spaces && **byte == b' '));
        last.map(|byte| [self.separator, b'\n', b'\r'].contains(byte))
    }

    /// How many bytes the escape that starts `text` makes text of. Before any other it is itself, as in `\N`.
    pub fn escaped_length(self, text: &[u8]) -> usize {
        match text {
            [first, ..] if Some(*first) != self.escape => 0,
            [_, b'\r', b'\n', ..] => 2,
            [_, b'\r' | b'\n', ..] => 1,
            [_, next, ..] => {
                usize::from([self.escape, self.quote, Some(self.separator)].contains(&Some(*next)))
            }
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Bare,
    Quoted,
    /// It had doubled quotes or escapes, so it lies in `unescaped`.
    Unescaped,
}

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
    form: Form,
}

/// The fields of the records that have been split since the last `clear`, one after the other.
pub(super) struct Records<'a> {
    text: &'a str,
    syntax: Syntax,
    at: usize,
    spans: Vec<Span>,
    unescaped: String,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, syntax: Syntax) -> Self {
        Self { text, syntax, at: 0, spans: Vec::new(), unescaped: String::new() }
    }

    /// Where the next record starts.
    pub fn position(&self) -> usize {
        self.at
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn truncate(&mut self, fields: usize) {
        self.spans.truncate(fields);
        if fields == 0 {
            self.unescaped.clear();
        }
    }

    /// Every `step`th field from `first`.
    #[inline]
    pub fn cells(&self, first: usize, step: usize) -> impl Iterator<Item = Cell<'_>> {
        self.spans.get(first..).unwrap_or_default().iter().step_by(step).map(|span| {
            let text = if span.form == Form::Unescaped { &self.unescaped } else { self.text };
            Cell {
                text: text.get(span.start as usize..span.end as usize).unwrap_or_default(),
                is_quoted: span.form != Form::Bare,
            }
        })
    }

    /// Splits the next record, and returns its number of fields.
    #[inline]
    pub fn split(&mut self) -> Result<usize> {
        let (bytes, separator, before) = (self.text.as_bytes(), self.syntax.separator, self.spans.len());
        let mut at = self.at;
        loop {
            while self.syntax.skips_spaces && bytes.get(at) == Some(&b' ') {
                at += 1;
            }
            if let Some(quote) = self.syntax.quote.filter(|quote| bytes.get(at) == Some(quote)) {
                at = self.quoted(at + 1, quote, self.spans.len() - before + 1)?;
            } else if self.syntax.escape.is_some() {
                at = self.bare_with_escapes(at);
            } else {
                let end = field_end(bytes, at, separator);
                self.spans.push(Span { start: at as u32, end: end as u32, form: Form::Bare });
                at = end;
            }
            if bytes.get(at) != Some(&separator) {
                self.at = (at + 1 + usize::from(bytes[at..].starts_with(b"\r\n"))).min(bytes.len());
                return Ok(self.spans.len() - before);
            }
            if self.spans.len() - before >= MAX_COLUMNS {
                bail!(InvalidData, "a row has at most {MAX_COLUMNS} columns");
            }
            at += 1;
        }
    }

    /// Takes the field that begins at `start`, and returns where it ends.
    fn bare_with_escapes(&mut self, start: usize) -> usize {
        let (bytes, from) = (self.text.as_bytes(), self.unescaped.len());
        let (mut piece, mut end) = (start, start);
        while bytes.get(end).is_some_and(|byte| ![self.syntax.separator, b'\n', b'\r'].contains(byte)) {
            let escaped = self.syntax.escaped_length(&bytes[end..]);
            if escaped > 0 {
                self.unescaped.push_str(&self.text[piece..end]);
                piece = end + 1;
            }
            end += 1 + escaped;
        }
        self.push(start..end, piece, from, Form::Bare);
        end
    }

    /// If `last_piece` is not the field's start, the pieces before it lie in `unescaped` from `from`.
    #[inline]
    fn push(&mut self, field: std::ops::Range<usize>, last_piece: usize, from: usize, form: Form) {
        self.spans.push(if last_piece == field.start {
            Span { start: field.start as u32, end: field.end as u32, form }
        } else {
            self.unescaped.push_str(&self.text[last_piece..field.end]);
            Span { start: from as u32, end: self.unescaped.len() as u32, form: Form::Unescaped }
        });
    }

    /// Takes the field whose text begins at `start`, and returns where it ends.
    fn quoted(&mut self, start: usize, quote: u8, field: usize) -> Result<usize> {
        const WAYS_OUT: &str = "pass `--escape '\\'` if a backslash comes before a quote inside quotes, or \
                                `--quote none` if quotes are plain text";
        let (bytes, from) = (self.text.as_bytes(), self.unescaped.len());
        let (mut piece, mut end) = (start, start);
        loop {
            let found = match self.syntax.escape {
                Some(escape) => memchr2(quote, escape, &bytes[end..]),
                None => memchr(quote, &bytes[end..]),
            };
            let Some(distance) = found else {
                bail!(
                    InvalidData,
                    "a quote is never closed, in field {field}; is the file cut off? If not, {WAYS_OUT}"
                );
            };
            end += distance;
            let escaped = match bytes[end] == quote {
                true if bytes.get(end + 1) == Some(&quote) => 1,
                true => break,
                false => self.syntax.escaped_length(&bytes[end..]),
            };
            if escaped > 0 {
                self.unescaped.push_str(&self.text[piece..end]);
                piece = end + 1;
            }
            end += 1 + escaped;
        }
        self.push(start..end, piece, from, Form::Quoted);
        let separator = self.syntax.separator;
        let after =
            end + 1 + bytes[end + 1..].iter().take_while(|byte| **byte == b' ' && separator != b' ').count();
        if bytes.get(after).is_some_and(|byte| ![separator, b'\n', b'\r'].contains(byte)) {
            bail!(
                InvalidData,
                "text follows the closing quote of field {field}; write a quote inside quotes twice, {WAYS_OUT}"
            );
        }
        Ok(after)
    }
}

/// The next separator or line end. Fields are short, so eight bytes at a time beats `memchr`.
#[inline]
fn field_end(bytes: &[u8], mut at: usize, separator: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*word);
        // The lowest high bit that this leaves set is in the first byte that equals `byte`.
        let equal = |byte: u8| {
            let difference = word ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference
        };
        match (equal(separator) | equal(b'\n') | equal(b'\r')) & (ONES << 7) {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
    at + bytes[at..].iter().take_while(|byte| ![separator, b'\n', b'\r'].contains(byte)).count()
}
