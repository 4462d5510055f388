//! Cuts text into blocks of whole records, which can be parsed apart.

use std::io::Read;

use memchr::{memchr, memchr_iter, memchr2_iter, memrchr2};

use super::records::Syntax;
use crate::error::{Result, bail};
use crate::formats::encoding::not_utf8;
use crate::formats::source::Bytes;

const BLOCK_BYTES: usize = 2 << 20;
const MAX_RECORD_BYTES: usize = 64 << 20;
/// Kept back from each block, so that the last one has the whole footer.
const TAIL_BYTES: usize = 64 << 10;

pub(super) struct Block {
    pub bytes: Vec<u8>,
    pub first_line: u64,
    pub is_last: bool,
}

impl Block {
    pub fn text(&self, syntax: Syntax) -> Result<&str> {
        let line = |at: usize| self.first_line + syntax.count_lines(&self.bytes[..at]);
        let text = std::str::from_utf8(&self.bytes);
        let text =
            text.map_err(|cause| not_utf8().within(format_args!("line {}", line(cause.valid_up_to()))))?;
        if let Some(at) = memchr(0, &self.bytes) {
            bail!(InvalidData, "line {} has a NUL byte, so the file is damaged or is not text", line(at));
        }
        Ok(text)
    }
}

/// Gives at least one block.
pub(super) struct Blocks {
    /// `None` after the last block.
    input: Option<Bytes>,
    syntax: Syntax,
    held: Vec<u8>,
    line: u64,
    footer_lines: usize,
}

impl Blocks {
    pub fn new(input: Bytes, syntax: Syntax, line: u64, footer_lines: usize) -> Self {
        Self { input: Some(input), syntax, held: Vec::new(), line, footer_lines }
    }

    fn cut(&mut self, mut input: Bytes) -> Result<Block> {
        let (mut bytes, first_line) = (std::mem::take(&mut self.held), self.line);
        loop {
            let wanted = BLOCK_BYTES.max(bytes.len());
            bytes.reserve_exact(wanted);
            if (&mut input).take(wanted as u64).read_to_end(&mut bytes)? < wanted {
                self.drop_footer(&mut bytes)?;
                return Ok(Block { bytes, first_line, is_last: true });
            }
            if let Some(end) = self.last_record_end(&bytes, bytes.len() - TAIL_BYTES) {
                self.held = bytes.split_off(end);
                self.line += self.syntax.count_lines(&bytes);
                self.input = Some(input);
                return Ok(Block { bytes, first_line, is_last: false });
            }
            if bytes.len() > MAX_RECORD_BYTES {
                bail!(
                    InvalidData,
                    "line {first_line}: a row has at most {} MiB; is a quote left open?",
                    MAX_RECORD_BYTES >> 20
                );
            }
        }
    }

    /// Past the last line end before `limit` that is outside quotes.
    fn last_record_end(&self, bytes: &[u8], limit: usize) -> Option<usize> {
        let part = &bytes[..limit];
        match (self.syntax.quote, self.syntax.escape) {
            (Some(quote), Some(escape)) => {
                self.last_end_among(bytes, part, memchr2_iter(quote, escape, part))
            }
            (Some(mark), None) | (None, Some(mark)) => {
                self.last_end_among(bytes, part, memchr_iter(mark, part))
            }
            (None, None) => self.last_end_among(bytes, part, std::iter::empty()),
        }
    }

    /// `marks` are the places of the quotes and escapes in `part`, which is the start of `bytes`.
    fn last_end_among(&self, bytes: &[u8], part: &[u8], marks: impl Iterator<Item = usize>) -> Option<usize> {
        let (mut end, mut outside_from, mut is_inside) = (None, 0, false);
        let (mut after_closing, mut after_escaped) = (0, 0);
        let line_end =
            |from: usize, to: usize| memrchr2(b'\n', b'\r', part.get(from..to)?).map(|at| from + at + 1);
        for at in marks {
            if at < after_escaped {
                continue;
            }
            if Some(part[at]) == self.syntax.escape {
                after_escaped = at + 1 + self.syntax.escaped_length(&bytes[at..]);
                if !is_inside {
                    (end, outside_from) = (line_end(outside_from, at).or(end), after_escaped);
                }
            } else if is_inside {
                (is_inside, outside_from, after_closing) = (false, at + 1, at + 1);
            } else if at == after_closing
                || self.syntax.opens_field(&part[after_escaped..at]).unwrap_or(after_escaped == 0)
            {
                // Straight after a closing quote, this is the second half of a doubled one.
                (is_inside, end) = (true, line_end(outside_from, at).or(end));
            }
        }
        let end = if is_inside { end } else { line_end(outside_from, part.len()).or(end) }?;
        Some(end + usize::from(bytes[end - 1..].starts_with(b"\r\n")))
    }

    fn drop_footer(&self, bytes: &mut Vec<u8>) -> Result<()> {
        let is_filler = |byte: &u8| byte.is_ascii_whitespace() || *byte == self.syntax.separator;
        for _ in 0..self.footer_lines {
            let Some(last) = bytes.iter().rposition(|byte| !is_filler(byte)) else {
                bail!(InvalidArgument, "`--skip-footer` is more than the file has, or more than 64 KiB");
            };
            bytes.truncate(memrchr2(b'\n', b'\r', &bytes[..last]).map_or(0, |at| at + 1));
        }
        Ok(())
    }
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.input.take().map(|input| self.cut(input))
    }
}
