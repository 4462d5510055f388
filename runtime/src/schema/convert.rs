//! Brings rows from one schema to another that holds them.

use polars::prelude::*;

use crate::engine::{column, guarded, row_hashes};
use crate::error::{Result, error, through_polars};

/// Gives `plan`, whose schema is `from`, the columns of `to`: in its order, in its types, and null
/// where they are missing. Columns that need no change are left plain, so filters on them push down.
pub(crate) fn conform(plan: LazyFrame, from: &Schema, to: &Schema) -> LazyFrame {
    let changes: Vec<Expr> = to
        .iter()
        .filter(|(name, dtype)| !from.get(name).is_some_and(|held| is_same(held, dtype)))
        .map(|(name, dtype)| {
            if !from.contains(name) {
                return lit(Scalar::null(dtype.clone())).alias(name.clone());
            }
            let (dtype, field) = (dtype.clone(), Field::new(name.clone(), dtype.clone()));
            column(name).map(
                move |values| Ok(convert(values.as_materialized_series(), &dtype)?.into_column()),
                move |_, _| Ok(field.clone()),
            )
        })
        .collect();
    let plan = if changes.is_empty() { plan } else { plan.with_columns(changes) };
    if from.iter_names().eq(to.iter_names()) {
        return plan;
    }
    plan.select(to.iter_names().map(|name| column(name)).collect::<Vec<_>>())
}

/// As [`conform`], for rows in memory.
pub(crate) fn conform_frame(rows: &DataFrame, to: &Schema) -> Result<DataFrame> {
    let column = |(name, dtype): (&PlSmallStr, &DataType)| match rows.get_column_index(name) {
        Some(at) => convert(rows.columns()[at].as_materialized_series(), dtype).map(Column::from),
        None => Ok(Column::full_null(name.clone(), rows.height(), dtype)),
    };
    guarded(|| Ok(DataFrame::new(rows.height(), to.iter().map(column).collect::<PolarsResult<_>>()?)?))
}

/// A number that is equal only for rows which are equal, to the bit, in these columns. It is never stored.
pub(crate) fn row_identity(columns: &Schema) -> Expr {
    let stored = super::stored_schema(columns);
    let hash = move |rows: Column| {
        let hashes =
            conform_frame(&rows.struct_()?.clone().unnest(), &stored).and_then(|rows| row_hashes(&rows));
        let hashes = hashes.map_err(through_polars)?.into_iter().map(u128::cast_signed).collect();
        Ok(Int128Chunked::from_vec(rows.name().clone(), hashes).into_column())
    };
    as_struct(columns.iter_names().map(|name| column(name)).collect())
        .map(hash, |_, field| Ok(Field::new(field.name.clone(), DataType::Int128)))
}

fn is_same(a: &DataType, b: &DataType) -> bool {
    a == b && !a.contains_unknown()
}

/// A cast that matches struct fields by name, and never changes a value.
fn convert(values: &Series, to: &DataType) -> PolarsResult<Series> {
    let name = values.name().clone();
    match (values.dtype(), to) {
        (from, _) if from == to => Ok(values.clone()),
        (DataType::Null, _) => Ok(Series::full_null(name, values.len(), to)),
        (DataType::List(_), DataType::List(element)) => {
            Ok(values.list()?.apply_to_inner(&|inner| convert(&inner, element))?.into_series())
        }
        (DataType::Array(from, _), _) => convert(&values.cast(&DataType::List(from.clone()))?, to),
        (DataType::List(_), DataType::Array(element, _)) => {
            convert(values, &DataType::List(element.clone()))?.cast(to)
        }
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let held = values.struct_()?.fields_as_series();
            let converted: Vec<Series> = fields
                .iter()
                .map(|field| match held.iter().find(|held| held.name() == field.name()) {
                    Some(held) => convert(held, field.dtype()),
                    None => Ok(Series::full_null(field.name().clone(), values.len(), field.dtype())),
                })
                .collect::<PolarsResult<_>>()?;
            let rebuilt = StructChunked::from_series(name, values.len(), converted.iter())?;
            Ok(rebuilt.with_outer_validity(values.rechunk_validity()).into_series())
        }
        (DataType::Datetime(TimeUnit::Milliseconds, _), DataType::Datetime(TimeUnit::Microseconds, _)) => {
            // Polars would wrap around.
            let millis = values.datetime()?.physical();
            if [millis.min(), millis.max()]
                .into_iter()
                .flatten()
                .any(|extreme| extreme.checked_mul(1000).is_none())
            {
                let problem = error!(
                    InvalidData,
                    "`{name}` holds a timestamp more than 292,000 years from 1970; check its unit"
                );
                return Err(through_polars(problem));
            }
            values.strict_cast(to)
        }
        (DataType::Datetime(TimeUnit::Nanoseconds, _), DataType::Datetime(TimeUnit::Microseconds, _)) => {
            if values.datetime()?.physical().iter().flatten().any(|ticks| ticks % 1000 != 0) {
                let problem = error!(
                    InvalidData,
                    "`{name}` has nanoseconds, and is to be kept in microseconds; round it with `dt().truncate`"
                );
                return Err(through_polars(problem));
            }
            values.strict_cast(to)
        }
        _ => values.strict_cast(to),
    }
}
