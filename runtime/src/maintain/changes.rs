//! What each node lost and gained. Asking for it also brings the node's stored result up to date.

use super::bags::Bag;
use super::keys::KeySet;
use super::lookup::Moment;
use super::{Maintainer, RowChange};
use crate::error::{Result, bail};
use crate::plan::{NodeId, PartitionWork, Partitioned, TreeStep};
use crate::store::is_sparse;

impl Maintainer<'_> {
    #[recursive::recursive]
    pub(super) fn change(&mut self, id: NodeId) -> Result<RowChange> {
        if let Some(known) = self.changes.get(&id) {
            return Ok(known.clone());
        }
        let change = if self.reads_a_change(id) { self.work_out(id)? } else { RowChange::default() };
        Ok(self.changes.entry(id).or_insert(change).clone())
    }

    /// The change, in a form that is cheap to read again.
    pub(super) fn gathered_change(&mut self, id: NodeId) -> Result<RowChange> {
        let change = self.change(id)?;
        if change.sides().all(|side| side.count.is_some()) {
            return Ok(change);
        }
        let change = self.settled(id, change)?;
        self.changes.insert(id, change.clone());
        Ok(change)
    }

    /// A row that went and came again may have moved, so it stays in the change wherever order counts.
    pub(super) fn settled(&self, id: NodeId, change: RowChange) -> Result<RowChange> {
        let change = change.gathered(self.scratch)?;
        if self.strategy.order_counts(id) { Ok(change) } else { change.net() }
    }

    fn work_out(&mut self, id: NodeId) -> Result<RowChange> {
        let node = &self.tree[id];
        let is_stored = self.states.contains_key(&id);
        match &node.step {
            TreeStep::Input(at) => {
                let input = &self.inputs[*at];
                let change = input.change.clone().map(|rows| Ok(node.narrow(rows)))?;
                // Rows that are picked from many are picked once, and from one file at a time.
                match is_sparse(input.change.count(), input.decoded_rows) {
                    true => change.gathered(self.scratch)?.map(Ok),
                    false => Ok(change),
                }
            }
            TreeStep::Constant(_) => Ok(RowChange::default()),
            TreeStep::Project(_) | TreeStep::Filter(_) | TreeStep::Reshape { .. } => {
                self.change(node.inputs[0])?.map(|rows| node.apply(vec![rows]))
            }
            TreeStep::Keep if is_stored => self.change_of_kept(id),
            TreeStep::Union { .. } | TreeStep::Sort(_) | TreeStep::Keep => {
                let arms = node.inputs.iter().map(|arm| self.change(*arm)?.map(|rows| Ok(node.narrow(rows))));
                RowChange::chain(arms.collect::<Result<_>>()?)
            }
            TreeStep::Join(join) => self.change_of_join(id, join),
            TreeStep::Totals(totals) if is_stored => self.change_of_totals(id, totals),
            TreeStep::Partitioned(Partitioned { work: PartitionWork::Top(sorting, count), .. }) => {
                self.change_of_top(id, sorting, *count)
            }
            TreeStep::Totals(_) | TreeStep::Partitioned(_) => self.change_of_partitions(id),
        }
    }

    /// Computes again the partitions that the change below touches.
    pub(super) fn change_of_partitions(&mut self, id: NodeId) -> Result<RowChange> {
        let (node, scratch) = (&self.tree[id], self.scratch);
        let (input, below) = (node.inputs[0], self.gathered_change(node.inputs[0])?);
        let Some(keys) = KeySet::of_change(&below, node.step.partition_keys().unwrap_or_default())? else {
            return Ok(RowChange::default());
        };
        if self.states.contains_key(&id) {
            let old = self.rows(id, Moment::Old, &keys)?;
            let change = RowChange::of(old, self.computed_rows(id, Moment::New, &keys)?).gathered(scratch)?;
            self.restate(id, &keys, change.added.clone().map(|new| new.rows))?;
            return self.settled(id, change);
        }
        let change = if self.strategy.reads_in_order(id) || keys.is_all() {
            RowChange::of(self.rows(id, Moment::Old, &keys)?, self.rows(id, Moment::New, &keys)?)
        } else {
            let old = self.gather(input, Moment::Old, &keys)?;
            let new = all_found(below.applied_to(old.clone(), scratch)?)?;
            RowChange { removed: old, added: new }.map(|rows| node.apply(vec![rows]))?
        };
        self.settled(id, change)
    }

    fn change_of_kept(&mut self, id: NodeId) -> Result<RowChange> {
        let node = &self.tree[id];
        let change =
            self.change(node.inputs[0])?.map(|rows| Ok(node.narrow(rows)))?.gathered(self.scratch)?.net()?;
        if !change.is_empty() {
            let new =
                all_found(change.applied_to(self.gather(id, Moment::Old, &KeySet::ALL)?, self.scratch)?)?;
            self.restate(id, &KeySet::ALL, new.map(|new| new.rows))?;
        }
        Ok(change)
    }
}

/// The rows that `applied_to` left.
pub(super) fn all_found(applied: RowChange) -> Result<Option<Bag>> {
    if applied.removed.is_some() {
        bail!(NeedsFullRefresh, "a step would lose rows that it did not have");
    }
    Ok(applied.added)
}
