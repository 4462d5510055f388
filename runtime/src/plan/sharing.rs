//! Polars computes the equal parts of a query once, and judges them equal by a hash alone. That hash leaves out a
//! type's parameters, random seeds and some closures, so one part could answer for another.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use polars::prelude::{DslPlan, LazyFrame, OptFlags};
use polars_plan::plans::{ArenaLpIter, IR, IRPlan, optimize};
use polars_plan::prelude::Node;

use super::identity::{Identifier, Validity};
use crate::error::{Result, panics};

/// For a plan that a body may collect itself, past `safe_optimizations`. Plans built on it inherit the flag.
pub(crate) fn unshared(plan: LazyFrame) -> LazyFrame {
    plan.with_comm_subplan_elim(false)
}

/// The optimisations with which `plans` can run as one query. One that a user turned off on any stays off,
/// unless that looks just like `unshared`.
pub(crate) fn safe_optimizations(plans: &[LazyFrame]) -> Result<OptFlags> {
    let flags_of = |plan: &LazyFrame| match plan.get_current_optimizations() {
        flags if flags.contains(OptFlags::default() - OptFlags::COMM_SUBPLAN_ELIM) => {
            flags | OptFlags::COMM_SUBPLAN_ELIM
        }
        flags => flags,
    };
    let chosen = plans.iter().map(flags_of).fold(OptFlags::all(), |all, one| all & one);
    let sources = plans.iter().flat_map(|plan| &plan.logical_plan).map(|step| match step {
        DslPlan::Scan { .. } | DslPlan::DataFrameScan { .. } => 1,
        // Its callback may use its input twice.
        DslPlan::PipeWithSchema { .. } => 2,
        _ => 0,
    });
    if sources.sum::<usize>() < 2 {
        return Ok(chosen);
    }
    // With the query's own flags, since resolving also simplifies.
    let resolved: Vec<IRPlan> =
        plans.iter().map(|plan| super::resolve(&plan.logical_plan, chosen)).collect::<Result<_>>()?;
    let has_filter =
        |plan: &IRPlan| plan.lp_arena.iter(plan.lp_top).any(|(_, step)| matches!(step, IR::Filter { .. }));
    let is_safe = lookalikes_are_equal(&resolved)
        && (!resolved.iter().any(has_filter) || survives_sharing(plans, chosen)?);
    Ok(if is_safe { chosen } else { chosen - OptFlags::COMM_SUBPLAN_ELIM })
}

/// Polars' optimiser panics where every use of a shared step has the same filter, and that cannot be moved below it.
/// Which filters end up there depends on its earlier passes, so those are tried.
fn survives_sharing(plans: &[LazyFrame], flags: OptFlags) -> Result<bool> {
    let later_passes = OptFlags::PROJECTION_PUSHDOWN
        | OptFlags::CLUSTER_WITH_COLUMNS
        | OptFlags::COMM_SUBEXPR_ELIM
        | OptFlags::CHECK_ORDER_OBSERVE;
    let inputs = plans.iter().map(|plan| plan.logical_plan.clone()).collect();
    let flags = flags | OptFlags::STREAMING;
    let IRPlan { lp_top, mut lp_arena, mut expr_arena } =
        super::resolve(&DslPlan::SinkMultiple { inputs }, flags)?;
    Ok(!panics(|| {
        // An error is the query's own, which will meet it again.
        _ = optimize(
            lp_top,
            flags - later_passes,
            &mut lp_arena,
            &mut expr_arena,
            &mut Vec::new(),
            |_, _, _| Ok(()),
        );
    }))
}

fn lookalikes_are_equal(plans: &[IRPlan]) -> bool {
    let (mut validity, mut seen) = (Validity::process(), HashMap::new());
    plans.iter().all(|plan| {
        let (mut identifier, mut outlines) = (Identifier::new(plan, &mut validity), HashMap::new());
        outline(plan, plan.lp_top, &mut outlines);
        outlines.into_iter().all(|(node, outline)| {
            identifier.step(node).is_ok_and(|identity| *seen.entry(outline).or_insert(identity) == identity)
        })
    })
}

/// Takes in no more than Polars' hash does, so it is equal for any two steps that Polars would merge.
#[recursive::recursive]
fn outline(plan: &IRPlan, node: Node, known: &mut HashMap<Node, u64>) -> u64 {
    if let Some(known) = known.get(&node) {
        return *known;
    }
    let (step, mut hasher) = (plan.lp_arena.get(node), DefaultHasher::new());
    std::mem::discriminant(step).hash(&mut hasher);
    step.inputs().for_each(|input| outline(plan, input, known).hash(&mut hasher));
    for expression in step.exprs() {
        let mut parts = vec![expression.node()];
        while let Some(part) = parts.pop().map(|part| plan.expr_arena.get(part)) {
            part.hash(&mut hasher);
            part.children_rev(&mut parts);
        }
        expression.get_alias().iter().for_each(|alias| alias.hash(&mut hasher));
    }
    match step {
        IR::Scan { sources, scan_type, unified_scan_args, .. } => {
            (sources, scan_type, unified_scan_args).hash(&mut hasher)
        }
        IR::DataFrameScan { df, .. } => std::sync::Arc::as_ptr(df).hash(&mut hasher),
        IR::SimpleProjection { columns, .. } => columns.hash(&mut hasher),
        IR::Slice { offset, len, .. } => (offset, len).hash(&mut hasher),
        IR::Sort { sort_options, .. } => sort_options.hash(&mut hasher),
        IR::Distinct { options, .. } => options.hash(&mut hasher),
        IR::Join { options, .. } => options.hash(&mut hasher),
        IR::MapFunction { function, .. } => function.hash(&mut hasher),
        IR::Cache { id, .. } => id.hash(&mut hasher),
        _ => {}
    }
    *known.entry(node).or_insert(hasher.finish())
}
