//! Converts one column's text to its type.

use polars::prelude::*;
use polars_arrow::array::{MutableBinaryViewArray, MutablePrimitiveArray};

use super::moments::{self, Moment, NANOSECONDS_PER_DAY};
use super::numerals::{self, Numeral, Short};
use super::{Cell, ColumnPlan, DecimalMark, words};
use crate::error::{About, Error, Result, bail, error};
use crate::formats::excerpt;
use crate::schema::type_name;

pub(in crate::formats) struct ColumnBuilder<'a> {
    plan: &'a ColumnPlan,
    values: Values,
}

enum Values {
    Text(MutableBinaryViewArray<str>),
    Booleans(Vec<Option<bool>>),
    Floats(MutablePrimitiveArray<f64>),
    Integers(MutablePrimitiveArray<i64>),
    /// As Polars counts dates, times and timestamps.
    Moments(MutablePrimitiveArray<i64>),
    /// Decimals, and integers that may not fit 64 bits.
    Wide(MutablePrimitiveArray<i128>),
}

impl<'a> ColumnBuilder<'a> {
    pub fn new(plan: &'a ColumnPlan, rows: usize) -> Result<Self> {
        use DataType::*;
        let values = match &plan.dtype {
            String | Categorical(..) | Enum(..) => Values::Text(MutableBinaryViewArray::with_capacity(rows)),
            Boolean => Values::Booleans(Vec::with_capacity(rows)),
            Float16 | Float32 | Float64 => Values::Floats(MutablePrimitiveArray::with_capacity(rows)),
            Decimal(..) | UInt64 | Int128 | UInt128 => {
                Values::Wide(MutablePrimitiveArray::with_capacity(rows))
            }
            Null | Date | Time | Datetime(..) => Values::Moments(MutablePrimitiveArray::with_capacity(rows)),
            dtype if dtype.is_integer() => Values::Integers(MutablePrimitiveArray::with_capacity(rows)),
            dtype => bail!(
                Schema,
                "column `{}` is to be {}, which this file's values cannot give; import Parquet",
                plan.name,
                type_name(dtype)
            ),
        };
        Ok(Self { plan, values })
    }

    pub fn push_null(&mut self) {
        match &mut self.values {
            Values::Text(all) => all.push_null(),
            Values::Booleans(all) => all.push(None),
            Values::Floats(all) => all.push(None),
            Values::Integers(all) | Values::Moments(all) => all.push(None),
            Values::Wide(all) => all.push(None),
        }
    }

    /// Adds the cells, or gives the place of the first that does not fit.
    pub fn extend<'c>(&mut self, cells: impl Iterator<Item = Cell<'c>>) -> Result<(), (usize, Error)> {
        let plan = self.plan;
        let has_point = plan.mark == DecimalMark::Point;
        match &mut self.values {
            Values::Text(all) => {
                for cell in cells {
                    let is_null =
                        (cell.text.is_empty() && !cell.is_quoted) || plan.vocabulary.is_null(cell.trimmed());
                    all.push(Some(cell.text).filter(|_| !is_null));
                }
                Ok(())
            }
            Values::Booleans(all) => plan.read(cells, words::boolean, |value| all.push(value)),
            Values::Floats(all) => {
                let read = |text: &str| match Short::parse(text) {
                    Some(short) if has_point => Some(short.float()),
                    _ => plan.number(text, |numeral| numeral.float()).or_else(|| numerals::non_finite(text)),
                };
                plan.read(
                    cells,
                    |text| read(text).filter(|value| holds_float(&plan.dtype, *value)),
                    |value| all.push(value),
                )
            }
            Values::Integers(all) => {
                let is_widest = matches!(plan.dtype, DataType::Int64);
                let read = |text: &str| match Short::parse(text).and_then(Short::integer) {
                    Some(value) if is_widest => Some(value),
                    _ => plan.number(text, |numeral| wide(numeral, &plan.dtype))?.try_into().ok(),
                };
                plan.read(cells, read, |value| all.push(value))
            }
            Values::Moments(all) if plan.dtype.is_date() && plan.vocabulary.pattern.is_none() => {
                let read = |text: &str| {
                    Moment::iso_date(text).map(|date| date.days.into()).or_else(|| plan.moment(text))
                };
                plan.read(cells, read, |value| all.push(value))
            }
            Values::Moments(all) => plan.read(cells, |text| plan.moment(text), |value| all.push(value)),
            Values::Wide(all) => plan.read(
                cells,
                |text| plan.number(text, |numeral| wide(numeral, &plan.dtype)),
                |value| all.push(value),
            ),
        }
    }

    pub fn finish(self) -> Result<Series> {
        let (name, dtype) = (PlSmallStr::from(self.plan.name.as_str()), &self.plan.dtype);
        let series = match (self.values, dtype) {
            (Values::Moments(all), DataType::Null) => Series::new_null(name.clone(), all.values().len()),
            (Values::Moments(all), DataType::Datetime(unit, zone)) => {
                Int64Chunked::with_chunk(name.clone(), all.freeze())
                    .into_datetime(*unit, zone.clone())
                    .into_series()
            }
            (Values::Wide(all), &DataType::Decimal(precision, scale)) => {
                Int128Chunked::with_chunk(name.clone(), all.freeze())
                    .into_decimal_unchecked(precision, scale)
                    .into_series()
            }
            (Values::Wide(all), _) => Int128Chunked::with_chunk(name.clone(), all.freeze()).into_series(),
            (Values::Integers(all) | Values::Moments(all), _) => {
                Int64Chunked::with_chunk(name.clone(), all.freeze()).into_series()
            }
            (Values::Floats(all), _) => Float64Chunked::with_chunk(name.clone(), all.freeze()).into_series(),
            (Values::Booleans(all), _) => Series::new(name.clone(), all),
            (Values::Text(all), _) => StringChunked::with_chunk(name.clone(), all.freeze()).into_series(),
        };
        series.strict_cast(dtype).about(format_args!("column `{name}`"))
    }
}

