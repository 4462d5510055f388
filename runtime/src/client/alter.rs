//! Renames or retypes a stored column. Every row is written again, so that all of a snapshot's files agree.

use std::sync::Arc;

use polars::prelude::{DataType, LazyFrame, Schema};

use super::Client;
use crate::build::OutputReport;
use crate::check::sample;
use crate::engine;
use crate::error::{About, Result, bail};
use crate::handle::Handle;
use crate::schema::{TableSchema, require_columns, type_name};
use crate::store::{Change, Claimant, Commit, Contents, Store, Update, total_rows, write_parts};

pub(crate) struct Alteration {
    pub column: String,
    pub name: Option<String>,
    pub dtype: Option<DataType>,
    /// Whether a value may be one that could not be cast back.
    pub allows_loss: bool,
    /// Whether a reader that is behind may lose its place.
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
        if let Some(reader) = lake.reader_behind(handle)?.filter(|_| !alteration.is_forced) {
            bail!(
                Conflict,
                "the transform that writes `{reader}` has not read all of `{handle}`, and would lose its place; build it \
                 first, or give `--force`"
            );
        }
        let scratch = lake.scratch()?;
        let (schema, rows) = alteration.applied_to(&*table, &old).in_dataset(handle)?;
        let parts = write_parts(rows, &schema, scratch.path()).in_dataset(handle)?;
        let count = total_rows(&parts);
        let update = Update::new(handle.clone(), Some(pin), Some(Change::Columns(schema, parts)));
        let committed = lake.commit(Commit { is_amendment: true, ..Commit::by("alter", update) })?;
        Ok(OutputReport::new(handle, (count, 0), &committed.into_iter().next().unwrap_or_default()))
    }
}

impl Alteration {
    fn applied_to(&self, table: &dyn Contents, old: &TableSchema) -> Result<(Arc<TableSchema>, LazyFrame)> {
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
        if *dtype != held {
            self.require_castable(&rows, &held, dtype, is_key)?;
            rows = rows.with_column(engine::column(column).strict_cast(dtype.clone()));
            columns.insert(column.into(), dtype.clone());
        }
        let renamed = |own: &str| if own == column { name.clone() } else { own.to_owned() };
        let rows = rows
            .select(Vec::from_iter(columns.iter_names().map(|own| engine::column(own).alias(renamed(own)))));
        let columns: Schema = columns.into_iter().map(|(own, dtype)| (renamed(&own).into(), dtype)).collect();
        let keys = Vec::from_iter(old.keys.iter().map(|key| renamed(key)));
        Ok((Arc::new(TableSchema::new(&columns, &keys, Some(old))?), rows))
    }

    fn require_castable(
        &self,
        rows: &LazyFrame,
        held: &DataType,
        wanted: &DataType,
        is_key: bool,
    ) -> Result<()> {
        let (column, value, to) = (&self.column, || engine::column(&self.column), type_name(wanted));
        let cast = value().cast(wanted.clone());
        let values = rows.clone().select([value()]).filter(value().is_not_null());
        if let Some(strays) = sample(values.clone().filter(cast.clone().is_null()))? {
            bail!(
                InvalidData,
                "some values of `{column}` cannot become {to}; correct or delete their rows\n{strays}"
            );
        }
        if (is_key || !self.allows_loss)
            && !held.is_null()
            && let Some(changed) = sample(values.filter(cast.cast(held.clone()).neq_missing(value())))?
        {
            let remedy = if is_key { "a key must keep its values" } else { "`--allow-loss` accepts that" };
            bail!(
                InvalidData,
                "some values of `{column}` would not be the same as {to}; {remedy}\n{changed}"
            );
        }
        Ok(())
    }
}
