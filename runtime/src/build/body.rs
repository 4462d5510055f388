//! Calls a transform's body, between the checks of its inputs and those of its outputs.

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::checks::{Checks, OnBreach};
use super::resume::Start;
use super::running::InBody;
use super::{Backfill, Build, PinnedBindings};
use crate::engine;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::transform::{
    Binding, Bound, Call, Descriptor, Finished, Notes, Returned, Role, RunState, SharedDraft, Slice,
};

impl Build<'_> {
    /// What the body left for each output, or `None` if it aborted.
    pub(super) fn call_body(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        start: &Start,
        state: &Arc<RunState>,
        on_breach: OnBreach,
    ) -> Result<Option<Vec<Finished>>> {
        self.between_checks(transform, pins, start, state, on_breach, |call| {
            match self.spreader.zip(transform.split_input()) {
                Some((spreader, input)) => self.spread(spreader, transform, input, pins, start, call),
                None => call_here(transform, call, start.backfill.as_ref()),
            }
        })
    }

    /// The same, with `write` in the place of the body.
    pub(super) fn between_checks(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        start: &Start,
        state: &Arc<RunState>,
        on_breach: OnBreach,
        write: impl FnOnce(&Call) -> Result<()> + Send,
    ) -> Result<Option<Vec<Finished>>> {
        let mut call = self.binder().call(transform, pins, start, state)?;
        let checks = Checks { transform, start, state, on_breach };
        let checked_body = || {
            checks.of_inputs()?;
            write(&call)?;
            if !is_to_be_kept(state)? {
                return Ok(None);
            }
            require_whole_state(transform, start, &state.notes())?;
            checks.quarantine(&call)?;
            call.outputs().try_for_each(SharedDraft::resolve_merge)?;
            start.backfill.iter().try_for_each(|backfill| backfill.confine(&mut call, pins))?;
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
        as_body(transform, state, checked_body)
    }
}

/// Calls the body in this process, and carries out what it hands back.
pub(super) fn call_here(transform: &Descriptor, call: &Call, backfill: Option<&Backfill>) -> Result<()> {
    let (returned, state) = ((transform.body)(call)?, &call.context.run);
    match returned {
        Returned::Frames(frames) if !state.notes().is_aborted => {
            call.note_returned(&frames);
            call.write_frames(match backfill {
                Some(backfill) => backfill.narrow(transform, frames)?,
                None => frames,
            })?
        }
        Returned::Metrics(metrics) => state.notes().metrics = metrics,
        Returned::Frames(_) | Returned::Nothing => {}
    }
    call.outputs().for_each(SharedDraft::seal);
    if !is_to_be_kept(state)? {
        return Ok(());
    }
    call.outputs().try_for_each(SharedDraft::require_no_other_handle)
}

/// A history of states ends every key that it is not given. So a body that reads only what is new would end all the
/// others, unless each commit is a whole state and each run reads one.
fn require_whole_state(transform: &Descriptor, start: &Start, notes: &Notes) -> Result<()> {
    let Some(output) = transform.with_role(Role::Output).find(|output| !output.can_be_recomputed()) else {
        return Ok(());
    };
    if !notes.pulls.is_empty() {
        bail!(
            InvalidArgument,
            "`{}` takes the whole present state and ends each key that is absent, but `since` gives only what is new; \
             add `sequence_by`, or read the table whole",
            output.dataset
        );
    }
    let is_partial = |input: &&Binding| {
        let slices =
            notes.views_read.iter().filter(|(handle, _)| *handle == input.handle()).map(|(_, slice)| *slice);
        let has_nothing_new =
            start.checkpoint.is_some() && notes.rows_read.get(&(input.handle(), Slice::Added)) == Some(&0);
        let is_one_commit = input.transaction_limit == Some(NonZeroUsize::MIN) && !has_nothing_new;
        let reads_all = notes.rows_read.contains_key(&(input.handle(), Slice::Whole));
        !reads_all
            && slices.into_iter().any(|slice| slice.is_of_feed() || (slice == Slice::Added && !is_one_commit))
    };
    match transform.with_role(Role::Input).find(is_partial) {
        None => Ok(()),
        Some(input) => bail!(
            InvalidArgument,
            "`{}` takes the whole present state and ends each key that is absent, but the body reads only what is new in \
             `{}`. For events, add `sequence_by`; for a state, read the input whole, or give it `transaction_limit = 1` if \
             each of its appends is one",
            output.dataset,
            input.dataset
        ),
    }
}

/// Runs `work` where a panic is an error and Spark's expressions have the build's clock.
pub(super) fn as_body<T: Send>(
    transform: &Descriptor,
    state: &RunState,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let _in_body = InBody::of(transform);
    engine::on_own_thread(&transform.short_name(), || engine::with_clock(state.build.now, work))
        .map_err(|error| with_hint(error, &state.notes()))
}

/// False if the body aborted, and an error if it went on after a failed write or stream.
pub(super) fn is_to_be_kept(state: &RunState) -> Result<bool> {
    let notes = state.notes();
    notes.failure.clone().map_or(Ok(!notes.is_aborted), Err)
}

fn with_hint(error: Error, notes: &Notes) -> Error {
    match &notes.read_without_columns {
        Some(output) if error.kind() == ErrorKind::Schema => error.with_note(format_args!(
            "`{output}` has no columns yet; give its view some with `.schema([(\"name\", DataType::..)])`"
        )),
        _ => error,
    }
}
