//! Text of any encoding as UTF-8, with no byte replaced or dropped.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_rw::{DecodingReader, MalformedError};

use super::source::{Bytes, Progress, SourceFile};
use crate::error::{Error, ErrorKind, Result, bail, error};

/// Of the lines that are not ASCII.
const GUESS_BYTES: usize = 1 << 20;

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
/// and then the encoding that its bytes suggest.
pub(super) fn with_detected<T>(
    source: &SourceFile,
    given: Option<&'static Encoding>,
    warn: &dyn Fn(String),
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
    let not_utf8 = match attempt(UTF_8) {
        Err(error) if error.is_caused_by::<NotUtf8>() => error,
        outcome => return outcome,
    };
    let Guess { likeliest, is_well_founded } = guess(source)?.ok_or(not_utf8)?;
    let used = if is_well_founded { likeliest } else { WINDOWS_1252 };
    let read = attempt(used)?;
    if likeliest != WINDOWS_1252 {
        let other = if used == likeliest { "another encoding" } else { likeliest.name() };
        warn(format!(
            "it is read as {}, and may be {other}; look at its letters, and name the encoding with `--encoding`",
            used.name()
        ));
    }
    Ok(read)
}

struct Guess {
    likeliest: &'static Encoding,
    /// The detector always answers, and takes a Western `£5` for Polish or Japanese. So it counts only
    /// with several letters to go by.
    is_well_founded: bool,
}

/// `None` if some of the text is UTF-8, since no one encoding is then right for the whole file.
fn guess(source: &SourceFile) -> Result<Option<Guess>> {
    const LETTERS: usize = 4;
    let (mut input, mut line, mut sample) = (source.open(&Progress::default())?, Vec::new(), Vec::new());
    let (mut runs, mut utf8_runs) = (0, 0);
    while (&mut input).take(GUESS_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        if !line.is_ascii() {
            for run in line.split(u8::is_ascii).filter(|run| !run.is_empty()) {
                (runs, utf8_runs) = (runs + 1, utf8_runs + u64::from(std::str::from_utf8(run).is_ok()));
            }
            if sample.len() < GUESS_BYTES {
                sample.append(&mut line);
            }
        }
        line.clear();
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, false);
    let likeliest = detector.guess(None, Utf8Detection::Deny);

    let text = likeliest.decode_without_bom_handling(&sample).0;
    let western = WINDOWS_1252.decode_without_bom_handling(&sample).0;
    let is_foreign =
        |letter: &char| letter.is_alphabetic() && WINDOWS_1252.encode(letter.encode_utf8(&mut [0; 4])).2;
    let words = text.split(|next: char| !next.is_alphabetic()).filter(|word| word.chars().nth(1).is_some());
    let foreign: HashSet<char> = words.flat_map(str::chars).filter(|letter| !letter.is_ascii()).collect();
    let is_well_founded = foreign.iter().filter(|letter| is_foreign(letter)).count() >= LETTERS
        || sample.split(u8::is_ascii).any(|run| run.len() >= LETTERS)
        || western.contains(|next| ('\u{80}'..'\u{a0}').contains(&next));
    // In other alphabets a pair of letters is now and then UTF-8 by chance, as the Polish `ÓŁ` is.
    let by_chance = if is_well_founded && likeliest != WINDOWS_1252 { runs / 4 } else { 0 };
    Ok((utf8_runs <= by_chance).then_some(Guess { likeliest, is_well_founded }))
}

/// The file's text without its BOM. UTF-8 passes unchecked, for the parser to check in parallel.
pub(super) fn open(source: &SourceFile, encoding: &'static Encoding, progress: &Progress) -> Result<Bytes> {
    let mut input = source.open(progress)?;
    if encoding != UTF_8 {
        let text = DecodingReader::new(input, encoding.new_decoder_with_bom_removal());
        return Ok(Box::new(BufReader::with_capacity(1 << 16, Decoded { text, encoding, line: 1 })));
    }
    if input.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        input.consume(3);
    }
    Ok(input)
}

/// Counts lines, so that an error can name one.
struct Decoded {
    text: DecodingReader<Bytes>,
    encoding: &'static Encoding,
    line: usize,
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer).map_err(|cause| match MalformedError::wrapped_in(&cause) {
            Some(_) => io::Error::other(error!(
                InvalidData,
                "line {} is not {}; is the file cut off? If not, name its encoding with `--encoding`",
                self.line,
                self.encoding.name()
            )),
            None => cause,
        })?;
        self.line += memchr::memchr_iter(b'\n', &buffer[..count]).count();
        Ok(count)
    }
}
