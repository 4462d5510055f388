//! Splits text into records of as many fields as its header has.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::error::{About, Result, bail, error};

const MAX_RECORD_BYTES: usize = 64 << 20;
const MAX_COLUMNS: usize = 10_000;
const BUFFER_BYTES: usize = 1 << 18;

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub text: &'a str,
    pub is_quoted: bool,
}

/// Where a field ends in its record's text, and whether it was quoted.
type Span = (usize, bool);

pub(super) struct Record<'a> {
    /// The line that it starts on.
    pub line: u64,
    text: &'a str,
    spans: &'a [Span],
}

impl<'a> Record<'a> {
    pub fn field(&self, at: usize) -> Field<'a> {
        let start = if at == 0 { 0 } else { self.spans[at - 1].0 + 1 };
        let (end, is_quoted) = self.spans[at];
        Field { text: &self.text[start..end], is_quoted }
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    FieldStart,
    Plain,
    Quoted,
    /// After a quote inside quotes, which either closes them or is doubled.
    AfterQuote,
}

pub(super) struct Records {
    input: Box<dyn BufRead + Send>,
    separator: u8,
    header: Vec<String>,
    next_line: u64,
    /// The last record ended in a carriage return, so a line feed now belongs to it.
    after_return: bool,
    /// The fields without their quotes, each followed by one ASCII byte.
    text: Vec<u8>,
    spans: Vec<Span>,
}

impl Records {
    pub fn open(path: &Path, separator: u8) -> Result<Self> {
        let mut input: Box<dyn BufRead + Send> =
            Box::new(BufReader::with_capacity(BUFFER_BYTES, File::open(path)?));
        if input.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            input =
                Box::new(BufReader::with_capacity(BUFFER_BYTES, flate2::bufread::MultiGzDecoder::new(input)));
        }
        if input.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
            input.consume(3);
        }
        let (header, text, spans) = Default::default();
        let mut records = Self { input, separator, header, next_line: 1, after_return: false, text, spans };
        let Some(first) = records.next()? else {
            bail!(InvalidData, "it is empty; a table needs at least a header line");
        };
        let header: Vec<String> =
            (0..first.spans.len()).map(|at| first.field(at).text.trim().to_owned()).collect();
        check_header(&header, first.field(0))?;
        Ok(Self { header, ..records })
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn next(&mut self) -> Result<Option<Record<'_>>> {
        let mut line;
        loop {
            line = self.next_line;
            if !self.split().map_err(|error| error.within(format_args!("line {line}")))? {
                return Ok(None);
            }
            // With one column, a blank line is a row whose value is missing.
            if self.spans != [(0, false)] || self.header.len() == 1 {
                break;
            }
        }
        let (found, expected) = (self.spans.len(), self.header.len());
        if expected > 0 && found != expected {
            bail!(
                InvalidData,
                "line {line} has {found} fields where the header has {expected}; is the file cut off, or a value with a separator not in quotes?"
            );
        }
        let text = std::str::from_utf8(&self.text).ok().filter(|_| memchr::memchr(0, &self.text).is_none());
        let text =
            text.ok_or_else(|| error!(InvalidData, "line {line} is not UTF-8 text; save the file as UTF-8"))?;
        Ok(Some(Record { line, text, spans: &self.spans }))
    }

    /// Reads one record into `text` and `spans`. False at the end of the file.
    fn split(&mut self) -> Result<bool> {
        let Self { input, separator, text, spans, .. } = self;
        text.clear();
        spans.clear();
        let mut state = State::FieldStart;
        loop {
            let buffer = input.fill_buf().about("the file cannot be read, and may be cut off")?;
            if buffer.is_empty() {
                if state == State::Quoted {
                    bail!(InvalidData, "a quote is never closed; is the file cut off?");
                }
                let is_record = state != State::FieldStart || !spans.is_empty();
                spans.push((text.len(), state == State::AfterQuote));
                return Ok(is_record);
            }
            let mut at = usize::from(std::mem::take(&mut self.after_return) && buffer[0] == b'\n');
            let mut has_ended = false;
            while at < buffer.len() && !has_ended {
                let byte = buffer[at];
                at += 1;
                match (state, byte) {
                    (State::Quoted, b'"') => state = State::AfterQuote,
                    (State::Quoted, _) => {
                        self.next_line += u64::from(byte == b'\n');
                        text.push(byte);
                    }
                    (State::FieldStart, b'"') => state = State::Quoted,
                    (State::AfterQuote, b'"') => {
                        text.push(byte);
                        state = State::Quoted;
                    }
                    _ if byte == *separator || byte == b'\n' || byte == b'\r' => {
                        spans.push((text.len(), state == State::AfterQuote));
                        text.push(b',');
                        state = State::FieldStart;
                        (has_ended, self.after_return) = (byte != *separator, byte == b'\r');
                    }
                    (State::AfterQuote, _) => {
                        bail!(
                            InvalidData,
                            "text follows the closing quote of field {}; write a quote inside quotes twice",
                            spans.len() + 1
                        )
                    }
                    _ => {
                        text.push(byte);
                        state = State::Plain;
                    }
                }
            }
            input.consume(at);
            if text.len() > MAX_RECORD_BYTES || spans.len() > MAX_COLUMNS {
                bail!(
                    InvalidData,
                    "a row has at most {} MiB and {MAX_COLUMNS} columns; is a quote left open?",
                    MAX_RECORD_BYTES >> 20
                );
            }
            if has_ended {
                self.next_line += 1;
                return Ok(true);
            }
        }
    }
}

fn check_header(header: &[String], first: Field) -> Result<()> {
    if header.len() == 1 && !first.is_quoted && first.text.contains([',', ';', '\t', '|']) {
        bail!(
            InvalidData,
            "its header seems to use another separator; save it with commas as .csv, or with tabs as .tsv"
        );
    }
    let mut seen = HashSet::new();
    match header.iter().enumerate().find(|(_, name)| name.is_empty() || !seen.insert(*name)) {
        Some((at, name)) if name.is_empty() => {
            bail!(InvalidData, "column {} has no name in the header; give it one", at + 1)
        }
        Some((_, name)) => bail!(InvalidData, "the header has `{name}` twice; rename one"),
        None => Ok(()),
    }
}
