//! What can be told from a query's tree alone: whether it can be maintained, what it stores, and how its outputs change.

use super::order::{self, Order};
use crate::plan::{
    ColumnName, NodeId, Obstacle, PartitionWork, Partitioned, QueryTree, TotalKind, TreeStep, has_floats,
};

pub(crate) struct Strategy {
    pub(super) tree: QueryTree,
    orders: Vec<Order>,
    order_counts: Vec<bool>,
    storage: Vec<Storage>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    Never,
    /// It saves reading the node's input.
    IfSmall,
    /// Its old rows could not be computed again to the bit.
    Always,
}

/// How an output is brought up to date.
pub(super) enum Delivery {
    /// It is written again, since it is sorted or has no partitions.
    Whole,
    /// It loses and gains the rows that its node does.
    Rows,
    /// All the steps from `lowest` up work within partitions that the output's own columns tell apart. The partitions
    /// that were touched are computed again, and their old rows are read from the output.
    Partitions {
        lowest: NodeId,
        /// Each column of the output, with its name at `lowest`.
        keys: Vec<(ColumnName, ColumnName)>,
    },
}

impl Strategy {
    pub fn of(tree: QueryTree) -> Result<Self, Obstacle> {
        let orders = order::of_nodes(&tree);
        let order_counts = order::where_it_counts(&tree, &orders);
        // A stored result has lost the order by which a stable sort breaks its ties.
        let breaks_ties = |kept: NodeId| {
            let sorts_it = |id: NodeId| tree[id].inputs == [kept] && is_stable_sort(&tree[id].step);
            orders[tree[kept].inputs[0].0] != Order::Open && tree.ids().any(sorts_it)
        };
        let wish = |id| match &tree[id].step {
            TreeStep::Keep if breaks_ties(id) => Storage::Never,
            TreeStep::Partitioned(Partitioned { work: PartitionWork::Top(..), .. }) => Storage::Always,
            step if step.is_aggregate() || matches!(step, TreeStep::Keep) => Storage::IfSmall,
            _ => Storage::Never,
        };
        let mut strategy = Self { storage: tree.ids().map(wish).collect(), tree, orders, order_counts };
        while strategy.store_what_is_needed() {}
        strategy.tree.ids().try_for_each(|id| strategy.require_maintainable(id))?;
        Ok(strategy)
    }

    pub fn outline(&self) -> String {
        self.tree.outline()
    }

    /// Whether an output is written whole, in an order that the plan may have chosen.
    pub fn has_ordered_output(&self) -> bool {
        self.tree.roots.iter().any(|root| matches!(self.delivery(*root), Delivery::Whole))
    }

    /// Whether the plan reads that input at all.
    pub fn reads(&self, input: usize) -> bool {
        self.node_of(input).is_some()
    }

    /// Whether the stored order of that input decides a value, or the ties of a stable sort.
    pub fn rests_on_order_of(&self, input: usize) -> bool {
        let Some(input) = self.node_of(input) else { return false };
        let breaks_ties = |id: NodeId| {
            is_stable_sort(&self.tree[id].step) && self.tree.has_below(id, |below| below == input)
        };
        self.order_counts(input) || self.tree.ids().any(breaks_ties)
    }

    fn node_of(&self, input: usize) -> Option<NodeId> {
        self.tree.ids().find(|id| matches!(self.tree[*id].step, TreeStep::Input(at) if at == input))
    }

    pub(super) fn storage(&self, id: NodeId) -> Storage {
        self.storage[id.0]
    }

    pub(super) fn order_counts(&self, id: NodeId) -> bool {
        self.order_counts[id.0]
    }

    pub(super) fn reads_in_order(&self, id: NodeId) -> bool {
        order::reads_in_order(&self.tree, &self.orders, id)
    }

    pub(super) fn keeps_order_of_inputs(&self, id: NodeId) -> bool {
        self.reads_in_order(id) || order::keeps_order_of_inputs(&self.tree, id)
    }

