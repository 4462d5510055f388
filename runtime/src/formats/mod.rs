//! Files in and out.
//!
//! Text is read twice: once to find each column's type from all its values, and once to convert.

mod cells;
mod csv;
mod destination;
mod download;
mod encoding;
#[cfg_attr(not(feature = "excel"), path = "without_excel.rs")]
mod excel;
mod folder_columns;
mod folder_value;
mod formulas;
mod json;
mod names;
mod options;
#[cfg_attr(not(any(feature = "delta", feature = "iceberg")), allow(dead_code))]
mod other_lakes;
mod parallel;
mod read;
mod remote;
mod source;
mod table_folders;
mod write;

use std::path::Path;

pub(crate) use self::cells::parse_texts;
pub(crate) use self::destination::Destination;
pub(crate) use self::download::{Download, Validators};
pub(crate) use self::formulas::Formulas;
pub use self::options::ReadOptions;
pub(crate) use self::other_lakes::{ForeignTable, TableFolder};
pub(crate) use self::read::{Frames, Reader};
pub(crate) use self::source::{Digests, Progress, SourceFile, expand};
pub(crate) use self::write::{rows_as_json, serialize_rows, write_csv, write_file, write_json};
use crate::error::{Result, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Csv,
    Tsv,
    Json,
    JsonLines,
    Parquet,
    Arrow,
    Excel,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Compression {
    Gzip,
    Zstd,
}

const FORMATS: [(&str, Format); 16] = [
    (".csv", Format::Csv),
    (".tsv", Format::Tsv),
    (".tab", Format::Tsv),
    (".json", Format::Json),
    (".jsonl", Format::JsonLines),
    (".ndjson", Format::JsonLines),
    (".parquet", Format::Parquet),
    (".arrow", Format::Arrow),
    (".arrows", Format::Arrow),
    (".feather", Format::Arrow),
    (".ipc", Format::Arrow),
    (".xlsx", Format::Excel),
    (".xlsm", Format::Excel),
    (".xlsb", Format::Excel),
    (".xls", Format::Excel),
    (".ods", Format::Excel),
];
const COMPRESSIONS: [(&str, Compression); 3] =
    [(".gz", Compression::Gzip), (".zst", Compression::Zstd), (".zstd", Compression::Zstd)];

/// What a file's name says of it.
pub(crate) struct FileName {
    pub stem: String,
    format: Format,
    compression: Option<Compression>,
}

impl FileName {
    pub fn parse(path: &Path) -> Result<Self> {
        fn strip<'a, T: Copy>(name: &'a str, table: &[(&str, T)]) -> Option<(&'a str, T)> {
            let lower = name.to_ascii_lowercase();
            let (extension, meaning) = table.iter().find(|(extension, _)| lower.ends_with(extension))?;
            Some((&name[..name.len() - extension.len()], *meaning))
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let compressed = strip(&name, &COMPRESSIONS);
        let Some((stem, format)) = strip(compressed.map_or(&name, |(inner, _)| inner), &FORMATS) else {
            bail!(
                InvalidArgument,
                "the format of {} is not known from its name; use one of {}, with .gz or .zst after it if you wish",
                path.display(),
                FORMATS.map(|(extension, _)| extension).join(", ")
            )
        };
        Ok(Self { stem: stem.to_owned(), format, compression: compressed.map(|(_, how)| how) })
    }
}

/// A sheet of a workbook, as delimited text.
struct SheetText {
    text: SourceFile,
    name: String,
    /// The last line of each range of merged cells, and where it starts.
    merged: Vec<(u64, String)>,
}

impl SheetText {
    const ON_MERGED_CELLS: &str = "only the first cell of each range has its value, and the others are null; unmerge and fill them to repeat it";
}

/// A value or a line as a message may quote it.
fn excerpt(text: &str) -> String {
    crate::text::printable(&text.chars().take(60).collect::<String>())
}
