//! Whether the order of a plan's rows is part of its result.

use polars::prelude::{DslPlan, LazyFrame, MaintainOrderJoin, OptFlags};
use polars_plan::plans::{ArenaLpIter, FunctionIR, IR, is_elementwise_rec};
use serde::{Deserialize, Serialize};

use crate::error::Result;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RowOrder {
    /// Or not known to be open.
    Fixed,
    /// Polars may give the rows in any order, so no other one is news.
    Open,
}

pub(crate) fn row_order(plan: &LazyFrame) -> Result<RowOrder> {
    use DslPlan::{Distinct, GroupBy, Join, Pivot, Union};
    let may_shuffle = |step| {
        matches!(step, &GroupBy { .. } | &Distinct { .. } | &Join { .. } | &Pivot { .. } | &Union { .. })
    };
    if !plan.logical_plan.into_iter().any(may_shuffle) {
        return Ok(RowOrder::Fixed);
    }
    let plan = super::resolve(&plan.logical_plan, OptFlags::schema_only())?;
    let mut node = plan.lp_top;
    loop {
        let step = plan.lp_arena.get(node);
        let is_row_wise = || step.exprs().all(|expr| is_elementwise_rec(expr.node(), &plan.expr_arena));
        let is_open = match step {
            IR::Filter { input, .. }
            | IR::Select { input, .. }
            | IR::HStack { input, .. }
            | IR::SimpleProjection { input, .. }
            | IR::Cache { input, .. }
            | IR::MapFunction { input, function: FunctionIR::Unnest { .. } | FunctionIR::Rechunk }
                if is_row_wise() =>
            {
                node = *input;
                continue;
            }
            IR::GroupBy { maintain_order, options, apply, .. } => {
                !maintain_order && !options.is_rolling() && !options.is_dynamic() && apply.is_none()
            }
            IR::Distinct { options, .. } => !options.maintain_order,
            IR::Union { options, .. } => !options.maintain_order,
            // A join mostly keeps the order of a sort before it, and authors count on that.
            IR::Join { options, .. } => {
                options.args.maintain_order == MaintainOrderJoin::None
                    && !options.args.how.is_asof()
                    && !plan.lp_arena.iter(node).any(|(_, below)| matches!(below, IR::Sort { .. }))
            }
            _ => false,
        };
        return Ok(if is_open { RowOrder::Open } else { RowOrder::Fixed });
    }
}

/// False if two runs of `plan` may give different rows, as a sum of floats or a limit after a join can.
#[cfg(feature = "sql")]
pub(crate) fn is_repeatable(plan: &LazyFrame) -> bool {
    use DslPlan::{Distinct, GroupBy, Join, Pivot};
    !plan
        .logical_plan
        .into_iter()
        .any(|step| matches!(step, GroupBy { .. } | Distinct { .. } | Join { .. } | Pivot { .. }))
}
