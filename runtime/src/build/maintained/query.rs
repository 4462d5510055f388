//! Calls the body of a maintained transform on placeholders, and takes the plans that it returns apart.

use std::collections::BTreeMap;

use polars::prelude::{LazyFrame, Schema};

use crate::build::fingerprint::declaration;
use crate::build::freshness::checkpoint_of;
use crate::build::{Build, PinnedBindings, code};
use crate::disk::Digest;
use crate::engine;
use crate::error::Result;
use crate::handle::Handle;
use crate::maintain::Strategy;
use crate::plan::{self, Closures, Obstacle, Opacity, PlanInput, RowOrder};
use crate::store::DatasetId;
use crate::transform::{Descriptor, Notes, Role};

/// The columns of each input, and the number of rows that a query may order its joins by.
pub(in crate::build) type Shapes = BTreeMap<Handle, (Schema, u64)>;

pub(super) struct Query {
    pub strategy: Strategy,
    /// Equal only if the stored results and the outputs of the last run suit this one.
    pub fingerprint: Digest,
    /// For each of the strategy's results, the place of its output, and whether its order is open.
    pub outputs: Vec<(usize, RowOrder)>,
    /// What the call of the body left.
    pub notes: Notes,
}

/// A plan's joins are ordered anew only once an input is this many times larger or smaller.
const MAX_GROWTH: u64 = 4;
const SMALL_INPUT_ROWS: u64 = 10_000;

/// The inputs as they are, but with the sizes that the last run planned for while those are near enough. Otherwise
/// any append might reorder the joins of a query, and so cost a full run.
pub(in crate::build) fn shapes(transform: &Descriptor, pins: &PinnedBindings) -> Result<Shapes> {
    let mut shapes = Shapes::new();
    for (handle, pin) in &pins.sources {
        let contents = pin.as_ref().and_then(|pin| pin.contents.as_ref());
        let schema = contents.map_or(Ok(None), |held| held.schema())?.unwrap_or_default();
        shapes.insert(handle.clone(), (schema, contents.map_or(Ok(0), |held| held.count())?));
    }
    let last = pins.outputs.iter().find_map(|(_, pin)| checkpoint_of(pin)?.code.maintained.as_ref());
    let Some(last) = last.filter(|_| transform.maintained.is_some()) else {
        return Ok(shapes);
    };
    let planned = |(handle, (schema, rows)): (&Handle, &(Schema, u64))| {
        let planned = *last.planned_rows.get(&pins.of(handle)?.dataset)?;
        let [then, now] = [planned, *rows].map(|rows| rows.max(SMALL_INPUT_ROWS));
        (then.max(now) / then.min(now) < MAX_GROWTH).then(|| (handle.clone(), (schema.clone(), planned)))
    };
    Ok(shapes.iter().map(planned).collect::<Option<_>>().unwrap_or(shapes))
}

pub(super) fn planned_rows(shapes: &Shapes, pins: &PinnedBindings) -> BTreeMap<DatasetId, u64> {
    shapes.iter().filter_map(|(handle, (_, rows))| Some((pins.of(handle)?.dataset.clone(), *rows))).collect()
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
