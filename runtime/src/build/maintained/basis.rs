//! Whether a maintained transform can go on from its last run, and with what.

use std::fmt;
use std::sync::Arc;

use super::query::Query;
use crate::build::freshness::checkpoint_of;
use crate::build::ownership::swapped;
use crate::build::{Build, PinnedBindings};
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::maintain::{ChangedInput, Expense, RowChange, StoredResults};
use crate::plan::Obstacle;
use crate::store::{
    Candidates, Checkpoint, Contents, MaintainedPlan, NoDelta, PinnedDataset, Position, Since,
};
use crate::transform::{Descriptor, Role};

pub(super) struct ResumeBasis {
    /// In the order of the transform's sources.
    pub inputs: Vec<ChangedInput>,
    /// In the order of the query's results.
    pub outputs: Vec<Arc<dyn Contents>>,
    pub stored: StoredResults,
}

/// Why a maintained transform runs in full.
pub(in crate::build) enum FullRun {
    Asked,
    NoEarlierRun,
    NoEarlierState,
    NoPlace,
    Obstacle(Obstacle),
    OtherPlan,
    /// What happened to a dataset, worded to follow its name.
    Dataset(Handle, String),
    Cheaper(Expense),
    Failed(Error),
}

impl fmt::Display for FullRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("in full")?;
        match self {
            Self::Asked | Self::NoEarlierRun => Ok(()),
            Self::NoEarlierState => f.write_str(", since its last run kept no state"),
            Self::NoPlace => f.write_str(", since the platform has no place for its state"),
            Self::Obstacle(obstacle) => write!(f, ", since {obstacle}"),
            Self::OtherPlan => f.write_str(
                ", since its plan is not the last run's: its code, a parameter, `ctx.now()`, an input's columns, \
                 the order of its joins or Lakeform changed",
            ),
            Self::Dataset(handle, what) => write!(f, ", since `{handle}` {what}"),
            Self::Cheaper(expense) => write!(f, ", which is cheaper, since {expense}"),
            Self::Failed(error) => {
                write!(f, ", since maintaining it failed: {}", error.to_string().lines().next().unwrap_or_default())
            }
        }
    }
}

impl From<Error> for FullRun {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The run that left all the outputs, if it was maintained.
pub(super) fn last_run(pins: &PinnedBindings) -> Option<(&Checkpoint, &MaintainedPlan)> {
    let last = checkpoint_of(&pins.outputs.first()?.1)?;
    let is_shared =
        pins.outputs.iter().all(|(_, pin)| checkpoint_of(pin).is_some_and(|own| own.id == last.id));
    Some((last, last.code.maintained.as_ref().filter(|_| is_shared)?))
}

impl Build<'_> {
    pub(super) fn resume_basis(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        query: &Query,
    ) -> Result<ResumeBasis, FullRun> {
        let has_run = pins.outputs.iter().any(|(_, pin)| checkpoint_of(pin).is_some());
        let (last, plan) =
            last_run(pins).ok_or(if has_run { FullRun::NoEarlierState } else { FullRun::NoEarlierRun })?;
        if plan.fingerprint != query.fingerprint {
            return Err(FullRun::OtherPlan);
        }
        if let Some(binding) =
            swapped(transform, pins, last).into_iter().find(|binding| binding.role == Role::Output)
        {
            return Err(FullRun::Dataset(binding.handle(), "was left by another binding".to_owned()));
        }
        let mut outputs = Vec::new();
        for (handle, pin) in query.outputs.iter().map(|(at, _)| &pins.outputs[*at]) {
            let is_as_left = |pin: &&PinnedDataset| {
                let state = |at: Position| if plan.has_ordered_output { at.ordering } else { at.data };
                last.output_positions.get(&pin.dataset).copied().map(state) == pin.position.map(state)
            };
            let contents = pin.as_ref().filter(is_as_left).and_then(|pin| pin.contents.clone());
            outputs.push(contents.ok_or_else(|| {
                FullRun::Dataset(handle.clone(), "was edited after its last run".to_owned())
            })?);
        }
        let files = outputs.first().map_or(Ok(Vec::new()), |holder| holder.hidden_state())?;
        let mut stored = StoredResults::new();
        for (node, digests) in &plan.stored {
            let part = |digest| files.iter().find(|part| part.digest.as_ref() == Some(digest)).cloned();
            let lost = || {
                FullRun::Dataset(
                    transform.outputs().swap_remove(0),
                    "no longer has the state of its last run".to_owned(),
                )
            };
            stored.insert(*node, digests.iter().map(part).collect::<Option<_>>().ok_or_else(lost)?);
        }
        let sources = pins.written_sources(self.store)?.into_iter().enumerate();
        let inputs =
            sources.map(|(at, pin)| self.changed_input(pin, last, query, at)).collect::<Result<_, _>>()?;
        Ok(ResumeBasis { inputs, outputs, stored })
    }

    fn changed_input(
        &self,
        pin: &PinnedDataset,
        last: &Checkpoint,
        query: &Query,
        at: usize,
    ) -> Result<ChangedInput, FullRun> {
        let because = |what: &str| FullRun::Dataset(pin.handle.clone(), what.to_owned());
        let unknown = |(NoDelta::Rewritten(what) | NoDelta::Untracked(what))| because(&what);
        let then = last.inputs.iter().find(|mark| mark.dataset == pin.dataset).map(|mark| mark.position);
        let (Some(then), Some(now), Some(contents)) = (then, pin.position, pin.contents.clone()) else {
            return Err(because("is a new input"));
        };
        if query.strategy.rests_on_order_of(at) && self.store.was_reordered(then, now)? {
            return Err(because("was put in another order, which its plan rests on"));
        }
        let unchanged = ChangedInput::unchanged(contents)?;
        if then.data == now.data || !query.strategy.reads(at) {
            return Ok(unchanged);
        }
        let delta = self.store.delta(pin, Since::Checkpoint(Some(then)), None)?;
        // Two columns may have swapped their names, which no fingerprint shows.
        if delta.follows_alteration {
            return Err(because("had a column renamed or retyped"));
        }
        let Candidates { sides, decoded_rows } =
            delta.feed.map_err(unknown)?.before_netting(&unchanged.new.schema()?.unwrap_or_default())?;
        Ok(ChangedInput {
            old: delta.previous.map_err(unknown)?,
            change: RowChange::counted(sides),
            decoded_rows,
            ..unchanged
        })
    }
}
