//! Decides, before the body starts, whether a run continues from its checkpoint or starts over.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use super::freshness::{checkpoint_of, dropped_output, settled_outputs};
use super::{Backfill, Build, PinnedBindings};
use crate::error::{About, Result, bail};
use crate::handle::Handle;
use crate::store::{Checkpoint, Delta, InputPosition, NoDelta, PinnedDataset, Since};
use crate::transform::{Binding, Descriptor, IncrementalOptions, OnRewrite, Role};

/// What a run starts from.
#[derive(Default)]
pub(super) struct Start {
    /// `None` unless the run is incremental.
    pub checkpoint: Option<Arc<Checkpoint>>,
    /// The outputs' old content is invisible and goes.
    pub starts_over: bool,
    pub sources: BTreeMap<Handle, Delta>,
    /// In a task, its part of the input that is split.
    pub share: Option<Delta>,
    /// Why a run that could have continued starts over.
    pub rebuilt_because: Option<String>,
    /// If set, only this much of what the run computes is kept.
    pub backfill: Option<Backfill>,
    /// Whether `check` is calling the body, so that a connection gives columns and no rows.
    pub is_rehearsal: bool,
}

/// What the user asked of one run.
#[derive(Clone, Default)]
pub(super) struct Orders {
    pub full_refresh: bool,
    pub is_forced: bool,
    pub discard_history: bool,
    pub backfill: Option<Backfill>,
}

impl Build<'_> {
    pub(super) fn start(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        orders: &Orders,
    ) -> Result<Start> {
        let needs_tombstones =
            |output: &&Binding| output.merge_rule().is_some_and(|rule| rule.needs_tombstones());
        if let Some(output) = transform.bindings.iter().find(needs_tombstones) {
            self.store.rules().require_tombstones().in_dataset(output.dataset)?;
        }
        let start = match &orders.backfill {
            Some(backfill) => self.start_backfill(transform, pins, backfill)?,
            None => self.start_run(transform, pins, orders.full_refresh)?,
        };
        if start.starts_over && !orders.discard_history {
            require_unprotected(transform, pins, orders)?;
        }
        Ok(start)
    }

    fn start_run(&self, transform: &Descriptor, pins: &PinnedBindings, full_refresh: bool) -> Result<Start> {
        let sources = pins.written_sources(self.store)?;
        if !full_refresh {
            self.require_same_roles(transform, pins)?;
        }
        let from = |checkpoint: Option<&Checkpoint>| -> Result<BTreeMap<Handle, Delta>> {
            sources
                .iter()
                .map(|pin| Ok((pin.handle.clone(), self.split(transform, pin, checkpoint)?)))
                .collect()
        };
        let afresh = |starts_over, rebuilt_because| {
            Ok(Start { starts_over, sources: from(None)?, rebuilt_because, ..Start::default() })
        };
        let Some(options) = transform.incremental.as_ref().filter(|_| !full_refresh) else {
            return afresh(full_refresh, None);
        };
        if let Some(dropped) = dropped_output(pins) {
            if options.require_incremental {
                bail!(
                    NeedsFullRefresh,
                    "`{dropped}` was dropped, and `require_incremental` forbids starting over; {}",
                    self.store.rules().how_to_start_over(&transform.short_name())
                );
            }
            return afresh(true, Some(format!("`{dropped}` was dropped")));
        }
        let checkpoint = match self.store.rules().assumed_checkpoint(options.semantic_version) {
            Some(assumed) => Some(Arc::new(assumed)),
            None => self.matching_checkpoint(transform, options, pins)?,
        };
        let Some(checkpoint) = checkpoint else {
            return afresh(true, None);
        };

        let mut sources = from(Some(&checkpoint))?;
        if sources.values().any(|delta| delta.is_unmarked) && first_with_data(&pins.outputs)?.is_some() {
            let reason = NoDelta::Rewritten(
                "has no mark from an earlier build, though the outputs hold data".to_owned(),
            );
            for delta in sources.values_mut().filter(|delta| delta.is_unmarked) {
                *delta = Delta::unknown(reason.clone(), delta.current.clone());
            }
        }
        let start = Start { checkpoint: Some(checkpoint), sources, ..Start::default() };
        match start.rewrite(transform).filter(|_| options.on_rewrite == OnRewrite::Rebuild) {
            Some(rewritten) if options.require_incremental => bail!(
                NeedsFullRefresh,
                "{rewritten}, and `require_incremental` forbids starting over; {}",
                self.store.rules().how_to_start_over(&transform.short_name())
            ),
            Some(rewritten) => afresh(true, Some(rewritten)),
            None => Ok(start),
        }
    }

    fn split(
        &self,
        transform: &Descriptor,
        pin: &PinnedDataset,
        checkpoint: Option<&Checkpoint>,
    ) -> Result<Delta> {
        let inputs = transform.with_role(Role::Input).filter(|input| input.handle() == pin.handle);
        let limit: Option<NonZeroUsize> = inputs.filter_map(|input| input.transaction_limit).min();
        let Some(Checkpoint { inputs: marks, .. }) = checkpoint else {
            return self.store.delta(
                pin,
                if transform.incremental.is_some() { Since::Start } else { Since::Whole },
                limit,
            );
        };
        let mark = marks.iter().find(|mark| mark.dataset == pin.dataset);
        if mark.is_none() && marks.iter().any(|mark| mark.handle == pin.handle) {
            // Reading it from its beginning, as a new input, could double every row.
            let reason = NoDelta::Rewritten(
                "is another dataset than the one of that name that the last run read".to_owned(),
            );
            let Delta { current, end, .. } = self.store.delta(pin, Since::Start, None)?;
            return Ok(Delta { end, ..Delta::unknown(reason, current) });
        }
        self.store.delta(pin, Since::Checkpoint(mark.map(|mark| mark.position)), limit)
    }

    /// The checkpoint to continue from, or `None` to start over with nothing to lose.
    fn matching_checkpoint(
        &self,
        transform: &Descriptor,
        options: &IncrementalOptions,
        pins: &PinnedBindings,
    ) -> Result<Option<Arc<Checkpoint>>> {
        let version_of = |pin| checkpoint_of(pin).and_then(|checkpoint| checkpoint.semantic_version);
        if let Some(handle) =
            first_with_data(pins.outputs.iter().filter(|(_, pin)| version_of(pin).is_none()))?
        {
            let remedy = self.store.rules().how_to_replace_output(&transform.short_name());
            bail!(
                NeedsFullRefresh,
                "`{handle}` holds data that no incremental run of this transform left, so it is unknown which \
   input rows it covers; to replace it, {remedy}"
            );
        }
        let Some((_, current)) =
            pins.outputs.iter().find(|(_, pin)| version_of(pin) == Some(options.semantic_version))
        else {
            return Ok(None);
        };
        let id_of = |pin| checkpoint_of(pin).map(|checkpoint| checkpoint.id);
        if let Some((handle, pin)) =
            settled_outputs(transform, pins).find(|(_, pin)| id_of(pin) != id_of(current))
        {
            let problem = if id_of(pin).is_none() {
                "is a new output"
            } else {
                "was not left by the same run as the other outputs"
            };
            bail!(
                NeedsFullRefresh,
                "`{handle}` {problem}, so it would miss rows that were already read; {}",
                self.store.rules().how_to_start_over(&transform.short_name())
            );
        }
        Ok(current.as_ref().and_then(|pin| pin.checkpoint.clone()))
    }
}

