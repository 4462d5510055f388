//! `format_string`, with the common part of Java's `Formatter`.

use std::sync::LazyLock;

use polars::prelude::{DataType, Series};
use regex::{Captures, Regex};

use super::text::characters;
use super::{Last, check_constant};
use crate::error::{Error, Result};
use crate::expression::cast::to_text;
use crate::expression::decimal::{self, Rounding};
use crate::expression::kinds::{Kind, Values, string};
use crate::expression::{Typed, coerce};

enum Piece {
    Plain(String),
    Value(Spec),
}

struct Spec {
    argument: usize,
    flags: String,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

pub fn call(mut arguments: Vec<Typed>) -> Result<Typed> {
    arguments[0] = coerce::implicitly(arguments[0].clone(), &DataType::String)?;
    let types: Vec<DataType> = arguments[1..].iter().map(|argument| argument.dtype.clone()).collect();
    check_constant(&arguments[0], |format| parse(format, &types))?;
    Ok(Typed::kernel(DataType::String, arguments, move |columns, rows| {
        // Java widens a float before it formats its digits.
        let texts = |column: &Series| {
            Ok((
                Values(to_text::of(column)?),
                Values(if column.dtype().is_float() {
                    to_text::of(&column.cast(&DataType::Float64)?)?
                } else {
                    vec![None]
                }),
            ))
        };
        let (formats, values) =
            (string::read(&columns[0])?, columns[1..].iter().map(texts).collect::<Result<Vec<_>>>()?);
        let mut last = Last(None);
        let write = |row| {
            let Some(format) = formats.at(row) else { return Ok(None) };
            let piece = |piece: &Piece| match piece {
                Piece::Plain(text) => text.clone(),
                Piece::Value(spec) => {
                    let (text, widened) = &values[spec.argument];
                    spec.write(
                        if spec.conversion == 'f' { widened } else { text }.at(row),
                        &types[spec.argument],
                    )
                }
            };
            Ok(Some(last.get(format, |format| parse(format, &types))?.iter().map(piece).collect()))
        };
        string::build((0..rows).map(write).collect::<Result<_>>()?)
    }))
}

fn parse(format: &str, types: &[DataType]) -> Result<Vec<Piece>> {
    static SPEC: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(r"%(?:([0-9]{1,3})\$)?([-+ 0,(]*)([0-9]{1,4})?(?:\.([0-9]{1,2}))?(?s:(.)|$)")
    });
    let (mut pieces, mut copied, mut next) = (Vec::new(), 0, 0..);
    for found in SPEC.as_ref().map_err(|cause| Error::other(cause.clone()))?.captures_iter(format) {
        let whole = found.get_match();
        pieces.push(Piece::Plain(
            format[std::mem::replace(&mut copied, whole.end())..whole.start()].to_owned(),
        ));
        pieces.push(match whole.as_str() {
            "%%" => Piece::Plain("%".to_owned()),
            "%n" => Piece::Plain("\n".to_owned()),
            text => match spec(&found, &mut next).and_then(|spec| Some((types.get(spec.argument)?, spec))) {
                Some((dtype, spec)) if spec.takes(dtype) => Piece::Value(spec),
                Some((dtype, _)) => fail!(
                    "`{text}` is not supported for {}; the conversions are %s, %d, %f, %x, %o and %b",
                    coerce::name(dtype)
                ),
                None => fail!("`{text}` in the format has no argument"),
            },
        });
    }
    pieces.push(Piece::Plain(format[copied..].to_owned()));
    Ok(pieces)
}

fn spec(found: &Captures, next: &mut std::ops::RangeFrom<usize>) -> Option<Spec> {
    let number = |group| found.get(group).and_then(|digits| digits.as_str().parse::<usize>().ok());
    let argument = number(1).map_or_else(|| next.next(), |position| position.checked_sub(1))?;
    Some(Spec {
        argument,
        flags: found[2].to_owned(),
        width: number(3).unwrap_or(0),
        precision: number(4),
        conversion: found.get(5)?.as_str().parse().ok()?,
    })
}

impl Spec {
    fn takes(&self, dtype: &DataType) -> bool {
        let (fits, flags) = match self.conversion {
            // Spark would print a date's or an array's inner form.
            's' | 'S' => (dtype.is_string() || dtype.is_numeric() || dtype.is_bool(), "-"),
            'b' | 'B' => (true, "-"),
            'd' => (dtype.is_integer() && self.precision.is_none(), "-+ 0,("),
            'x' | 'X' | 'o' => (dtype.is_integer() && self.precision.is_none(), "-0"),
            'f' => (dtype.is_float(), "-+ 0,("),
            _ => return false,
        };
        let pads = self.flags.matches(['-', '0']).count();
        (fits || dtype.is_null())
            && self.flags.chars().all(|flag| flags.contains(flag))
            && pads <= usize::from(self.width > 0)
    }

    fn write(&self, value: Option<String>, dtype: &DataType) -> String {
        let text = match (self.conversion.to_ascii_lowercase(), value) {
            ('b', value) => {
                self.cut(value.filter(|value| !dtype.is_bool() || value == "true").is_some().to_string())
            }
            (_, None) => self.cut("null".to_owned()),
            ('s', Some(text)) => self.cut(text),
            (conversion, Some(text)) => self.number(conversion, &text, dtype),
        };
        let (text, width) =
            (if self.conversion.is_ascii_uppercase() { text.to_uppercase() } else { text }, self.width);
        let padding = " ".repeat(width.saturating_sub(text.encode_utf16().count()));
        if self.flags.contains('-') { text + &padding } else { padding + &text }
    }

    fn cut(&self, text: String) -> String {
        self.precision.map_or_else(|| text.clone(), |count| characters(&text, 0..count))
    }

    fn number(&self, conversion: char, text: &str, dtype: &DataType) -> String {
        let unsigned = text.trim_start_matches('-');
        let close = if text.starts_with('-') && self.flags.contains('(') { ")" } else { "" };
        let mut sign = if text.starts_with('-') {
            if close.is_empty() { "-" } else { "(" }
        } else {
            ["+", " "].into_iter().find(|flag| self.flags.contains(flag) && text != "NaN").unwrap_or_default()
        };
        let digits = match (conversion, decimal::parse(unsigned)) {
            (_, None) => return format!("{sign}{unsigned}{close}"),
            ('d', _) => unsigned.to_owned(),
            ('f', Some((digits, power))) => {
                let (places, known) = (self.precision.unwrap_or(6) as i64, -power);
                let kept = places.min(known);
                let rounded = decimal::shift(digits, kept - known, Rounding::HalfUp).unwrap_or_default();
                decimal::plain(format!("{rounded}{}", "0".repeat((places - kept) as usize)), places as usize)
            }
            _ => {
                let bits = 8 * [DataType::Int8, DataType::Int16, DataType::Int32]
                    .iter()
                    .position(|narrow| narrow == dtype)
                    .map_or(8, |size| 1 << size);
                let value =
                    text.parse::<i64>().unwrap_or_default().cast_unsigned() & (u64::MAX >> (64 - bits));
                sign = "";
                if conversion == 'o' { format!("{value:o}") } else { format!("{value:x}") }
            }
        };
        let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
        let digits = if self.flags.contains(',') { crate::text::grouped(whole) + fraction } else { digits };
        let width =
            if self.flags.contains('0') { self.width.saturating_sub(sign.len() + close.len()) } else { 0 };
        format!("{sign}{digits:0>width$}{close}")
    }
}
