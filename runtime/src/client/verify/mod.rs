//! `verify`: does an incremental transform give what one full run gives, however its input arrives?
//! And does one with a `split` give what it gives whole?

mod compare;
mod feed;
mod rewrites;
mod schedule;
mod stand_ins;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::feed::ReplayedInput;
use self::schedule::{Dice, Schedule};
use super::{Backend, Client};
use crate::build::{Build, Ending, InPlace, Maintenance, Ran};
use crate::error::{About, Result, bail, error};
use crate::handle::Handle;
use crate::lake::Lake;
use crate::store::Contents;
use crate::transform::{Binding, Descriptor, Role};

/// How `name::verify_with` replays a transform.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct VerifyOptions {
    pub(crate) seed: u64,
    pub(crate) ignored: Vec<String>,
}

impl VerifyOptions {
    /// The seed 0, and every output compared.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same seed gives the same slices of the same inputs.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Leaves out an output that depends on batching by design.
    pub fn ignore(mut self, handle: &str) -> Self {
        self.ignored.push(handle.to_owned());
        self
    }
}

/// What a verification ran.
#[derive(Clone, Copy)]
pub(crate) struct Replays {
    pub runs: u64,
    /// Those of them that went on from the last one.
    pub incremental_runs: u64,
}

/// Datasets that stand in for those of the real store, which may lack them.
pub(crate) type StandIns = BTreeMap<Handle, Arc<dyn Contents>>;

/// Why a transform cannot be replayed, if so.
pub(crate) fn obstacle(transform: &Descriptor) -> Option<&'static str> {
    match transform.with_role(Role::Connection).next() {
        Some(_) => Some("it reads a connection, which has no history to replay"),
        None => transform.with_role(Role::Input).next().is_none().then_some("it has no input to replay"),
    }
}

impl Client {
    /// An empty lake, with this client's settings.
    fn scratch(&self) -> Result<Self> {
        Ok(Self { backend: Backend::Lake(Lake::temporary()?), lineage: None, ..self.clone() })
    }

    /// A full run in the place of a maintained one would prove nothing.
    fn start_replay(&self) -> Build<'_> {
        Build { maintenance: Maintenance::WheneverPossible, ..self.start_build() }
    }

    fn start_full_run(&self) -> Build<'_> {
        Build { maintenance: Maintenance::Never, ..self.start_build() }
    }

    /// The outputs of one full run in a scratch lake.
    fn try_in_full(&self, transform: &Descriptor, stand_ins: &StandIns) -> Result<StandIns> {
        let (sources, scratch) = (self.sources(transform, stand_ins)?, self.scratch()?);
        run_in_full(&scratch.start_full_run(), transform, &sources).map(|(_, outputs)| outputs)
    }

    /// A difference is an error.
    pub(crate) fn verify(
        &self,
        transform: &Descriptor,
        stand_ins: &StandIns,
        options: &VerifyOptions,
    ) -> Result<Replays> {
        let (sources, scratch) = (self.sources(transform, stand_ins)?, self.scratch()?);
        let build = scratch.start_full_run();
        let (ran, expected) = run_in_full(&build, transform, &sources)?;
        // An input that is only read whole, beside one that is followed, is a lookup table.
        let grows = |source: &&ReplayedInput| {
            transform.with_role(Role::Input).any(|input| input.handle() == source.handle)
                && (ran.followed.is_empty() || ran.followed.contains(&source.handle))
        };
        let (growing, fixed): (Vec<&ReplayedInput>, Vec<&ReplayedInput>) = sources.iter().partition(grows);

        let require_expected = |build: &Build, cause: &str, story: String| {
            require_same(transform, options, &outputs_of(build, transform)?, &expected, cause, &story)
        };

        let (mut replays, mut dice) = (Replays { runs: 1, incremental_runs: 0 }, Dice::new(options.seed));
        let mut rounds = Vec::new();
        if transform.incremental.is_some() || transform.split_input().is_none() {
            rounds.extend(Schedule::rounds(&growing, &mut dice)?.map(|schedule| (schedule, None)));
        }
        if transform.split_input().is_some() {
            for tasks in [2, 12 + dice.below(8)] {
                let (lake, spreader) = (self.scratch()?, InPlace { tasks });
                let build =
                    Build { info: build.info.clone(), spreader: Some(&spreader), ..lake.start_replay() };
                let story = format!("The replay had up to {tasks} tasks. Correct `split`, or remove it");
                run_in_full(&build, transform, &sources)
                    .map_err(|cause| cause.with_note(format_args!("A whole run succeeds. {story}")))?;
                require_expected(&build, "how its input is split", story)?;
                replays.runs += 1;
            }
            if transform.incremental.is_some() {
                let [_, together] = Schedule::rounds(&growing, &mut dice)?;
                rounds.push((together, Some(InPlace { tasks: 3 })));
            }
        }
        for (schedule, spreader) in rounds {
            let lake = self.scratch()?;
            let build = Build {
                info: build.info.clone(),
                spreader: spreader.as_ref().map(|spreader| spreader as _),
                ..lake.start_replay()
            };
            fixed.iter().try_for_each(|source| source.feed(build.store, 0..source.length))?;
            let replayed = |steps| {
                format!("The replay, with seed {}:\n{}", options.seed, schedule.table(&growing, steps))
            };
            for (at, step) in schedule.steps.iter().enumerate() {
                for (source, slice) in growing.iter().zip(&step.slices) {
                    source.feed(build.store, slice.clone())?;
                }
                replays.runs += 1;
                if step.fails {
                    // It cannot succeed, and a fault of its own shows in the next run.
                    let _ = build.run_alone(transform, Ending::FailBeforeCommit);
                    continue;
                }
                match run_to_the_end(&build, transform) {
                    Ok(ran) => replays.incremental_runs += u64::from(ran.report.is_incremental),
                    // A maintained transform is promised to do only what a full run does with the same rows.
                    Err(_)
                        if transform.maintained.is_some()
                            && lake.try_in_full(transform, &StandIns::new()).is_err() => {}
                    Err(cause) => {
                        return Err(
                            cause.with_note(format_args!("A full run succeeds. {}", replayed(at + 1)))
                        );
                    }
                }
            }
            let cause =
                if spreader.is_some() { "how its added rows are split" } else { "how its input arrives" };
            require_expected(&build, cause, replayed(schedule.steps.len()))?;
        }
        // A merge keeps the events that it has seen, whatever becomes of their log.
        if !ran.feeds_followed.is_empty() && transform.bindings.iter().all(|binding| binding.merge.is_none())
        {
            self.replay_rewrites(transform, &sources, &ran, options, &mut dice, &mut replays)?;
        }
        Ok(replays)
    }

    fn sources(&self, transform: &Descriptor, stand_ins: &StandIns) -> Result<Vec<ReplayedInput>> {
        let handles = transform.sources();
        let pins = self.store().pin(&handles, &transform.models())?;
        let source = |(handle, pin): (Handle, Option<crate::store::PinnedDataset>)| {
            let contents = stand_ins.get(&handle).cloned().or(pin.and_then(|pin| pin.contents));
            let contents = contents.ok_or_else(|| self.store().missing(&handle))?;
            ReplayedInput::new(handle, contents)
        };
        handles
            .into_iter()
            .zip(pins)
            .map(source)
            .collect::<Result<_>>()
            .map_err(|error| error.concerning(transform.subject()))
    }
}

