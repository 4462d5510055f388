//! The rows that a run has staged for a table.

use std::sync::Arc;

use lakeform_syntax::suggest::quoted;
use polars::prelude::*;

use super::{Keys, WrittenDraft};
use crate::check::sample;
use crate::engine;
use crate::error::{Result, bail};
use crate::plan::RowOrder;
use crate::schema::{TableSchema, conform, holds, nearest_in_iceberg, require_columns, widen};
use crate::store::{
    Base, Contents, DatasetKind, ListedBy, ListedRows, Part, PendingParts, Removal, Table, TableChange,
    scan_parts, total_rows, write_parts,
};
use crate::transform::WriteMode;

#[derive(Default)]
pub(super) struct StagedRows {
    /// The table's schema after the writes so far.
    pub schema: Option<Arc<TableSchema>>,
    pub parts: Vec<Part>,
    /// Earlier parts that `replace_where` rewrote. Their keys still count as upserted.
    superseded: Vec<Part>,
    /// The old rows that `replace_where` took out.
    swapped: Option<Expr>,
    /// `None` before the first write.
    order: Option<RowOrder>,
    /// Whether rows were written without taking out those that they stand for.
    pub has_plain_write: bool,
    /// The keys of old rows that go or, if the table has no keys, those rows.
    pub unwanted: Vec<Part>,
    /// Whether rows were listed for that, be they none.
    pub has_listed: bool,
    pub tombstones: Vec<Part>,
}

impl StagedRows {
    pub fn is_untouched(&self) -> bool {
        self.schema.is_none()
    }

    pub fn has_swapped(&self) -> bool {
        self.swapped.is_some()
    }

    pub fn order(&self) -> RowOrder {
        self.order.unwrap_or(RowOrder::Fixed)
    }

    /// For the rows of one task, whose place among the tasks means nothing.
    pub fn join_order(&mut self, order: RowOrder) {
        self.order = self.order.filter(|held| *held == RowOrder::Fixed).or(Some(order));
    }

    pub fn count(&self) -> u64 {
        total_rows(&self.parts)
    }

    pub fn into_parts(self) -> Option<(Arc<TableSchema>, Vec<Part>)> {
        Some((self.schema?, self.parts))
    }

    /// The rows written so far.
    pub fn scan(&self) -> Result<Option<Table>> {
        let Some(schema) = &self.schema else {
            return Ok(None);
        };
        Ok(Some(Table {
            plan: scan_parts(&self.parts, schema)?,
            schema: schema.logical()?,
            rows: Some(self.count()),
        }))
    }
}

impl WrittenDraft {
    /// Settles the schema before any data is read. With the files comes the schema that `schema = R` declares.
    pub(super) fn open_parts(
        &mut self,
        given: &Schema,
        order: RowOrder,
    ) -> Result<(PendingParts, Option<Schema>)> {
        let declared = self
            .target
            .contract
            .as_ref()
            .map(|contract| contract.require_writable(given).map(|()| contract.schema()))
            .transpose()?;
        let written = declared.as_ref().unwrap_or(given);
        // A column of nulls would cost every later scan its place in the file's footer.
        let schema = Arc::new(self.make_room_for(written)?.narrowed_to(written));
        // One write comes after another, whatever the order inside each.
        self.rows.order = Some(if self.rows.order.is_none() { order } else { RowOrder::Fixed });
        Ok((PendingParts::new(schema, self.target.run.scratch())?, declared))
    }

    pub(super) fn plan_write(
        &mut self,
        frame: LazyFrame,
        given: &Schema,
        order: RowOrder,
    ) -> Result<(PendingParts, LazyFrame)> {
        let (parts, declared) = self.open_parts(given, order)?;
        let declared = declared.as_ref().unwrap_or(given);
        let sink = parts.sink(conform(frame, given, declared), declared)?;
        Ok((parts, sink))
    }

