//! Whether a transform has anything to do: are its inputs, outputs, parameters and code as at its
//! last success?

use super::{Build, PinnedBindings, code};
use crate::disk::Digest;
use crate::error::Result;
use crate::handle::Handle;
use crate::store::{Checkpoint, PinnedDataset};
use crate::transform::{Descriptor, Role, WriteMode};

pub(super) enum Freshness {
    /// With a remark, if a change was passed over.
    Fresh(Option<String>),
    /// With the reason.
    Stale(String),
}

impl Build<'_> {
    pub(super) fn freshness(&self, transform: &Descriptor, pins: &PinnedBindings) -> Result<Freshness> {
        let checkpoint = match last_success(pins) {
            Ok(checkpoint) => checkpoint,
            Err(reason) => return Ok(Freshness::Stale(reason)),
        };
        if let Some(reason) = new_work(transform, pins, checkpoint) {
            return Ok(Freshness::Stale(reason));
        }
        let changed = if code::fingerprint(Some(&checkpoint.code))?.digest != checkpoint.code.digest {
            "the code changed"
        } else if self.parameters_digest(transform) != checkpoint.parameters {
            "the parameters changed"
        } else {
            return Ok(Freshness::Fresh(None));
        };
        // Running again on the same inputs would append the same rows again, or see none added.
        let declared =
            transform.with_role(Role::Output).any(|output| transform.mode_of(output) == WriteMode::Append);
        Ok(if checkpoint.is_cumulative.unwrap_or(declared) {
            Freshness::Fresh(Some(format!(
                "{changed}, and its old rows were kept; `--full-refresh` recomputes them"
            )))
        } else {
            Freshness::Stale(changed.to_owned())
        })
    }

    pub(super) fn parameters_digest(&self, transform: &Descriptor) -> Digest {
        let configured = transform.models().into_iter().filter_map(|model| {
            Some((model.to_string(), self.resources.model_parameters.get(&model)?.clone().into()))
        });
        self.info.parameters.digest(&configured.collect())
    }
}

pub(super) fn checkpoint_of(pin: &Option<PinnedDataset>) -> Option<&Checkpoint> {
    pin.as_ref()?.checkpoint.as_deref()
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
fn last_success(pins: &PinnedBindings) -> Result<&Checkpoint, String> {
    if let Some(handle) = dropped_output(pins) {
        return Err(format!("`{handle}` was dropped"));
    }
    let Some(shared) = pins.outputs.iter().find_map(|(_, pin)| checkpoint_of(pin)) else {
        return Err(match pins.outputs.iter().find(|(_, pin)| pin.is_some()) {
            Some((handle, _)) => format!("`{handle}` was written by something else, or rolled back"),
            None => "never built".to_owned(),
        });
    };
    match pins.outputs.iter().find(|(_, pin)| checkpoint_of(pin).is_none_or(|own| own.id != shared.id)) {
        Some((handle, None)) => Err(format!("`{handle}` is a new output")),
        Some((handle, Some(_))) => Err(format!("`{handle}` was written by something else")),
        None => Ok(shared),
    }
}

/// A reason to run that holds even for a transform that appends.
fn new_work(transform: &Descriptor, pins: &PinnedBindings, checkpoint: &Checkpoint) -> Option<String> {
    match (
        checkpoint.semantic_version,
        transform.incremental.as_ref().map(|options| options.semantic_version),
    ) {
        (Some(old), Some(new)) if old != new => {
            return Some(format!("`semantic_version` went from {old} to {new}"));
        }
        (None, Some(_)) => return Some("it became incremental".to_owned()),
        _ => {}
    }
    let is_read = |pin: &PinnedDataset| {
        let mark = checkpoint.inputs.iter().find(|mark| mark.is_bound && mark.dataset == pin.dataset);
        mark.is_some_and(|mark| pin.position.is_some_and(|position| position.data == mark.position.data))
    };
    let changed: Vec<_> = pins.sources.iter().filter(|(_, pin)| !pin.as_ref().is_some_and(is_read)).collect();
    if !changed.is_empty() {
        return Some(format!(
            "{} changed",
            lakeform_syntax::suggest::quoted(changed.iter().map(|(handle, _)| handle))
        ));
    }
    if transform.with_role(Role::Connection).next().is_some() {
        return Some("it reads a connection".to_owned());
    }
    pins.sources.is_empty().then(|| "it has no input".to_owned())
}
