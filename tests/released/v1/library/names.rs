//! Every name, at each path that has it.
#![allow(unused_imports)]

mod root {
    use lakeform::testing::{assert_frames_equal, assert_same_rows};
    use lakeform::{
        Added, Batches, Check, CheckOutcome, CheckReport, Chunks, Client, ColumnNames, Decimal, Error,
        ErrorKind, Expression, FileEntry, FileReader, FileSystem, FileWriter, IncrementalInput,
        IncrementalOutput, InputReport, IntoSchema, Outcome, OutputFileSystem, OutputReport, PlatformOptions,
        ReadOptions, RecordBatches, Reformat, Result, Row, Rows, RunReport, SchemaTransform, SqlTable,
        TableChunks, TransformConnection, TransformContext, TransformInput, TransformModel, TransformOutput,
        VerifyOptions, Writable, WriteMode, arrow, chrono, incremental, main, polars, run, schema_transform,
        spark_expr, train, transform, transform_df,
    };
}

mod prelude {
    use lakeform::prelude::{
        Added, Check, Client, Decimal, Error, ErrorKind, IncrementalInput, IncrementalOutput, Outcome,
        ReadOptions, Reformat, Result, Row, Rows, RunReport, SchemaTransform, TransformConnection,
        TransformContext, TransformInput, TransformModel, TransformOutput, WriteMode, assert_frames_equal,
        assert_same_rows, incremental, schema_transform, spark_expr, train, transform, transform_df,
    };
}

mod of_other_crates {
    use lakeform::arrow::{array, compute, datatypes, error, ffi, ffi_stream, ipc, record_batch};
    use lakeform::chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, Utc, serde};
    use lakeform::polars::{df, io, lazy, prelude, sql, time};
    use lakeform::prelude::{DataFrame, DataType, Expr, LazyFrame, PolarsResult, Schema, Series, col, lit};
}
