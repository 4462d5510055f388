//! Calls a transform's body, between the checks of its inputs and those of its outputs.

use std::sync::Arc;

use super::checks::{Checks, OnBreach};
use super::resume::Start;
use super::{Build, Pins};
use crate::engine;
use crate::error::{Error, ErrorKind, Result};
use crate::transform::{Bound, Descriptor, Finished, Notes, Role, RunState};

impl Build<'_> {
    /// What the body left for each output, or `None` if it aborted.
    pub(super) fn call_body(
        &self,
        transform: &Descriptor,
        pins: &Pins,
        start: &Start,
        state: &Arc<RunState>,
        on_breach: OnBreach,
    ) -> Result<Option<Vec<Finished>>> {
        let call = self.call(transform, pins, start, state)?;
        let checks = Checks { transform, start, state, on_breach };
        let checked_body = || {
            checks.of_inputs()?;
            (transform.body)(&call)?;
            let Notes { failure, is_aborted, .. } = state.notes().clone();
            if let Some(failure) = failure {
                return Err(failure);
            }
            if is_aborted {
                return Ok(None);
            }
            checks.of_outputs(&call)?;
            let bound = transform.bindings.iter().zip(&call.bound);
            let finished = bound.filter_map(|(binding, bound)| match (binding.role, bound) {
                (Role::Output, Bound::Output(draft)) => Some(draft.finish()),
                (Role::Output, Bound::Model(model)) => {
                    Some(model.finish(pins.of(&binding.handle()).cloned()))
                }
                _ => None,
            });
            finished.collect::<Result<_>>().map(Some)
        };
        engine::on_own_thread(&transform.short_name(), || {
            crate::reshape::with_clock(state.build.now, checked_body)
        })
        .map_err(|error| with_hint(error, &state.notes()))
    }
}

fn with_hint(error: Error, notes: &Notes) -> Error {
    match &notes.read_without_columns {
        Some(output) if error.kind() == ErrorKind::Schema => Error::new(
            error.kind(),
            format_args!(
                "{error}\n`{output}` has no columns yet; give its view some with `.schema([(\"name\", DataType::..)])`"
            ),
        ),
        _ => error,
    }
}
