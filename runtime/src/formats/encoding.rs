//! Text of any encoding as UTF-8, with no byte replaced or dropped.

use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::source::{Bytes, Progress, SourceFile};
use crate::error::{Error, ErrorKind, Result, bail, error};

#[derive(Debug)]
struct NotUtf8;

impl std::fmt::Display for NotUtf8 {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("this is not UTF-8; save the whole file as UTF-8, or name its encoding with `--encoding`")
    }
}

impl std::error::Error for NotUtf8 {}

pub(super) fn not_utf8() -> Error {
    Error::other(NotUtf8).of_kind(ErrorKind::InvalidData)
}

/// Runs `attempt` with the encoding that the file declares or is given. Failing that it tries UTF-8,
/// and then Windows-1252 if the whole file looks like it.
pub(super) fn with_detected<T>(
    source: &SourceFile,
    given: Option<&'static Encoding>,
    attempt: impl Fn(&'static Encoding) -> Result<T>,
) -> Result<T> {
    let start = source.first_bytes()?;
    if start.starts_with(&[0xff, 0xfe, 0, 0]) || start.starts_with(&[0, 0, 0xfe, 0xff]) {
        bail!(Unsupported, "it is UTF-32; save it as UTF-8");
    }
    let zeros = |parity: usize| start.iter().skip(parity).step_by(2).filter(|byte| **byte == 0).count();
    let unmarked = match (zeros(0) * 4 > start.len(), zeros(1) * 4 > start.len()) {
        (true, false) => Some(UTF_16BE),
        (false, true) => Some(UTF_16LE),
        _ => None,
    };
    if let Some(known) = Encoding::for_bom(&start).map(|(marked, _)| marked).or(given).or(unmarked) {
        return attempt(known);
    }
    match attempt(UTF_8) {
        Err(error) if error.is_caused_by::<NotUtf8>() && looks_western(source)? => attempt(WINDOWS_1252),
        outcome => outcome,
    }
}

/// Western text has accents here and there. Other scripts give long runs of high bytes, and a run
/// that is valid UTF-8 means that encodings are mixed.
fn looks_western(source: &SourceFile) -> Result<bool> {
    let (mut run, mut long_runs, mut short_runs) = (Vec::new(), 0u64, 0u64);
    for byte in source.open(&Progress::default())?.bytes().chain([Ok(b'\n')]) {
        match byte? {
            0x81 | 0x8d | 0x8f | 0x90 | 0x9d => return Ok(false),
            high @ 0x80.. if run.len() < 12 => run.push(high),
            0x80.. => {}
            _ if run.is_empty() => {}
            _ if std::str::from_utf8(&run).is_ok() => return Ok(false),
            _ => {
                *(if run.len() > 3 { &mut long_runs } else { &mut short_runs }) += 1;
                run.clear();
            }
        }
    }
    Ok(long_runs * 20 <= short_runs)
}

/// The file's text without its BOM. UTF-8 passes unchecked, for the parser to check in parallel.
pub(super) fn open(source: &SourceFile, encoding: &'static Encoding, progress: &Progress) -> Result<Bytes> {
    let mut input = source.open(progress)?;
    if encoding != UTF_8 {
        let decoder = Some(encoding.new_decoder_with_bom_removal());
        return Ok(Box::new(Decoded { input, decoder, text: Vec::new(), taken: 0, line: 1 }));
    }
    if input.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        input.consume(3);
    }
    Ok(input)
}

struct Decoded {
    input: Bytes,
    /// `None` at the end.
    decoder: Option<Decoder>,
    text: Vec<u8>,
    taken: usize,
    line: usize,
}

impl BufRead for Decoded {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.taken == self.text.len()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.input.fill_buf()?;
            let is_last = bytes.is_empty();
            self.text.resize(1 << 16, 0);
            let (outcome, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut self.text, is_last);
            self.input.consume(read);
            self.text.truncate(written);
            self.taken = 0;
            self.line += memchr::memchr_iter(b'\n', &self.text).count();
            if let DecoderResult::Malformed(..) = outcome {
                let (line, name) = (self.line, decoder.encoding().name());
                return Err(io::Error::other(error!(
                    InvalidData,
                    "line {line} is not {name}; is the file cut off? If not, name its encoding with `--encoding`"
                )));
            }
            if is_last {
                self.decoder = None;
            }
        }
        Ok(&self.text[self.taken..])
    }

    fn consume(&mut self, amount: usize) {
        self.taken += amount;
    }
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
