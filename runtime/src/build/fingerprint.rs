//! What a transform's code amounts to: the digest of its declaration, and the fingerprint of its plans.

use std::collections::BTreeMap;
use std::sync::Arc;

use polars::prelude::{DataFrame, IntoLazy, LazyFrame};

use super::body::as_body;
use super::resume::Start;
use super::shapes::{Shapes, shapes};
use super::{Build, PinnedBindings};
use crate::disk::Digest;
use crate::engine;
use crate::error::Result;
use crate::handle::Handle;
use crate::plan::{self, Closures, Opacity, Placeholders, PlanInput};
use crate::store::{Checkpoint, Delta, Table};
use crate::transform::{
    AskedParameters, Binding, Call, CallPurpose, Descriptor, Kind, Notes, Returned, Role, RunState,
};

/// What a call of the body with no rows showed.
#[derive(Clone)]
pub(super) struct Probe {
    pub plans: Result<Digest, Opacity>,
    pub asked: AskedParameters,
}

/// Names an input by its dataset, so that it is the same after a `rename`, and another after a swap.
fn label(binding: &Binding, pins: &PinnedBindings) -> String {
    match pins.of(&binding.handle()).filter(|_| binding.role != Role::Output) {
        Some(pin) => format!("{:?} {}", pin.dataset.0, binding.options()),
        None => format!("{} {}", binding.name, binding.options()),
    }
}

pub(super) fn declaration(transform: &Descriptor, pins: &PinnedBindings) -> Digest {
    let describe = |binding| (label(binding, pins), transform.mode_of(binding));
    let mut bindings: Vec<_> = transform.bindings.iter().map(describe).collect();
    bindings.sort_by(|one, other| one.0.cmp(&other.0));
    Digest::of_bytes(format!("{:?} {bindings:?}", transform.kind).as_bytes())
}

/// Why it has no fingerprint, if its attribute alone tells.
fn declared_opacity(transform: &Descriptor) -> Option<Opacity> {
    let has = |role| transform.with_role(role).next().is_some();
    match transform.kind {
        _ if !transform.allows_fingerprint => Some(Opacity::OptedOut),
        Kind::Handles => Some(Opacity::Handles),
        Kind::Frames if !has(Role::Model) && !has(Role::Connection) => None,
        Kind::Frames | Kind::Train => Some(Opacity::Model),
    }
}

/// Of the plans that a body has returned.
///
/// A run takes it from the plans that it executed, so its body is called once. A value that it collected is
/// a literal there, which is sound: only a call that reads no row is ever compared with it.
fn of_returned(transform: &Descriptor, pins: &PinnedBindings, notes: &Notes) -> Result<Digest, Opacity> {
    let mut returned = notes.returned.clone().unwrap_or(Err(Opacity::NoPlan))?.into_iter();
    let inputs = notes.lazy_inputs.iter().filter_map(|input| {
        let label = format!("{} {:?}", label(transform.bindings.get(input.position)?, pins), input.slice);
        Some(PlanInput { label, plan: input.plan.clone() })
    });
    let inputs: Vec<PlanInput> = inputs.collect();
    let digest = engine::guarded(|| {
        let mut plans = Vec::new();
        for binding in transform.bindings {
            let (label, checks) = (label(binding, pins), (binding.checks)());
            let plan = if binding.role == Role::Output { returned.next().flatten() } else { None };
            let delete_when = binding.merge.as_ref().and_then(|merge| merge.delete_when);
            let delete_when = delete_when.map(|make| ("delete_when".to_owned(), vec![make()]));
            for (rule, expressions) in checks.iter().map(|check| check.definition()).chain(delete_when) {
                let schema = match (&plan, pins.of(&binding.handle()).and_then(|pin| pin.contents.as_ref())) {
                    (Some(plan), _) => engine::schema_of(plan)?,
                    (None, held) => held.map_or(Ok(None), |held| held.schema())?.unwrap_or_default().into(),
                };
                let named = expressions.into_iter().enumerate().map(|(at, one)| one.alias(at.to_string()));
                let rows = DataFrame::empty_with_schema(&schema).lazy();
                plans.push((format!("{label} {rule}"), Some(rows.select(Vec::from_iter(named)))));
            }
            plans.push((label, plan));
        }
        plans.sort_by(|one: &(String, Option<LazyFrame>), other| one.0.cmp(&other.0));
        Ok(plan::fingerprint(&plans, &inputs, Closures::Opaque))
    });
    digest.unwrap_or(Err(Opacity::NoPlan))
}

