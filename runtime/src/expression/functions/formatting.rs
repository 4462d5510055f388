//! Dates and numbers to and from text, by a pattern.

use arrow_buffer::i256;
use polars::prelude::DataType;

use super::date_patterns::Pattern;
use super::{Last, check_constant, exactly, or_default, printf, unsupported};
use crate::error::Result;
use crate::expression::calendar::{self, SECOND};
use crate::expression::cast::{OnError, cast};
use crate::expression::decimal::{self, Rounding};
use crate::expression::kinds::{self, Kind, TIMESTAMP, string};
use crate::expression::{Typed, coerce};

pub fn call(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let usual = || Typed::of::<string>("yyyy-MM-dd HH:mm:ss".to_owned());
    let on_error = if name.starts_with("try_") { OnError::Null } else { OnError::Fail };
    match (name.trim_start_matches("try_"), arguments.len()) {
        ("to_date", 1) if arguments[0].dtype.is_numeric() => {
            cast(cast(arguments.remove(0), &DataType::String, on_error)?, &DataType::Date, on_error)
        }
        ("to_date", 1) => cast(arguments.remove(0), &DataType::Date, on_error),
        ("to_timestamp", 1) => cast(arguments.remove(0), &TIMESTAMP, on_error),
        ("to_date", _) => cast(parse(arguments, on_error)?, &DataType::Date, on_error),
        ("to_timestamp", _) => parse(arguments, on_error),
        ("unix_timestamp", _) => {
            scalar!([parse(or_default(arguments, 2, usual()?), on_error)?], |at: timestamp| -> long {
                at / SECOND
            })
        }
        ("from_unixtime", _) => {
            let [seconds, pattern] = exactly(or_default(arguments, 2, usual()?))?;
            let at: Result<Typed> = scalar!([seconds], |seconds: long| -> timestamp {
                seconds.checked_mul(SECOND).ok_or_else(calendar::out_of_range)?
            });
            call("date_format", vec![at?, pattern])
        }
        ("date_format", _) => {
            check_constant(&arguments[1], Pattern::for_writing)?;
            scalar!(arguments, with last = Last(None), |at: timestamp, pattern: string| -> string { last.get(pattern, Pattern::for_writing)?.write(calendar::moment(at)?) })
        }
        ("format_number", _) => format_number(exactly(arguments)?),
        ("format_string" | "printf", _) => printf::call(arguments),
        _ => Err(unsupported()),
    }
}

/// A value that is already a date or a timestamp needs no pattern.
fn parse(mut arguments: Vec<Typed>, on_error: OnError) -> Result<Typed> {
    if coerce::is_moment(&arguments[0].dtype) {
        return cast(arguments.remove(0), &TIMESTAMP, on_error);
    }
    check_constant(&arguments[1], Pattern::for_reading)?;
    scalar!(arguments, with last = Last(None), |text: string, pattern: string| -> timestamp {
        match last.get(pattern, Pattern::for_reading)?.read(text)? {
            None if on_error == OnError::Fail => fail!("`{text}` does not fit the date pattern `{pattern}`; `try_to_timestamp` gives null for such a value"),
            at => at,
        }
    })
}

/// How `format_number` lays a number out.
struct Layout {
    prefix: String,
    suffix: String,
    is_grouped: bool,
    least_whole: usize,
    least_places: usize,
    most_places: usize,
}

impl Layout {
    fn of_places(places: usize) -> Self {
        Self {
            prefix: String::new(),
            suffix: String::new(),
            is_grouped: true,
            least_whole: 1,
            least_places: places,
            most_places: places,
        }
    }

