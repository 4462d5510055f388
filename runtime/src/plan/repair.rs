//! Changes the steps of a plan that Polars would answer wrongly, just before it runs.

use std::sync::Arc;

use polars::prelude::DslPlan;

use super::{masked, short_groups};

pub(crate) fn repair(plan: &mut DslPlan) {
    if masked::has_deleted_rows(plan) {
        change_steps(plan, masked::is_unguarded, masked::guard);
    }
    change_steps(plan, short_groups::is_at_risk, short_groups::mend);
}

#[recursive::recursive]
fn change_steps(plan: &mut DslPlan, is_wanted: fn(&DslPlan) -> bool, change: fn(&mut DslPlan)) {
    use DslPlan::*;
    if !plan.into_iter().any(is_wanted) {
        return;
    }
    if is_wanted(plan) {
        change(plan);
    }
    let within = |input: &mut DslPlan| change_steps(input, is_wanted, change);
    match plan {
        // Its cached form would be used in place of the changed one.
        IR { dsl, .. } => {
            *plan = DslPlan::clone(dsl);
            within(plan);
        }
        Filter { input, .. }
        | Select { input, .. }
        | GroupBy { input, .. }
        | Distinct { input, .. }
        | Sort { input, .. }
        | Slice { input, .. }
        | HStack { input, .. }
        | MatchToSchema { input, .. }
        | MapFunction { input, .. }
        | Pivot { input, .. }
        | Sink { input, .. }
        | Cache { input, .. } => within(Arc::make_mut(input)),
        Join { input_left: one, input_right: other, .. } | Gather { input: one, idxs: other, .. } => {
            within(Arc::make_mut(one));
            within(Arc::make_mut(other));
        }
        Union { inputs, .. } | HConcat { inputs, .. } | SinkMultiple { inputs } => {
            inputs.iter_mut().for_each(within)
        }
        PipeWithSchema { input, .. } => Arc::make_mut(input).iter_mut().for_each(within),
        _ => {}
    }
}