impl Build<'_> {
    /// For a run that has succeeded.
    pub(super) fn fingerprint_of_run(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        start: &Start,
        notes: &Notes,
    ) -> Result<Result<Digest, Opacity>> {
        Ok(match declared_opacity(transform) {
            Some(opacity) => Err(opacity),
            // Its plans stayed in its tasks.
            None if notes.staging.is_some() => self.probe(transform, pins, start.checkpoint.clone())?.plans,
            None => of_returned(transform, pins, notes),
        })
    }

    /// Calls the body with placeholders, as if it went on from `checkpoint`. Nothing is read or written.
    pub(super) fn probe(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        checkpoint: Option<Arc<Checkpoint>>,
    ) -> Result<Probe> {
        if let Some(opacity) = declared_opacity(transform) {
            return Ok(Probe { plans: Err(opacity), asked: AskedParameters::default() });
        }
        let (_, plans, notes) =
            self.call_on_placeholders(transform, pins, &shapes(transform, pins)?, checkpoint)?;
        let digest = || engine::on_own_thread("lakeform-plan", || Ok(of_returned(transform, pins, &notes)));
        Ok(Probe {
            plans: plans.and_then(|_| digest().unwrap_or(Err(Opacity::NoPlan))),
            asked: notes.asked.clone(),
        })
    }

    /// What a call on placeholders left, if the body may be called and its result is its plans.
    pub(super) fn call_for_plans(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        shapes: &Shapes,
        checkpoint: Option<Arc<Checkpoint>>,
    ) -> Result<Result<Notes, Opacity>> {
        if let Some(opacity) = declared_opacity(transform) {
            return Ok(Err(opacity));
        }
        self.call_on_placeholders(transform, pins, shapes, checkpoint)
            .map(|(_, plans, notes)| plans.map(|_| notes))
    }

    /// Returns the placeholder of each whole input, the plan for each output, and what else the call left.
    pub(super) fn call_on_placeholders(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        shapes: &Shapes,
        checkpoint: Option<Arc<Checkpoint>>,
    ) -> Result<(BTreeMap<Handle, LazyFrame>, ReturnedPlans, Notes)> {
        let scratch = self.store.scratch()?;
        let (placeholders, state) = (Placeholders::default(), RunState::new(self.info.clone(), scratch));
        let (mut given, mut sources) = (BTreeMap::new(), BTreeMap::new());
        for (handle, (schema, rows)) in shapes {
            let [current, added] = [(); 2].map(|()| {
                Arc::new(Table {
                    plan: placeholders.with_columns(schema),
                    schema: schema.clone(),
                    rows: Some(*rows),
                })
            });
            given.insert(handle.clone(), current.plan.clone());
            let previous = Delta::everything(current.clone(), None).previous;
            sources.insert(handle.clone(), Delta::of(Ok(added), previous, current));
        }
        let start = Start { checkpoint, sources, ..Start::default() };
        let called = as_body(transform, &state, || {
            // A body that unwraps what it collects panics here, and is then run in earnest.
            crate::error::without_panic_message();
            let call = Call {
                purpose: CallPurpose::Fingerprint,
                ..self.binder().call(transform, pins, &start, &state)?
            };
            if let Returned::Frames(frames) = (transform.body)(&call)? {
                call.note_returned(&frames);
            }
            Ok(())
        });
        let notes = state.notes().clone();
        let plans = match (called, notes.returned.clone()) {
            _ if placeholders.were_read() => Err(Opacity::ReadsRows),
            (Ok(()), Some(returned)) if !notes.is_aborted => returned,
            (Err(_), Some(Err(opacity))) => Err(opacity),
            _ => Err(Opacity::NoPlan),
        };
        Ok((given, plans, notes))
    }
}

type ReturnedPlans = Result<Vec<Option<LazyFrame>>, Opacity>;
