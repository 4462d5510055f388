//! A run of an `#[incremental(auto)]` transform. It has three ways, and takes the next when one is closed or fails:
//!
//! 1. From its inputs' changes.
//! 2. In full, through the query's tree, which also gives the results to store.
//! 3. In full, as any other transform, with nothing stored.
//!
//! So whatever goes wrong in the first two costs time, and the body's own plan has the last word.

mod footing;
mod query;

use std::fmt;
use std::sync::Arc;

use self::footing::{Footing, FullRun, last_run};
use self::query::{Query, planned_rows};
pub(super) use self::query::{Shapes, shapes};
use super::checks::OnBreach;
use super::resume::{Orders, Start};
use super::{Build, CostRule, PinnedBindings};
use crate::error::{Error, ErrorKind, Result, error};
use crate::maintain::{ChangedInput, Maintainer, OutputChange, StoredResults};
use crate::plan::{Obstacle, Opacity};
use crate::store::{MaintainedPlan, Part};
use crate::transform::{Call, Descriptor, Finished, RunState, SharedDraft, Slice};

/// Which way a run goes.
pub(super) enum Course {
    Maintained,
    InFull(FullRun),
}

impl fmt::Display for Course {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Maintained => f.write_str("maintained"),
            Self::InFull(why) => why.fmt(f),
        }
    }
}

pub(super) struct MaintainedRun {
    /// `None` if the body aborted.
    pub finished: Option<Vec<Finished>>,
    pub course: Course,
    /// What the next run can go on from.
    pub plan: Option<MaintainedPlan>,
}

struct Attempt<'a> {
    build: &'a Build<'a>,
    transform: &'a Descriptor,
    pins: &'a PinnedBindings,
    start: &'a Start,
    state: &'a Arc<RunState>,
    query: &'a Query,
}

pub(super) fn refusal(obstacle: &Obstacle) -> Error {
    error!(Unsupported, "it has `require_incremental`, and cannot be maintained, since {obstacle}")
}

fn is_required(transform: &Descriptor) -> bool {
    transform.maintained.as_ref().is_some_and(|options| options.is_required)
}

impl Build<'_> {
    pub(super) fn run_maintained(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        orders: &Orders,
        start: &Start,
        state: &Arc<RunState>,
    ) -> Result<MaintainedRun> {
        let run = self.take_first_open_way(transform, pins, orders, start, state)?;
        if let Course::InFull(why @ FullRun::Failed(_)) = &run.course {
            state.warn(format!("it ran {why}"));
        }
        Ok(run)
    }

    fn take_first_open_way(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        orders: &Orders,
        start: &Start,
        state: &Arc<RunState>,
    ) -> Result<MaintainedRun> {
        let as_written = |why| {
            let finished = self.call_body(transform, pins, start, state, OnBreach::Fail)?;
            Ok(MaintainedRun { finished, course: Course::InFull(why), plan: None })
        };
        if !self.store.rules().keeps_checkpoints() {
            return as_written(FullRun::NoPlace);
        }
        let shapes = shapes(transform, pins)?;
        let query = match self.query(transform, pins, &shapes)? {
            Ok(query) => query,
            // A body that fails or aborts says so itself.
            Err(obstacle)
                if !is_required(transform) || matches!(obstacle, Obstacle::Opaque(Opacity::NoPlan)) =>
            {
                return as_written(FullRun::Obstacle(obstacle));
            }
            Err(obstacle) => return Err(refusal(&obstacle)),
        };
        let attempt = Attempt { build: self, transform, pins, start, state, query: &query };
        let done = |(finished, stored): (_, StoredResults), course| {
            let digests = |parts: &[Part]| parts.iter().filter_map(|part| part.digest.clone()).collect();
            let plan = MaintainedPlan {
                fingerprint: query.fingerprint.clone(),
                planned_rows: planned_rows(&shapes, pins),
                has_ordered_output: query.strategy.has_ordered_output(),
                stored: stored.iter().map(|(node, parts)| (*node, digests(parts))).collect(),
            };
            Ok(MaintainedRun { finished: with_state(finished, &query, stored), course, plan: Some(plan) })
        };
        let why = match self.choose(transform, pins, orders, &query, &shapes) {
            Err(why) => why,
            Ok(footing) => match attempt.on_changes(footing)? {
                Ok(result) => return done(result, Course::Maintained),
                Err(failure) => FullRun::Failed(failure),
            },
        };
        match attempt.in_full()? {
            Ok(result) => done(result, Course::InFull(why)),
            Err(failure) if is_required(transform) => Err(failure),
            Err(failure) => as_written(FullRun::Failed(failure)),
        }
    }

    /// The way that a run would go now, told without reading any row.
    pub(super) fn forecast_course(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        orders: &Orders,
    ) -> Result<Course> {
        if !self.store.rules().keeps_checkpoints() {
            return Ok(Course::InFull(FullRun::NoPlace));
        }
        let shapes = shapes(transform, pins)?;
        match self.query(transform, pins, &shapes)? {
            Ok(query) => Ok(self
                .choose(transform, pins, orders, &query, &shapes)
                .map_or_else(Course::InFull, |_| Course::Maintained)),
            Err(obstacle) if is_required(transform) => Err(refusal(&obstacle)),
            Err(obstacle) => Ok(Course::InFull(FullRun::Obstacle(obstacle))),
        }
    }

    fn choose(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        orders: &Orders,
        query: &Query,
        shapes: &Shapes,
    ) -> Result<Footing, FullRun> {
        if orders.full_refresh || orders.is_forced {
            return Err(FullRun::Asked);
        }
        let footing = self.footing(transform, pins, query)?;
        if self.cost_rule == CostRule::Off || is_required(transform) {
            return Ok(footing);
        }
        let is_resized =
            last_run(pins).is_some_and(|(_, last)| last.planned_rows != planned_rows(shapes, pins));
        match query.strategy.expense(&footing.inputs, &footing.stored, is_resized) {
            Some(expense) => Err(FullRun::Cheaper(expense)),
            None => Ok(footing),
        }
    }
}

