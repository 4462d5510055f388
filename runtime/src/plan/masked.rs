//! Keeps a filter that can fail from seeing rows that were deleted from the file it reads.
//!
//! Polars joins a user's filter to ours, and evaluates both on all of a row group. It leaves one that it knows to be
//! fallible where it is, but knows only a few. So the others that may fail get a strict cast, which it does know.

use std::sync::Arc;

use polars::prelude::{DataType, DslPlan, Expr, FunctionExpr, Operator, StringFunction};
use polars_plan::plans::DslFunction;

/// Numbers the rows of a plan, of which a mask then leaves some out.
pub(crate) const MASKED_ROW: &str = "\0lakeform masked row";

pub(crate) fn guard_deleted_rows(plan: &mut DslPlan) {
    let is_masked = |step: &DslPlan| match step {
        DslPlan::Scan { unified_scan_args, .. } => {
            unified_scan_args.row_index.as_ref().is_some_and(|index| index.name == MASKED_ROW)
        }
        DslPlan::MapFunction { function: DslFunction::RowIndex { name, .. }, .. } => name == MASKED_ROW,
        _ => false,
    };
    if plan.into_iter().any(is_masked) && plan.into_iter().any(is_unguarded) {
        guard(plan);
    }
}

fn is_unguarded(step: &DslPlan) -> bool {
    matches!(step, DslPlan::Filter { predicate, .. } if may_fail(predicate))
}

#[recursive::recursive]
fn guard(plan: &mut DslPlan) {
    use DslPlan::*;
    let within = |input: &mut Arc<DslPlan>| {
        if input.into_iter().any(is_unguarded) {
            guard(Arc::make_mut(input));
        }
    };
    match plan {
        Filter { input, predicate } => {
            *predicate = guarded(std::mem::take(predicate));
            within(input);
        }
        // Its cached form would be used in place of the changed one.
        IR { dsl, .. } => {
            *plan = DslPlan::clone(dsl);
            guard(plan);
        }
        Select { input, .. }
        | GroupBy { input, .. }
        | Distinct { input, .. }
        | Sort { input, .. }
        | Slice { input, .. }
        | HStack { input, .. }
        | MatchToSchema { input, .. }
        | MapFunction { input, .. }
        | Pivot { input, .. }
        | Sink { input, .. }
        | Cache { input, .. } => within(input),
        Join { input_left: one, input_right: other, .. } | Gather { input: one, idxs: other, .. } => {
            within(one);
            within(other);
        }
        Union { inputs, .. } | HConcat { inputs, .. } | SinkMultiple { inputs } => {
            inputs.iter_mut().for_each(guard)
        }
        PipeWithSchema { input, .. } => Arc::make_mut(input).iter_mut().for_each(guard),
        _ => {}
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
