//! Recomputes a range of an incremental output. The body starts over on its inputs as its checkpoint has them, so
//! the rows past the checkpoint are left to the next run. Only the rows in the range are then taken from it.

use std::collections::BTreeMap;

use lakeform_syntax::suggest::quoted;
use polars::prelude::{DataFrame, IntoLazy};

use super::freshness::{checkpoint_of, differing_sources};
use super::resume::Start;
use super::{Build, PinnedBindings};
use crate::error::{Result, bail, error};
use crate::handle::Handle;
use crate::schema::{conform, widen};
use crate::store::{DatasetKind, Delta, NoDelta, Since};
use crate::transform::{
    Binding, Bound, Call, Condition, Descriptor, DraftTarget, Frames, Keys, Payload, Role, RunState,
    SharedDraft, StartingPoint, WriteMode,
};

const FLAG: &str = "--backfill";

#[derive(Clone)]
pub(crate) struct Backfill {
    pub range: Condition,
    /// The transform's other outputs stay as they are.
    pub outputs: Vec<Handle>,
}

impl Build<'_> {
    pub(super) fn start_backfill(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        backfill: &Backfill,
    ) -> Result<Start> {
        if !self.store.rules().keeps_checkpoints() {
            bail!(
                Unsupported,
                "`{FLAG}` works on a lake only: the platform does not say how far its builds have read"
            );
        }
        if transform.incremental.is_none() {
            bail!(
                InvalidArgument,
                "`{FLAG}` is for an `#[incremental]` transform, and any run of this one recomputes it"
            );
        }
        let outputs =
            || transform.with_role(Role::Output).filter(|output| backfill.outputs.contains(&output.handle()));
        if let Some(output) = outputs().find(|output| !output.can_be_recomputed()) {
            bail!(
                Unsupported,
                "`{}` is a history of states that are past, so `{FLAG}` cannot recompute it",
                output.dataset
            );
        }
        let has_deletes =
            |output: &&Binding| output.merge.as_ref().is_some_and(|merge| merge.delete_when.is_some());
        if let Some(output) = outputs().find(has_deletes) {
            bail!(
                Unsupported,
                "`{}` remembers deletes, which no range describes, so `{FLAG}` cannot recompute it; use `--full-refresh`",
                output.dataset
            );
        }
        let build_first = |why: &str| {
            error!(NeedsFullRefresh, "{why}; run `build {}` before `{FLAG}`", transform.short_name())
        };
        let last = pins.outputs.first().and_then(|(_, pin)| checkpoint_of(pin)).filter(|last| {
            last.semantic_version == transform.semantic_version()
                && pins.outputs.iter().all(|(_, pin)| checkpoint_of(pin).is_some_and(|own| own.id == last.id))
        });
        let last =
            last.ok_or_else(|| build_first("its outputs have no checkpoint of this `semantic_version`"))?;
        let mut sources = BTreeMap::new();
        for pin in pins.written_sources(self.store)? {
            let mark = last.inputs.iter().find(|mark| mark.dataset == pin.dataset);
            let position =
                mark.ok_or_else(|| build_first(&format!("it has not yet read `{}`", pin.handle)))?.position;
            let Delta { added, previous, .. } =
                self.store.delta(pin, Since::Checkpoint(Some(position)), None)?;
            // Its earlier state has rows that were since corrected or deleted, which must not come back.
            let then =
                added.and(previous).map_err(|(NoDelta::Rewritten(what) | NoDelta::Untracked(what))| {
                    build_first(&format!("since the last build, `{}` {what}", pin.handle))
                })?;
            sources.insert(pin.handle.clone(), Delta::everything(then, Some(position)));
        }
        Ok(Start { starts_over: true, sources, backfill: Some(backfill.clone()), ..Start::default() })
    }
}

/// A lookup table that has grown since the last run is read as it was.
pub(super) fn warn_of_later_rows(pins: &PinnedBindings, state: &RunState) {
    let Some(last) = pins.outputs.first().and_then(|(_, pin)| checkpoint_of(pin)) else {
        return;
    };
    let changed = differing_sources(pins, last, |position| position.data);
    if !changed.is_empty() {
        state.warn(format!(
            "the backfill read {} as of the last build, without the changes since; to include them, build and backfill again",
            quoted(changed)
        ));
    }
}

impl Backfill {
    /// So that Polars reads only what the range needs. A merge needs all the events of a key.
    pub(super) fn narrow(&self, transform: &Descriptor, frames: Frames) -> Result<Frames> {
        let narrow = |(output, payload): (&Binding, Payload)| match payload {
            _ if !self.outputs.contains(&output.handle()) => Ok(Payload::Nothing),
            Payload::Plan(plan) if output.merge.is_none() && output.schema.is_none() => {
                let range = self.range.on(&*crate::engine::schema_of(&plan)?, FLAG);
                Ok(Payload::Plan(Box::new(
                    plan.filter(range.map_err(|error| error.in_dataset(output.dataset))?),
                )))
            }
            other => Ok(other),
        };
        transform.with_role(Role::Output).zip(frames).map(narrow).collect()
    }

    /// Gives the call, in the place of each recomputed output, the stored one with its range swapped.
    pub(super) fn confine(&self, call: &mut Call, pins: &PinnedBindings) -> Result<()> {
        for bound in &mut call.bound {
            let Bound::Output(recomputed) = bound else { continue };
            let (handle, pin) = (recomputed.handle(), pins.of(recomputed.handle()));
            let target = DraftTarget {
                handle: handle.clone(),
                run: recomputed.run().clone(),
                pin: pin.cloned(),
                starts_from: StartingPoint::OldContent,
                keys: Keys::or_those_of(Vec::new(), pin),
                contract: None,
                schema_rule: recomputed.schema_rule()?,
            };
            // Not an upsert, which would take a row from outside the range.
            let stored = SharedDraft::new(target, WriteMode::Append);
            if self.outputs.contains(handle) {
                stored.report(self.swap_range(recomputed, &stored))?;
            }
            *recomputed = stored;
        }
        Ok(())
    }

    fn swap_range(&self, recomputed: &SharedDraft, stored: &SharedDraft) -> Result<()> {
        let (new, old) = (recomputed.as_it_would_become()?, stored.as_it_would_become()?);
        if [new.kind(), old.kind()] != [DatasetKind::Table; 2] {
            bail!(Unsupported, "`{FLAG}` works on tables, and this is a file dataset");
        }
        recomputed.check_nulls()?;
        let (rows, given) = match (new.schema()?, old.schema()?) {
            (Some(given), _) => (new.scan(&[])?, given),
            (None, Some(held)) => (DataFrame::empty_with_schema(&held).lazy(), held),
            (None, None) => return Ok(()),
        };
        let mut columns = widen(&old.schema()?.unwrap_or_default(), &given)?;
        columns.retain(|name, _| given.contains(name));
        let range = self.range.on(&columns, FLAG)?;
        stored.replace_where(range.clone(), conform(rows, &given, &columns).filter(range))
    }
}