    pub(super) fn delivery(&self, root: NodeId) -> Delivery {
        let mut keys: Vec<_> =
            self.tree[root].schema.iter_names().map(|name| (name.clone(), name.clone())).collect();
        let (mut id, mut found) = (root, Delivery::Rows);
        loop {
            let node = &self.tree[id];
            let is_last = matches!(found, Delivery::Rows);
            match &node.step {
                TreeStep::Sort(_) if is_last => return Delivery::Whole,
                TreeStep::Partitioned(step) if is_last && step.keys.is_empty() => return Delivery::Whole,
                TreeStep::Sort(_) | TreeStep::Totals(_) | TreeStep::Partitioned(_) => {}
                step if step.is_row_wise() => {}
                _ => return found,
            }
            keys = keys
                .into_iter()
                .filter_map(|(own, name)| Some((own, node.origin_of(&name)?.clone())))
                .collect();
            keys.sort_by(|one, other| one.1.cmp(&other.1));
            keys.dedup_by(|one, other| one.1 == other.1);
            if node.step.partition_keys().is_some() {
                if keys.is_empty() {
                    return found;
                }
                found = Delivery::Partitions { lowest: id, keys: keys.clone() };
            }
            if node.step.is_aggregate() {
                return found;
            }
            id = node.inputs[0];
        }
    }

    /// Returns whether any node had to become stored, which may oblige others.
    fn store_what_is_needed(&mut self) -> bool {
        // Whose removed rows something relies on, and how many steps read each.
        let (mut is_followed, mut readers) = (vec![false; self.storage.len()], vec![0; self.storage.len()]);
        for &root in &self.tree.roots {
            readers[root.0] += 1;
            match self.delivery(root) {
                Delivery::Whole => {}
                Delivery::Rows => is_followed[root.0] = true,
                Delivery::Partitions { lowest, .. } => is_followed[self.tree[lowest].inputs[0].0] = true,
            }
        }
        for id in self.tree.ids().rev() {
            for input in &self.tree[id].inputs {
                is_followed[input.0] |= is_followed[id.0] || self.storage(id) != Storage::Never;
                // Two readers must see the same rows.
                readers[input.0] += readers[id.0].min(2);
            }
        }
        let is_needed = |id: &NodeId| {
            self.storage(*id) != Storage::Always
                && (is_followed[id.0] || readers[id.0] > 1)
                && !self.is_repeatable(*id)
        };
        let needed: Vec<NodeId> = self.tree.ids().filter(is_needed).collect();
        needed.iter().for_each(|id| self.storage[id.0] = Storage::Always);
        !needed.is_empty()
    }

    /// Whether it gives the same bits whenever it is given the same bag of rows.
    fn is_repeatable(&self, id: NodeId) -> bool {
        let node = &self.tree[id];
        match &node.step {
            TreeStep::Totals(totals) => {
                let is_mean = |total: &crate::plan::Total| matches!(total.kind, TotalKind::Mean(_));
                !node.schema.iter_values().any(has_floats) && !totals.totals.iter().any(is_mean)
            }
            TreeStep::Partitioned(Partitioned { dependence, .. }) => {
                let input = node.inputs[0];
                let is_stored = |below| self.storage(below) != Storage::Never && self.order_counts(below);
                let has_own_order =
                    self.orders[input.0] == Order::Exact && !self.tree.has_below(input, is_stored);
                !dependence.on_chance && (!dependence.on_order || has_own_order)
            }
            _ => true,
        }
    }

    fn require_maintainable(&self, id: NodeId) -> Result<(), Obstacle> {
        let (tree, node) = (&self.tree, &self.tree[id]);
        let TreeStep::Partitioned(Partitioned { keys, work, dependence }) = &node.step else {
            return Ok(());
        };
        if !keys.is_empty() {
            // What reads it in order computes it again, and might break its ties otherwise.
            let has_ties = dependence.on_order && self.orders[node.inputs[0].0] != Order::Exact;
            let is_read_again = self.storage(id) != Storage::Never && self.order_counts(id);
            return if has_ties && is_read_again { Err(Obstacle::OpenTies) } else { Ok(()) };
        }
        let shortens = |below| {
            let step = &tree[below].step;
            step.is_aggregate()
                || matches!(step, TreeStep::Partitioned(Partitioned { work: PartitionWork::Top(..), .. }))
        };
        if tree.has_below(id, shortens)
            || !tree.has_below(id, |below| matches!(tree[below].step, TreeStep::Input(_)))
        {
            return Ok(());
        }
        Err(Obstacle::of_whole_input(work))
    }
}

fn is_stable_sort(step: &TreeStep) -> bool {
    matches!(step, TreeStep::Sort(sorting) if sorting.options.maintain_order)
}
