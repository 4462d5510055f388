//! Takes rows out of a table by their keys, or as a change feed lists them.

use std::sync::Arc;

use lakeform_syntax::suggest::quoted;
use polars::prelude::*;

use super::{OldContent, SharedDraft, WrittenDraft};
use crate::check::sample;
use crate::engine;
use crate::error::{Result, bail};
use crate::plan::RowOrder;
use crate::schema::{TableSchema, common_type, conform, require_columns, type_name};
use crate::store::{
    CHANGE_TYPE, ChangeType, DatasetKind, ListedBy, ListedRows, Part, scan_parts, total_rows, write_parts,
};
use crate::text;

impl SharedDraft {
    pub fn delete_keys(&self, frame: LazyFrame) -> Result<()> {
        self.require_plain("delete_keys")?;
        let (_open, given) = (self.open_write(), self.report(engine::schema_of(&frame))?);
        let columns = self.edit(|draft| draft.begin_with(OldContent::Stays)?.key_columns(&given))?;
        let (keys, schema) = self.set_aside(conform(frame, &given, &columns), &columns)?;
        self.edit(|draft| draft.begun().remove_keys(scan_parts(&keys, &schema)?, &columns))
    }

    pub fn apply_changes(&self, frame: LazyFrame) -> Result<()> {
        self.require_plain("apply_changes")?;
        let (_open, given) = (self.open_write(), self.report(engine::schema_of(&frame))?);
        self.report(require_change_type(&given))?;
        let (changes, schema) = self.set_aside(frame, &given)?;
        self.edit(|draft| draft.begin_with(OldContent::Stays)?.apply_changes(&changes, &schema))
    }

    /// Runs a user's plan once, and outside the lock, for rows that are then read several times.
    fn set_aside(&self, frame: LazyFrame, given: &Schema) -> Result<(Vec<Part>, Arc<TableSchema>)> {
        let schema = self.report(TableSchema::new(given, &[], None).map(Arc::new))?;
        Ok((self.report(write_parts(frame, &schema, self.run().scratch()))?, schema))
    }
}

impl WrittenDraft {
    /// The columns of a frame of keys that `delete_keys` needs.
    fn key_columns(&self, given: &Schema) -> Result<Schema> {
        self.require_table("delete_keys")?;
        if self.keys().is_empty() {
            bail!(InvalidArgument, "`delete_keys` matches rows by key; give the output `keys = [..]`");
        }
        require_columns(given, self.keys(), "keys")?;
        Ok(given.try_project(self.keys())?)
    }

    pub(super) fn require_table(&self, method: &str) -> Result<()> {
        if self.base().is_some_and(|base| base.kind() != DatasetKind::Table) {
            bail!(
                Unsupported,
                "`{method}` works on tables, and this is a file dataset; delete and write its files"
            );
        }
        Ok(())
    }

    /// Takes out the old rows, and those written so far, that have the keys of `rows`.
    pub(super) fn remove_keys(&mut self, rows: LazyFrame, given: &Schema) -> Result<()> {
        let schema =
            match (self.rows.schema.clone(), self.base().map(|base| base.schema()).transpose()?.flatten()) {
                (Some(schema), _) => schema,
                (None, Some(held)) => self.make_room_for(&held)?,
                (None, None) => return Ok(()),
            };
        let columns = schema.logical()?.try_project(self.keys())?;
        let (keys, scratch) = (as_held(rows, given, &columns)?, self.target.run.scratch());
        let keys = write_parts(keys, &Arc::new(schema.narrowed_to(&columns)), scratch)?;
        if !keys.is_empty() && !self.rows.parts.is_empty() {
            let listed = ListedRows::new(ListedBy::Keys, columns, scan_parts(&keys, &schema)?);
            self.rows.parts =
                write_parts(listed.survivors(scan_parts(&self.rows.parts, &schema)?), &schema, scratch)?;
        }
        self.rows.unwanted.extend(keys);
        self.rows.has_listed = true;
        Ok(())
    }

