//! Our own tree of a query, with few kinds of step, from which any part can be run on any rows.
//!
//! It is lifted from Polars' resolved plan. Keys and the inputs of aggregates become plain columns, each window becomes
//! a step of its own, and columns that no output needs are left out. Steps that compute the same are one node.

mod arithmetic;
mod dependence;
mod groups;
mod joins;
mod lift;
mod obstacle;
mod prune;
mod step;
mod windows;

use std::ops::Index;

use polars::prelude::*;

pub(crate) use self::dependence::has_floats;
pub(crate) use self::lift::lift;
pub(crate) use self::obstacle::Obstacle;
pub(crate) use self::step::{
    Dependence, EquiJoin, PartitionWork, Partitioned, Reshaping, Sorting, Total, TotalKind, Totals, TreeStep,
};
#[cfg(any(feature = "scripts", feature = "sql"))]
pub(crate) use self::windows::as_partition_key;
use crate::error::Result;

pub(crate) type ColumnName = PlSmallStr;

/// A node's place in its tree, which is after those of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NodeId(pub usize);

pub(crate) struct QueryTree {
    nodes: Vec<TreeNode>,
    /// One for each plan that was lifted.
    pub roots: Vec<NodeId>,
}

#[derive(Clone)]
pub(crate) struct TreeNode {
    pub step: TreeStep,
    pub inputs: Vec<NodeId>,
    /// Those of the step's columns that something above it needs.
    pub schema: SchemaRef,
}

impl QueryTree {
    /// Inputs first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        (0..self.nodes.len()).map(NodeId)
    }

    /// Whether `holds` for the node, or for any below it.
    pub fn has_below(&self, top: NodeId, holds: impl Fn(NodeId) -> bool) -> bool {
        let mut is_reached = vec![false; top.0 + 1];
        is_reached[top.0] = true;
        (0..=top.0).rev().map(NodeId).any(|id| {
            if is_reached[id.0] {
                self[id].inputs.iter().for_each(|input| is_reached[input.0] = true);
            }
            is_reached[id.0] && holds(id)
        })
    }

    /// Whether it is computed row by row from an aggregate that has no keys, and so has one row at most.
    pub fn is_one_row(&self, id: NodeId) -> bool {
        let mut below = &self[id];
        while matches!(below.step, TreeStep::Project(_) | TreeStep::Filter(_)) {
            below = &self[below.inputs[0]];
        }
        below.step.is_aggregate() && below.step.partition_keys().is_some_and(<[_]>::is_empty)
    }

    /// What a plan's fingerprint leaves open: which of its steps were found to be the same.
    pub fn outline(&self) -> String {
        let describe = |node: &TreeNode| (node.inputs.clone(), node.schema.len());
        format!("{:?} {:?}", Vec::from_iter(self.nodes.iter().map(describe)), self.roots)
    }
}

impl Index<NodeId> for QueryTree {
    type Output = TreeNode;

    fn index(&self, id: NodeId) -> &TreeNode {
        &self.nodes[id.0]
    }
}

impl TreeNode {
    /// The node's rows, given some for each of its inputs.
    pub fn apply(&self, inputs: Vec<LazyFrame>) -> Result<LazyFrame> {
        Ok(match &self.step {
            TreeStep::Project(_) => self.step.apply(inputs)?,
            TreeStep::Union { .. } => {
                self.step.apply(inputs.into_iter().map(|arm| self.narrow(arm)).collect())?
            }
            _ => self.narrow(self.step.apply(inputs)?),
        })
    }

    /// `rows` with only this node's columns.
    pub fn narrow(&self, rows: LazyFrame) -> LazyFrame {
        rows.select(columns(self.schema.iter_names()))
    }

    pub fn no_rows(&self) -> LazyFrame {
        DataFrame::empty_with_schema(&self.schema).lazy()
    }

    /// The column of its one input whose values `name` has, row for row, or within each partition.
    pub fn origin_of<'a>(&'a self, name: &'a ColumnName) -> Option<&'a ColumnName> {
        let is_carried = match &self.step {
            TreeStep::Project(values) => {
                return match &values.iter().find(|(own, _)| own == name)?.1 {
                    Expr::Column(origin) => Some(origin),
                    _ => None,
                };
            }
            TreeStep::Filter(_) | TreeStep::Sort(_) | TreeStep::Keep | TreeStep::Union { .. } => true,
            TreeStep::Reshape { carried, .. } => carried.contains(name),
            TreeStep::Totals(Totals { keys, .. }) | TreeStep::Partitioned(Partitioned { keys, .. }) => {
                keys.contains(name)
            }
            TreeStep::Input(_) | TreeStep::Constant(_) | TreeStep::Join(_) => false,
        };
        is_carried.then_some(name)
    }
}

fn columns<'a>(names: impl IntoIterator<Item = &'a ColumnName>) -> Vec<Expr> {
    names.into_iter().cloned().map(Expr::Column).collect()
}
