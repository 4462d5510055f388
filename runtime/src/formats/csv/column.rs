//! Converts one column's text to a given type.

use polars::prelude::*;

use super::records::Field;
use super::values::{self, Moment, NANOSECONDS_PER_DAY, Numeral};
use crate::error::{About, Result, bail};
use crate::schema::type_name;

pub(super) struct ColumnBuilder {
    name: PlSmallStr,
    dtype: DataType,
    values: Values,
}

enum Values {
    Text(StringChunkedBuilder),
    Booleans(Vec<Option<bool>>),
    Floats(Vec<Option<f64>>),
    /// Also dates, times and timestamps, as Polars counts them.
    Integers(Vec<Option<i64>>),
    /// Decimals, and integers that may not fit 64 bits.
    Wide(Vec<Option<i128>>),
}

impl ColumnBuilder {
    pub fn new(name: &str, dtype: &DataType) -> Result<Self> {
        use DataType::*;
        let values = match dtype {
            String | Categorical(..) | Enum(..) => Values::Text(StringChunkedBuilder::new(name.into(), 0)),
            Boolean => Values::Booleans(Vec::new()),
            Float16 | Float32 | Float64 => Values::Floats(Vec::new()),
            Decimal(..) | UInt64 | Int128 | UInt128 => Values::Wide(Vec::new()),
            Null | Date | Time | Datetime(..) => Values::Integers(Vec::new()),
            _ if dtype.is_integer() => Values::Integers(Vec::new()),
            _ => bail!(
                Schema,
                "column `{name}` is {} in the table, which CSV cannot hold; import Parquet",
                type_name(dtype)
            ),
        };
        Ok(Self { name: name.into(), dtype: dtype.clone(), values })
    }

    pub fn push(&mut self, field: Field) -> Result<()> {
        fn push<T>(
            values: &mut Vec<Option<T>>,
            text: &str,
            read: impl FnOnce(&str) -> Option<T>,
        ) -> Option<()> {
            values.push(if values::is_missing(text) { None } else { Some(read(text)?) });
            Some(())
        }
        let (text, dtype) = (field.text.trim_ascii(), &self.dtype);
        let pushed = match &mut self.values {
            Values::Text(builder) => {
                builder.append_option(Some(field.text).filter(|text| field.is_quoted || !text.is_empty()));
                Some(())
            }
            Values::Booleans(all) => push(all, text, values::boolean),
            Values::Floats(all) => push(all, text, |text| {
                Numeral::parse(text).map_or_else(
                    || values::non_finite(text),
                    |numeral| numeral.float().filter(|value| fits(*value, dtype)),
                )
            }),
            Values::Integers(all) => push(all, text, |text| integer(text, dtype)),
            Values::Wide(all) => push(all, text, |text| wide(text, dtype)),
        };
        if pushed.is_none() {
            let shown: String = crate::text::printable(text).chars().take(60).collect();
            bail!(
                InvalidData,
                "column `{}` is {} in the table, which cannot hold `{shown}` without loss; correct the value, or \
                 import all the files again with `--mode replace`",
                self.name,
                type_name(dtype)
            );
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Column> {
        let Self { name, dtype, values } = self;
        let series = match (values, &dtype) {
            (Values::Integers(all), DataType::Null) => Series::new_null(name.clone(), all.len()),
            (Values::Integers(all), DataType::Datetime(unit, zone)) => {
                Int64Chunked::new(name.clone(), all).into_datetime(*unit, zone.clone()).into_series()
            }
            (Values::Wide(all), &DataType::Decimal(precision, scale)) => {
                Int128Chunked::from_iter_options(name.clone(), all.into_iter())
                    .into_decimal_unchecked(precision, scale)
                    .into_series()
            }
            (Values::Wide(all), _) => {
                Int128Chunked::from_iter_options(name.clone(), all.into_iter()).into_series()
            }
            (Values::Integers(all), _) => Series::new(name.clone(), all),
            (Values::Floats(all), _) => Series::new(name.clone(), all),
            (Values::Booleans(all), _) => Series::new(name.clone(), all),
            (Values::Text(builder), _) => builder.finish().into_series(),
        };
        Ok(series.strict_cast(&dtype).about(format_args!("column `{name}`"))?.into_column())
    }
}

/// Whether a narrow float holds `value`, or prints as it.
fn fits(value: f64, dtype: &DataType) -> bool {
    match dtype {
        DataType::Float32 => {
            f64::from(value as f32) == value || (value as f32).to_string().parse() == Ok(value)
        }
        DataType::Float16 => f64::from(pf16::from(value)) == value,
        _ => true,
    }
}

fn integer(text: &str, dtype: &DataType) -> Option<i64> {
    let exactly = |nanoseconds: i128, unit: i128| {
        i64::try_from(nanoseconds / unit).ok().filter(|_| nanoseconds % unit == 0)
    };
    match dtype {
        DataType::Null => None,
        DataType::Time => values::time_of_day(text.as_bytes()),
        DataType::Date => {
            exactly(Moment::parse(text).filter(|moment| !moment.has_offset)?.nanoseconds, NANOSECONDS_PER_DAY)
        }
        DataType::Datetime(unit, zone) => {
            let moment = Moment::parse(text).filter(|moment| moment.has_offset == zone.is_some())?;
            let unit = match unit {
                TimeUnit::Nanoseconds => 1,
                TimeUnit::Microseconds => 1_000,
                TimeUnit::Milliseconds => 1_000_000,
            };
            exactly(moment.nanoseconds, unit)
        }
        _ => i64::try_from(wide(text, dtype)?).ok(),
    }
}

fn wide(text: &str, dtype: &DataType) -> Option<i128> {
    let numeral = Numeral::parse(text)?;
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