type Attempted = Result<Result<(Option<Vec<Finished>>, StoredResults)>>;

impl Attempt<'_> {
    fn on_changes(&self, Footing { inputs, outputs, stored }: Footing) -> Attempted {
        self.run(
            &inputs,
            |input| input.change.count(),
            |maintainer| {
                maintainer.resume(stored)?;
                maintainer.run_on_changes(&outputs)
            },
        )
    }

    fn in_full(&self) -> Attempted {
        let sources =
            self.transform.sources().into_iter().filter_map(|handle| self.start.sources.get(&handle));
        let inputs: Vec<_> =
            sources.map(|delta| ChangedInput::unchanged(delta.current.clone())).collect::<Result<_>>()?;
        self.run(
            &inputs,
            |input| input.rows,
            |maintainer| Ok(maintainer.run_in_full()?.into_iter().map(OutputChange::Whole).collect()),
        )
    }

    /// The outer error fails the run. The inner one leaves it as it was, for another way to try.
    fn run(
        &self,
        inputs: &[ChangedInput],
        rows_read: impl Fn(&ChangedInput) -> u64,
        work: impl FnOnce(&mut Maintainer) -> Result<Vec<OutputChange>> + Send,
    ) -> Attempted {
        let Self { build, transform, pins, start, state, query } = *self;
        let before = state.notes().clone();
        state.notes().adopt_call(&query.notes);
        let read = transform
            .sources()
            .into_iter()
            .zip(inputs)
            .enumerate()
            .filter(|(at, _)| query.strategy.reads(*at));
        state
            .notes()
            .rows_read
            .extend(read.map(|(_, (handle, input))| ((handle, Slice::Whole), rows_read(input))));

        let mut maintainer = Maintainer::new(&query.strategy, inputs, state.scratch());
        let write = |call: &Call| write(call, query, work(&mut maintainer)?);
        match build.between_checks(transform, pins, start, state, OnBreach::Fail, write) {
            Ok(finished) => Ok(Ok((finished, maintainer.into_stored()))),
            Err(error) if error.kind() == ErrorKind::CheckFailed => Err(error),
            Err(error) => {
                *state.notes() = before;
                Ok(Err(error))
            }
        }
    }
}

fn write(call: &Call, query: &Query, changes: Vec<OutputChange>) -> Result<()> {
    call.announce("Write outputs");
    let (drafts, mut whole) = (Vec::from_iter(call.outputs()), Vec::new());
    for (&(at, order), change) in query.outputs.iter().zip(changes) {
        match change {
            OutputChange::Whole(rows) => whole.push((drafts[at], rows, order)),
            OutputChange::Exchange(change) => {
                drafts[at].exchange(change.removed.map(|bag| bag.rows), change.added.map(|bag| bag.rows))?
            }
        }
    }
    SharedDraft::write_ordered(whole)
}

/// The first output that has a plan holds all the stored results.
fn with_state(
    mut finished: Option<Vec<Finished>>,
    query: &Query,
    stored: StoredResults,
) -> Option<Vec<Finished>> {
    let holder = finished.as_mut().zip(query.outputs.first()).and_then(|(all, (at, _))| all.get_mut(*at));
    if let Some(holder) = holder {
        holder.update.hidden_state = Some(stored.into_values().flatten().collect());
    }
    finished
}