fn require_same(
    transform: &Descriptor,
    options: &VerifyOptions,
    found: &StandIns,
    expected: &StandIns,
    cause: &str,
    story: &str,
) -> Result<()> {
    let is_compared = |output: &&Binding| {
        output.can_be_recomputed() && !options.ignored.iter().any(|name| name == output.dataset)
    };
    for output in transform.with_role(Role::Output).filter(is_compared).map(Binding::handle) {
        if let Some(difference) =
            compare::outputs(found.get(&output), expected.get(&output)).in_dataset(&output)?
        {
            bail!(
                InvalidData,
                "{}: `{output}` depends on {cause}: {difference}\n{story}\nIf that is by design, ignore `{output}`",
                transform.located()
            );
        }
    }
    Ok(())
}

fn run_in_full(build: &Build, transform: &Descriptor, sources: &[ReplayedInput]) -> Result<(Ran, StandIns)> {
    sources.iter().try_for_each(|source| source.feed(build.store, 0..source.length))?;
    Ok((run_to_the_end(build, transform)?, outputs_of(build, transform)?))
}

/// A `transaction_limit` may stop a run short.
fn run_to_the_end(build: &Build, transform: &Descriptor) -> Result<Ran> {
    loop {
        let ran = build.run_alone(transform, Ending::Commit)?;
        if !ran.has_more {
            return Ok(ran);
        }
    }
}

fn outputs_of(build: &Build, transform: &Descriptor) -> Result<StandIns> {
    let pins = build.store.pin(&transform.outputs(), &transform.models())?;
    Ok(pins.into_iter().flatten().filter_map(|pin| Some((pin.handle, pin.contents?))).collect())
}

/// What the generated `name::verify_with` calls.
#[doc(hidden)]
pub fn verify(client: &Client, transform: &Descriptor, options: &VerifyOptions) -> Result<()> {
    let outputs = transform.outputs();
    if let Some(stray) =
        options.ignored.iter().find(|name| outputs.iter().all(|output| output.as_str() != *name))
    {
        let advice = lakeform_syntax::suggest::near_or_choices(stray, outputs.iter().map(Handle::as_str));
        bail!(InvalidArgument, "`{stray}` is not an output of {}{advice}", transform.located());
    }
    match obstacle(transform) {
        Some(obstacle) => Err(error!(Unsupported, "{}: {obstacle}", transform.located())),
        None => client.verify(transform, &StandIns::new(), options).map(drop),
    }
}
