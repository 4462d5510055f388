//! Decides, before the body starts, whether a run continues from its checkpoint or starts over.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use super::freshness::checkpoint_of;
use super::{Build, Pins};
use crate::error::{Error, Result, bail, error};
use crate::handle::Handle;
use crate::store::{Checkpoint, Delta, Pin, ReadMark, Rewrite};
use crate::transform::{Binding, Descriptor, IncrementalOptions, OnRewrite, Role};

/// What a run starts from.
pub(super) struct Start {
    /// `None` unless the run is incremental.
    pub checkpoint: Option<Arc<Checkpoint>>,
    /// The outputs' old content is invisible and goes.
    pub starts_over: bool,
    pub sources: BTreeMap<Handle, Delta>,
    /// Why a run that could have continued starts over.
    pub rebuilt_because: Option<String>,
}

impl Build<'_> {
    pub(super) fn start(&self, transform: &Descriptor, pins: &Pins, full_refresh: bool) -> Result<Start> {
        let sources = pins.written_sources(self.store)?;
        let from = |checkpoint: Option<&Checkpoint>| -> Result<BTreeMap<Handle, Delta>> {
            sources
                .iter()
                .map(|pin| Ok((pin.handle.clone(), self.split(transform, pin, checkpoint)?)))
                .collect()
        };
        let afresh = |starts_over, rebuilt_because| {
            Ok(Start { checkpoint: None, starts_over, sources: from(None)?, rebuilt_because })
        };
        let Some(options) = transform.incremental.as_ref().filter(|_| !full_refresh) else {
            return afresh(full_refresh, None);
        };
        let Some(checkpoint) = matching_checkpoint(transform, options, pins)? else {
            return afresh(true, None);
        };

        let sources = from(Some(&checkpoint))?;
        let rewritten = sources.iter().find_map(|(handle, delta)| {
            let is_checked =
                |binding: &Binding| binding.handle() == *handle && !is_snapshot_input(options, binding);
            let Rewrite(what) =
                delta.added.as_ref().err().filter(|_| transform.bindings.iter().any(is_checked))?;
            Some(format!("`{handle}` {what}"))
        });
        match rewritten.filter(|_| options.on_rewrite == OnRewrite::Rebuild) {
            Some(rewritten) if options.require_incremental => {
                bail!(
                    NeedsFullRefresh,
                    "{rewritten}, and `require_incremental` forbids starting over; {}",
                    way_out(transform)
                )
            }
            Some(rewritten) => afresh(true, Some(rewritten)),
            None => {
                Ok(Start { checkpoint: Some(checkpoint), starts_over: false, sources, rebuilt_because: None })
            }
        }
    }

    fn split(&self, transform: &Descriptor, pin: &Pin, checkpoint: Option<&Checkpoint>) -> Result<Delta> {
        let inputs = transform.with_role(Role::Input).filter(|input| input.handle() == pin.handle);
        let limit: Option<NonZeroUsize> = inputs.filter_map(|input| input.transaction_limit).min();
        let marks = checkpoint.map_or(&[][..], |checkpoint| &checkpoint.inputs);
        let mark = marks.iter().find(|mark| mark.dataset == pin.dataset);
        if mark.is_none() && marks.iter().any(|mark| mark.handle == pin.handle) {
            // Reading it from its beginning, as a new input, could double every row.
            let rewrite =
                Rewrite("is another dataset than the one of that name that the last run read".to_owned());
            return Ok(Delta {
                added: Err(rewrite.clone()),
                previous: Err(rewrite),
                ..self.store.delta(pin, None, None)?
            });
        }
        self.store.delta(pin, mark.map(|mark| mark.position), limit)
    }
}

impl Start {
    /// How far each input will have been read if the run succeeds.
    pub fn marks(&self, pins: &Pins) -> Vec<ReadMark> {
        let mark = |(handle, pin): &(Handle, Option<Pin>)| {
            let (dataset, position) = (pin.as_ref()?.dataset.clone(), self.sources.get(handle)?.end?);
            Some(ReadMark { dataset, handle: handle.clone(), position, is_bound: true })
        };
        let mut marks: Vec<ReadMark> = pins.sources.iter().filter_map(mark).collect();
        for old in self.checkpoint.iter().flat_map(|checkpoint| &checkpoint.inputs) {
            if marks.iter().all(|mark| mark.dataset != old.dataset) {
                marks.push(ReadMark { is_bound: false, ..old.clone() });
            }
        }
        marks
    }
}

/// Foundry's meaning holds only where Foundry's fallback does.
pub(super) fn is_snapshot_input(options: &IncrementalOptions, binding: &Binding) -> bool {
    options.on_rewrite == OnRewrite::Rebuild && options.snapshot_inputs.contains(&binding.name)
}

/// The checkpoint to continue from, or `None` to start over with nothing to lose.
fn matching_checkpoint(
    transform: &Descriptor,
    options: &IncrementalOptions,
    pins: &Pins,
) -> Result<Option<Arc<Checkpoint>>> {
    let version_of = |pin| checkpoint_of(pin).and_then(|checkpoint| checkpoint.semantic_version);
    for (handle, pin) in pins.outputs.iter().filter(|(_, pin)| version_of(pin).is_none()) {
        if let Some(contents) = pin.as_ref().and_then(|pin| pin.contents.as_ref())
            && !contents.is_empty()?
        {
            bail!(
                NeedsFullRefresh,
                "`{handle}` holds data that no incremental run of this transform left, so it is unknown which \
                 input rows it covers; to replace it, run `build {} --full-refresh`",
                transform.short_name()
            );
        }
    }
    let Some((_, current)) =
        pins.outputs.iter().find(|(_, pin)| version_of(pin) == Some(options.semantic_version))
    else {
        return Ok(None);
    };
    let id_of = |pin| checkpoint_of(pin).map(|checkpoint| checkpoint.id);
    if let Some((handle, pin)) = pins.outputs.iter().find(|(_, pin)| id_of(pin) != id_of(current)) {
        let problem = if pin.is_none() {
            "is a new output"
        } else {
            "was not left by the same run as the other outputs"
        };
        bail!(
            NeedsFullRefresh,
            "`{handle}` {problem}, so it would miss rows that were already read; {}",
            way_out(transform)
        );
    }
    Ok(current.as_ref().and_then(|pin| pin.checkpoint.clone()))
}

fn way_out(transform: &Descriptor) -> String {
    format!("run `build {} --full-refresh`, or change `semantic_version`", transform.short_name())
}

/// What reading `added()` or `previous()` gives after a rewrite.
pub(super) fn refusal(transform: &Descriptor, Rewrite(what): &Rewrite) -> Error {
    error!(
        NeedsFullRefresh,
        "it {what}, so the rows added since the last run do not describe what changed. To start over, {}; to do \
         so whenever this happens, write `#[incremental(on_rewrite = \"rebuild\")]`; or read it whole with `current()`",
        way_out(transform)
    )
}
