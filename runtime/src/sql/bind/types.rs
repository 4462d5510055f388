//! The names of types.

use polars::prelude::{DataType, Field, TimeUnit, TimeZone};
use sqlparser::ast::{self, ArrayElemTypeDef, ExactNumberInfo, TimezoneInfo};

use super::{excerpt, unsupported};
use crate::error::Result;
use crate::expression::decimal::MAX_PRECISION;

pub fn of(written: &ast::DataType) -> Result<DataType> {
    use ast::DataType as Sql;
    let unit = |places: &Option<u64>| match places {
        Some(0..=3) => Ok(TimeUnit::Milliseconds),
        Some(4..=6) | None => Ok(TimeUnit::Microseconds),
        Some(7..=9) => Ok(TimeUnit::Nanoseconds),
        _ => fail!("{} has more places than the 9 of a nanosecond", excerpt(written)),
    };
    Ok(match written {
        Sql::Array(ArrayElemTypeDef::AngleBracket(element) | ArrayElemTypeDef::SquareBracket(element, _)) => {
            DataType::List(Box::new(of(element)?))
        }
        Sql::Struct(fields, _) if fields.iter().all(|field| field.field_name.is_some()) => {
            let named =
                fields.iter().filter_map(|field| Some((field.field_name.as_ref()?, &field.field_type)));
            DataType::Struct(
                named
                    .map(|(name, dtype)| Ok(Field::new(name.value.as_str().into(), of(dtype)?)))
                    .collect::<Result<_>>()?,
            )
        }
        Sql::Dec(digits) | Sql::Decimal(digits) | Sql::BigDecimal(digits) | Sql::Numeric(digits) => {
            let (precision, scale) = match *digits {
                ExactNumberInfo::PrecisionAndScale(precision, scale) => (precision as usize, scale as usize),
                ExactNumberInfo::Precision(precision) => (precision as usize, 0),
                ExactNumberInfo::None => (MAX_PRECISION, 9),
            };
            if !(1..=MAX_PRECISION).contains(&precision) || scale > precision {
                fail!("a decimal has from 1 to {MAX_PRECISION} digits, and no more places than digits");
            }
            DataType::Decimal(precision, scale)
        }
        Sql::Float(ExactNumberInfo::Precision(1..=24)) => DataType::Float32,
        Sql::Float(ExactNumberInfo::Precision(25..=53) | ExactNumberInfo::None) => DataType::Float64,
        Sql::Time(_, TimezoneInfo::None | TimezoneInfo::WithoutTimeZone) => DataType::Time,
        Sql::Timestamp(places, TimezoneInfo::WithTimeZone | TimezoneInfo::Tz) => {
            DataType::Datetime(unit(places)?, Some(TimeZone::UTC))
        }
        Sql::Timestamp(places, _) | Sql::Datetime(places) => DataType::Datetime(unit(places)?, None),
        Sql::Interval { fields: None, precision } => DataType::Duration(unit(precision)?),
        _ => by_name(written).ok_or_else(|| unsupported(format_args!("the type {}", excerpt(written))))?,
    })
}

/// The types whose length in brackets, if they have one, means nothing here.
fn by_name(written: &ast::DataType) -> Option<DataType> {
    use DataType::*;
    let text = written.to_string().to_lowercase();
    let words: Vec<&str> =
        text.split([' ', '(', ')']).filter(|word| word.starts_with(char::is_alphabetic)).collect();
    Some(match words.join(" ").as_str() {
        "bool" | "boolean" => Boolean,
        "tinyint" | "int1" => Int8,
        "smallint" | "int2" | "int16" | "short" => Int16,
        "int" | "integer" | "mediumint" | "int4" | "int32" => Int32,
        "bigint" | "int8" | "int64" | "long" => Int64,
        "hugeint" | "int128" => Int128,
        "utinyint" | "uint1" | "tinyint unsigned" => UInt8,
        "usmallint" | "uint2" | "uint16" | "smallint unsigned" | "int2 unsigned" => UInt16,
        "uinteger" | "uint" | "uint4" | "uint32" | "int unsigned" | "integer unsigned"
        | "unsigned integer" | "mediumint unsigned" | "int4 unsigned" => UInt32,
        "ubigint" | "uint8" | "uint64" | "bigint unsigned" | "int8 unsigned" => UInt64,
        "uhugeint" => UInt128,
        "real" | "float4" => Float32,
        "double" | "double precision" | "float8" => Float64,
        "text" | "string" | "varchar" | "char" | "character" | "char varying" | "character varying"
        | "clob" | "uuid" => String,
        "blob" | "bytea" | "bytes" | "binary" | "varbinary" => Binary,
        "date" => Date,
        _ => return None,
    })
}
