//! Reads Polars' plans without running them: whether two are the same, what may be shared, what is left open, and
//! which steps they have.
//!
//! Polars may panic in any of these, so callers go through `engine::guarded`.

mod columns;
mod description;
mod fingerprint;
mod identity;
mod joins;
mod masked;
mod order;
mod placeholder;
mod repair;
mod sharing;
mod short_groups;
mod tree;

use polars::prelude::{DslPlan, LazyFrame, OptFlags};
use polars_plan::plans::IRPlan;

pub(crate) use self::columns::{ColumnLineage, ColumnSources, column_lineage};
pub(crate) use self::fingerprint::{Closures, Opacity, PlanInput, fingerprint, library, recognisable};
#[cfg(any(feature = "scripts", feature = "sql"))]
pub(crate) use self::identity::vouch_for_closures;
pub(crate) use self::masked::MASKED_ROW;
#[cfg(feature = "sql")]
pub(crate) use self::order::is_repeatable;
pub(crate) use self::order::{RowOrder, row_order};
pub(crate) use self::placeholder::Placeholders;
pub(crate) use self::repair::repair;
pub(crate) use self::sharing::{safe_optimizations, unshared};
#[cfg(any(feature = "scripts", feature = "sql"))]
pub(crate) use self::tree::as_partition_key;
pub(crate) use self::tree::{
    ColumnName, EquiJoin, NodeId, Obstacle, PartitionWork, Partitioned, QueryTree, Reshaping, Sorting, Total,
    TotalKind, Totals, TreeNode, TreeStep, has_floats, lift,
};
use crate::error::Result;

/// Polars' own resolved form, in which selectors are expanded and callbacks that make plans have been called.
fn resolve(plan: &DslPlan, flags: OptFlags) -> Result<IRPlan> {
    joins::require_honoured(plan)?;
    Ok(LazyFrame::from(plan.clone()).with_optimizations(flags).to_alp()?)
}
