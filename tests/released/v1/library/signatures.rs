//! Every function, at one type that it had.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lakeform::chrono::{DateTime, Utc};
use lakeform::prelude::*;
use lakeform::{
    Batches, Chunks, FileEntry, FileReader, FileSystem, FileWriter, OutputFileSystem, OutputReport,
    PlatformOptions, RecordBatches, TableChunks, VerifyOptions,
};

#[derive(Row)]
struct Line {
    id: i64,
}

type Money = Decimal<10, 2>;
type Names = Vec<String>;
type Settings = BTreeMap<String, i64>;

macro_rules! pin {
    ($($function:expr => $ty:ty;)*) => {$(const _: $ty = $function;)*};
}

pin! {
    lakeform::run => fn() -> ExitCode;
    lakeform::spark_expr => fn(&str, &Schema) -> Result<Expr>;
    lakeform::testing::assert_frames_equal => fn(DataFrame, LazyFrame);
    lakeform::testing::assert_same_rows => fn(DataFrame, LazyFrame);

    Batches::iter => fn(&Batches) -> Chunks;

    Check::expr => fn(Expr) -> Check;
    Check::named => fn(Check, String) -> Check;
    Check::not_null => fn(&'static str) -> Check;
    Check::one_of => fn(&str, Vec<i64>) -> Check;
    Check::pattern => fn(&str, &str) -> Check;
    Check::range::<f64> => fn(&str, std::ops::Range<f64>) -> Check;
    Check::references => fn(&'static str, &str, [&'static str; 1]) -> Check;
    Check::row_count => fn(std::ops::RangeFrom<u64>) -> Check;
    Check::unique => fn([&'static str; 2]) -> Check;
    Check::warn => fn(Check) -> Check;

    Client::local => fn(PathBuf) -> Result<Client>;
    Client::on_branch => fn(&Client, &str) -> Result<Client>;
    Client::platform => fn() -> Result<Client>;
    Client::platform_with => fn(PlatformOptions) -> Result<Client>;
    Client::read => fn(&Client, &str) -> Result<DataFrame>;
    Client::temporary => fn() -> Result<Client>;
    Client::upsert => fn(&Client, &str, DataFrame, Names) -> Result<OutputReport>;
    Client::view => fn(&Client, &str) -> Result<TransformInput>;
    Client::with_clock => fn(&Client, DateTime<Utc>) -> Client;
    Client::with_connection => fn(&Client, &str, PathBuf) -> Result<Client>;
    Client::with_parameter => fn(&Client, &str, Settings) -> Result<Client>;
    Client::write => fn(&Client, &str, LazyFrame, WriteMode) -> Result<OutputReport>;
    Client::write_files => fn(&Client, &str, Vec<(String, Vec<u8>)>, WriteMode) -> Result<OutputReport>;

    Money::from_units => fn(i128) -> Result<Money>;
    Money::to_f64 => fn(Money) -> f64;
    Money::units => fn(Money) -> i128;

    Error::kind => fn(&Error) -> ErrorKind;
    Error::msg => fn(u8) -> Error;
    Error::other => fn(std::fmt::Error) -> Error;

    FileEntry::name => fn(&FileEntry) -> &str;

    FileSystem::glob => fn(&FileSystem, String) -> Result<Vec<FileEntry>>;
    FileSystem::ls => fn(&FileSystem, String) -> Result<Vec<FileEntry>>;
    FileSystem::open => fn(&FileSystem, String) -> Result<FileReader>;
    FileSystem::read => fn(&FileSystem, String) -> Result<Vec<u8>>;
    FileSystem::read_table => fn(&FileSystem, String, &ReadOptions) -> Result<DataFrame>;
    FileSystem::read_table_chunks => fn(&FileSystem, String, &ReadOptions) -> Result<TableChunks>;

    IncrementalInput::added => fn(&IncrementalInput) -> TransformInput;
    IncrementalInput::current => fn(&IncrementalInput) -> TransformInput;
    IncrementalInput::join_added => fn(&IncrementalInput, &IncrementalInput, Names, Names) -> Result<LazyFrame>;
    IncrementalInput::previous => fn(&IncrementalInput) -> TransformInput;

    IncrementalOutput::current => fn(&IncrementalOutput) -> TransformInput;
    IncrementalOutput::has_previous => fn(&IncrementalOutput) -> Result<bool>;
    IncrementalOutput::previous => fn(&IncrementalOutput) -> TransformInput;

    OutputFileSystem::clear => fn(&OutputFileSystem) -> Result<()>;
    OutputFileSystem::create => fn(&OutputFileSystem, String) -> Result<FileWriter>;
    OutputFileSystem::delete => fn(&OutputFileSystem, String) -> Result<()>;
    OutputFileSystem::write => fn(&OutputFileSystem, String, Vec<u8>) -> Result<()>;

    PlatformOptions::api_key => fn(PlatformOptions, String) -> PlatformOptions;
    PlatformOptions::base_url => fn(PlatformOptions, String) -> PlatformOptions;
    PlatformOptions::create_outputs => fn(PlatformOptions, bool) -> PlatformOptions;
    PlatformOptions::environment => fn(PlatformOptions, String) -> PlatformOptions;
    PlatformOptions::new => fn() -> PlatformOptions;
    PlatformOptions::oauth_client => fn(PlatformOptions, String, &'static str) -> PlatformOptions;
    PlatformOptions::profile => fn(PlatformOptions, String) -> PlatformOptions;
    PlatformOptions::token_url => fn(PlatformOptions, String) -> PlatformOptions;
    PlatformOptions::user_token => fn(PlatformOptions, String) -> PlatformOptions;

    ReadOptions::column_type => fn(ReadOptions, &str, DataType) -> ReadOptions;
    ReadOptions::date_format => fn(ReadOptions, &str) -> ReadOptions;
    ReadOptions::decimal => fn(ReadOptions, char) -> ReadOptions;
    ReadOptions::encoding => fn(ReadOptions, &str) -> ReadOptions;
    ReadOptions::new => fn() -> ReadOptions;
    ReadOptions::no_header => fn(ReadOptions) -> ReadOptions;
    ReadOptions::null => fn(ReadOptions, &str) -> ReadOptions;
    ReadOptions::separator => fn(ReadOptions, char) -> ReadOptions;
    ReadOptions::sheet => fn(ReadOptions, &str) -> ReadOptions;
    ReadOptions::skip_footer => fn(ReadOptions, usize) -> ReadOptions;
    ReadOptions::skip_rows => fn(ReadOptions, usize) -> ReadOptions;

    Reformat::apply => fn(&Reformat, DataFrame) -> Result<LazyFrame>;
    Reformat::column => fn(Reformat, String, Expr) -> Reformat;
    Reformat::new => fn() -> Reformat;

    <Line as Row>::col => fn() -> <Line as Row>::Columns;
    <Line as Row>::from_frame => fn(&DataFrame) -> Result<Vec<Line>>;
    <Line as Row>::schema => fn() -> Schema;
    <Line as Row>::to_frame => fn(&[Line]) -> Result<DataFrame>;

    Rows::<Line>::filter_rows => fn(Rows<Line>, fn(&Line) -> bool) -> Rows<Line>;
    Rows::<Line>::map_rows::<u8> => fn(Rows<Line>, fn(Line) -> u8) -> Rows<u8>;
    Rows::<Line>::new => fn(Vec<Result<Line>>) -> Rows<Line>;

    RunReport::rows_read => fn(&RunReport) -> u64;
    RunReport::rows_written => fn(&RunReport) -> u64;

    SchemaTransform::add_if_missing => fn(SchemaTransform, String, String) -> SchemaTransform;
    SchemaTransform::add_or_replace => fn(SchemaTransform, String, Expr) -> SchemaTransform;
    SchemaTransform::apply => fn(&SchemaTransform, LazyFrame) -> Result<LazyFrame>;
    SchemaTransform::drop => fn(SchemaTransform, String) -> SchemaTransform;
    SchemaTransform::new => fn() -> SchemaTransform;
    SchemaTransform::parse => fn(&str) -> Result<SchemaTransform>;
    SchemaTransform::rename => fn(SchemaTransform, String, String) -> SchemaTransform;
    SchemaTransform::to_script => fn(&SchemaTransform) -> Result<String>;

    TransformConnection::filesystem => fn(&TransformConnection) -> FileSystem;

    TransformContext::abort => fn(&TransformContext);
    TransformContext::build_id => fn(&TransformContext) -> &str;
    TransformContext::is_incremental => fn(&TransformContext) -> bool;
    TransformContext::now => fn(&TransformContext) -> DateTime<Utc>;
    TransformContext::parameter::<u8> => fn(&TransformContext, &str) -> Result<u8>;
    TransformContext::parameters::<Settings> => fn(&TransformContext) -> Result<Settings>;
    TransformContext::sql => fn(&TransformContext, &str, Vec<(&'static str, LazyFrame)>) -> Result<LazyFrame>;

    TransformInput::batches => fn(&TransformInput, usize) -> Batches;
    TransformInput::chunk_size => fn(&TransformInput, usize) -> TransformInput;
    TransformInput::columns => fn(&TransformInput, Names) -> TransformInput;
    TransformInput::count => fn(&TransformInput) -> Result<u64>;
    TransformInput::dataframe => fn(&TransformInput) -> Result<DataFrame>;
    TransformInput::filesystem => fn(&TransformInput) -> FileSystem;
    TransformInput::is_empty => fn(&TransformInput) -> Result<bool>;
    TransformInput::iter_dataframes => fn(&TransformInput) -> Chunks;
    TransformInput::iter_rows::<Line> => fn(&TransformInput) -> Result<Rows<Line>>;
    TransformInput::lazy => fn(&TransformInput) -> Result<LazyFrame>;
    TransformInput::order_by => fn(&TransformInput, Names) -> TransformInput;
    TransformInput::record_batches => fn(&TransformInput) -> Result<RecordBatches>;
    TransformInput::rows::<Line> => fn(&TransformInput) -> Result<Vec<Line>>;
    TransformInput::schema => fn(&TransformInput, Schema) -> TransformInput;
    TransformInput::to_parquet => fn(&TransformInput, PathBuf) -> Result<u64>;

    TransformModel::parameter::<u8> => fn(&TransformModel, &str) -> Result<u8>;
    TransformModel::parameters::<Settings> => fn(&TransformModel) -> Result<Settings>;
    TransformModel::path => fn(&TransformModel) -> &Path;
    TransformModel::version => fn(&TransformModel) -> Option<&str>;

    TransformOutput::filesystem => fn(&TransformOutput) -> OutputFileSystem;
    TransformOutput::replace_where => fn(&TransformOutput, Expr, DataFrame) -> Result<()>;
    TransformOutput::set_mode => fn(&TransformOutput, WriteMode) -> Result<()>;
    TransformOutput::write_dataframe => fn(&TransformOutput, Vec<Line>) -> Result<()>;
    TransformOutput::write_dataframes => fn(&TransformOutput, Chunks) -> Result<()>;

    VerifyOptions::ignore => fn(VerifyOptions, &str) -> VerifyOptions;
    VerifyOptions::new => fn() -> VerifyOptions;
    VerifyOptions::seed => fn(VerifyOptions, u64) -> VerifyOptions;
}
