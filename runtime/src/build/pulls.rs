//! Carries the marks of `since` from one run to the next.

use super::PinnedBindings;
use super::resume::Start;
use crate::error::{Result, error};
use crate::store::{CursorMark, Part, RunRules};
use crate::transform::{Descriptor, EarlierPulls, Finished, Pull};

pub(super) fn earlier(
    rules: &dyn RunRules,
    transform: &Descriptor,
    pins: &PinnedBindings,
    start: &Start,
) -> EarlierPulls {
    if start.is_rehearsal {
        return EarlierPulls::Rehearsal { is_incremental: transform.incremental.is_some() };
    }
    if transform.incremental.is_none() {
        return EarlierPulls::Refused(EarlierPulls::of_plain_transform());
    }
    if !rules.keeps_checkpoints() {
        return EarlierPulls::Refused(error!(
            Unsupported,
            "`since` works on a lake only: the platform has no place for its mark"
        ));
    }
    if start.backfill.is_some() {
        return EarlierPulls::Refused(error!(
            Unsupported,
            "a backfill cannot read `since`, for it would bring rows that the next run brings again; use `--full-refresh`"
        ));
    }
    let remedy = rules.how_to_start_over(&transform.short_name());
    match &start.checkpoint {
        None => EarlierPulls::None,
        Some(last) => stored(&last.code.cursor_marks, pins, &remedy)
            .map_or_else(EarlierPulls::Refused, |pulls| EarlierPulls::Some(pulls, remedy)),
    }
}

fn stored(marks: &[CursorMark], pins: &PinnedBindings, remedy: &str) -> Result<Vec<Pull>> {
    let mut files: Vec<Part> = Vec::new();
    for contents in pins
        .outputs
        .iter()
        .filter_map(|(_, pin)| pin.as_ref()?.contents.as_ref())
        .filter(|_| !marks.is_empty())
    {
        files.extend(contents.hidden_state()?);
    }
    let pull = |mark: &CursorMark| {
        let file = |digest| files.iter().find(|file| file.digest.as_ref() == Some(digest)).cloned();
        Some(Pull { mark: mark.clone(), delivered: mark.delivered.iter().map(file).collect::<Option<_>>()? })
    };
    let lost =
        || error!(NeedsFullRefresh, "its outputs no longer say which rows `since` has delivered; {remedy}");
    marks.iter().map(pull).collect::<Option<_>>().ok_or_else(lost)
}

/// Gives the outputs the hidden state of the marks that it returns: this run's, and the earlier ones that it did not read.
pub(super) fn keep(
    mut pulls: Vec<Pull>,
    pins: &PinnedBindings,
    start: &Start,
    finished: &mut [Finished],
) -> Result<Vec<CursorMark>> {
    let mut unread = start.checkpoint.as_ref().map(|last| last.code.cursor_marks.clone()).unwrap_or_default();
    unread.retain(|mark| pulls.iter().all(|pull| pull.mark.source != mark.source));
    pulls.extend(stored(&unread, pins, "start over with `--full-refresh`")?);
    if pulls.is_empty() {
        return Ok(Vec::new());
    }
    finished.iter_mut().for_each(|output| output.update.hidden_state = Some(Vec::new()));
    let has_snapshot = |output: &&mut Finished| {
        output.update.change.is_some()
            || output.update.expected.as_ref().is_some_and(|pin| pin.position.is_some())
    };
    let Some(holder) = finished.iter_mut().find(has_snapshot) else {
        // No output has ever been written, so nothing can be doubled by delivering the rows again.
        return Ok(pulls
            .into_iter()
            .map(|pull| CursorMark { from: None, delivered: Vec::new(), ..pull.mark })
            .collect());
    };
    holder.update.hidden_state = Some(pulls.iter().flat_map(|pull| pull.delivered.clone()).collect());
    Ok(pulls.into_iter().map(|pull| pull.mark).collect())
}