impl ColumnPlan {
    #[inline]
    fn read<'c, T>(
        &self,
        cells: impl Iterator<Item = Cell<'c>>,
        parse: impl Fn(&str) -> Option<T>,
        mut keep: impl FnMut(Option<T>),
    ) -> Result<(), (usize, Error)> {
        for (at, cell) in cells.enumerate() {
            let text = cell.trimmed();
            if self.vocabulary.is_null(text) {
                keep(None);
                continue;
            }
            let value = parse(text);
            // pandas writes a missing integer or date as NaN.
            if value.is_none()
                && !text.is_empty()
                && words::missing(text).is_none()
                && !text.eq_ignore_ascii_case("nan")
            {
                return Err((at, self.refusal(text)));
            }
            keep(value);
        }
        Ok(())
    }

    #[cold]
    fn refusal(&self, text: &str) -> Error {
        let (whose, way_out) = match self.is_given {
            true => ("by `--type`", "give another type"),
            false => ("in the table", "import all the files again with `--mode replace`"),
        };
        error!(
            InvalidData,
            "column `{}` is {} {whose}, which cannot hold `{}` without loss; correct the value, pass it to `--null`, or {way_out}",
            self.name,
            type_name(&self.dtype),
            excerpt(text)
        )
    }

    fn number<T>(&self, text: &str, convert: impl FnOnce(&Numeral) -> Option<T>) -> Option<T> {
        let plain = self.mark.plain(text)?;
        let plain = if self.is_given { numerals::unpadded(&plain).into() } else { plain };
        convert(&Numeral::parse(&plain)?)
    }

    #[inline]
    fn moment(&self, text: &str) -> Option<i64> {
        let read = || Moment::parse(text, self.order, self.vocabulary.pattern.as_deref());
        match &self.dtype {
            DataType::Time => moments::time_of_day(text),
            DataType::Date => {
                read().filter(|at| !at.has_offset && at.time.unwrap_or(0) == 0).map(|at| at.days.into())
            }
            DataType::Datetime(unit, zone) => {
                let moment = read().filter(|moment| moment.has_offset == zone.is_some())?;
                let unit = match unit {
                    TimeUnit::Nanoseconds => 1,
                    TimeUnit::Microseconds => 1_000,
                    TimeUnit::Milliseconds => 1_000_000,
                };
                let time = moment.time.unwrap_or(0);
                let midnight = i128::from(moment.days) * i128::from(NANOSECONDS_PER_DAY as i64 / unit);
                i64::try_from(midnight + i128::from(time / unit)).ok().filter(|_| time % unit == 0)
            }
            _ => None,
        }
    }
}

/// Whether a narrow float holds `value`, or prints as it.
#[inline]
fn holds_float(dtype: &DataType, value: f64) -> bool {
    match dtype {
        DataType::Float32 => {
            value.is_nan()
                || f64::from(value as f32) == value
                || (value as f32).to_string().parse() == Ok(value)
        }
        DataType::Float16 => value.is_nan() || f64::from(pf16::from(value)) == value,
        _ => true,
    }
}

fn wide(numeral: &Numeral, dtype: &DataType) -> Option<i128> {
    let value = match *dtype {
        DataType::Decimal(precision, scale) => {
            return numeral.scaled(scale).filter(|value| value.abs() < 10i128.pow(precision as u32));
        }
        _ => numeral.scaled(0)?,
    };
    let fits = match dtype {
        DataType::Int8 => i8::try_from(value).is_ok(),
        DataType::Int16 => i16::try_from(value).is_ok(),
        DataType::Int32 => i32::try_from(value).is_ok(),
        DataType::UInt8 => u8::try_from(value).is_ok(),
        DataType::UInt16 => u16::try_from(value).is_ok(),
        DataType::UInt32 => u32::try_from(value).is_ok(),
        DataType::UInt64 => u64::try_from(value).is_ok(),
        DataType::UInt128 => value >= 0,
        _ => true,
    };
    fits.then_some(value)
}
