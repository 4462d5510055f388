//! How far the order of each node's rows is settled, and where it decides a value.

use polars::prelude::{JoinType, MaintainOrderJoin};

use crate::plan::{NodeId, PartitionWork, Partitioned, QueryTree, Reshaping, Totals, TreeStep};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Order {
    /// Polars may give the rows in any order.
    Open,
    /// It is settled but for some ties.
    Partial,
    /// It follows from the stored order of the inputs.
    Exact,
}

pub(super) fn of_nodes(tree: &QueryTree) -> Vec<Order> {
    let mut orders: Vec<Order> = Vec::new();
    for id in tree.ids() {
        let node = &tree[id];
        let below = node.inputs.iter().map(|input| orders[input.0]).min().unwrap_or(Order::Exact);
        orders.push(match &node.step {
            TreeStep::Sort(_) | TreeStep::Union { is_ordered: true } => below.max(Order::Partial),
            TreeStep::Partitioned(Partitioned { work: PartitionWork::Top(..), .. }) => Order::Partial,
            _ if !keeps_order_of_inputs(tree, id) => Order::Open,
            TreeStep::Join(join) => match (&join.arguments.how, join.arguments.maintain_order) {
                (JoinType::Semi | JoinType::Anti, MaintainOrderJoin::Left | MaintainOrderJoin::LeftRight) => {
                    orders[node.inputs[0].0]
                }
                _ => Order::Partial,
            },
            _ => below,
        });
    }
    orders
}

/// Whether the order of its inputs' rows shows in that of its own.
pub(super) fn keeps_order_of_inputs(tree: &QueryTree, id: NodeId) -> bool {
    match &tree[id].step {
        TreeStep::Keep | TreeStep::Reshape { how: Reshaping::Unpivot(_), .. } => false,
        TreeStep::Union { is_ordered }
        | TreeStep::Totals(Totals { is_ordered, .. })
        | TreeStep::Partitioned(Partitioned {
            work: PartitionWork::Aggregate { is_ordered, .. } | PartitionWork::Distinct { is_ordered, .. },
            ..
        }) => *is_ordered,
        TreeStep::Partitioned(Partitioned { work: PartitionWork::Top(..), dependence, .. }) => {
            dependence.on_order
        }
        // A join mostly keeps the order of a sort before it, and authors count on that.
        TreeStep::Join(join) => {
            join.arguments.maintain_order != MaintainOrderJoin::None
                || tree.has_below(id, |below| matches!(tree[below].step, TreeStep::Sort(_)))
        }
        _ => true,
    }
}

/// Whether its values rest on an order that is not left open.
pub(super) fn reads_in_order(tree: &QueryTree, orders: &[Order], id: NodeId) -> bool {
    matches!(&tree[id].step, TreeStep::Partitioned(step) if step.dependence.on_order)
        && orders[tree[id].inputs[0].0] != Order::Open
}

/// For each node, whether a value above it rests on the order of its rows.
pub(super) fn where_it_counts(tree: &QueryTree, orders: &[Order]) -> Vec<bool> {
    let mut counts = vec![false; orders.len()];
    for id in tree.ids().rev() {
        if reads_in_order(tree, orders, id) || (counts[id.0] && keeps_order_of_inputs(tree, id)) {
            tree[id].inputs.iter().for_each(|input| counts[input.0] = orders[input.0] != Order::Open);
        }
    }
    counts
}
