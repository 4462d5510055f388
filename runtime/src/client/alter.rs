//! Renames or retypes a stored column. Every row is written again, so that all of a snapshot's files agree.

use std::sync::Arc;

use polars::prelude::{Column, DataType, Expr, Field, LazyFrame, PolarsError, Schema, lit};

use super::Client;
use crate::build::OutputReport;
use crate::check::sample;
use crate::engine;
use crate::error::{About, Result, bail};
use crate::formats::parse_texts;
use crate::handle::Handle;
use crate::schema::{TableSchema, require_columns, type_name};
use crate::store::{Change, Claimant, Commit, Contents, Operation, Store, Update, total_rows, write_parts};

pub(crate) struct Alteration {
    pub column: String,
    pub name: Option<String>,
    pub dtype: Option<DataType>,
    /// Whether a value may be one that could not be cast back.
    pub allows_loss: bool,
    /// Whether a reader may lose its place.
    pub is_forced: bool,
}

impl Client {
    pub(crate) fn alter(&self, handle: &Handle, alteration: &Alteration) -> Result<OutputReport> {
        let (lake, handles) = (self.lake()?, std::slice::from_ref(handle));
        let _claim = lake.claim(handles, Claimant::Import)?;
        let Some(pin) = lake.pin(handles, &[])?.pop().flatten() else { return Err(lake.missing(handle)) };
        let Some((table, old)) =
            pin.contents.clone().and_then(|table| Some((table.clone(), table.recorded_schema()?)))
        else {
            bail!(InvalidArgument, "`{handle}` is not a table, so it has no columns to change");
        };
        if pin.checkpoint.as_ref().is_some_and(|run| run.code.is_auto) {
            bail!(
                InvalidArgument,
                "`{handle}` is maintained; change the column in its query, and the next build writes it anew"
            );
        }
        let scratch = lake.scratch()?;
        let (operation, schema, rows) = alteration.applied_to(&*table, &old).in_dataset(handle)?;
        for (reader, has_read_all) in lake.readers_of(handle)?.into_iter().filter(|_| !alteration.is_forced) {
            let (problem, remedy) = match (operation, has_read_all) {
                (Operation::Convert, _) => {
                    ("has read the old values of", "give `--force`, and then build it with `--full-refresh`")
                }
                (_, false) => ("has not read all of", "build it first, or give `--force`"),
                _ => continue,
            };
            bail!(
                Conflict,
                "the transform that writes `{reader}` {problem} `{handle}`, and would lose its place; {remedy}"
            );
        }
        let parts = write_parts(rows, &schema, scratch.path()).in_dataset(handle)?;
        let count = total_rows(&parts);
        let update = Update::new(handle.clone(), Some(pin), Some(Change::Columns(operation, schema, parts)));
        let committed = lake.commit(Commit { is_amendment: true, ..Commit::by("alter", update) })?;
        Ok(OutputReport::new(handle, (count, 0), &committed.into_iter().next().unwrap_or_default()))
    }
}

impl Alteration {
    fn applied_to(
        &self,
        table: &dyn Contents,
        old: &TableSchema,
    ) -> Result<(Operation, Arc<TableSchema>, LazyFrame)> {
        let (column, mut columns, mut rows) = (&self.column, old.logical()?, table.scan(&[])?);
        require_columns(&columns, std::slice::from_ref(column), "alter")?;
        let (held, is_key) = (columns.try_get(column)?.clone(), old.keys.contains(column));
        let (name, dtype) = (self.name.as_ref().unwrap_or(column), self.dtype.as_ref().unwrap_or(&held));
        if name == column && *dtype == held {
            bail!(InvalidArgument, "`{column}` has that name and type already");
        }
        let is_taken = |other: &str| other != column && other.to_lowercase() == name.to_lowercase();
        if name.is_empty() || columns.iter_names().any(|other| is_taken(other)) {
            bail!(InvalidArgument, "the name `{name}` is empty or another column's; choose another");
        }
        for tombstones in table.tombstones()? {
            if is_key || tombstones.schema.logical()?.contains(column) {
                bail!(
                    Unsupported,
                    "it remembers deleted keys by `{column}`, and would forget them; keep that column as it is, or load the table anew"
                );
            }
        }
        let mut operation = Operation::Alter;
        if *dtype != held {
            let new;
            (new, operation) = self.retyped(&rows, &held, dtype, is_key)?;
            rows = rows.with_column(new);
            columns.insert(column.into(), dtype.clone());
        }
        let renamed = |own: &str| if own == column { name.clone() } else { own.to_owned() };
        let rows = rows
            .select(Vec::from_iter(columns.iter_names().map(|own| engine::column(own).alias(renamed(own)))));
        let columns: Schema = columns.into_iter().map(|(own, dtype)| (renamed(&own).into(), dtype)).collect();
        let keys = Vec::from_iter(old.keys.iter().map(|key| renamed(key)));
        Ok((operation, Arc::new(TableSchema::new(&columns, &keys, Some(old))?), rows))
    }

    /// The column in its new type, and whether that keeps each value.
    fn retyped(
        &self,
        rows: &LazyFrame,
        held: &DataType,
        wanted: &DataType,
        is_key: bool,
    ) -> Result<(Expr, Operation)> {
        let (column, value, to) = (&self.column, || engine::column(&self.column), type_name(wanted));
        let values = rows.clone().select([value()]).filter(value().is_not_null());
        let (new, is_changed) = if held.is_string() && (wanted.is_temporal() || wanted.is_bool()) {
            // Polars' cast reads few of the ways in which these are written.
            let (dtype, field) = (wanted.clone(), Field::new(column.into(), wanted.clone()));
            let parse = move |texts: Column| match parse_texts(texts.as_materialized_series(), &dtype) {
                Ok(values) => Ok(values.into()),
                Err(error) => Err(PolarsError::ComputeError(error.to_string().into())),
            };
            let new = value().map(parse, move |_, _| Ok(field.clone()));
            // Two spellings of one key would become the same.
            let is_merged =
                if is_key { value().n_unique().over([new.clone()])?.gt(lit(1)) } else { lit(false) };
            (new.clone(), new.is_null().or(is_merged))
        } else {
            let cast = value().cast(wanted.clone());
            if let Some(strays) = sample(values.clone().filter(cast.clone().is_null()))? {
                bail!(
                    InvalidData,
                    "some values of `{column}` cannot become {to}; correct or delete their rows\n{strays}"
                );
            }
            let keeps_all = held.is_null() || wanted.is_string();
            let is_changed =
                if keeps_all { lit(false) } else { cast.cast(held.clone()).neq_missing(value()) };
            (value().strict_cast(wanted.clone()), is_changed)
        };
        match sample(values.filter(is_changed))? {
            None => Ok((new, Operation::Alter)),
            Some(_) if self.allows_loss && !is_key => Ok((new, Operation::Convert)),
            Some(changed) => {
                let remedy =
                    if is_key { "a key must keep its values" } else { "`--allow-loss` accepts that" };
                bail!(
                    InvalidData,
                    "some values of `{column}` would not be the same as {to}; {remedy}\n{changed}"
                )
            }
        }
    }
}
