//! `CAST` and `TRY_CAST`.

use polars::prelude::*;

use super::Body::Own;
use super::Parameter::Any;
use super::coerce::{holds, is_moment, is_text, type_name};
use super::{Function, function, moments};
use crate::error::{Result, through_polars};
use crate::expression::Typed;
use crate::expression::cast::{self as shared, OnError};
use crate::expression::decimal::is_exact;
use crate::expression::functions::exactly;
use crate::expression::shapes::structs;

/// The second argument is a null of the wanted type.
pub(super) static ALL: &[Function] = &[function(
    "cast as, try cast as, displayed as",
    &[Any, Any],
    Own(|name, arguments| {
        let [value, like] = exactly(arguments)?;
        match name {
            "cast as" => cast(value, &like.dtype),
            "try cast as" => cast_or(value, &like.dtype, OnError::Null),
            _ => displayed(value, &like.dtype),
        }
    }),
)];

pub fn cast(value: Typed, to: &DataType) -> Result<Typed> {
    cast_or(value, to, OnError::Fail)
}

/// A value in the type that an output column of it has.
pub fn displayed(value: Typed, to: &DataType) -> Result<Typed> {
    if to.is_duration() && value.dtype.is_numeric() {
        return moments::duration_of_days(value, to);
    }
    if !to.is_integer() || value.dtype == *to {
        return cast(value, to);
    }
    let to = to.clone();
    Ok(Typed::kernel(to.clone(), vec![value], move |columns, _| {
        let Ok(narrowed) = columns[0].strict_cast(&to) else {
            fail!("a result overflows {}; cast it to bigint", type_name(&to))
        };
        Ok(narrowed)
    }))
}

fn cast_or(value: Typed, to: &DataType, on_error: OnError) -> Result<Typed> {
    let from = value.dtype.clone();
    if from == *to {
        return Ok(Typed { is_adaptable: false, ..value });
    }
    if from.is_null() {
        return Ok(Typed::null(to));
    }
    if converted(&Series::new_empty(PlSmallStr::EMPTY, &from), to, on_error).is_err() {
        fail!("{} cannot be cast to {}", type_name(&from), type_name(to));
    }
    let cannot_fail = (is_exact(&from) && is_exact(to) && holds(to, &from))
        || (from.is_numeric() && (to.is_float() || to.is_string()))
        || (from.is_bool() && to.is_primitive_numeric())
        || (is_text(&from) && to.is_string())
        || (matches!(from, DataType::Datetime(_, None)) && to.is_date());
    let native = value.native.clone().filter(|_| cannot_fail).map(|native| native.cast(to.clone()));
    let to = to.clone();
    Ok(Typed::kernel(to.clone(), vec![value], move |columns, _| converted(&columns[0], &to, on_error))
        .or_native(native))
}

fn converted(column: &Series, to: &DataType, on_error: OnError) -> Result<Series> {
    use DataType::*;
    let result = match (column.dtype(), to) {
        (from, _) if from == to => return Ok(column.clone()),
        (Null, _) => return Ok(Series::full_null(PlSmallStr::EMPTY, column.len(), to)),
        (Array(element, _), List(_)) => {
            return converted(&column.cast(&List(element.clone()))?, to, on_error);
        }
        (List(_), List(element)) => {
            let convert = |inner| converted(&inner, element, on_error).map_err(through_polars);
            // A slice of lists keeps the elements that were cut off.
            let lists = column.trim_lists_to_normalized_offsets().unwrap_or_else(|| column.clone());
            return Ok(lists
                .propagate_nulls()
                .unwrap_or(lists)
                .list()?
                .apply_to_inner(&convert)?
                .into_series());
        }
        (Struct(own), Struct(fields)) if own.len() == fields.len() => {
            let field = |(values, to): (Series, &Field)| {
                Ok(converted(&values, &to.dtype, on_error)?.with_name(to.name.clone()))
            };
            let mut values = column.struct_()?.fields_as_series();
            // By name if they have the same names, and otherwise by place.
            let place = |values: &Series| fields.iter().position(|field| field.name == values.name());
            if values.iter().all(|values| place(values).is_some()) {
                values.sort_by_key(place);
            }
            let fields = values.into_iter().zip(fields).map(field);
            return structs(&fields.collect::<Result<Vec<_>>>()?, column.len(), Some(column));
        }
        (Struct(_), String) => column.cast(to)?,
        (from, _) if from.is_nested() != to.is_nested() => fail!("only one of the types is nested"),
        (Categorical(..) | Enum(..), _) if !to.is_string() => {
            converted(&column.cast(&String)?, to, on_error)?
        }
        (String, Boolean) => shared::convert(column, to, OnError::Null)?,
        (String, Date) => shared::convert(
            &column.str()?.apply_values(moments::with_dashes).into_series(),
            to,
            OnError::Null,
        )?,
        (Duration(_), String) => fail!("an interval has no text"),
        (String, Time | Datetime(..) | Duration(_)) => moments::parsed(column, to)?,
        (String, _) if to.is_numeric() => column.str()?.apply_values(|text| text.trim().into()).cast(to)?,
        (Datetime(_, Some(_)), Date) => moments::local(column)?.cast(to)?,
        (from, _) if (is_moment(from) && to.is_datetime()) || (from.is_duration() && to.is_duration()) => {
            moments::in_unit(column, to)?
        }
        (Decimal(..), Boolean) => shared::convert(column, to, OnError::Null)?,
        (Boolean, Decimal(..)) => column.cast(&Int8)?.cast(to)?,
        _ => column.cast(to)?,
    };
    if on_error == OnError::Fail && result.null_count() > column.null_count() {
        let lost = column.filter(&(result.is_null() & column.is_not_null()))?;
        let shown: std::string::String = lost.str_value(0)?.chars().take(80).collect();
        fail!(
            "the {} `{shown}` cannot be cast to {}; `try_cast` gives null for such a value",
            type_name(column.dtype()),
            type_name(to)
        );
    }
    Ok(result)
}
