//! Everything that a pipeline usually names, Polars' own prelude included.

pub use polars::prelude::*;

pub use crate::testing::{assert_frames_equal, assert_same_rows};
pub use crate::{
    Added, Check, Client, Decimal, Error, ErrorKind, IncrementalInput, IncrementalOutput, Outcome,
    ReadOptions, Reformat, Result, Row, Rows, RunReport, SchemaTransform, TransformConnection,
    TransformContext, TransformInput, TransformModel, TransformOutput, WriteMode, incremental,
    schema_transform, spark_expr, train, transform, transform_df,
};

/// Hides Polars' trait of this name, which would make `anyhow`'s `.context()` ambiguous.
#[doc(hidden)]
pub struct PolarsContext;
