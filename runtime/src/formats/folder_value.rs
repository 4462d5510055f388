//! A `key=value` folder, as Hive and Spark write it.

use percent_encoding::percent_decode_str;
use polars::prelude::Schema;

use super::ReadOptions;
use super::names::loosely;

const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct FolderValue {
    pub column: String,
    /// Empty for null.
    pub text: String,
}

impl FolderValue {
    /// From the outermost folder. Of two with one key, the inner counts.
    pub fn all_in(path: &str) -> Vec<Self> {
        let mut values: Vec<Self> = Vec::new();
        for value in path.rsplit(std::path::is_separator).skip(1).filter_map(Self::of) {
            if values.iter().all(|inner| inner.column != value.column) {
                values.insert(0, value);
            }
        }
        values
    }

    pub fn of(folder: &str) -> Option<Self> {
        let decoded =
            |text| percent_decode_str(text).decode_utf8().map_or_else(|_| String::from(text), String::from);
        let (key, value) = folder.split_once('=').filter(|(key, _)| !key.trim().is_empty())?;
        Some(Self {
            column: decoded(key),
            text: if value == MISSING { String::new() } else { decoded(value) },
        })
    }

    /// Whether it is a column of rows that go into `table`.
    pub fn is_wanted(&self, table: &Schema, options: &ReadOptions) -> bool {
        let is_held = || table.iter_names().any(|name| loosely(name) == loosely(&self.column));
        options.folder_columns.unwrap_or_else(|| table.is_empty() || is_held())
    }
}
