//! The casts that Spark makes unasked, by its ANSI rules.

use polars::prelude::{DataType, Field};

use super::cast::{OnError, cast};
use super::decimal::{self, MAX_PRECISION, is_exact};
use super::kinds::{TIMESTAMP, TIMESTAMP_NTZ};
use super::typed::Typed;
use crate::error::Result;

pub fn is_moment(dtype: &DataType) -> bool {
    matches!(dtype, DataType::Date | DataType::Datetime(..))
}

/// Spark's name for a type.
pub fn name(dtype: &DataType) -> String {
    match dtype {
        DataType::Null => "void".into(),
        DataType::Boolean => "boolean".into(),
        DataType::Int8 => "tinyint".into(),
        DataType::Int16 => "smallint".into(),
        DataType::Int32 => "int".into(),
        DataType::Int64 => "bigint".into(),
        DataType::Float32 => "float".into(),
        DataType::Float64 => "double".into(),
        DataType::Decimal(precision, scale) => format!("decimal({precision},{scale})"),
        DataType::String => "string".into(),
        DataType::Datetime(_, Some(_)) => "timestamp".into(),
        DataType::Datetime(_, None) => "timestamp_ntz".into(),
        DataType::Duration(_) => "interval".into(),
        DataType::List(element) => format!("array<{}>", name(element)),
        DataType::Struct(fields) => {
            format!(
                "struct<{}>",
                fields
                    .iter()
                    .map(|field| format!("{}:{}", field.name, name(&field.dtype)))
                    .collect::<Vec<_>>()
                    .join(",")
            )
        }
        other => other.to_string(),
    }
}

/// Casts a function's argument to the type that the function wants.
pub fn implicitly(value: Typed, to: &DataType) -> Result<Typed> {
    let from = &value.dtype;
    let is_allowed = from == to
        || from.is_null()
        || ((from.is_string() || to.is_string()) && !from.is_nested() && !to.is_nested())
        || (from.is_numeric() && to.is_numeric())
        || (is_moment(from) && is_moment(to));
    if !is_allowed {
        fail!("it needs {} where it was given {}; cast the value", name(to), name(from));
    }
    cast(value, to, OnError::Fail)
}

/// The type that two values are compared or combined in.
pub fn wider(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (String, other) | (other, String) => match other {
            _ if other.is_integer() => Int64,
            _ if other.is_numeric() => Float64,
            Boolean | Binary | Date | Datetime(..) => other.clone(),
            _ => return None,
        },
        _ if a.is_integer() && b.is_integer() => {
            if decimal::digits(a) > decimal::digits(b) { a } else { b }.clone()
        }
        _ if is_exact(a) && is_exact(b) => {
            let ((p1, s1), (p2, s2)) = (decimal::digits(a), decimal::digits(b));
            let whole = (p1 - s1).max(p2 - s2);
            let scale = s1.max(s2).min(MAX_PRECISION - whole);
            Decimal(whole + scale, scale)
        }
        _ if a.is_numeric() && b.is_numeric() => Float64,
        _ if is_moment(a) && is_moment(b) => {
            if [a, b].contains(&&TIMESTAMP) {
                TIMESTAMP
            } else {
                TIMESTAMP_NTZ
            }
        }
        (List(a), List(b)) => List(Box::new(wider(a, b)?)),
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let field = |(a, b): (&Field, &Field)| {
                Some(Field::new(a.name.clone(), wider(&a.dtype, &b.dtype)?))
                    .filter(|_| a.name.to_lowercase() == b.name.to_lowercase())
            };
            Struct(a.iter().zip(b).map(field).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// Casts all the values to one type, and returns it too.
pub fn unified(values: Vec<Typed>) -> Result<(DataType, Vec<Typed>)> {
    let mut common = DataType::Null;
    for value in &values {
        let Some(both) = wider(&common, &value.dtype) else {
            fail!("{} and {} do not go together; cast one", name(&common), name(&value.dtype))
        };
        common = both;
    }
    let values =
        values.into_iter().map(|value| cast(value, &common, OnError::Fail)).collect::<Result<_>>()?;
    Ok((common, values))
}

/// Beside a decimal, an integer literal counts as having only its own digits.
pub fn narrowed(value: Typed, beside: &DataType) -> Result<Typed> {
    match value
        .as_literal()
        .filter(|_| value.dtype.is_integer() && beside.is_decimal())
        .map(decimal::read)
        .transpose()?
        .and_then(|values| values.at(0))
    {
        Some(number) => {
            cast(value, &DataType::Decimal(number.unsigned_abs().to_string().len(), 0), OnError::Fail)
        }
        None => Ok(value),
    }
}

/// For a function of any number, which reads text and null as a double.
pub fn numeric(value: Typed) -> Result<Typed> {
    if value.dtype.is_numeric() { Ok(value) } else { implicitly(value, &DataType::Float64) }
}
