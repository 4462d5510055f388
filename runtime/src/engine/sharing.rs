//! Polars computes equal parts of a query once, and takes two closures given to `LazyFrame::map` for
//! equal if their names are. One would then answer for the other.

use std::collections::HashMap;

use polars::prelude::*;
use polars_plan::plans::{DslFunction, FunctionIR};

/// The optimisations with which `plans` can run as one query. One that a user turned off on any stays off.
pub(super) fn safe_optimizations(plans: &[LazyFrame]) -> OptFlags {
    let chosen =
        plans.iter().map(LazyFrame::get_current_optimizations).fold(OptFlags::all(), |all, one| all & one);
    let mut closures = HashMap::new();
    let has_namesakes = plans.iter().flat_map(|plan| &plan.logical_plan).any(|step| match step {
        DslPlan::MapFunction {
            function: DslFunction::FunctionIR(FunctionIR::Opaque { function, fmt_str, .. }),
            ..
        } => !Arc::ptr_eq(closures.entry(fmt_str).or_insert(function), function),
        _ => false,
    });
    if has_namesakes { chosen - OptFlags::COMM_SUBPLAN_ELIM } else { chosen }
}

pub(super) fn run(plan: LazyFrame) -> PolarsResult<DataFrame> {
    let flags = safe_optimizations(std::slice::from_ref(&plan));
    Ok(plan.with_optimizations(flags).collect_with_engine(Engine::Streaming)?.unwrap_single())
}