fn require_unprotected(transform: &Descriptor, pins: &PinnedBindings, orders: &Orders) -> Result<()> {
    let is_at_stake = |(handle, _): &&(Handle, Option<PinnedDataset>)| {
        orders.backfill.as_ref().is_none_or(|backfill| backfill.outputs.contains(handle))
            && transform
                .with_role(Role::Output)
                .any(|output| output.is_protected && output.handle() == *handle)
    };
    if let Some(handle) = first_with_data(pins.outputs.iter().filter(is_at_stake))? {
        let (act, flags) = match orders {
            Orders { backfill: Some(_), .. } => ("a backfill would replace some of", " --backfill .."),
            Orders { full_refresh: true, .. } => ("starting over would discard", " --full-refresh"),
            _ => ("starting over would discard", ""),
        };
        bail!(
            NeedsFullRefresh,
            "`{handle}` is protected, and {act} its rows, which its inputs may no longer give; if that is meant, run \
             `build {}{flags} --discard-history`",
            transform.short_name()
        );
    }
    Ok(())
}

fn first_with_data<'a>(
    outputs: impl IntoIterator<Item = &'a (Handle, Option<PinnedDataset>)>,
) -> Result<Option<&'a Handle>> {
    for (handle, pin) in outputs {
        if let Some(contents) = pin.as_ref().and_then(|pin| pin.contents.as_ref())
            && !contents.is_empty()?
        {
            return Ok(Some(handle));
        }
    }
    Ok(None)
}

impl Start {
    /// What happened to the first input whose rewrite matters.
    pub fn rewrite(&self, transform: &Descriptor) -> Option<String> {
        let options = transform.incremental.as_ref()?;
        self.sources.iter().find_map(|(handle, delta)| {
            let is_checked = |binding: &Binding| {
                binding.handle() == *handle && !binding.is_implied && !is_snapshot_input(options, binding)
            };
            match &delta.added {
                Err(NoDelta::Rewritten(what)) if transform.bindings.iter().any(is_checked) => {
                    Some(format!("`{handle}` {what}"))
                }
                _ => None,
            }
        })
    }

    /// How far each input will have been read if the run succeeds.
    pub fn marks(&self, pins: &PinnedBindings) -> Vec<InputPosition> {
        let mark = |(handle, pin): &(Handle, Option<PinnedDataset>)| {
            let (dataset, position) = (pin.as_ref()?.dataset.clone(), self.sources.get(handle)?.end?);
            Some(InputPosition { dataset, handle: handle.clone(), position, is_bound: true })
        };
        let mut marks: Vec<InputPosition> = pins.sources.iter().filter_map(mark).collect();
        for old in self.checkpoint.iter().flat_map(|checkpoint| &checkpoint.inputs) {
            if marks.iter().all(|mark| mark.dataset != old.dataset) {
                marks.push(InputPosition { is_bound: false, ..old.clone() });
            }
        }
        marks
    }
}

/// Foundry's meaning holds only where Foundry's fallback does.
pub(super) fn is_snapshot_input(options: &IncrementalOptions, binding: &Binding) -> bool {
    options.on_rewrite == OnRewrite::Rebuild && options.snapshot_inputs.contains(&binding.name)
}