    fn of_pattern(pattern: &str) -> Result<Self> {
        if pattern.is_empty() {
            return Ok(Self::of_places(0));
        }
        let is_affix = |next: char| !"#,.;'‰¤E".contains(next) && !next.is_ascii_digit();
        let (prefix, rest) = pattern.split_at(pattern.len() - pattern.trim_start_matches(is_affix).len());
        let (digits, suffix) = rest.split_at(rest.trim_end_matches(is_affix).len());
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let zeros = |text: &str| text.matches('0').count();
        let groups_by_three = whole.rsplit_once(',').is_none_or(|(_, last)| last.len() == 3);
        let is_plain = whole.replace(',', "").trim_start_matches('#').bytes().all(|next| next == b'0')
            && fraction.trim_start_matches('0').bytes().all(|next| next == b'#');
        if !is_plain
            || !groups_by_three
            || digits.ends_with('.')
            || pattern.matches('%').count() > 1
            || whole.is_empty()
        {
            fail!(
                "the number pattern `{pattern}` is not supported; use `#`, `0`, a point and commas by threes, as in `#,##0.00`"
            );
        }
        let least_whole = zeros(whole).max(usize::from(zeros(pattern) == 0));
        Ok(Self {
            prefix: prefix.to_owned(),
            suffix: suffix.to_owned(),
            is_grouped: whole.contains(','),
            least_whole,
            least_places: zeros(fraction),
            most_places: fraction.len(),
        })
    }

    /// `plain` has been rounded to the most places.
    fn write(&self, is_negative: bool, plain: &str) -> String {
        let (whole, fraction) =
            plain.trim_start_matches('-').split_once('.').unwrap_or((plain.trim_start_matches('-'), ""));
        let whole = format!("{:0>width$}", whole.trim_start_matches('0'), width = self.least_whole);
        let fraction = format!("{:0<width$}", fraction.trim_end_matches('0'), width = self.least_places);
        let whole = if self.is_grouped { crate::text::grouped(&whole) } else { whole };
        self.affixed(is_negative, &format!("{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." }))
    }

    fn affixed(&self, is_negative: bool, digits: &str) -> String {
        format!("{}{}{digits}{}", if is_negative { "-" } else { "" }, self.prefix, self.suffix)
    }

    fn multiplier(&self) -> i32 {
        if self.prefix.contains('%') || self.suffix.contains('%') { 100 } else { 1 }
    }
}

fn format_number([value, layout]: [Typed; 2]) -> Result<Typed> {
    const MOST_PLACES: usize = 340;
    let (value, has_pattern) = (coerce::numeric(value)?, layout.dtype.is_string());
    let layout = if has_pattern { layout } else { coerce::implicitly(layout, &DataType::Int32)? };
    check_constant(&layout, Layout::of_pattern)?;
    Ok(Typed::kernel(DataType::String, vec![value, layout], move |columns, rows| {
        let (dtype, layouts) = (columns[0].dtype(), columns[1].cast(&DataType::String)?);
        let (doubles, layouts) = (columns[0].cast(&DataType::Float64)?, string::read(&layouts)?);
        let (doubles, exacts) = (
            kinds::double::read(&doubles)?,
            decimal::is_exact(dtype).then(|| decimal::read(&columns[0])).transpose()?,
        );
        let write = |row| {
            let Some((number, layout)) = doubles.at(row).zip(layouts.at(row)) else { return Ok(None) };
            let layout = if has_pattern {
                Some(Layout::of_pattern(layout)?)
            } else {
                layout.parse().ok().map(|places: usize| Layout::of_places(places.min(MOST_PLACES)))
            };
            let Some(layout) = layout else { return Ok(None) };
            let number = number * f64::from(layout.multiplier());
            let (scale, places) = (decimal::digits(dtype).1, layout.most_places);
            let plain = match exacts.as_ref().and_then(|exacts| exacts.at(row)) {
                Some(exact) => {
                    let rounded = decimal::shift(
                        i256::from_i128(exact) * i256::from(layout.multiplier()),
                        places.min(scale) as i64 - scale as i64,
                        Rounding::HalfEven,
                    );
                    decimal::plain(rounded.unwrap_or_default(), places.min(scale))
                }
                None if number.is_nan() => return Ok(Some("NaN".to_owned())),
                None if number.is_infinite() => return Ok(Some(layout.affixed(number < 0.0, "∞"))),
                // Java pads the shortest digits with zeros, and rounds by the exact value.
                None if number
                    .to_string()
                    .split_once('.')
                    .is_none_or(|(_, fraction)| fraction.len() <= places) =>
                {
                    number.to_string()
                }
                None => format!("{number:.places$}"),
            };
            Ok(Some(layout.write(number.is_sign_negative(), &plain)))
        };
        string::build((0..rows).map(write).collect::<Result<_>>()?)
    }))
}
