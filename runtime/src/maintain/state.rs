//! The results that some nodes store from one run to the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use polars::prelude::*;

use super::Maintainer;
use super::keys::KeySet;
use super::lookup::Moment;
use super::strategy::Storage;
use crate::engine;
use crate::error::Result;
use crate::plan::{NodeId, TreeStep};
use crate::schema::TableSchema;
use crate::store::{Part, scan_parts, write_parts};

/// The files of each node that stores its result, by its place in the tree.
pub(crate) type StoredResults = BTreeMap<usize, Vec<Part>>;

/// A result that need not be stored is, if it has no more rows than this, or than this share of the rows below it.
const FEW_ROWS: u64 = 16;
const SMALL_SHARE: f64 = 0.1;
const MARGIN_OF_A_GUESS: f64 = 1.5;

pub(super) struct NodeState {
    old: LazyFrame,
    new: LazyFrame,
    /// Whether `new` is in the order that a full run gives.
    is_in_order: bool,
    /// Those of `new`. `None` if a full run found it too large to store, and has it only in memory.
    parts: Option<Vec<Part>>,
}

impl Maintainer<'_> {
    pub fn resume(&mut self, stored: StoredResults) -> Result<()> {
        for (id, parts) in stored.into_iter().map(|(place, parts)| (NodeId(place), parts)) {
            let rows = read(&parts, &*self.state_columns(id)?)?;
            let is_in_order =
                matches!(&self.tree[id].step, TreeStep::Partitioned(step) if step.keys.is_empty());
            self.states
                .insert(id, NodeState { old: rows.clone(), new: rows, is_in_order, parts: Some(parts) });
        }
        Ok(())
    }

    /// After the run.
    pub fn into_stored(self) -> StoredResults {
        self.states.into_iter().filter_map(|(id, state)| Some((id.0, state.parts?))).collect()
    }

    pub(super) fn store_afresh(&mut self, id: NodeId) -> Result<()> {
        let (node, storage) = (&self.tree[id], self.strategy.storage(id));
        if storage == Storage::Never {
            return Ok(());
        }
        let most = FEW_ROWS.max((self.strategy.rows_below(id, self.inputs) as f64 * SMALL_SHARE) as u64);
        let is_far_too_many = |groups: f64| groups > most as f64 * MARGIN_OF_A_GUESS;
        if storage == Storage::IfSmall && self.likely_groups(id)?.is_some_and(is_far_too_many) {
            return Ok(());
        }
        let rows = match &node.step {
            TreeStep::Totals(totals) => {
                self.tally(id, totals)?.of_rows(self.rows(node.inputs[0], Moment::New, &KeySet::ALL)?)
            }
            _ => self.computed_rows(id, Moment::New, &KeySet::ALL)?,
        };
        let rows = engine::collect(rows)?;
        let is_stored = storage == Storage::Always || rows.height() as u64 <= most;
        let (new, columns) = (rows.clone().lazy(), rows.schema());
        let parts = is_stored.then(|| self.write(new.clone(), columns)).transpose()?;
        self.states.insert(id, NodeState { old: new.clone(), new, is_in_order: true, parts });
        Ok(())
    }

    /// The node's rows, unless it has no stored result that will do.
    pub(super) fn stored_rows(&self, id: NodeId, moment: Moment, keys: &KeySet) -> Result<Option<LazyFrame>> {
        let node = &self.tree[id];
        let rows = match (self.states.get(&id), moment) {
            (None, _) => return Ok(None),
            (Some(state), Moment::NewInOrder) if !state.is_in_order && self.strategy.order_counts(id) => {
                return Ok(None);
            }
            (Some(state), Moment::Old) => state.old.clone(),
            (Some(state), _) => state.new.clone(),
        };
        Ok(Some(keys.filter(match &node.step {
            TreeStep::Totals(totals) => node.narrow(self.tally(id, totals)?.results(rows)),
            _ => rows,
        })))
    }

    pub(super) fn old_state(&self, id: NodeId, keys: &KeySet) -> Result<LazyFrame> {
        let none = || Ok(DataFrame::empty_with_schema(&*self.state_columns(id)?).lazy());
        self.states.get(&id).map_or_else(none, |state| Ok(keys.filter(state.old.clone())))
    }

    /// Puts `rows` in the place of those that have `keys`.
    pub(super) fn restate(&mut self, id: NodeId, keys: &KeySet, rows: Option<LazyFrame>) -> Result<()> {
        let columns = self.state_columns(id)?;
        let others =
            self.states.get(&id).filter(|_| !keys.is_all()).map(|state| keys.reject(state.old.clone()));
        let parts =
            self.write(engine::chain(others.into_iter().chain(rows).collect(), &columns)?, &columns)?;
        if let Some(state) = self.states.get_mut(&id) {
            (state.new, state.parts) = (read(&parts, &columns)?, Some(parts));
        }
        Ok(())
    }

    fn state_columns(&self, id: NodeId) -> Result<SchemaRef> {
        let node = &self.tree[id];
        match &node.step {
            TreeStep::Totals(totals) => {
                engine::schema_of(&self.tally(id, totals)?.of_rows(self.tree[node.inputs[0]].no_rows()))
            }
            _ => Ok(node.schema.clone()),
        }
    }

    fn write(&self, rows: LazyFrame, columns: &Schema) -> Result<Vec<Part>> {
        let numbered =
            columns.iter_names().enumerate().map(|(at, name)| engine::column(name).alias(at.to_string()));
        write_parts(rows.select(Vec::from_iter(numbered)), &as_stored(columns)?, self.scratch)
    }
}

fn read(parts: &[Part], columns: &Schema) -> Result<LazyFrame> {
    let named = columns
        .iter_names()
        .enumerate()
        .map(|(at, name)| engine::column(&at.to_string()).alias(name.clone()));
    Ok(scan_parts(parts, &*as_stored(columns)?)?.select(Vec::from_iter(named)))
}

/// The columns are numbered, since Polars' own temporary names differ from one process to the next.
fn as_stored(columns: &Schema) -> Result<Arc<TableSchema>> {
    let numbered =
        columns.iter_values().enumerate().map(|(at, dtype)| Field::new(at.to_string().into(), dtype.clone()));
    TableSchema::new(&numbered.collect(), &[], None).map(Arc::new)
}
