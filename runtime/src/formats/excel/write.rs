//! Rows as a workbook of one sheet. A value that no number cell holds exactly becomes a text cell.

use std::path::Path;

use polars::prelude::*;
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use crate::disk;
use crate::engine::{self, Stream};
use crate::error::{About, Error, Result, bail, error};

/// Below the header.
const MAX_ROWS: u32 = 1_048_575;
const MAX_COLUMNS: usize = 16_384;
/// A spreadsheet keeps 15 digits.
const DIGITS_LIMIT: u128 = 10u128.pow(15);
const MILLISECONDS_PER_DAY: i64 = 86_400_000;
/// A spreadsheet's number for 1970-01-01.
const EPOCH_DAY: i64 = 25_569;
/// From 1900-03-01, after the leap day that never was, to 9999-12-31.
const DAYS: std::ops::Range<i64> = 61..2_958_466;

pub(in crate::formats) fn write_workbook(rows: LazyFrame, path: &Path) -> Result<u64> {
    let schema = engine::schema_of(&rows)?;
    if schema.len() > MAX_COLUMNS {
        bail!(Unsupported, "a sheet has at most {MAX_COLUMNS} columns; use Parquet");
    }
    let mut book = Workbook::new();
    book.set_tempdir(disk::parent(path)).map_err(unwritable)?;
    let sheet = book.add_worksheet_with_constant_memory().map_err(unwritable)?;
    let formats: Vec<Format> = schema.iter_values().map(format_of).collect();
    for ((name, dtype), column) in schema.iter().zip(0..) {
        sheet
            .write_string_with_format(0, column, name.as_str(), &Format::new().set_bold())
            .map_err(unwritable)?;
        if dtype.is_temporal() {
            sheet.set_column_width(column, if dtype.is_datetime() { 20 } else { 12 }).map_err(unwritable)?;
        }
    }
    sheet.set_freeze_panes(1, 0).map_err(unwritable)?;
    let mut count = 0;
    for batch in Stream::start(rows)? {
        let batch = batch?;
        if batch.height() > (MAX_ROWS - count) as usize {
            bail!(Unsupported, "a sheet has at most 1,048,575 rows below its header; use CSV or Parquet");
        }
        let both = |values: &Column| {
            Ok((values.rechunk(), values.cast(&DataType::String)?.str()?.rechunk().into_owned()))
        };
        let columns: Vec<_> = engine::guarded(|| batch.columns().iter().map(both).collect())?;
        for row in 0..batch.height() {
            count += 1;
            for (((values, texts), format), column) in columns.iter().zip(&formats).zip(0..) {
                let Some(text) = texts.get(row) else { continue };
                let value = values.get(row)?;
                let written = match (as_number(&value, text), value) {
                    (Some(number), _) => sheet.write_number_with_format(count, column, number, format),
                    (None, AnyValue::Boolean(value)) => sheet.write_boolean(count, column, value),
                    // Polars' cast leaves out a time's fraction.
                    (None, time @ AnyValue::Time(_)) => sheet.write_string(count, column, time.to_string()),
                    (None, _) => sheet.write_string(count, column, text),
                };
                written.map_err(unwritable).about(format_args!("row {count}, column `{}`", values.name()))?;
            }
        }
    }
    book.save(path).map_err(unwritable)?;
    Ok(count.into())
}

fn unwritable(cause: XlsxError) -> Error {
    match cause {
        XlsxError::IoError(cause) => cause.into(),
        other => error!(Unsupported, "a workbook cannot hold this ({other}); use CSV or Parquet"),
    }
}

fn format_of(dtype: &DataType) -> Format {
    match dtype {
        DataType::Date => Format::new().set_num_format("yyyy-mm-dd"),
        DataType::Datetime(..) => Format::new().set_num_format("yyyy-mm-dd hh:mm:ss"),
        DataType::Time => Format::new().set_num_format("hh:mm:ss"),
        _ => Format::new(),
    }
}

/// `text` is how Polars spells the value.
fn as_number(value: &AnyValue, text: &str) -> Option<f64> {
    let in_days = |ticks: i64, per_millisecond: i64| {
        (ticks % per_millisecond == 0).then(|| (ticks / per_millisecond) as f64 / MILLISECONDS_PER_DAY as f64)
    };
    let dated = |days: f64| Some(days + EPOCH_DAY as f64).filter(|day| DAYS.contains(&(*day as i64)));
    match *value {
        AnyValue::Date(days) => dated(days.into()),
        AnyValue::Datetime(ticks, TimeUnit::Milliseconds, None) => dated(in_days(ticks, 1)?),
        AnyValue::Datetime(ticks, TimeUnit::Microseconds, None) => dated(in_days(ticks, 1_000)?),
        AnyValue::Datetime(ticks, TimeUnit::Nanoseconds, None) => dated(in_days(ticks, 1_000_000)?),
        AnyValue::Time(nanoseconds) => in_days(nanoseconds, 1_000_000),
        AnyValue::Decimal(..) => {
            let digits = text.replace(['-', '.'], "");
            text.parse().ok().filter(|_| digits.trim_matches('0').len() <= DIGITS_LIMIT.ilog10() as usize)
        }
        _ if value.is_float() => text.parse().ok().filter(|number: &f64| number.is_finite()),
        _ if value.is_integer() => {
            text.parse().ok().filter(|number: &f64| number.abs() < DIGITS_LIMIT as f64)
        }
        _ => None,
    }
}
