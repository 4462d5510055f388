//! Takes whatever looks at other rows out of an expression, and makes it a step with its partition's keys.

use polars::prelude::*;
use polars_plan::plans::expr_ir::ExprIR;
use polars_plan::plans::{AExpr, is_elementwise_rec, is_scalar_ae, node_to_expr};
use polars_plan::prelude::Node;
use polars_plan::utils::expr_to_leaf_column_names;

use super::dependence::{self, row_wise_parts};
use super::lift::{Lifted, Lifter};
use super::{NodeId, PartitionWork, Partitioned, TreeNode, TreeStep};

const PARTITION_KEY: &str = "\0lakeform partition ";

/// Marks an input of one of our window closures, which takes the rows with each value of it apart from all others.
#[cfg(any(feature = "scripts", feature = "sql"))]
pub(crate) fn as_partition_key(input: Expr, place: usize) -> Expr {
    input.alias(format!("{PARTITION_KEY}{place}"))
}

impl Lifter<'_> {
    /// `input` with more columns, on which `values` are row-wise from now on.
    pub fn take_out_windows(&mut self, mut input: NodeId, values: &[Node]) -> Lifted {
        let mut open = values.to_vec();
        while let Some(node) = open.pop() {
            match row_wise_parts(node, &self.expressions) {
                Some(parts) => open.extend(parts),
                None => input = self.window(input, node)?,
            }
        }
        Ok(input)
    }

    fn window(&mut self, input: NodeId, node: Node) -> Lifted {
        let (mut input, keys) = match self.expressions.get(node).clone() {
            AExpr::Over { partition_by, order_by, mapping, .. } if mapping != WindowMapping::Explode => {
                let ordering = order_by.map(|(key, _)| key);
                let outside = Vec::from_iter(partition_by.iter().copied().chain(ordering));
                (self.take_out_windows(input, &outside)?, partition_by)
            }
            AExpr::AnonymousFunction { input: inputs, .. } if inputs.iter().any(is_partition_key) => {
                // The first input only counts the rows.
                let outside = Vec::from_iter(inputs.iter().skip(1).map(ExprIR::node));
                let keys = inputs.iter().filter(|input| is_partition_key(input)).map(ExprIR::node).collect();
                (self.take_out_windows(input, &outside)?, keys)
            }
            _ => (input, Vec::new()),
        };
        let is_key = |key: &Node| {
            is_elementwise_rec(*key, &self.expressions) && !is_scalar_ae(*key, &self.expressions)
        };
        let keys = keys.into_iter().filter(is_key).map(|key| ExprIR::from_node(key, &self.expressions));
        let names;
        (input, names) = self.with_keys(input, &Vec::from_iter(keys))?;

        let (name, value) = (self.fresh_name(), node_to_expr(node, &self.expressions));
        let dependence = dependence::of(&[node], &self.expressions, &self.schema(input));
        self.expressions.replace(node, AExpr::Column(name.clone()));
        let (mut values, mut dependence) = (vec![(name, value)], dependence);
        // Windows with the same keys are one step, unless one reads the other.
        if let TreeNode { step: TreeStep::Partitioned(earlier), inputs, .. } = &self.tree[input]
            && let PartitionWork::Window(others) = &earlier.work
            && earlier.keys == names
            && expr_to_leaf_column_names(&values[0].1)
                .iter()
                .all(|read| self.tree[inputs[0]].schema.contains(read))
        {
            values.splice(..0, others.iter().cloned());
            (dependence, input) = (dependence.and(earlier.dependence), inputs[0]);
        }
        self.push(
            TreeStep::Partitioned(Partitioned {
                keys: names,
                work: PartitionWork::Window(values),
                dependence,
            }),
            &[input],
        )
    }
}

fn is_partition_key(input: &ExprIR) -> bool {
    input.get_alias().is_some_and(|alias| alias.starts_with(PARTITION_KEY))
}
