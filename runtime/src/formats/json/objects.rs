//! Finds the objects of an array or of JSON Lines, one at a time, so that neither is held whole.

use std::io::Read;

use jiter::{Jiter, JiterErrorType, JsonErrorType};

use super::value::{invalid, too_deep};
use crate::error::{Result, bail};
use crate::formats::encoding::not_utf8;
use crate::formats::source::Bytes;

const MAX_OBJECT_BYTES: usize = 64 << 20;
const READ_BYTES: usize = 1 << 20;
/// An error this near the end of what is held may only mean that a word or an escape is cut.
const LONGEST_TOKEN: usize = 16;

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
    held: Vec<u8>,
    /// The first byte of `held` that is not yet taken.
    at: usize,
    line: u64,
    place: Place,
}

impl Objects {
    pub fn new(input: Bytes) -> Self {
        Self { input, held: Vec::new(), at: 0, line: 1, place: Place::Outside }
    }

    pub fn next(&mut self) -> Result<Option<Object>> {
        loop {
            let Some(&byte) = self.held.get(self.at) else {
                if self.read_more()? {
                    continue;
                }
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
            self.at += 1;
        }
    }

    /// At least doubles what is held, so that a long object is parsed only a few times. False at the end.
    fn read_more(&mut self) -> Result<bool> {
        self.held.drain(..std::mem::take(&mut self.at));
        let wanted = READ_BYTES.max(self.held.len()) as u64;
        Ok((&mut self.input).take(wanted).read_to_end(&mut self.held)? > 0)
    }

    fn object(&mut self) -> Result<Object> {
        let line = self.line;
        loop {
            let rest = &self.held[self.at..];
            let mut parser = Jiter::new(rest).with_allow_inf_nan();
            let failure = parser.next_skip().err();
            let end = failure.as_ref().map_or(parser.current_index(), |failure| failure.index);
            if end > MAX_OBJECT_BYTES {
                bail!(InvalidData, "line {line}: an object has at most 64 MiB; is one left open?");
            }
            let Some(failure) = failure else {
                let text = std::str::from_utf8(&rest[..end])
                    .map_err(|_| not_utf8().within(format_args!("line {line}")))?;
                self.line += memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
                self.at += end;
                return Ok(Object { text: text.to_owned(), line });
            };
            let (place, held) = (parser.error_position(end), rest.len());
            if end + LONGEST_TOKEN >= held && self.read_more()? {
                continue;
            }
            let line_of_fault = line + place.line as u64 - 1;
            return Err(match failure.error_type {
                JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                    too_deep().within(format_args!("line {line_of_fault}"))
                }
                _ if end >= held => {
                    bail!(InvalidData, "line {line}: the object is never closed; is the file cut off?")
                }
                _ => invalid(failure).within(format_args!("line {line_of_fault}, column {}", place.column)),
            });
        }
    }
}
