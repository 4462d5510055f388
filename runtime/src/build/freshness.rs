//! Whether a transform has anything to do: are its inputs, outputs, parameters and code as at its
//! last success?

use std::sync::Arc;

use lakeform_syntax::suggest::quoted;

use super::comparison::Comparison;
use super::ownership::{bound_datasets, describe_swap, swapped};
use super::{Build, PinnedBindings};
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::store::{Checkpoint, PinnedDataset, Position};
use crate::transform::{Descriptor, Role, WriteMode};

pub(super) enum Freshness {
    /// With a remark, if a change was passed over.
    Fresh(Option<String>),
    /// With the reason.
    Stale(String, Occasion),
    Refused(Error),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    /// There is something new to read, or the user asked for a run.
    NewWork,
    /// It would read the rows that it last read, so the run is void if its body turns out to be cumulative.
    SameInputs,
    /// Another transform left the outputs, so the run is refused if its body turns out to be cumulative.
    NeighboursRows,
}

/// Whether running again on the same inputs would append the same rows again, or see none added.
pub(super) fn is_cumulative(transform: &Descriptor, last: &Checkpoint) -> bool {
    last.is_cumulative.unwrap_or_else(|| transform.declares_mode(WriteMode::Append))
}

pub(super) fn old_rows_were_kept(change: &str) -> String {
    format!("{change}; its old rows were kept, and `--full-refresh` recomputes them")
}

impl Build<'_> {
    pub(super) fn freshness(&self, transform: &Descriptor, pins: &PinnedBindings) -> Result<Freshness> {
        let last = match last_success(transform, pins) {
            Ok(last) => last,
            Err(reason) => return Ok(Freshness::Stale(reason, Occasion::NewWork)),
        };
        let (changed, touched) = self.changed_sources(transform, pins, last)?;
        if let Some(reason) = new_work(transform, pins, last, &changed) {
            return Ok(Freshness::Stale(reason, Occasion::NewWork));
        }
        let rerun = |reason| Ok(Freshness::Stale(reason, Occasion::SameInputs));
        if last.semantic_version.is_some() && transform.incremental.is_none() {
            const REASON: &str = "it is no longer incremental";
            if transform.declares_mode(WriteMode::Append) {
                return Ok(Freshness::Fresh(Some(old_rows_were_kept(REASON))));
            }
            return rerun(REASON.to_owned());
        }
        if last.code.is_auto && transform.maintained.is_none() {
            return rerun("it is no longer maintained".to_owned());
        }
        // A run that would do harm is refused as it starts.
        if let swapped @ [_, ..] = swapped(transform, pins, last).as_slice() {
            return rerun(describe_swap(swapped));
        }
        let is_cumulative = is_cumulative(transform, last) || self.would_be_void(last)?;
        let touched = (!touched.is_empty()).then(|| format!("{} changed", quoted(touched)));
        if let Some(reason) = touched.clone().filter(|_| !is_cumulative) {
            return rerun(reason);
        }
        let reordered = differing_sources(pins, last, |position| position.ordering);
        if !is_cumulative && !reordered.is_empty() {
            return rerun(format!("the order of {} changed", quoted(reordered)));
        }

        let mut amended = adopted(transform, pins, last);
        let remark = match self.compare(transform, pins, last)? {
            Comparison::Changed(reason) if !is_cumulative => return rerun(reason),
            Comparison::Changed(reason) => Some(old_rows_were_kept(&reason)),
            Comparison::Same(code, parameters) => {
                (amended.code, amended.parameters) = (*code, parameters);
                touched.map(|change| old_rows_were_kept(&change))
            }
        };
        // With another number of outputs, some other transform may be going on from it too.
        if amended != **last && last.output_count == pins.outputs.len() {
            self.findings.amend(amended);
        }
        Ok(Freshness::Fresh(remark))
    }

    /// Those that have something new for the body, and the others: one that was only altered, or that only a check reads.
    fn changed_sources<'a>(
        &self,
        transform: &Descriptor,
        pins: &'a PinnedBindings,
        last: &Checkpoint,
    ) -> Result<(Vec<&'a Handle>, Vec<&'a Handle>)> {
        let (differing, mut changed, mut touched) =
            (differing_sources(pins, last, |position| position.data), Vec::new(), Vec::new());
        for (handle, pin) in pins.sources.iter().filter(|(handle, _)| differing.contains(&handle)) {
            let ends = pin.as_ref().filter(|pin| pin.may_be_altered).and_then(|pin| {
                Some((last.inputs.iter().find(|mark| mark.dataset == pin.dataset)?.position, pin.position?))
            });
            let is_altered = ends.map_or(Ok(false), |(then, now)| self.store.was_only_altered(then, now))?;
            if is_altered || !transform.body_reads(handle) { &mut touched } else { &mut changed }
                .push(handle);
        }
        Ok((changed, touched))
    }
}

