//! A column as the type that its driver is given. A value that would change on the way is refused.

use polars::prelude::*;

use super::decode::require_in_calendar;
use super::dialect::WritingDialect;
use crate::error::{About, Error, ErrorKind, Result, error};
use crate::schema::type_name;

pub(super) fn unsupported(name: &str, dtype: &DataType) -> Error {
    error!(
        Schema,
        "column `{name}` is {}, for which the database has no type; leave it out, flatten it, or turn it into text",
        type_name(dtype)
    )
}

/// `types` has the wire type of each column.
pub(super) fn encode_frame<'a>(
    rows: &DataFrame,
    types: impl Iterator<Item = &'a DataType>,
) -> Result<DataFrame> {
    let column = |(values, to): (&Column, &DataType)| {
        let encoded = encode(values.as_materialized_series(), to)
            .map_err(|cause| Error::from(cause).of_kind(ErrorKind::InvalidData));
        encoded.map(Column::from).about(format_args!("column `{}`", values.name()))
    };
    Ok(DataFrame::new(rows.height(), rows.columns().iter().zip(types).map(column).collect::<Result<_>>()?)?)
}

pub(super) fn encode_parameters(parameters: &DataFrame, dialect: &dyn WritingDialect) -> Result<DataFrame> {
    let wire = |values: &Column| match dialect.wire_type(values.dtype()).map(|wire| wire.dtype) {
        // Not every driver binds a decimal as one.
        Some(DataType::Decimal(..)) => Ok(DataType::String),
        wire => wire.ok_or_else(|| unsupported(values.name(), values.dtype())),
    };
    encode_frame(parameters, parameters.columns().iter().map(wire).collect::<Result<Vec<_>>>()?.iter())
}

fn encode(values: &Series, to: &DataType) -> PolarsResult<Series> {
    use DataType::*;
    require_in_calendar(values)?;
    let is_finer =
        matches!(values.dtype(), Time | Datetime(TimeUnit::Nanoseconds, _) | Duration(TimeUnit::Nanoseconds));
    if is_finer && values.to_physical_repr().i64()?.iter().flatten().any(|ticks| ticks % 1000 != 0) {
        polars_bail!(ComputeError: "it has nanoseconds, and the database keeps microseconds; round it with `dt().truncate`");
    }
    let encoded = match (values.dtype(), to) {
        (Array(element, _), _) => encode(&values.cast(&List(element.clone()))?, to)?,
        (List(_), List(element)) => {
            values.list()?.apply_to_inner(&|inner| encode(&inner, element))?.into_series()
        }
        (Datetime(unit, zone), String) => {
            let in_utc = values.to_physical_repr().i64()?.clone().into_datetime(*unit, None);
            in_utc
                .to_string(if zone.is_some() {
                    "%Y-%m-%d %H:%M:%S%.6f+00:00"
                } else {
                    "%Y-%m-%d %H:%M:%S%.6f"
                })?
                .into_series()
        }
        (Time, String) => values.time()?.to_string("%H:%M:%S%.6f").into_series(),
        (from, _) if from == to => values.clone(),
        _ => values.strict_cast(to)?,
    };
    Ok(encoded.with_name(values.name().clone()))
}
