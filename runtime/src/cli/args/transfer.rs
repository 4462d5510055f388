//! The grammar of `import`, `export`, `delete` and `alter`.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};

use super::DryRun;
use crate::database::ExportMode;
use crate::formats::ReadOptions;
use crate::handle::Handle;
use crate::schema::SchemaPolicy;
use crate::transform::WriteMode;

#[derive(Args)]
pub(in crate::cli) struct ImportArguments {
    pub handle: Handle,
    /// CSV, JSON, Excel, Parquet or Arrow files, folders, globs, URLs, or - for standard input; or one Delta table, Iceberg table, database URL or connection
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// What becomes of what the dataset holds; needed if it exists
    #[arg(long, value_enum)]
    pub mode: Option<Mode>,
    /// The columns that are unique and non-null together; the table keeps them
    #[arg(long, value_delimiter = ',', value_name = "COLUMNS", conflicts_with = "files")]
    pub keys: Vec<String>,
    /// With --mode merge: the columns that order the rows of one key; the greatest wins
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "COLUMNS",
        conflicts_with = "files",
        required_if_eq("mode", "merge")
    )]
    pub sequence_by: Vec<String>,
    /// With --mode merge: an SQL condition that is true for a row which deletes its key
    #[arg(long, value_name = "CONDITION", requires = "sequence_by")]
    pub delete_when: Option<String>,
    /// What to do if the columns are not the table's: fail, add_columns or allow [default: lakeform.toml's, or allow]
    #[arg(long, value_name = "POLICY", conflicts_with = "files")]
    pub on_schema_change: Option<SchemaPolicy>,
    /// Keep the files as they are, in a file dataset
    #[arg(long)]
    pub files: bool,
    /// Append a file even if its content was imported before
    #[arg(long, conflicts_with = "files")]
    pub again: bool,
    /// The table to read in a database: TABLE or SCHEMA.TABLE
    #[arg(long, value_name = "NAME", conflicts_with_all = ["files", "query"])]
    pub table: Option<String>,
    /// The SELECT to read in a database
    #[arg(long, value_name = "SQL", conflicts_with = "files")]
    pub query: Option<String>,
    /// The version of a Delta table, or the snapshot of an Iceberg one [default: the latest]
    #[arg(long, value_name = "N", conflicts_with = "files")]
    pub version: Option<i64>,
    /// How long a web server may stay silent [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = crate::text::parse_duration)]
    pub timeout: Option<std::time::Duration>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[group(conflicts_with = "files")]
#[command(next_help_heading = "Reading text and Excel, where detection is not enough")]
pub(in crate::cli) struct Reading {
    /// One character, `tab` or `space`
    #[arg(long, value_name = "CHAR")]
    separator: Option<String>,
    /// The character around a field, or `none` [default: "]
    #[arg(long, value_name = "CHAR")]
    quote: Option<String>,
    /// The character that makes text of a quote, a separator or a line break, such as \
    #[arg(long, value_name = "CHAR")]
    escape: Option<char>,
    /// Such as windows-1251 or shift_jis
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// A word that means missing in every column, text too; may be repeated
    #[arg(long, value_name = "WORD", allow_negative_numbers = true)]
    null: Vec<String>,
    /// Such as zip=str or 'price=decimal[10,2]'; may be repeated
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = column_and_type)]
    types: Vec<(String, String)>,
    /// Such as %d/%m/%Y or %Y%m%d
    #[arg(long, value_name = "PATTERN")]
    date_format: Option<String>,
    /// The mark before a fraction: . or ,
    #[arg(long, value_name = "CHAR")]
    decimal: Option<char>,
    /// The number of lines above the header
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// The number of lines below the table
    #[arg(long, value_name = "N")]
    skip_footer: Option<usize>,
    /// The first line is a row
    #[arg(long)]
    no_header: bool,
    /// The sheet of a workbook [default: its first]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Whether key=value folders add columns [default: to a new dataset, or one that has them]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    folder_columns: Option<bool>,
}

