//! The type in which values of different types are combined or compared.

use polars::prelude::*;

use super::casts::cast;
use super::moments;
use crate::error::Result;
use crate::expression::Typed;
use crate::expression::decimal::{self, MAX_PRECISION, is_exact};

/// Narrowest first.
const INTEGERS: [DataType; 9] = {
    use DataType::*;
    [Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Int128]
};

pub fn type_name(dtype: &DataType) -> String {
    match dtype {
        DataType::Null => "null".into(),
        DataType::String => "text".into(),
        DataType::Datetime(_, None) => "timestamp".into(),
        DataType::Datetime(_, Some(zone)) => format!("timestamp in {zone}"),
        DataType::List(element) => format!("{}[]", type_name(element)),
        other => crate::expression::coerce::name(other),
    }
}

pub fn is_text(dtype: &DataType) -> bool {
    dtype.is_string() || dtype.is_categorical() || dtype.is_enum()
}

pub fn is_moment(dtype: &DataType) -> bool {
    dtype.is_date() || dtype.is_datetime()
}

/// Whether every value of the exact type `from` is one of the exact type `to`.
pub fn holds(to: &DataType, from: &DataType) -> bool {
    let ((p1, s1), (p2, s2)) = (decimal::digits(to), decimal::digits(from));
    let (outer, inner) = (decimal::range(to), decimal::range(from));
    match (to.is_decimal(), from.is_decimal()) {
        (true, _) => s1 >= s2 && p1 - s1 >= p2 - s2,
        (false, true) => false,
        _ => *from != DataType::UInt128 && outer.contains(inner.start()) && outer.contains(inner.end()),
    }
}

fn wider(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (List(a) | Array(a, _), List(b) | Array(b, _)) => List(Box::new(wider(a, b)?)),
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let field = |(a, b): (&Field, &Field)| {
                Some(Field::new(a.name.clone(), wider(&a.dtype, &b.dtype)?)).filter(|_| a.name == b.name)
            };
            Struct(a.iter().zip(b).map(field).collect::<Option<_>>()?)
        }
        _ if a.is_nested() || b.is_nested() => return None,
        (Binary, String) | (String, Binary) => Binary,
        _ if is_text(a) || is_text(b) => String,
        (Boolean, other) | (other, Boolean) if other.is_numeric() => other.clone(),
        _ if a.is_integer() && b.is_integer() => {
            INTEGERS.iter().find(|to| holds(to, a) && holds(to, b)).cloned().unwrap_or(Int128)
        }
        _ if is_exact(a) && is_exact(b) => {
            Decimal(MAX_PRECISION, decimal::digits(a).1.max(decimal::digits(b).1))
        }
        _ if a.is_numeric() && b.is_numeric() => {
            let is_short =
                |dtype: &DataType| matches!(dtype, Float16 | Float32 | Int8 | Int16 | UInt8 | UInt16);
            if is_short(a) && is_short(b) { Float32 } else { Float64 }
        }
        (Date, other @ Datetime(..)) | (other @ Datetime(..), Date) => other.clone(),
        // Microseconds span 292,000 years, and nanoseconds too few for a date such as 9999-12-31.
        (Datetime(own, zone), Datetime(unit, other)) => Datetime(
            if own == unit { *own } else { TimeUnit::Microseconds },
            zone.clone().or_else(|| other.clone()),
        ),
        (Duration(_), Duration(_)) => Duration(TimeUnit::Microseconds),
        _ => return None,
    })
}

/// The type that a written literal has beside values of the type `beside`.
fn adapted(literal: &Typed, beside: &DataType) -> DataType {
    let fits = |to: &DataType| cast(literal.clone(), to).is_ok_and(|value| value.as_literal().is_some());
    match &literal.dtype {
        own if own.is_integer() && beside.is_integer() => {
            std::iter::once(beside).chain(&INTEGERS).find(|to| fits(to)).unwrap_or(own).clone()
        }
        own if own.is_numeric() && beside.is_float() => beside.clone(),
        DataType::String if (beside.is_temporal() || is_text(beside)) && fits(beside) => beside.clone(),
        DataType::String if beside.is_datetime() && fits(&moments::TIMESTAMP) => moments::TIMESTAMP,
        own => own.clone(),
    }
}

