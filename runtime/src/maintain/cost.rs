//! Whether a full run would be cheaper. It goes by counts of rows, so the same data always gets the same answer.

use std::fmt;

use polars::prelude::JoinType;

use super::strategy::{Delivery, Storage};
use super::{ChangedInput, StoredResults, Strategy};
use crate::engine::ROW_GROUP_ROWS;
use crate::plan::{NodeId, PartitionWork, Partitioned, TreeStep};
use crate::store::total_rows;

/// Below this, either way is quick, and a small commit keeps the readers incremental.
const MIN_ROWS: u64 = 100_000;
/// A changed row costs several times what a row costs in a full run.
const MAX_CHANGED_SHARE: f64 = 0.1;
const MAX_REREAD_SHARE: f64 = 0.5;
/// What a row costs, where decoding it costs 1.
const SCAN_AND_QUERY: f64 = 1.25;
const LOOKUP: f64 = 2.0;
const WRITE: f64 = 4.0;
/// Beside a row that is only looked up.
const REJOIN: f64 = 4.0;

pub(crate) enum Expense {
    /// This share of the work is touched.
    LargeChange(f64),
    /// Reading the change, and looking up its keys, would decode the inputs more than once.
    Scattered,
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
            Self::Scattered => f.write_str(
                "the changed rows, or those that share their keys, are scattered over most of an input",
            ),
            Self::Resized => {
                f.write_str("its inputs have changed in size fourfold, so that it may now store more")
            }
            Self::Reread => f.write_str("a sort, or a step without keys, would read most of its rows again"),
        }
    }
}

/// What is guessed of one node.
struct Estimate {
    /// The rows of the inputs below it.
    size: f64,
    /// Those of them that changed.
    changed_rows: f64,
    changed_share: f64,
    /// The share of row groups that its change lies in. Its keys are taken to lie in as many of another table's.
    spread: f64,
    /// The rows that computing all of it reads.
    computed_from: f64,
    stored_rows: Option<f64>,
}

impl Estimate {
    fn rows_to_read(&self) -> f64 {
        self.stored_rows.unwrap_or(self.computed_from)
    }

    /// The rows decoded to look up the keys of its change in `other`.
    fn lookup_in(&self, other: &Self) -> f64 {
        (self.spread * other.rows_to_read()).min(self.changed_rows * ROW_GROUP_ROWS as f64)
    }

    /// To join again all its rows that share a key with its change. Each row of `left` is taken to have its own key.
    fn rejoin_with(&self, left: &Self) -> f64 {
        let share = (self.changed_rows / left.size.max(1.0)).min(1.0);
        self.lookup_in(self).max(share * self.rows_to_read().min(self.size) * REJOIN)
    }
}

impl Strategy {
    /// `is_resized` tells whether the inputs have grown or shrunk much since the stored results were chosen.
    pub fn expense(
        &self,
        inputs: &[ChangedInput],
        stored: &StoredResults,
        output_rows: u64,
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
        let mut estimates: Vec<Estimate> = Vec::new();
        for &id in &ids {
            let stored_rows = stored.get(&id.0).map(|parts| total_rows(parts) as f64);
            estimates.push(Estimate { stored_rows, ..self.estimate(id, &estimates, inputs, sizes[id.0]) });
        }
        // An input that is joined with itself changes the same rows on both sides.
        let at_most =
            inputs.iter().map(|input| input.change.count() as f64 / input.rows.max(1) as f64).sum::<f64>();
        let touched = estimates
            .iter()
            .map(|node| node.changed_share.min(at_most) * node.size / total)
            .fold(0.0, f64::max);
        if touched > MAX_CHANGED_SHARE {
            return Some(Expense::LargeChange(touched));
        }
        if ids.iter().any(|id| self.rows_reread(*id, &estimates[id.0]) > total * MAX_REREAD_SHARE) {
            return Some(Expense::Reread);
        }
        let of_changes = inputs.iter().map(|input| input.decoded_rows as f64).sum::<f64>();
        let of_lookups = ids.iter().map(|id| self.rows_looked_up(*id, &estimates)).sum::<f64>();
        let in_full = total * SCAN_AND_QUERY + output_rows as f64 * WRITE;
        (of_changes + of_lookups * LOOKUP > in_full).then_some(Expense::Scattered)
    }

    fn estimate(&self, id: NodeId, known: &[Estimate], inputs: &[ChangedInput], size: f64) -> Estimate {
        let (node, divisor) = (&self.tree[id], size.max(1.0));
        let below = || node.inputs.iter().map(|input| &known[input.0]);
        let (changed_share, spread) = match node.step {
            TreeStep::Input(at) => {
                (inputs[at].change.count() as f64 / divisor, inputs[at].decoded_rows as f64 / divisor)
            }
            TreeStep::Union { .. } => {
                let mean =
                    |of: fn(&Estimate) -> f64| below().map(|arm| of(arm) * arm.size).sum::<f64>() / divisor;
                (mean(|arm| arm.changed_share), mean(|arm| arm.spread))
            }
            _ => (
                below().map(|one| one.changed_share).sum(),
                below().map(|one| one.spread).fold(0.0, f64::max),
            ),
        };
        let computed_from =
            if node.inputs.is_empty() { size } else { below().map(Estimate::rows_to_read).sum() };
        let changed_rows = self.sum_below(id, |at| inputs[at].change.count()) as f64;
        Estimate {
            size,
            changed_rows,
            changed_share,
            spread: spread.min(1.0),
            computed_from,
            stored_rows: None,
        }
    }

    /// By a step that needs all its rows.
    fn rows_reread(&self, id: NodeId, estimate: &Estimate) -> f64 {
        match &self.tree[id].step {
            _ if estimate.changed_share == 0.0 => 0.0,
            TreeStep::Partitioned(Partitioned { keys, work, .. })
                if keys.is_empty() && !matches!(work, PartitionWork::Top(..)) =>
            {
                estimate.computed_from
            }
            _ if self.tree.roots.contains(&id) && matches!(self.delivery(id), Delivery::Whole) => {
                estimate.rows_to_read()
            }
            _ => 0.0,
        }
    }

    fn rows_looked_up(&self, id: NodeId, estimates: &[Estimate]) -> f64 {
        let node = &self.tree[id];
        let below = |at: usize| &estimates[node.inputs[at].0];
        match &node.step {
            TreeStep::Join(join) => {
                let (left, right) = (below(0), below(1));
                let rejoined =
                    if join.arguments.how == JoinType::Inner { 0.0 } else { right.rejoin_with(left) };
                left.lookup_in(right) + right.lookup_in(left) + rejoined
            }
            TreeStep::Totals(_) if estimates[id.0].stored_rows.is_some() => 0.0,
            TreeStep::Partitioned(Partitioned { work: PartitionWork::Top(..), .. }) => 0.0,
            TreeStep::Totals(_) | TreeStep::Partitioned(_) => below(0).lookup_in(below(0)),
            _ => 0.0,
        }
    }

    /// The rows of the inputs that it reads, now.
    pub(super) fn rows_below(&self, top: NodeId, inputs: &[ChangedInput]) -> u64 {
        self.sum_below(top, |at| inputs[at].rows)
    }

    /// Over the inputs that it reads, each once.
    fn sum_below(&self, top: NodeId, of_input: impl Fn(usize) -> u64) -> u64 {
        let own = |id| match self.tree[id].step {
            TreeStep::Input(at) if self.tree.has_below(top, |below| below == id) => of_input(at),
            _ => 0,
        };
        self.tree.ids().map(own).sum()
    }
}
