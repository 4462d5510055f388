//! Whether a full run would be cheaper. It goes by counts of rows, so the same data always gets the same answer.

use std::fmt;

use super::strategy::{Delivery, Storage};
use super::{ChangedInput, StoredResults, Strategy};
use crate::plan::{NodeId, PartitionWork, Partitioned, TreeStep};
use crate::store::total_rows;

/// Below this, either way is quick, and a small commit keeps the readers incremental.
const MIN_ROWS: u64 = 100_000;
/// A changed row costs several times what a row costs in a full run.
const MAX_CHANGED_SHARE: f64 = 0.1;
const MAX_REREAD_SHARE: f64 = 0.5;

pub(crate) enum Expense {
    /// This share of the work is touched.
    LargeChange(f64),
    /// A sort or an aggregate needs all its rows, and they were too many to store.
    Reread,
    /// A result that was too large to store, beside the inputs of that time, may no longer be.
    Resized,
}

impl fmt::Display for Expense {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LargeChange(share) => {
                write!(f, "the change touches about {:.0}% of its rows", share.min(1.0) * 100.0)
            }
            Self::Resized => {
                f.write_str("its inputs have changed in size fourfold, so that it may now store more")
            }
            Self::Reread => f.write_str("a sort, or a step without keys, would read most of its rows again"),
        }
    }
}

impl Strategy {
    /// `is_resized` tells whether the inputs have grown or shrunk much since the stored results were chosen.
    pub fn expense(
        &self,
        inputs: &[ChangedInput],
        stored: &StoredResults,
        is_resized: bool,
    ) -> Option<Expense> {
        let ids = Vec::from_iter(self.tree.ids());
        let sizes: Vec<f64> = ids.iter().map(|id| self.rows_below(*id, inputs) as f64).collect();
        let total = sizes.iter().copied().fold(0.0, f64::max);
        if total < MIN_ROWS as f64 {
            return None;
        }
        if is_resized
            && ids.iter().any(|id| self.storage(*id) == Storage::IfSmall && !stored.contains_key(&id.0))
        {
            return Some(Expense::Resized);
        }
        // For each node, the share of its rows that change, and the rows that reading all of it takes.
        let (mut shares, mut reads, mut reread) = (Vec::<f64>::new(), Vec::<f64>::new(), 0.0);
        for &id in &ids {
            let (node, size) = (&self.tree[id], sizes[id.0].max(1.0));
            let below = |of: &[f64]| node.inputs.iter().map(|input| of[input.0]).sum::<f64>();
            shares.push(match node.step {
                TreeStep::Input(at) => inputs[at].change.count() as f64 / size,
                TreeStep::Union { .. } => {
                    node.inputs.iter().map(|arm| shares[arm.0] * sizes[arm.0]).sum::<f64>() / size
                }
                _ => below(&shares),
            });
            let computed = if node.inputs.is_empty() { sizes[id.0] } else { below(&reads) };
            reads.push(stored.get(&id.0).map_or(computed, |parts| total_rows(parts) as f64));
            if let TreeStep::Partitioned(Partitioned { keys, work, .. }) = &node.step
                && keys.is_empty()
                && !matches!(work, PartitionWork::Top(..))
                && shares[id.0] > 0.0
            {
                reread = computed.max(reread);
            }
        }
        for root in self.tree.roots.iter().filter(|root| shares[root.0] > 0.0) {
            if matches!(self.delivery(*root), Delivery::Whole) {
                reread = reads[root.0].max(reread);
            }
        }
        let touched = shares.iter().zip(&sizes).map(|(share, size)| share * size / total).fold(0.0, f64::max);
        if touched > MAX_CHANGED_SHARE {
            return Some(Expense::LargeChange(touched));
        }
        (reread > total * MAX_REREAD_SHARE).then_some(Expense::Reread)
    }

    /// The rows of the inputs that it reads, now.
    pub(super) fn rows_below(&self, top: NodeId, inputs: &[ChangedInput]) -> u64 {
        let own = |id| match self.tree[id].step {
            TreeStep::Input(at) if self.tree.has_below(top, |below| below == id) => inputs[at].rows,
            _ => 0,
        };
        self.tree.ids().map(own).sum()
    }
}