    /// The table's schema once it also holds rows of these columns.
    pub(super) fn make_room_for(&mut self, given: &Schema) -> Result<Arc<TableSchema>> {
        let (base, rule) = (self.base(), self.target.schema_rule);
        if let Some(old) = self
            .target
            .previous()
            .filter(|old| rule.applies(base.is_some()) && old.kind() == DatasetKind::Table)
            && let Some(held) = old.schema()?
        {
            rule.require_kept(&self.target.handle, &held, given, base.is_some())?;
        }
        if let Keys::Inherited(keys) = &mut self.target.keys
            && base.is_none()
            && !keys.iter().all(|key| given.contains(key))
        {
            keys.clear();
        }
        require_columns(given, self.keys(), "keys")?;
        let held = match (&self.rows.schema, &base) {
            (Some(schema), _) => Some(schema.logical()?),
            (None, Some(base)) => base.schema()?,
            (None, None) => None,
        };
        let schema = match &held {
            Some(held) if base.as_ref().is_some_and(|base| base.has_only_iceberg_types()) => {
                let as_held = |(name, dtype): (&PlSmallStr, &DataType)| {
                    let nearest = Some(nearest_in_iceberg(dtype));
                    let fitting = nearest.filter(|nearest| {
                        held.get(name).is_some_and(|held| holds(held, nearest) && !holds(held, dtype))
                    });
                    Field::new(name.clone(), fitting.unwrap_or_else(|| dtype.clone()))
                };
                widen(held, &given.iter().map(as_held).collect())?
            }
            Some(held) => widen(held, given)?,
            None => given.clone(),
        };
        let absent: Vec<_> = schema.iter_names().filter(|name| !given.contains(name)).collect();
        if !absent.is_empty() {
            self.target.run.warn(format!(
                "the rows written to `{}` lack {}, which they get as null",
                self.target.handle,
                quoted(absent)
            ));
        }
        let earlier = self.rows.schema.clone().or_else(|| self.target.pinned()?.recorded_schema());
        let schema = Arc::new(TableSchema::new(&schema, self.keys(), earlier.as_deref())?);
        self.rows.schema = Some(schema.clone());
        Ok(schema)
    }

    /// The part of `schema = R` that only the data can break.
    pub(super) fn check_nulls(&self) -> Result<()> {
        let (Some(contract), Some(written)) = (&self.target.contract, self.rows.scan()?) else {
            return Ok(());
        };
        let guarded = contract.guarded_columns();
        if guarded.is_empty() {
            return Ok(());
        }
        let mut rows_before = 0;
        for chunk in engine::Stream::start(written.plan.select(engine::columns(&guarded)))? {
            let chunk = chunk?;
            contract.require_filled(&chunk, rows_before)?;
            rows_before += chunk.height();
        }
        Ok(())
    }

    pub(super) fn add_parts(&mut self, parts: Vec<Part>) {
        self.rows.has_plain_write = true;
        self.rows.parts.extend(parts);
    }

    /// The first step of `replace_where`.
    pub(super) fn plan_swap(
        &mut self,
        predicate: &Expr,
        frame: LazyFrame,
        given: &Schema,
        order: RowOrder,
    ) -> Result<(PendingParts, LazyFrame)> {
        self.require_table("replace_where")?;
        if engine::reach(predicate, given)? != engine::Reach::Row {
            bail!(
                InvalidArgument,
                "the predicate of `replace_where` must judge each row alone; compute an aggregate first and pass it with `lit(..)`"
            );
        }
        self.plan_write(frame, given, order)
    }

    pub(super) fn swap(&mut self, predicate: Expr, parts: Vec<Part>) -> Result<()> {
        let Some(schema) = self.rows.schema.clone() else {
            return Ok(());
        };
        // A row that the predicate cannot judge is outside it.
        let is_outside = predicate.clone().fill_null(lit(false)).not();
        if let Some(strays) = sample(scan_parts(&parts, &schema)?.filter(is_outside.clone()))? {
            bail!(
                InvalidData,
                "some rows given to `replace_where` are outside its predicate; filter them out, or widen it\n{strays}"
            );
        }
        if !self.rows.parts.is_empty() {
            let staying = scan_parts(&self.rows.parts, &schema)?.filter(is_outside);
            let staying = write_parts(staying, &schema, self.target.run.scratch())?;
            self.rows.superseded.extend(std::mem::replace(&mut self.rows.parts, staying));
        }
        self.rows.parts.extend(parts);
        self.rows.swapped = Some(match self.rows.swapped.take() {
            Some(earlier) => earlier.or(predicate),
            None => predicate,
        });
        Ok(())
    }

