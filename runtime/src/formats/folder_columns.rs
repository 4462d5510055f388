//! The columns that `key=value` folders stand for, as Hive and Spark write them.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use polars::prelude::{Column, DataFrame, IntoColumn, IntoLazy, LazyFrame, Scalar, lit};

use super::cells::{self, Cell, ColumnBuilder, ColumnPlan, Evidence, Findings, Habits, Leaf, Vocabulary};
use super::names::{Spellings, loosely};
use super::options::Settings;
use super::read::Reader;
use crate::engine;
use crate::error::{About, Result};

const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct FolderValue {
    pub column: String,
    text: String,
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

    pub fn cell(&self) -> Cell<'_> {
        Cell { text: &self.text, is_quoted: false }
    }

    /// As a column of one row.
    fn typed(&self, plan: &ColumnPlan) -> Result<Column> {
        let mut builder = ColumnBuilder::new(plan, 1)?;
        builder.extend(std::iter::once(self.cell())).map_err(|(_, error)| error)?;
        engine::guarded(|| Ok(builder.finish()?.into_column()))
    }
}

/// The folders of all the files of one read.
pub(super) struct FolderColumns<'a> {
    reader: &'a Reader<'a>,
    settings: &'a Settings,
    /// For each file, the values that it gets.
    values: Vec<Vec<FolderValue>>,
    findings: Vec<Findings>,
    left_out: BTreeSet<String>,
}

impl<'a> FolderColumns<'a> {
    pub fn new(reader: &'a Reader<'a>, settings: &'a Settings) -> Self {
        Self { reader, settings, values: Vec::new(), findings: Vec::new(), left_out: BTreeSet::new() }
    }

    /// Takes the next file, and returns the columns that it gains. One of its `own` is never replaced.
    pub fn add(&mut self, file: &str, own: &[String], spellings: &mut Spellings) -> Vec<String> {
        let table = &self.reader.destination.schema;
        let mut values = FolderValue::all_in(file);
        values.retain(|FolderValue { column, .. }| {
            let held = table.iter_names().find(|name| loosely(name) == loosely(column));
            let is_wanted = self.settings.given.folder_columns.unwrap_or(table.is_empty() || held.is_some());
            let is_own = own.iter().any(|name| loosely(name) == loosely(column));
            if !is_wanted && !is_own && self.settings.given.folder_columns.is_none() {
                self.left_out.insert(column.clone());
            }
            is_wanted && !is_own
        });
        let names = spellings.adopt(values.iter().map(|value| value.column.as_str()));
        let leaves = values.iter().zip(&names).map(|(value, name)| {
            let mut evidence = Evidence::default();
            evidence.see(value.cell(), &Vocabulary::of(self.settings), || 1);
            Leaf { name: name.clone(), evidence, target: self.reader.target(name, self.settings) }
        });
        self.findings.push(Findings {
            file: file.to_owned(),
            habits: Habits::English,
            leaves: leaves.collect(),
        });
        self.values.push(values);
        names
    }

    /// For each file, its values as columns of one row. A column's type comes from all the folders.
    pub fn settle(self) -> Result<Vec<Vec<Column>>> {
        if !self.left_out.is_empty() {
            (self.reader.warn)(format!(
                "the folders name {}, which the table lacks; `--folder-columns yes` adds such columns, and \
                 `--folder-columns no` leaves them out with no warning",
                lakeform_syntax::suggest::quoted(self.left_out)
            ));
        }
        let settled = cells::settle(&self.findings, &Vocabulary::of(self.settings), self.reader.warn)?;
        let files = self.values.iter().zip(settled).zip(&self.findings);
        files
            .map(|((values, settled), findings)| {
                values
                    .iter()
                    .zip(&settled.plans)
                    .map(|(value, plan)| value.typed(plan).about(&findings.file))
                    .collect()
            })
            .collect()
    }
}

/// Repeats each of `values` in every row.
pub(super) fn with_values(rows: LazyFrame, values: &[Column]) -> Result<LazyFrame> {
    if values.is_empty() {
        return Ok(rows);
    }
    engine::guarded(|| match engine::in_memory(&rows) {
        Some(frame) => {
            let repeated = values.iter().map(|value| value.new_from_index(0, frame.height()));
            Ok(DataFrame::new(frame.height(), frame.columns().iter().cloned().chain(repeated).collect())?
                .lazy())
        }
        None => {
            let repeated = values.iter().map(|value| {
                Ok(lit(Scalar::new(value.dtype().clone(), value.get(0)?.into_static()))
                    .alias(value.name().clone()))
            });
            Ok(rows.with_columns(repeated.collect::<Result<Vec<_>>>()?))
        }
    })
}