    /// `changes` have a `_change_type`. All that they remove goes first.
    fn apply_changes(&mut self, changes: &[Part], schema: &TableSchema) -> Result<()> {
        use ChangeType::*;
        self.require_table("apply_changes")?;
        let (changes, mut given) = (scan_parts(changes, schema)?, schema.logical()?);
        given.shift_remove(CHANGE_TYPE);
        if let Some(strays) = sample(changes.clone().filter(is_any_of(&ChangeType::ALL).not()))? {
            bail!(
                InvalidData,
                "`{CHANGE_TYPE}` must be one of {}\n{strays}",
                quoted(ChangeType::ALL.map(ChangeType::name))
            );
        }
        let side = |kinds| changes.clone().filter(is_any_of(kinds)).drop(by_name([CHANGE_TYPE], true, false));
        let (inserted, sink) = self.plan_write(side(&[Insert, UpdatePostimage]), &given, RowOrder::Fixed)?;
        engine::run_sinks(vec![sink])?;
        if !self.keys().is_empty() {
            self.remove_keys(changes, &schema.logical()?)?;
        } else if let Some(table) = self.rows.schema.clone() {
            if self.rows.has_swapped() {
                bail!(
                    InvalidArgument,
                    "without `keys`, `apply_changes` cannot follow `replace_where`; call it first"
                );
            }
            let removed = conform(side(&[Delete, UpdatePreimage]), &given, &table.logical()?);
            self.rows.unwanted.extend(write_parts(removed, &table, self.target.run.scratch())?);
            (self.rows.has_listed, self.rows.has_plain_write) = (true, true);
        }
        self.rows.parts.extend(inserted.written()?);
        Ok(())
    }

    /// A row to remove that is not there means that the output has drifted from its input.
    pub(super) fn check_copies(&self) -> Result<()> {
        let (Some(listed), Some(written)) = (self.removal()?.listed, self.rows.scan()?) else {
            return Ok(());
        };
        if listed.by != ListedBy::WholeRows {
            return Ok(());
        }
        let found = match self.old_rows(&written.schema, &[], Some(&listed))? {
            Some(old) => engine::count(listed.casualties(old))?,
            None => 0,
        };
        match total_rows(&self.rows.unwanted) - found {
            0 => Ok(()),
            absent => bail!(
                NeedsFullRefresh,
                "`apply_changes` would remove {} that the table did not have when the run began. Without `keys`, a removed \
                 row must equal a stored one in every column; give the output `keys = [..]`, or start over with \
                 `--full-refresh`",
                text::count(absent, "row")
            ),
        }
    }
}

fn require_change_type(given: &Schema) -> Result<()> {
    require_columns(given, &[CHANGE_TYPE.to_owned()], "apply_changes")?;
    match given.try_get(CHANGE_TYPE)? {
        DataType::String | DataType::Categorical(..) | DataType::Enum(..) => Ok(()),
        other => bail!(Schema, "`{CHANGE_TYPE}` is {}, and must be text", type_name(other)),
    }
}

fn is_any_of(kinds: &[ChangeType]) -> Expr {
    let is =
        |kind: &ChangeType| engine::column(CHANGE_TYPE).cast(DataType::String).eq_missing(lit(kind.name()));
    kinds.iter().map(is).fold(lit(false), Expr::or)
}

/// The keys in the table's types, which they do not widen. One that those cannot hold is of no row.
fn as_held(rows: LazyFrame, given: &Schema, held: &Schema) -> Result<LazyFrame> {
    let mut common = Schema::default();
    for (name, dtype) in held.iter() {
        let other = given.try_get(name)?;
        let Some(both) = common_type(dtype, other) else {
            bail!(
                Schema,
                "the key `{name}` is {} in the table and {} here; cast it",
                type_name(dtype),
                type_name(other)
            );
        };
        common.insert(name.clone(), both);
    }
    let mut keys = conform(rows, given, &common);
    for ((name, dtype), both) in
        held.iter().zip(common.iter_values()).filter(|((_, dtype), both)| dtype != both)
    {
        let narrow = engine::column(name).cast(dtype.clone());
        keys = keys.filter(narrow.clone().cast(both.clone()).eq(engine::column(name))).with_column(narrow);
    }
    Ok(keys)
}
