//! The columns that `key=value` folders add to the files of one read.

use std::collections::BTreeSet;

use polars::prelude::{Column, DataFrame, IntoColumn, IntoLazy, LazyFrame, Scalar, lit};

use super::cells::{self, Cell, ColumnBuilder, ColumnPlan, Evidence, Findings, Habits, Leaf, Vocabulary};
use super::destination::Destination;
use super::folder_value::FolderValue;
use super::names::{Spellings, loosely};
use super::options::Settings;
use crate::engine;
use crate::error::{About, Result};

pub(super) struct FolderColumns<'a> {
    destination: &'a Destination,
    settings: &'a Settings,
    /// For each file, the values that it gets.
    values: Vec<Vec<FolderValue>>,
    findings: Vec<Findings>,
    left_out: BTreeSet<String>,
}

impl<'a> FolderColumns<'a> {
    pub fn new(destination: &'a Destination, settings: &'a Settings) -> Self {
        Self { destination, settings, values: Vec::new(), findings: Vec::new(), left_out: BTreeSet::new() }
    }

    /// Takes the next file, and returns the columns that it gains. One of its `own` is never replaced.
    pub fn add(&mut self, file: &str, own: &[String], spellings: &mut Spellings) -> Vec<String> {
        let mut values = FolderValue::all_in(file);
        values.retain(|value| {
            let (column, is_wanted) =
                (&value.column, value.is_wanted(&self.destination.schema, &self.settings.given));
            let is_own = own.iter().any(|name| loosely(name) == loosely(column));
            if !is_wanted && !is_own && self.settings.given.folder_columns.is_none() {
                self.left_out.insert(column.clone());
            }
            is_wanted && !is_own
        });
        let names = spellings.adopt(values.iter().map(|value| value.column.as_str()));
        let leaves = values.iter().zip(&names).map(|(value, name)| {
            let mut evidence = Evidence::default();
            evidence.see(Cell { text: &value.text, is_quoted: false }, &Vocabulary::of(self.settings), || 1);
            Leaf { name: name.clone(), evidence, target: self.destination.target(name, self.settings) }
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
    pub fn settle(self, warn: &dyn Fn(String)) -> Result<Vec<Vec<Column>>> {
        if !self.left_out.is_empty() {
            warn(format!(
                "the folders name {}, which the table lacks; `--folder-columns yes` adds such columns, and \
                 `--folder-columns no` leaves them out with no warning",
                lakeform_syntax::suggest::quoted(self.left_out)
            ));
        }
        let settled = cells::settle(&self.findings, &Vocabulary::of(self.settings), warn)?;
        let files = self.values.iter().zip(settled).zip(&self.findings);
        files
            .map(|((values, settled), findings)| {
                values
                    .iter()
                    .zip(&settled.plans)
                    .map(|(value, plan)| typed(value, plan).about(&findings.file))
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

fn typed(value: &FolderValue, plan: &ColumnPlan) -> Result<Column> {
    // A table whose first folder was `month=10` must take `month=01`.
    let is_padded = plan.dtype.is_integer() && value.text.bytes().all(|byte| byte.is_ascii_digit());
    let zeros = value.text.len() - value.text.trim_start_matches('0').len().max(1).min(value.text.len());
    let text = &value.text[if is_padded { zeros } else { 0 }..];
    let mut builder = ColumnBuilder::new(plan, 1)?;
    builder.extend(std::iter::once(Cell { text, is_quoted: false })).map_err(|(_, error)| error)?;
    engine::guarded(|| Ok(builder.finish()?.into_column()))
}
