//! Keeps a row group's bounds true. A filter skips rows by them, so a wrong one loses rows silently.
//!
//! Polars merges the bounds of a column's pages wrongly for unsigned integers, for wide decimals and
//! around a NaN. Such a column gets one page in each row group, which leaves nothing to merge.

use polars::prelude::*;

pub(super) const ONE_PAGE: Option<usize> = Some(usize::MAX);

/// The widest decimal that Parquet keeps as an integer.
const MAX_NARROW_PRECISION: usize = 18;

pub(super) fn type_needs_one_page(dtype: &DataType) -> bool {
    match dtype.leaf_dtype() {
        DataType::Struct(fields) => fields.iter().any(|field| type_needs_one_page(&field.dtype)),
        DataType::Decimal(precision, _) => *precision > MAX_NARROW_PRECISION,
        DataType::UInt32 | DataType::UInt64 | DataType::Int128 | DataType::UInt128 => true,
        leaf => leaf.is_float(),
    }
}

pub(super) fn values_need_one_page(values: &Series) -> PolarsResult<bool> {
    match values.dtype() {
        DataType::Float32 | DataType::Float64 => Ok(values.is_nan()?.any()),
        dtype => Ok(type_needs_one_page(dtype)),
    }
}
