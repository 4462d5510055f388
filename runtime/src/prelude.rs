//! Everything that a pipeline usually names, Polars' own prelude included.

pub use polars::prelude::*;

pub use crate::{
    Added, Client, Error, ErrorKind, IncrementalInput, IncrementalOutput, Outcome, Reformat, Result,
    RunReport, SchemaTransform, TransformConnection, TransformContext, TransformInput, TransformModel,
    TransformOutput, WriteMode, incremental, schema_transform, spark_expr, train, transform, transform_df,
};

/// Hides Polars' trait of this name, which would make `anyhow`'s `.context()` ambiguous.
#[doc(hidden)]
pub struct PolarsContext;
