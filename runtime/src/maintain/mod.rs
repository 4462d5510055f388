//! Works out how a query's results change, from how its inputs did.
//!
//! Each node of the query's tree answers two questions. `lookup` gives its rows, old or new, that have some keys.
//! `changes` gives the bags of rows that it lost and gained. A `Strategy` says which nodes store their result, and how
//! each output is brought up to date.
//!
//! One rule holds throughout: a removed row is, bit for bit, a row that was once added. A node that could not compute
//! its old rows again to the bit therefore stores them.

mod bags;
mod changes;
mod cost;
mod joins;
mod keys;
mod lookup;
mod order;
mod sample;
mod state;
mod strategy;
mod top;
mod totals;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use polars::prelude::LazyFrame;

pub(crate) use self::bags::RowChange;
pub(crate) use self::cost::Expense;
use self::keys::KeySet;
use self::lookup::Moment;
use self::state::NodeState;
pub(crate) use self::state::StoredResults;
use self::strategy::Delivery;
pub(crate) use self::strategy::Strategy;
use crate::error::Result;
use crate::plan::{NodeId, QueryTree, TreeStep};
use crate::schema::conform;
use crate::store::Contents;

/// An input at the last run and now.
pub(crate) struct ChangedInput {
    pub old: Arc<dyn Contents>,
    pub new: Arc<dyn Contents>,
    /// How many `new` has.
    pub rows: u64,
    /// A row that was written again, and so may have moved, is on both sides.
    pub change: RowChange,
    /// How many rows reading the change decodes. Scattered ones are in every row group.
    pub decoded_rows: u64,
}

impl ChangedInput {
    pub fn unchanged(contents: Arc<dyn Contents>) -> Result<Self> {
        Ok(Self {
            old: contents.clone(),
            rows: contents.count()?,
            new: contents,
            change: RowChange::default(),
            decoded_rows: 0,
        })
    }
}

#[expect(clippy::large_enum_variant, reason = "there is one for each output")]
pub(crate) enum OutputChange {
    /// Has the output's columns.
    Exchange(RowChange),
    Whole(LazyFrame),
}

/// One run of one query.
pub(crate) struct Maintainer<'a> {
    tree: &'a QueryTree,
    strategy: &'a Strategy,
    inputs: &'a [ChangedInput],
    scratch: &'a Path,
    states: BTreeMap<NodeId, NodeState>,
    changes: BTreeMap<NodeId, RowChange>,
}

impl<'a> Maintainer<'a> {
    pub fn new(strategy: &'a Strategy, inputs: &'a [ChangedInput], scratch: &'a Path) -> Self {
        Self {
            tree: &strategy.tree,
            strategy,
            inputs,
            scratch,
            states: BTreeMap::new(),
            changes: BTreeMap::new(),
        }
    }

    /// Works out the stored results from nothing, and returns a plan for each output.
    pub fn run_in_full(&mut self) -> Result<Vec<LazyFrame>> {
        self.tree.ids().try_for_each(|id| self.store_afresh(id))?;
        self.tree.roots.iter().map(|root| self.rows(*root, Moment::New, &KeySet::ALL)).collect()
    }

    /// `outputs` are as the last run left them.
    pub fn run_on_changes(&mut self, outputs: &[Arc<dyn Contents>]) -> Result<Vec<OutputChange>> {
        for id in Vec::from_iter(self.states.keys().copied()) {
            self.change(id)?;
        }
        let tree = self.tree;
        tree.roots.iter().zip(outputs).map(|(root, output)| self.deliver(*root, &**output)).collect()
    }

    fn deliver(&mut self, root: NodeId, output: &dyn Contents) -> Result<OutputChange> {
        if !self.reads_a_change(root) {
            return Ok(OutputChange::Exchange(RowChange::default()));
        }
        let (given, held) = (&self.tree[root].schema, output.schema()?.unwrap_or_default());
        let as_held = |rows| conform(rows, given, &held);
        let change = match self.strategy.delivery(root) {
            Delivery::Whole => return Ok(OutputChange::Whole(self.rows(root, Moment::New, &KeySet::ALL)?)),
            Delivery::Rows => self.change(root)?.map(|rows| Ok(as_held(rows)))?,
            Delivery::Partitions { lowest, keys } => {
                let below =
                    if self.states.contains_key(&lowest) { lowest } else { self.tree[lowest].inputs[0] };
                let (own, theirs): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
                let Some(keys) = KeySet::of_change(&self.change(below)?, &theirs)? else {
                    return Ok(OutputChange::Exchange(RowChange::default()));
                };
                let keys = keys.renamed(|name| own.get(theirs.iter().position(|other| other == name)?))?;
                let removed = keys.as_in(&held)?.scan(output, &held)?;
                RowChange::of(removed, as_held(self.rows(root, Moment::New, &keys)?))
            }
        };
        Ok(OutputChange::Exchange(change.gathered(self.scratch)?.net()?))
    }

    fn reads_a_change(&self, top: NodeId) -> bool {
        self.tree.has_below(top, |id| match self.tree[id].step {
            TreeStep::Input(at) => !self.inputs[at].change.is_empty(),
            _ => false,
        })
    }
}
