//! Calls the body of a maintained transform on placeholders, and takes the plans that it returns apart.

use polars::prelude::LazyFrame;

use crate::build::fingerprint::declaration;
use crate::build::shapes::Shapes;
use crate::build::{Build, PinnedBindings, code};
use crate::disk::Digest;
use crate::engine;
use crate::error::Result;
use crate::maintain::Strategy;
use crate::plan::{self, Closures, Obstacle, Opacity, PlanInput, RowOrder};
use crate::transform::{Descriptor, Notes, Role};

pub(super) struct Query {
    pub strategy: Strategy,
    /// Equal only if the stored results and the outputs of the last run suit this one.
    pub fingerprint: Digest,
    /// For each of the strategy's results, the place of its output, and whether its order is open.
    pub outputs: Vec<(usize, RowOrder)>,
    /// What the call of the body left.
    pub notes: Notes,
}

impl Build<'_> {
    pub(super) fn query(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        shapes: &Shapes,
    ) -> Result<Result<Query, Obstacle>> {
        let (placeholders, plans, notes) = self.call_on_placeholders(transform, pins, shapes, None)?;
        let plans = match plans {
            Ok(plans) => plans,
            Err(opacity) => return Ok(Err(opacity.into())),
        };
        let inputs: Vec<PlanInput> = Vec::from_iter(transform.sources().iter().filter_map(|handle| {
            let label = pins.of(handle).map_or_else(|| handle.to_string(), |pin| pin.dataset.0.clone());
            Some(PlanInput { label, plan: placeholders.get(handle)?.clone() })
        }));
        let labelled: Vec<_> =
            transform.with_role(Role::Output).map(|output| output.name.to_owned()).zip(plans).collect();
        let written = || labelled.iter().enumerate().filter_map(|(at, (_, plan))| Some((at, plan.clone()?)));
        let take_apart = || {
            let is_pure = transform.maintained.as_ref().is_some_and(|options| options.is_pure);
            let (plans, code) = match plan::fingerprint(&labelled, &inputs, Closures::Opaque) {
                // What a closure does is in the executable, and what it holds may come from a parameter.
                Err(Opacity::Closure) if is_pure => {
                    let code = (code::fingerprint(None)?.digest, self.info.parameters.digests(&notes.asked));
                    (plan::fingerprint(&labelled, &inputs, Closures::Trusted)?, Some(code))
                }
                other => (other?, None),
            };
            let given: Vec<LazyFrame> = inputs.iter().map(|input| input.plan.clone()).collect();
            let strategy =
                Strategy::of(plan::lift(&Vec::from_iter(written().map(|(_, plan)| plan)), &given)?)?;
            let all = (
                plans,
                code,
                transform.code_version,
                declaration(transform, pins),
                strategy.outline(),
                plan::library(),
            );
            let outputs =
                written().map(|(at, plan)| Ok((at, plan::row_order(&plan)?))).collect::<Result<_>>()?;
            Ok(Query {
                strategy,
                fingerprint: Digest::of_bytes(format!("{all:?}").as_bytes()),
                outputs,
                notes: notes.clone(),
            })
        };
        Ok(engine::on_own_thread("lakeform-plan", || Ok(take_apart()))
            .unwrap_or_else(|panic| Err(panic.into())))
    }

    /// For `check`, which knows only the inputs' columns.
    pub(in crate::build) fn obstacle_to_maintenance(
        &self,
        transform: &Descriptor,
        shapes: &Shapes,
    ) -> Result<Option<Obstacle>> {
        let pins = PinnedBindings { sources: Vec::new(), outputs: Vec::new() };
        Ok(self.query(transform, &pins, shapes)?.err())
    }
}
