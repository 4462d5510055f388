//! The ways to say which columns an empty view has.

use std::sync::Arc;

use polars::prelude::{DataFrame, DataType, Field, Schema};

use crate::error::Result;

/// What [`TransformInput::schema`](super::TransformInput::schema) takes: names, which become text
/// columns; `(name, type)` pairs; a Polars or Arrow schema; or a frame to copy the columns of.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not describe columns",
    note = "pass `[\"path\"]`, `[(\"day\", DataType::Date)]`, a `Schema` or a `&DataFrame`"
)]
pub trait IntoSchema {
    #[doc(hidden)]
    fn into_schema(self) -> Result<Schema>;
}

impl IntoSchema for Schema {
    fn into_schema(self) -> Result<Schema> {
        Ok(self)
    }
}

impl<T: IntoSchema + Clone> IntoSchema for Arc<T> {
    fn into_schema(self) -> Result<Schema> {
        Arc::unwrap_or_clone(self).into_schema()
    }
}

impl<T: IntoSchema + Clone> IntoSchema for &T {
    fn into_schema(self) -> Result<Schema> {
        self.clone().into_schema()
    }
}

impl IntoSchema for DataFrame {
    fn into_schema(self) -> Result<Schema> {
        self.schema().into_schema()
    }
}

impl IntoSchema for arrow::datatypes::Schema {
    fn into_schema(self) -> Result<Schema> {
        crate::engine::from_record_batch(&arrow::array::RecordBatch::new_empty(Arc::new(self)))?.into_schema()
    }
}

impl<const N: usize> IntoSchema for [(&str, DataType); N] {
    fn into_schema(self) -> Result<Schema> {
        Ok(self.into_iter().map(|(name, dtype)| Field::new(name.into(), dtype)).collect())
    }
}

impl<const N: usize> IntoSchema for [&str; N] {
    fn into_schema(self) -> Result<Schema> {
        self.map(|name| (name, DataType::String)).into_schema()
    }
}
