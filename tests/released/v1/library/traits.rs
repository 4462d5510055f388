//! The traits that each type had.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io::{BufRead, Read, Seek, Write};
use std::iter::FusedIterator;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::str::FromStr;

use lakeform::arrow::array::{RecordBatch, RecordBatchReader};
use lakeform::arrow::error::ArrowError;
use lakeform::prelude::*;
use lakeform::{
    Batches, CheckOutcome, CheckReport, Chunks, ColumnNames, Expression, FileEntry, FileReader, FileSystem,
    FileWriter, InputReport, IntoSchema, OutputFileSystem, OutputReport, PlatformOptions, RecordBatches,
    SqlTable, TableChunks, VerifyOptions, Writable,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Row)]
struct Line {
    id: i64,
}

type Money = Decimal<10, 2>;

macro_rules! implement {
    ($([$($bounds:tt)*] $($ty:ty),+;)*) => {$(
        const _: () = {
            const fn holds<T: $($bounds)*>() {}
            $(holds::<$ty>();)+
        };
    )*};
}

implement! {
    [Send + Unpin + 'static] Chunks, FileReader, RecordBatches, Rows<Line>, TableChunks;
    [Clone + Debug + Send + Sync + Unpin + 'static]
        Batches, Check, Client, Error, Expression, FileSystem, IncrementalInput, OutputFileSystem, Reformat,
        SchemaTransform, TransformConnection, TransformInput;
    [Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static]
        Added<u8>, CheckOutcome, CheckReport, ErrorKind, FileEntry, IncrementalOutput, InputReport, Money, Outcome,
        OutputReport, PlatformOptions, ReadOptions, RunReport, TransformContext, TransformModel, TransformOutput,
        VerifyOptions, WriteMode;
    [Write + Seek + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static] FileWriter;
    [Read + BufRead + Seek] FileReader;

    [Copy + Eq] CheckOutcome, ErrorKind, Money, Outcome, WriteMode;
    [Copy] <Line as Row>::Columns;
    [Debug] Rows<Line>, TableChunks;
    [Default] Money, PlatformOptions, ReadOptions, Reformat, SchemaTransform, VerifyOptions;
    [Display] Check, Error, Money;
    [PartialEq] ReadOptions;
    [Ord] FileEntry, Money;
    [Hash + FromStr<Err = Error>] Money;
    [Serialize] CheckOutcome, CheckReport, FileEntry, InputReport, Outcome, OutputReport, ReadOptions, RunReport;
    [DeserializeOwned] CheckOutcome, CheckReport, ReadOptions;

    [std::error::Error + From<ArrowError> + From<PolarsError> + From<std::io::Error>] Error;
    [for<'a> From<&'a str> + From<String> + From<Expr>] Expression;
    [Deref<Target = TransformOutput>] IncrementalOutput;
    [Deref<Target = FileSystem>] OutputFileSystem;

    [Iterator<Item = Result<DataFrame>>] Chunks, TableChunks;
    [FusedIterator] Chunks;
    [Iterator<Item = Result<Line>>] Rows<Line>;
    [Iterator<Item = Result<RecordBatch, ArrowError>> + RecordBatchReader] RecordBatches;
    [IntoIterator<Item = Result<DataFrame>, IntoIter = Chunks>] Batches, &Batches;

    [ColumnNames] &str, [&str; 3];
    [IntoSchema]
        Schema, &Schema, SchemaRef, DataFrame, lakeform::arrow::datatypes::Schema, [&str; 2], [(&str, DataType); 2];
    [SqlTable] DataFrame, LazyFrame, TransformInput, &TransformInput;
    [Writable]
        DataFrame, &DataFrame, LazyFrame, RecordBatch, Vec<Line>, [Line; 2], Rows<Line>, Option<LazyFrame>,
        Result<DataFrame, String>;
}

const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result| result;