    pub(super) fn removal(&self) -> Result<Removal> {
        let StagedRows { schema, parts, superseded, unwanted, swapped, .. } = &self.rows;
        let mut listed = unwanted.clone();
        if self.mode.get() == WriteMode::Upsert {
            listed.extend(superseded.iter().chain(parts).cloned());
        }
        let Some(schema) = schema.as_ref().filter(|_| !listed.is_empty()) else {
            return Ok(Removal { matching: swapped.clone(), listed: None });
        };
        let (by, columns) = match self.keys() {
            [] => (ListedBy::WholeRows, schema.logical()?),
            keys if unwanted.is_empty() => (ListedBy::UpsertedKeys, schema.logical()?.try_project(keys)?),
            keys => (ListedBy::Keys, schema.logical()?.try_project(keys)?),
        };
        let listed = ListedRows::new(by, columns, scan_parts(&listed, schema)?);
        Ok(Removal { matching: swapped.clone(), listed: Some(listed) })
    }

    /// The rows that the table had, with these `columns`. Only the `wanted` ones are filled, and none wanted means all.
    /// Rows that cannot be among those of `near` may be left out.
    pub(super) fn old_rows(
        &self,
        columns: &Schema,
        wanted: &[String],
        near: Option<&ListedRows>,
    ) -> Result<Option<LazyFrame>> {
        let Some(base) = self.base() else {
            return Ok(None);
        };
        let Some(mut held) = base.schema()? else {
            return Ok(None);
        };
        let wanted: Vec<String> = wanted.iter().filter(|name| held.contains(name)).cloned().collect();
        let mut rows = match near {
            Some(listed) => base.scan_near(&wanted, &listed.vicinity()?)?,
            None => base.scan(&wanted)?,
        };
        if !wanted.is_empty() {
            (rows, held) = (rows.select(engine::columns(&wanted)), held.try_project(&wanted)?);
        }
        Ok(Some(conform(rows, &held, columns)))
    }

    /// Those of the `old_rows` that stay, with the columns of `written`.
    pub(super) fn survivors(
        &self,
        written: &Table,
        wanted: &[String],
        near: Option<&ListedRows>,
    ) -> Result<Option<LazyFrame>> {
        let wanted = if self.rows.swapped.is_some() { &[] } else { wanted };
        self.old_rows(&written.schema, wanted, near)?
            .map(|rows| Ok(self.removal()?.survivors(rows)))
            .transpose()
    }

    /// The table as the writes so far leave it, or `None` if no rows were written.
    pub(super) fn current_rows(&self) -> Result<Option<Arc<dyn Contents>>> {
        let Some(written) = self.rows.scan()? else {
            return Ok(None);
        };
        let rows = match self.base() {
            None => written.rows,
            Some(base) if self.removal()?.is_empty() => Some(base.count()? + self.rows.count()),
            Some(_) => None,
        };
        let plans = self.survivors(&written, &[], None)?.into_iter().chain([written.plan]).collect();
        Ok(Some(Arc::new(Table {
            plan: engine::chain(plans, &written.schema)?,
            schema: written.schema,
            rows,
        })))
    }

    pub(super) fn rows_change(&self) -> Result<Option<TableChange>> {
        let Some(schema) = self.rows.schema.clone() else {
            return Ok(None);
        };
        let base = if self.keeps_old() { Base::KeepExcept(self.removal()?) } else { Base::Discard };
        Ok(Some(TableChange {
            schema,
            base,
            parts: self.rows.parts.clone(),
            order: self.rows.order(),
            tombstones: self.rows.tombstones.clone(),
        }))
    }
}
