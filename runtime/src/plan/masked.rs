//! Keeps a filter that can fail from seeing rows that were deleted from the file it reads.
//!
//! Polars joins a user's filter to ours, and evaluates both on all of a row group. It leaves one that it knows to be
//! fallible where it is, but knows only a few. So the others that may fail get a strict cast, which it does know.

use std::sync::Arc;

use polars::prelude::{DataType, DslPlan, Expr, FunctionExpr, Operator, StringFunction};
use polars_plan::plans::DslFunction;

/// Numbers the rows of a plan, of which a mask then leaves some out.
pub(crate) const MASKED_ROW: &str = "\0lakeform masked row";

pub(super) fn has_deleted_rows(plan: &DslPlan) -> bool {
    let is_masked = |step: &DslPlan| match step {
        DslPlan::Scan { unified_scan_args, .. } => {
            unified_scan_args.row_index.as_ref().is_some_and(|index| index.name == MASKED_ROW)
        }
        DslPlan::MapFunction { function: DslFunction::RowIndex { name, .. }, .. } => name == MASKED_ROW,
        _ => false,
    };
    plan.into_iter().any(is_masked)
}

pub(super) fn is_unguarded(step: &DslPlan) -> bool {
    matches!(step, DslPlan::Filter { predicate, .. } if may_fail(predicate))
}

pub(super) fn guard(step: &mut DslPlan) {
    if let DslPlan::Filter { predicate, .. } = step {
        *predicate = guarded(std::mem::take(predicate));
    }
}

#[recursive::recursive]
fn guarded(predicate: Expr) -> Expr {
    match &predicate {
        Expr::BinaryExpr { left, op: op @ (Operator::And | Operator::LogicalAnd), right } => {
            let [left, right] = [left, right].map(|side| Arc::new(guarded(Expr::clone(side))));
            Expr::BinaryExpr { left, op: *op, right }
        }
        _ if may_fail(&predicate) => predicate.cast(DataType::UInt8).strict_cast(DataType::Boolean),
        _ => predicate,
    }
}

fn may_fail(predicate: &Expr) -> bool {
    use StringFunction::{Contains, EndsWith, StartsWith};
    let is_mask = predicate.into_iter().any(|part| matches!(part, Expr::Column(name) if name == MASKED_ROW));
    let can_fail = |part: &Expr| match part {
        Expr::Function { function, .. } => !matches!(
            function,
            FunctionExpr::Boolean(_)
                | FunctionExpr::FillNull
                | FunctionExpr::StringExpr(Contains { .. } | StartsWith | EndsWith)
        ),
        other => matches!(other, Expr::AnonymousFunction { .. }),
    };
    !is_mask && predicate.into_iter().any(can_fail)
}
