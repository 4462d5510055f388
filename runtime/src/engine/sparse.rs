//! A few rows that were picked from many still point into all their text, and so keep it in memory.

use polars::prelude::*;

use super::Stream;
use crate::error::Result;

/// A batch with fewer rows is most likely what a filter left of a row group.
const FEW_ROWS: usize = 16_384;

/// For a plan that picks scattered rows from a large table.
pub(crate) fn collect_picked(plan: LazyFrame) -> Result<DataFrame> {
    let mut all = DataFrame::empty_with_schema(&*super::schema_of(&plan)?);
    for batch in Stream::start(plan)? {
        all.vstack_mut_owned(to_keep(batch?)?)?;
    }
    Ok(all)
}

/// The batch, with little more memory than its own rows need.
pub(crate) fn to_keep(batch: DataFrame) -> Result<DataFrame> {
    if batch.height() < FEW_ROWS { super::guarded(|| Ok(copied(&batch)?)) } else { Ok(batch) }
}

pub(super) fn copied(rows: &DataFrame) -> PolarsResult<DataFrame> {
    let columns = rows.materialized_column_iter().map(|values| copied_values(values).map(Column::from));
    DataFrame::new(rows.height(), columns.collect::<PolarsResult<_>>()?)
}

/// Joining chunks copies all but the bytes of strings.
fn copied_values(values: &Series) -> PolarsResult<Series> {
    let (name, values) = (values.name().clone(), values.rechunk());
    let inner = |inner: Series| copied_values(&inner);
    Ok(match values.dtype() {
        DataType::String => {
            StringChunked::with_chunk(name, values.str()?.downcast_as_array().clone().gc()).into_series()
        }
        DataType::Binary => {
            BinaryChunked::with_chunk(name, values.binary()?.downcast_as_array().clone().gc()).into_series()
        }
        DataType::List(_) => values.list()?.apply_to_inner(&inner)?.into_series(),
        DataType::Array(..) => values.array()?.apply_to_inner(&inner)?.into_series(),
        DataType::Struct(_) => values.struct_()?.try_apply_fields(copied_values)?.into_series(),
        _ => values,
    })
}
