//! How Spark writes values as text.

use chrono::{Datelike, NaiveDate, Timelike};
use polars::prelude::{DataType, Series};

use crate::error::{Result, error};
use crate::expression::kinds::{self, Kind};
use crate::expression::shapes::Lists;
use crate::expression::{calendar, coerce, decimal};

pub fn of(column: &Series) -> Result<Vec<Option<String>>> {
    fn each<T>(values: Vec<Option<T>>, write: impl Fn(T) -> Result<String>) -> Result<Vec<Option<String>>> {
        values.into_iter().map(|value| value.map(&write).transpose()).collect()
    }
    let or_null = |text: &Option<String>| text.clone().unwrap_or_else(|| "null".to_owned());
    match column.dtype() {
        DataType::Null => Ok(vec![None; column.len()]),
        DataType::String => each(kinds::string::read(column)?.0, |text| Ok(text.to_owned())),
        DataType::Binary => each(kinds::binary::read(column)?.0, |bytes| {
            String::from_utf8(bytes.to_vec()).map_err(|_| {
                error!(InvalidData, "some bytes are not UTF-8, so they cannot be text; use `hex` or `base64`")
            })
        }),
        DataType::Boolean => each(kinds::boolean::read(column)?.0, |truth| Ok(truth.to_string())),
        DataType::Float32 => {
            each(column.f32()?.iter().collect(), |value| Ok(java_float(&format!("{value:e}"))))
        }
        DataType::Float64 => each(kinds::double::read(column)?.0, |value| Ok(double(value))),
        DataType::Date => each(kinds::date::read(column)?.0, |days| Ok(date(calendar::day(days)?))),
        DataType::Datetime(..) => each(kinds::timestamp::read(column)?.0, |at| {
            let at = calendar::moment(at)?;
            let fraction = format!(".{:06}", at.nanosecond() / 1000);
            Ok(format!(
                "{} {}{}",
                date(at.date()),
                at.format("%H:%M:%S"),
                fraction.trim_end_matches('0').trim_end_matches('.')
            ))
        }),
        DataType::List(_) => {
            let lists = Lists::read(column)?;
            let elements = of(&lists.values)?;
            each((0..column.len()).map(|row| lists.at(row)).collect(), |stretch| {
                Ok(format!("[{}]", elements[stretch].iter().map(or_null).collect::<Vec<_>>().join(", ")))
            })
        }
        DataType::Struct(_) => {
            let fields: Vec<_> =
                column.struct_()?.fields_as_series().iter().map(of).collect::<Result<_>>()?;
            let rows = column
                .is_not_null()
                .iter()
                .enumerate()
                .map(|(row, is_there)| is_there?.then_some(row))
                .collect();
            each(rows, |row| {
                Ok(format!(
                    "{{{}}}",
                    fields.iter().map(|field| or_null(&field[row])).collect::<Vec<_>>().join(", ")
                ))
            })
        }
        exact if decimal::is_exact(exact) => {
            each(decimal::read(column)?.0, |value| Ok(decimal::plain(value, decimal::digits(exact).1)))
        }
        other => fail!("writing {} as text is not supported", coerce::name(other)),
    }
}

pub fn date(day: NaiveDate) -> String {
    format!("{}-{:02}-{:02}", calendar::year_text(day.year()), day.month(), day.day())
}

pub fn double(value: f64) -> String {
    java_float(&format!("{value:e}"))
}

/// Java's layout of the shortest digits: plain from a thousandth to ten million, and else `1.0E10`.
fn java_float(scientific: &str) -> String {
    let Some((mantissa, Ok(power))) =
        scientific.split_once('e').map(|(mantissa, power)| (mantissa, power.parse::<i32>()))
    else {
        return scientific.replace("inf", "Infinity");
    };
    let (sign, digits) = (if mantissa.starts_with('-') { "-" } else { "" }, mantissa.replace(['-', '.'], ""));
    let point = |whole_digits: usize| {
        let digits = format!("{digits:0<width$}", width = whole_digits + 1);
        format!("{sign}{}.{}", &digits[..whole_digits], &digits[whole_digits..])
    };
    match power {
        -3..0 => format!("{sign}0.{}{digits}", "0".repeat(power.unsigned_abs() as usize - 1)),
        0..7 => point(power as usize + 1),
        _ => format!("{}E{power}", point(1)),
    }
}
