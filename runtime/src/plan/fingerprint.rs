//! A digest of what some plans compute from their inputs, which another process can compare with its own.

use std::collections::HashMap;

use polars::prelude::{DslPlan, Expr, LazyFrame, OptFlags, Selector};
use serde::{Deserialize, Serialize};

use super::description::Description;
use super::identity::{Identifier, TEMPORARY_NAME, Validity};
use crate::disk::Digest;

/// Why a transform has no fingerprint. Checkpoints keep these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Opacity {
    OptedOut,
    Handles,
    Model,
    ReadsRows,
    Closure,
    Random,
    Scan,
    LargeConstant,
    /// Its body failed or aborted, or its plan is invalid.
    NoPlan,
    Unknown,
}

impl std::fmt::Display for Opacity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::OptedOut => "it has `fingerprint = false`",
            Self::Handles => "it uses an output's handle",
            Self::Model => "it uses a model or a connection",
            Self::ReadsRows => "its body reads or streams rows",
            Self::Closure => "its plan has a closure",
            Self::Random => "its plan is random, with no seed",
            Self::Scan => "its plan scans files of its own",
            Self::LargeConstant => "its plan holds too many constant values to compare",
            Self::NoPlan => "its body gives no valid plan without rows",
            Self::Unknown => "its plan has a step that cannot be compared",
        })
    }
}

/// What a user's closure does to a fingerprint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Closures {
    Opaque,
    /// Only its place counts. The caller answers for what it does.
    Trusted,
}

/// A plan that a body was given. Wherever it appears, `label` and its columns stand for it.
pub(crate) struct PlanInput {
    pub label: String,
    pub plan: LazyFrame,
}

/// `with_row_index` on a bare scan makes another scan, in which the input could not be found again.
pub(crate) fn recognisable(input: LazyFrame) -> LazyFrame {
    match input.logical_plan {
        DslPlan::Scan { .. } => input.select([Expr::Selector(Selector::Wildcard)]),
        _ => input,
    }
}

/// What gives equal fingerprints equal results: Lakeform's source, and Polars' version.
pub(crate) fn library() -> String {
    format!("{}-{}", env!("LAKEFORM_SOURCE_DIGEST"), polars::VERSION)
}

/// Of each plan with its label, in order. `None` is a plan that is absent.
pub(crate) fn fingerprint(
    plans: &[(String, Option<LazyFrame>)],
    inputs: &[PlanInput],
    closures: Closures,
) -> Result<Digest, Opacity> {
    let resolve = |plan: &LazyFrame| {
        super::resolve(&plan.logical_plan, OptFlags::schema_only()).map_err(|_| Opacity::NoPlan)
    };
    // All stay alive to the end, so that no address comes to mean something else.
    let given: Vec<_> = inputs.iter().map(|input| resolve(&input.plan)).collect::<Result<_, _>>()?;
    let resolved: Vec<_> =
        plans.iter().map(|(_, plan)| plan.as_ref().map(resolve).transpose()).collect::<Result<_, _>>()?;

    let (mut here, mut labels, mut renumbers) = (Validity::process(), HashMap::new(), true);
    for (input, plan) in inputs.iter().zip(&given) {
        let (mut label, schema) = (Description::default(), plan.root().schema(&plan.lp_arena));
        label.text(&input.label);
        label.schema(&schema);
        renumbers &= !format!("{schema:?}").contains(TEMPORARY_NAME);
        labels.insert(Identifier::new(plan, &mut here).step(plan.lp_top)?, label.identity());
    }

    let (mut anywhere, mut whole) = (Validity::lasting(renumbers, closures), Description::default());
    for ((label, _), plan) in plans.iter().zip(&resolved) {
        whole.debug((label, plan.is_some()));
        let Some(plan) = plan else { continue };
        let mut local = Identifier::new(plan, &mut here);
        local.step(plan.lp_top)?;
        let mut lasting = Identifier::new(plan, &mut anywhere);
        lasting.steps.extend(local.steps.iter().filter_map(|(node, step)| Some((*node, *labels.get(step)?))));
        whole.part(lasting.step(plan.lp_top)?);
        whole.schema(&plan.root().schema(&plan.lp_arena));
    }
    Ok(whole.identity().into())
}