pub fn common_type(values: &[Typed]) -> Result<DataType> {
    let join = |a: &DataType, b: &DataType| {
        let Some(both) = wider(a, b) else {
            fail!("{} and {} do not go together; cast one", type_name(a), type_name(b))
        };
        Ok(both)
    };
    let mut firm = values.iter().filter(|value| !value.is_adaptable);
    let firm = firm.try_fold(DataType::Null, |common, value| join(&common, &value.dtype))?;
    let mut literals = values.iter().filter(|value| value.is_adaptable);
    literals.try_fold(firm.clone(), |common, literal| join(&common, &adapted(literal, &firm)))
}

pub fn unified(values: Vec<Typed>) -> Result<Vec<Typed>> {
    let common = common_type(&values)?;
    values.into_iter().map(|value| cast(value, &common)).collect()
}

/// A constant in the type `to`, if that changes nothing.
fn exactly(constant: &Typed, to: &DataType) -> Option<Typed> {
    let from = &constant.dtype;
    let is_alike = [is_exact, is_moment, DataType::is_duration, is_text].iter().any(|is| is(from) && is(to));
    let is_zoned_date = from.is_date() && matches!(to, DataType::Datetime(_, Some(_)));
    let before = constant.as_literal().filter(|_| is_alike || is_zoned_date || from.is_null())?;
    let converted = cast(constant.clone(), to).ok().filter(|converted| converted.as_literal().is_some())?;
    if before.has_nulls() {
        return Some(converted);
    }
    let is_same = if from.is_temporal() {
        moments::nanoseconds(converted.clone()).ok()?.as_literal()?
            == moments::nanoseconds(constant.clone()).ok()?.as_literal()?
    } else {
        cast(converted.clone(), from).ok()?.as_literal()? == before
    };
    is_same.then_some(converted)
}

/// The values in one type that orders them as they are. A column is left alone where the constants allow, so that
/// a filter on it skips data.
pub fn comparable(mut values: Vec<Typed>) -> Result<Vec<Typed>> {
    let other =
        values.iter().map(|value| value.dtype.clone()).find(|dtype| !is_text(dtype) && !dtype.is_null());
    if let Some(other) = other.filter(|other| !other.is_nested()) {
        for text in values.iter_mut().filter(|value| is_text(&value.dtype)) {
            let to = match &other {
                DataType::Datetime(TimeUnit::Nanoseconds, zone)
                    if moments::is_in_whole_microseconds(text) =>
                {
                    DataType::Datetime(TimeUnit::Microseconds, zone.clone())
                }
                DataType::Datetime(TimeUnit::Milliseconds, zone) => {
                    DataType::Datetime(TimeUnit::Microseconds, zone.clone())
                }
                _ => other.clone(),
            };
            *text = cast(text.clone(), &to)?;
        }
    }
    let mut varying =
        values.iter().filter(|value| value.as_literal().is_none()).map(|value| value.dtype.clone());
    if let Some(own) = varying.next()
        && let Some(all) = values
            .iter()
            .map(|value| if value.dtype == own { Some(value.clone()) } else { exactly(value, &own) })
            .collect::<Option<Vec<_>>>()
    {
        return Ok(all);
    }
    let common = common_type(&values)?;
    if common.is_temporal() && values.iter().any(|value| value.dtype != common && !value.dtype.is_null()) {
        return values.into_iter().map(moments::nanoseconds).collect();
    }
    let common = if common.is_null() { DataType::Boolean } else { common };
    values.into_iter().map(|value| cast(value, &common)).collect()
}
