//! The ways to say which columns an empty view has.

use std::sync::Arc;

use polars::prelude::{DataFrame, DataType, Field, Schema};

use crate::error::Result;
use crate::sealed::Sealed;

/// What [`TransformInput::schema`](super::TransformInput::schema) takes: names, which become text
/// columns; `(name, type)` pairs; a Polars or Arrow schema; or a frame to copy the columns of.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not describe columns",
    note = "pass `[\"path\"]`, `[(\"day\", DataType::Date)]`, a `Schema` or a `&DataFrame`"
)]
pub trait IntoSchema {
    #[doc(hidden)]
    fn into_schema(self, _: Sealed) -> Result<Schema>;
}

impl IntoSchema for Schema {
    fn into_schema(self, _: Sealed) -> Result<Schema> {
        Ok(self)
    }
}

impl<T: IntoSchema + Clone> IntoSchema for Arc<T> {
    fn into_schema(self, _: Sealed) -> Result<Schema> {
        Arc::unwrap_or_clone(self).into_schema(Sealed)
    }
}

impl<T: IntoSchema + Clone> IntoSchema for &T {
    fn into_schema(self, _: Sealed) -> Result<Schema> {
        self.clone().into_schema(Sealed)
    }
}

impl IntoSchema for DataFrame {
    fn into_schema(self, _: Sealed) -> Result<Schema> {
        self.schema().into_schema(Sealed)
    }
}

impl<const N: usize> IntoSchema for [(&str, DataType); N] {
    fn into_schema(self, _: Sealed) -> Result<Schema> {
        Ok(self.into_iter().map(|(name, dtype)| Field::new(name.into(), dtype)).collect())
    }
}

impl<const N: usize> IntoSchema for [&str; N] {
    fn into_schema(self, _: Sealed) -> Result<Schema> {
        self.map(|name| (name, DataType::String)).into_schema(Sealed)
    }
}
