//! A run of an `#[incremental(auto)]` transform. It has three ways, and takes the next when one is closed or fails:
//!
//! 1. From its inputs' changes.
//! 2. In full, through the query's tree, which also gives the results to store.
//! 3. In full, as any other transform, with nothing stored.
//!
//! So whatever goes wrong in the first two costs time, and the body's own plan has the last word.

mod basis;
mod query;

use std::fmt;
use std::sync::Arc;

use self::basis::{FullRun, ResumeBasis, last_run};
use self::query::Query;
use super::checks::OnBreach;
use super::resume::{Orders, Start};
use super::shapes::{Shapes, planned_rows, shapes};
use super::{Build, Maintenance, PinnedBindings};
use crate::error::{Error, ErrorKind, Result, error};
use crate::maintain::{ChangedInput, Maintainer, OutputChange, StoredResults};
use crate::plan::{Obstacle, Opacity};
use crate::store::{MaintainedPlan, Part};
use crate::transform::{Call, Descriptor, Finished, RunState, SharedDraft, Slice};

/// Which way a run goes.
pub(super) enum RunPath {
    Maintained,
    InFull(FullRun),
}

impl fmt::Display for RunPath {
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
    pub path: RunPath,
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
        if let RunPath::InFull(why @ FullRun::Failed(_)) = &run.path {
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
            Ok(MaintainedRun { finished, path: RunPath::InFull(why), plan: None })
        };
        let (query, shapes) = match self.take_apart(transform, pins)? {
            Ok(taken) => taken,
            Err(why) => return as_written(why),
        };
        let attempt = Attempt { build: self, transform, pins, start, state, query: &query };
        let done = |finished, stored: StoredResults, path| {
            let digests = |parts: &[Part]| parts.iter().filter_map(|part| part.digest.clone()).collect();
            let plan = MaintainedPlan {
                fingerprint: query.fingerprint.clone(),
                planned_rows: planned_rows(&shapes, pins),
                has_ordered_output: query.strategy.has_ordered_output(),
                stored: stored.iter().map(|(node, parts)| (*node, digests(parts))).collect(),
            };
            Ok(MaintainedRun {
                finished: with_stored_results(finished, &query, stored),
                path,
                plan: Some(plan),
            })
        };
        let why = match self.choose(transform, pins, orders, &query, &shapes) {
            Err(why) => why,
            Ok(basis) => match attempt.on_changes(basis)? {
                Attempted::Done(finished, stored) => return done(finished, stored, RunPath::Maintained),
                Attempted::Failed(failure) => FullRun::Failed(failure),
            },
        };
        match attempt.in_full()? {
            Attempted::Done(finished, stored) => done(finished, stored, RunPath::InFull(why)),
            Attempted::Failed(failure) if is_required(transform) => Err(failure),
            Attempted::Failed(failure) => as_written(FullRun::Failed(failure)),
        }
    }

    /// The way that a run would go now, told without reading any row.
    pub(super) fn forecast_path(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        orders: &Orders,
    ) -> Result<RunPath> {
        let basis = self
            .take_apart(transform, pins)?
            .and_then(|(query, shapes)| self.choose(transform, pins, orders, &query, &shapes));
        Ok(basis.map_or_else(RunPath::InFull, |_| RunPath::Maintained))
    }

    /// The query, or why the body must run as it is written.
    fn take_apart(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
    ) -> Result<Result<(Query, Shapes), FullRun>> {
        if self.maintenance == Maintenance::Never {
            return Ok(Err(FullRun::Asked));
        }
        if !self.store.rules().keeps_checkpoints() {
            return Ok(Err(FullRun::NoPlace));
        }
        let shapes = shapes(transform, pins)?;
        match self.query(transform, pins, &shapes)? {
            Ok(query) => Ok(Ok((query, shapes))),
            // A body that fails or aborts says so itself.
            Err(obstacle)
                if is_required(transform) && !matches!(obstacle, Obstacle::Opaque(Opacity::NoPlan)) =>
            {
                Err(refusal(&obstacle))
            }
            Err(obstacle) => Ok(Err(FullRun::Obstacle(obstacle))),
        }
    }

    fn choose(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        orders: &Orders,
        query: &Query,
        shapes: &Shapes,
    ) -> Result<ResumeBasis, FullRun> {
        if orders.full_refresh || orders.is_forced {
            return Err(FullRun::Asked);
        }
        let basis = self.resume_basis(transform, pins, query)?;
        if self.maintenance == Maintenance::WheneverPossible || is_required(transform) {
            return Ok(basis);
        }
        let is_resized =
            last_run(pins).is_some_and(|(_, last)| last.planned_rows != planned_rows(shapes, pins));
        let output_rows = basis.outputs.iter().map(|output| output.count()).sum::<Result<_>>()?;
        match query.strategy.expense(&basis.inputs, &basis.stored, output_rows, is_resized) {
            Some(expense) => Err(FullRun::Cheaper(expense)),
            None => Ok(basis),
        }
    }
}

enum Attempted {
    Done(Option<Vec<Finished>>, StoredResults),
    /// The run is as it was, for another way to try.
    Failed(Error),
}

impl Attempt<'_> {
    fn on_changes(&self, ResumeBasis { inputs, outputs, stored }: ResumeBasis) -> Result<Attempted> {
        self.run(
            &inputs,
            |input| input.change.count(),
            |maintainer| {
                maintainer.resume(stored)?;
                maintainer.run_on_changes(&outputs)
            },
        )
    }

    fn in_full(&self) -> Result<Attempted> {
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

    fn run(
        &self,
        inputs: &[ChangedInput],
        rows_read: impl Fn(&ChangedInput) -> u64,
        work: impl FnOnce(&mut Maintainer) -> Result<Vec<OutputChange>> + Send,
    ) -> Result<Attempted> {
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
            Ok(finished) => Ok(Attempted::Done(finished, maintainer.into_stored())),
            Err(error) if error.kind() == ErrorKind::CheckFailed => Err(error),
            Err(error) => {
                *state.notes() = before;
                Ok(Attempted::Failed(error))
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
fn with_stored_results(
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
