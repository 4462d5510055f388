//! Leaves out the nodes and columns that no output needs, and marks the rows that are worth storing.

use std::collections::BTreeSet;

use polars::prelude::*;

use super::{
    ColumnName, NodeId, PartitionWork, Partitioned, QueryTree, TotalKind, Totals, TreeNode, TreeStep,
};

impl QueryTree {
    pub(super) fn pruned(mut self) -> Self {
        let mut needs: Vec<Option<BTreeSet<ColumnName>>> = vec![None; self.nodes.len()];
        for root in &self.roots {
            needs[root.0] = Some(self[*root].schema.iter_names_cloned().collect());
        }
        // Whether only row-wise steps follow it, so that the order of its rows decides no value.
        let mut is_last = vec![true; self.nodes.len()];
        for id in self.ids().rev() {
            let Some(needed) = needs[id.0].clone() else { continue };
            let wanted = self.nodes[id.0].narrow_to(needed);
            for input in &self[id].inputs {
                let own = wanted.iter().filter(|name| self[*input].schema.contains(name));
                needs[input.0].get_or_insert_default().extend(own.cloned());
                is_last[input.0] &= is_last[id.0] && self[id].step.is_row_wise();
            }
        }
        let (mut tree, mut places) = (Self { nodes: Vec::new(), roots: Vec::new() }, Vec::new());
        for ((mut node, needed), is_last) in self.nodes.into_iter().zip(needs).zip(is_last) {
            if needed.is_some() {
                node.inputs.iter_mut().for_each(|input| *input = places[input.0]);
                if is_last {
                    tree.keep_input_of(&mut node);
                }
                tree.nodes.push(node);
            }
            places.push(NodeId(tree.nodes.len().saturating_sub(1)));
        }
        Self { roots: self.roots.iter().map(|root| places[root.0]).collect(), ..tree }
    }

    /// A step that needs all its rows would otherwise filter and join all its inputs again.
    fn keep_input_of(&mut self, node: &mut TreeNode) {
        let needs_all = match &node.step {
            TreeStep::Partitioned(Partitioned { keys, work, dependence }) => {
                keys.is_empty()
                    && !dependence.on_order
                    && matches!(work, PartitionWork::Window(_) | PartitionWork::Select(_))
            }
            other => matches!(other, TreeStep::Sort(_)) && self.may_be_small(node.inputs[0]),
        };
        if needs_all && self.is_worth_keeping(node.inputs[0]) {
            let schema = self[node.inputs[0]].schema.clone();
            self.nodes.push(TreeNode { step: TreeStep::Keep, inputs: node.inputs.clone(), schema });
            node.inputs = vec![NodeId(self.nodes.len() - 1)];
        }
    }

    /// Not if it has a window, which would then have to be stored too.
    #[recursive::recursive]
    fn may_be_small(&self, id: NodeId) -> bool {
        let node = &self[id];
        node.step.is_aggregate()
            || (node.step.partition_keys().is_none()
                && node.inputs.iter().all(|input| self.may_be_small(*input)))
    }

    fn is_worth_keeping(&self, mut id: NodeId) -> bool {
        let mut is_filtered = false;
        while self[id].step.is_row_wise() {
            is_filtered |= matches!(self[id].step, TreeStep::Filter(_));
            id = self[id].inputs[0];
        }
        match self[id].step {
            TreeStep::Join(_) | TreeStep::Union { .. } => true,
            TreeStep::Input(_) => is_filtered,
            _ => false,
        }
    }
}

impl TreeNode {
    /// Returns the names that it wants of its inputs.
    fn narrow_to(&mut self, mut needed: BTreeSet<ColumnName>) -> Vec<ColumnName> {
        needed.extend(self.step.partition_keys().into_iter().flatten().cloned());
        if let TreeStep::Partitioned(Partitioned { work: PartitionWork::Top(sorting, _), .. }) = &self.step {
            needed.extend(sorting.by.iter().cloned());
        }
        if needed.is_empty() {
            // Rows without columns could not be counted.
            let is_cheap = |field: &Field| field.dtype.to_physical().is_primitive_numeric();
            let cheapest = self.schema.iter_fields().find(is_cheap).or(self.schema.iter_fields().next());
            needed.extend(cheapest.map(|field| field.name));
        }
        Arc::make_mut(&mut self.schema).retain(|name, _| needed.contains(name));
        let passes_columns_on = match &mut self.step {
            TreeStep::Project(values)
            | TreeStep::Partitioned(Partitioned { work: PartitionWork::Aggregate { values, .. }, .. }) => {
                values.retain(|(name, _)| needed.contains(name));
                false
            }
            TreeStep::Totals(Totals { totals, .. }) => {
                totals.retain(|total| needed.contains(&total.name) || matches!(total.kind, TotalKind::Rows));
                false
            }
            TreeStep::Partitioned(Partitioned { work: PartitionWork::Select(_), .. }) => false,
            // Nothing is left to choose between, so a count for each key will do.
            TreeStep::Partitioned(Partitioned {
                keys,
                work: PartitionWork::Distinct { keep, is_ordered },
                ..
            }) if needed.iter().all(|name| keys.contains(name))
                && (*keep == UniqueKeepStrategy::First
                    || (*keep == UniqueKeepStrategy::Last && !*is_ordered)) =>
            {
                self.step = TreeStep::Totals(Totals {
                    keys: keys.clone(),
                    totals: Vec::new(),
                    is_ordered: *is_ordered,
                });
                false
            }
            _ => true,
        };
        let passed_on = needed.into_iter().filter(|_| passes_columns_on);
        self.step.reads().into_iter().chain(passed_on).collect()
    }
}