/// The checkpoint under the names that the transform and its bindings have now.
fn adopted(transform: &Descriptor, pins: &PinnedBindings, last: &Checkpoint) -> Checkpoint {
    let (author, bindings) = (Some(transform.full_name()), bound_datasets(transform, pins));
    let mut adopted = Checkpoint { author, bindings, ..last.clone() };
    for mark in &mut adopted.inputs {
        mark.is_bound = adopted.bindings.values().any(|dataset| *dataset == mark.dataset);
    }
    adopted
}

/// The sources that are not where the last run left off, in this respect.
pub(super) fn differing_sources<'a, T: PartialEq>(
    pins: &'a PinnedBindings,
    last: &Checkpoint,
    respect: impl Fn(Position) -> T,
) -> Vec<&'a Handle> {
    let is_read = |pin: &PinnedDataset| {
        let mark = last.inputs.iter().find(|mark| mark.dataset == pin.dataset);
        mark.is_some_and(|mark| pin.position.map(&respect) == Some(respect(mark.position)))
    };
    pins.sources
        .iter()
        .filter(|(_, pin)| !pin.as_ref().is_some_and(is_read))
        .map(|(handle, _)| handle)
        .collect()
}

pub(super) fn checkpoint_of(pin: &Option<PinnedDataset>) -> Option<&Checkpoint> {
    pin.as_ref()?.checkpoint.as_deref()
}

/// All but a quarantine that has just been added. No earlier run quarantined a row, so it has missed none.
pub(super) fn settled_outputs<'a>(
    transform: &Descriptor,
    pins: &'a PinnedBindings,
) -> impl Iterator<Item = &'a (Handle, Option<PinnedDataset>)> {
    pins.outputs.iter().filter(|(handle, pin)| pin.is_some() || !transform.is_quarantine(handle))
}

/// An output that was dropped while its siblings stayed.
pub(super) fn dropped_output(pins: &PinnedBindings) -> Option<&Handle> {
    let was_dropped = |handle| {
        pins.outputs
            .iter()
            .filter_map(|(_, pin)| checkpoint_of(pin))
            .any(|run| run.dropped_outputs.contains(handle))
    };
    let is_blank = |pin: &PinnedDataset| {
        pin.checkpoint.is_none()
            && pin.contents.as_ref().is_none_or(|contents| contents.is_empty().unwrap_or(false))
    };
    pins.outputs
        .iter()
        .find(|(handle, pin)| was_dropped(handle) && pin.as_ref().is_none_or(is_blank))
        .map(|(handle, _)| handle)
}

/// The checkpoint that all the outputs share, or why there is none.
fn last_success<'a>(transform: &Descriptor, pins: &'a PinnedBindings) -> Result<&'a Arc<Checkpoint>, String> {
    if let Some(handle) = dropped_output(pins) {
        return Err(format!("`{handle}` was dropped"));
    }
    let Some(shared) = pins.outputs.iter().find_map(|(_, pin)| pin.as_ref()?.checkpoint.as_ref()) else {
        return Err(match pins.outputs.iter().find(|(_, pin)| pin.is_some()) {
            Some((handle, _)) => format!("`{handle}` was written by something else, or rolled back"),
            None => "never built".to_owned(),
        });
    };
    match settled_outputs(transform, pins)
        .find(|(_, pin)| checkpoint_of(pin).is_none_or(|own| own.id != shared.id))
    {
        Some((handle, None)) => Err(format!("`{handle}` is a new output")),
        Some((handle, Some(_))) => Err(format!("`{handle}` was written by something else")),
        None => Ok(shared),
    }
}

/// A reason to run that holds even for a transform that appends.
fn new_work(
    transform: &Descriptor,
    pins: &PinnedBindings,
    checkpoint: &Checkpoint,
    changed: &[&Handle],
) -> Option<String> {
    match (checkpoint.semantic_version, transform.semantic_version()) {
        (Some(old), Some(new)) if old != new => {
            return Some(format!("`semantic_version` went from {old} to {new}"));
        }
        (None, Some(_)) => return Some("it became incremental".to_owned()),
        _ => {}
    }
    if transform.maintained.is_some() && !checkpoint.code.is_auto {
        return Some("it became maintained".to_owned());
    }
    if !changed.is_empty() {
        return Some(format!("{} changed", quoted(changed.iter().copied())));
    }
    if transform.with_role(Role::Connection).next().is_some() {
        return Some("it reads a connection".to_owned());
    }
    pins.sources.iter().all(|(source, _)| !transform.body_reads(source)).then(|| "it has no input".to_owned())
}