fn column_and_type(text: &str) -> Result<(String, String), &'static str> {
    let (column, dtype) = text.rsplit_once('=').ok_or("write it as COLUMN=TYPE")?;
    Ok((column.to_owned(), dtype.to_owned()))
}

impl From<Reading> for ReadOptions {
    fn from(given: Reading) -> Self {
        Self {
            separator: given.separator,
            quote: given.quote,
            escape: given.escape,
            encoding: given.encoding,
            null: given.null,
            types: given.types.into_iter().collect(),
            date_format: given.date_format,
            decimal: given.decimal,
            skip_rows: given.skip_rows,
            skip_footer: given.skip_footer,
            no_header: given.no_header,
            sheet: given.sheet,
            folder_columns: given.folder_columns,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(in crate::cli) enum Mode {
    Replace,
    Append,
    Upsert,
    Merge,
}

impl From<Mode> for WriteMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Replace => Self::Replace,
            Mode::Append => Self::Append,
            Mode::Upsert | Mode::Merge => Self::Upsert,
        }
    }
}

#[derive(Args)]
pub(in crate::cli) struct ExportArguments {
    /// project.slug[:branch][@snapshot]
    #[arg(value_name = "HANDLE")]
    pub dataset: String,
    /// A .parquet, .arrow, .xlsx, .csv, .tsv, .json or .jsonl file, text also with .gz or .zst; - for standard output; for a file dataset, a new folder; with --table, a database URL or connection
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    /// The table to write in a database: TABLE or SCHEMA.TABLE
    #[arg(long, value_name = "NAME", conflicts_with_all = ["format", "escape_formulas"])]
    pub table: Option<String>,
    /// What becomes of that table's rows; needed if it exists
    #[arg(long, value_enum, requires = "table")]
    pub mode: Option<TableMode>,
    /// Write what changed in HANDLE@A..B, with a column _change_type
    #[arg(long)]
    pub changes: bool,
    /// The format of standard output [default: csv]
    #[arg(long, value_parser = ["csv", "tsv", "json", "jsonl", "parquet", "arrow", "xlsx"])]
    pub format: Option<String>,
    /// Pass the rows through the column script in this file
    #[arg(long, value_name = "SCRIPT")]
    pub apply: Option<PathBuf>,
    /// Put an apostrophe before text that a spreadsheet would run as a formula
    #[arg(long)]
    pub escape_formulas: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(in crate::cli) enum TableMode {
    Replace,
    Append,
    Sync,
}

impl From<TableMode> for ExportMode {
    fn from(mode: TableMode) -> Self {
        match mode {
            TableMode::Replace => Self::Replace,
            TableMode::Append => Self::Append,
            TableMode::Sync => Self::Sync,
        }
    }
}

#[derive(Args)]
pub(in crate::cli) struct DeleteArguments {
    pub handle: Handle,
    /// An SQL condition, such as "email = 'a@example.com'"
    #[arg(long = "where", value_name = "CONDITION")]
    pub condition: String,
    #[command(flatten)]
    pub dry_run: DryRun,
}

#[derive(Args)]
#[command(group(clap::ArgGroup::new("change").required(true).multiple(true).args(["rename", "retype"])))]
pub(in crate::cli) struct AlterArguments {
    pub handle: Handle,
    pub column: String,
    /// The column's new name
    #[arg(long, value_name = "NAME")]
    pub rename: Option<String>,
    /// Its new type, as lakeform.schema spells it, such as i64 or 'decimal[12, 2]'
    #[arg(long, value_name = "TYPE")]
    pub retype: Option<String>,
    /// Accept values that the new type rounds or spells otherwise
    #[arg(long, requires = "retype")]
    pub allow_loss: bool,
    /// Go on though an incremental reader will lose its place
    #[arg(long)]
    pub force: bool,
}
