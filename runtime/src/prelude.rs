//! Everything that a pipeline usually names, Polars' own prelude included.

pub use polars::prelude::*;

pub use crate::testing::{assert_frames_equal, assert_same_rows};
#[allow(deprecated)]
pub use crate::{
    Added, Changed, Check, Client, Decimal, Error, ErrorKind, IncrementalInput, IncrementalOutput, Outcome,
    ReadOptions, Reformat, Result, Row, Rows, RunReport, SchemaTransform, TransformConnection,
    TransformContext, TransformInput, TransformModel, TransformOutput, WriteMode, incremental,
    schema_transform, spark_expr, train, transform, transform_df,
};

/// Hides Polars' trait of this name, which would make `anyhow`'s `.context()` ambiguous.
#[doc(hidden)]
pub struct PolarsContext;

/// Stand-ins for Polars' names, so that the compiler's complaint about a use of one comes with the feature to add.
#[cfg(not(feature = "asof-join"))]
macro_rules! as_of_join_is_off {
    ($($name:ident)*) => {$(
        #[doc(hidden)]
        #[deprecated = "the as-of join is switched off; in Cargo.toml, add \"asof-join\" to the `features` of `lakeform`"]
        pub struct $name {}
    )*};
}

#[cfg(not(feature = "asof-join"))]
as_of_join_is_off!(AsOfOptions AsofStrategy);
