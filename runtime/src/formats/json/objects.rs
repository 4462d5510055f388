//! Finds the objects of an array or of JSON Lines, one at a time, so that neither is held whole.

use std::io::BufRead;

use crate::error::{Result, bail};
use crate::formats::encoding::not_utf8;
use crate::formats::source::Bytes;

const MAX_OBJECT_BYTES: usize = 64 << 20;
/// As deep as a table's columns may nest, and the row itself.
const MAX_DEPTH: usize = 25;

pub(super) struct Object {
    pub text: String,
    pub line: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    /// In an array, where an object may come.
    BeforeElement,
    AfterElement,
}

pub(super) struct Objects {
    input: Bytes,
    line: u64,
    place: Place,
}

impl Objects {
    pub fn new(input: Bytes) -> Self {
        Self { input, line: 1, place: Place::Outside }
    }

    pub fn next(&mut self) -> Result<Option<Object>> {
        loop {
            let Some(&byte) = self.input.fill_buf()?.first() else {
                if self.place != Place::Outside {
                    bail!(InvalidData, "line {}: the array is never closed; is the file cut off?", self.line);
                }
                return Ok(None);
            };
            self.place = match (byte, self.place) {
                (b'{', Place::Outside) => return self.object().map(Some),
                (b'{', Place::BeforeElement) => {
                    self.place = Place::AfterElement;
                    return self.object().map(Some);
                }
                (b'[', Place::Outside) | (b',', Place::AfterElement) => Place::BeforeElement,
                (b']', Place::BeforeElement | Place::AfterElement) | (b',', Place::Outside) => Place::Outside,
                (b' ' | b'\t' | b'\r' | b'\n', place) => place,
                _ => bail!(
                    InvalidData,
                    "line {}: `{}` is out of place; the file must be an array of objects, or have an object on each line",
                    self.line,
                    byte.escape_ascii()
                ),
            };
            self.line += u64::from(byte == b'\n');
            self.input.consume(1);
        }
    }

    fn object(&mut self) -> Result<Object> {
        let (line, mut bytes) = (self.line, Vec::new());
        let (mut depth, mut is_in_string, mut is_escaped) = (0, false, false);
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                bail!(InvalidData, "line {line}: the object is never closed; is the file cut off?");
            }
            let mut taken = 0;
            for &byte in buffer {
                taken += 1;
                bytes.push(byte);
                self.line += u64::from(byte == b'\n');
                match byte {
                    _ if is_escaped => is_escaped = false,
                    b'"' => is_in_string = !is_in_string,
                    b'\\' => is_escaped = is_in_string,
                    _ if is_in_string => {}
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' => depth -= 1,
                    b'N' | b'y' => mend_python(&mut bytes),
                    _ => {}
                }
                if !(1..=MAX_DEPTH).contains(&depth) {
                    break;
                }
            }
            self.input.consume(taken);
            if depth > MAX_DEPTH || bytes.len() > MAX_OBJECT_BYTES {
                bail!(
                    InvalidData,
                    "line {line}: an object has at most 64 MiB and nests at most 24 deep; is one left open?"
                );
            }
            if depth == 0 {
                let text =
                    String::from_utf8(bytes).map_err(|_| not_utf8().within(format_args!("line {line}")))?;
                return Ok(Object { text, line });
            }
        }
    }
}

/// Python writes these words, which JSON lacks. Its `NaN` is how pandas says missing.
fn mend_python(bytes: &mut Vec<u8>) {
    for (word, mended) in [("NaN", "null"), ("-Infinity", "\"-inf\""), ("Infinity", "\"inf\"")] {
        if bytes.ends_with(word.as_bytes()) {
            bytes.truncate(bytes.len() - word.len());
            bytes.extend(mended.bytes());
        }
    }
}
