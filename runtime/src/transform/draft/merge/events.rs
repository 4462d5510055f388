//! Puts new events among those that a table has seen of the same keys: its rows, and its tombstones.
//!
//! The result rests only on the set of all events, so it is the same however they are batched, ordered or repeated.

use lakeform_syntax::suggest::quoted;
use polars::prelude::*;

use super::tombstones::Tombstones;
use super::{Merge, Sequence, VALID_FROM, VALID_TO};
use crate::check::sample;
use crate::engine::{self, column};
use crate::error::{Result, bail};
use crate::schema::{conform, row_identity};
use crate::store::{ListedBy, ListedRows};

const IS_DELETE: &str = "\0lakeform is delete";
const IS_NEW: &str = "\0lakeform is new";
/// Equal for equal rows, and null for a delete: only its key and its sequence are remembered.
const CONTENT: &str = "\0lakeform content";
/// Whether the next event is of the same key.
const HAS_NEXT: &str = "\0lakeform has next";
/// Whether the event before or after it has the same key and sequence.
const IS_TIED: &str = "\0lakeform is tied";

impl Merge<'_> {
    pub(super) fn keep_latest(mut self, sequence: &Sequence) -> Result<()> {
        let tombstones = Tombstones::of(&self, sequence)?;
        let events = self.events(sequence, &tombstones, &self.payload(false))?;
        let winners = events.clone().filter(column(HAS_NEXT).not());
        self.refuse_ties(sequence, &events, winners.clone())?;
        let winners = winners.filter(column(IS_NEW));
        let deletes = winners.clone().filter(column(IS_DELETE));
        if sequence.delete_when.is_some() {
            self.table.remove_keys(deletes.clone(), &engine::schema_of(&deletes)?.as_ref().clone())?;
            self.table.rows.tombstones = tombstones.write(deletes, self.table.target.run.scratch())?;
        }
        self.write(winners.filter(column(IS_DELETE).not()))
    }

    pub(super) fn keep_versions(mut self, sequence: &Sequence) -> Result<()> {
        const END: &str = "\0lakeform end";
        let tombstones = Tombstones::of(&self, sequence)?;
        let events = self.events(sequence, &tombstones, &self.payload(true))?;
        self.refuse_ties(sequence, &events, events.clone())?;
        if sequence.delete_when.is_some() {
            let deletes = events.clone().filter(column(IS_NEW).and(column(IS_DELETE)));
            self.table.rows.tombstones = tombstones.write(deletes, self.table.target.run.scratch())?;
        }
        let start = column(&sequence.by[0]).cast(self.columns.try_get(VALID_FROM)?.clone());
        let (next, old_end) = (start.clone().shift(lit(-1)), column(VALID_TO));
        // A span never grows, so a version that was erased leaves a gap.
        let is_cut = column(HAS_NEXT).and(old_end.clone().is_null().or(next.clone().lt(old_end.clone())));
        let spans = events.with_columns([
            start.alias(VALID_FROM),
            when(is_cut).then(next).otherwise(old_end.clone()).alias(END),
        ]);
        let has_changed = column(IS_NEW).or(column(END).neq_missing(old_end));
        self.write(
            spans.filter(column(IS_DELETE).not().and(has_changed)).with_column(column(END).alias(VALID_TO)),
        )
    }

    /// Each distinct event of the written keys, in order of key and sequence, with the table's columns and our own.
    fn events(&self, sequence: &Sequence, tombstones: &Tombstones, payload: &Schema) -> Result<LazyFrame> {
        let (written, given) = (self.written.plan.clone(), &self.written.schema);
        for (option, names) in [("keys", self.identity), ("sequence_by", &sequence.by)] {
            let has_null = names.iter().map(|name| column(name).is_null()).fold(lit(false), Expr::or);
            if let Some(rows) = sample(written.clone().filter(has_null))? {
                bail!(
                    InvalidData,
                    "`{option}` ({}) is null in some rows; fill it, or filter those rows out\n{rows}",
                    quoted(names)
                );
            }
        }
        let is_delete =
            sequence.delete_when.as_ref().map_or(Ok(lit(false)), |when| when.on(given, "delete_when"))?;
        let [given, columns] = [given, &self.columns].map(|columns| {
            let mut marked = columns.clone();
            marked.insert(IS_DELETE.into(), DataType::Boolean);
            marked
        });
        let new = engine::collect(conform(
            written.with_column(is_delete.fill_null(lit(false)).alias(IS_DELETE)),
            &given,
            &columns,
        ))?
        .lazy();

        let key_columns = self.columns.try_project(self.identity)?;
        let keys = ListedRows::new(ListedBy::Keys, key_columns, new.clone());
        let (yes, no) = (|name| lit(true).alias(name), |name| lit(false).alias(name));
        let mut all = Vec::new();
        if let Some(stored) = self.table.old_rows(&self.columns, &[], Some(&keys))? {
            all.push(
                engine::collect_picked(keys.casualties(stored))?
                    .lazy()
                    .with_columns([no(IS_DELETE), no(IS_NEW)]),
            );
        }
        if let Some((deletes, held)) = tombstones.of_keys(keys.rows)? {
            all.push(conform(deletes, &held, &self.columns).with_columns([yes(IS_DELETE), no(IS_NEW)]));
        }
        all.push(new.with_column(yes(IS_NEW)));

        let place = [self.identity, &sequence.by].concat();
        let content = when(column(IS_DELETE)).then(lit(NULL)).otherwise(row_identity(payload)).alias(CONTENT);
        let distinct = [engine::columns(&place), vec![column(CONTENT)]].concat();
        // The sort is stable, so of equal events the one that the table has comes first, and stays.
        let in_order = SortMultipleOptions::new().with_maintain_order(true);
        let all = engine::collect(
            engine::chain(all, &columns)?.with_column(content).sort_by_exprs(&distinct, in_order),
        )?;
        let distinct = engine::collect(all.lazy().filter(repeats(&distinct, 1).not()))?.lazy();
        let place = engine::columns(&place);
        let marks = [
            repeats(&engine::columns(self.identity), -1).alias(HAS_NEXT),
            repeats(&place, 1).or(repeats(&place, -1)).alias(IS_TIED),
        ];
        Ok(engine::collect(distinct.with_columns(marks))?.lazy())
    }

    /// Fails if one of the events that `matter` is tied.
    fn refuse_ties(&self, sequence: &Sequence, events: &LazyFrame, matter: LazyFrame) -> Result<()> {
        let tied = engine::collect(matter.filter(column(IS_TIED)).limit(1))?;
        if tied.height() == 0 {
            return Ok(());
        }
        let place = self.columns.try_project([self.identity, &sequence.by].concat())?;
        let rows = ListedRows::new(ListedBy::Keys, place, tied.lazy()).casualties(events.clone());
        let origin = when(column(IS_NEW))
            .then(lit("written"))
            .otherwise(when(column(IS_DELETE)).then(lit("an earlier delete")).otherwise(lit("stored")));
        let shown = self.written.schema.iter_names().map(|name| column(name)).chain([origin.alias("(from)")]);
        bail!(
            InvalidData,
            "different rows have the same key ({}) and the same `sequence_by` ({}), so neither is the later; add a column \
             that tells them apart to `sequence_by`, or keep one\n{}",
            quoted(self.identity),
            quoted(&sequence.by),
            sample(rows.select(shown.collect::<Vec<_>>()))?.unwrap_or_default()
        )
    }
}

/// Whether a row has the values of the one `distance` before it. The first of `columns` is a key, which is never null.
fn repeats(columns: &[Expr], distance: i64) -> Expr {
    let is_same = |values: &Expr| values.clone().eq_missing(values.clone().shift(lit(distance)));
    columns.iter().map(is_same).fold(lit(true), Expr::and)
}
