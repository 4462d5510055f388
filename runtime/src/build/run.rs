//! One run of one transform: bind, call the body, and commit or leave everything as it was.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use chrono::{DateTime, Utc};

use super::backfill::warn_of_later_rows;
use super::checks::OnBreach;
use super::freshness::{Occasion, checkpoint_of};
use super::maintained::RunPath;
use super::openlineage::{EventKind, RunEvents};
use super::ownership::{bound_datasets, require_own_outputs};
use super::resume::{Orders, Start};
use super::{Build, InputReport, Outcome, OutputReport, PinnedBindings, RunReport, pulls};

use crate::error::{Result, bail};
use crate::handle::Handle;
use crate::store::{
    Checkpoint, Claimant, Code, Commit, FeedPace, MaintainedPlan, RunOrigin, RunRecord, RunStatus, Update,
};
use crate::transform::{Descriptor, Finished, Kind, Notes, Role, RunState, Slice};

pub(super) struct Run<'a> {
    pub transform: &'a Descriptor,
    pub pins: &'a PinnedBindings,
    pub reason: String,
    pub occasion: Occasion,
    pub orders: Orders,
    pub ending: Ending,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Commit,
    /// As a run that is killed after its body does.
    FailBeforeCommit,
}

pub(crate) struct Ran {
    pub report: RunReport,
    /// Whether a `transaction_limit` stopped it short of its pins.
    pub has_more: bool,
    /// Whether it committed nothing, since it turned out to be cumulative and had nothing new to read.
    pub is_void: bool,
    /// The inputs whose `added` or whose feed the body read.
    pub followed: Vec<Handle>,
    /// Those of which it read only the feed, so that they may be rewritten.
    pub feeds_followed: BTreeSet<Handle>,
}

impl Build<'_> {
    /// Runs one transform, fresh or not.
    pub fn run_alone(&self, transform: &Descriptor, ending: Ending) -> Result<Ran> {
        let outputs = transform.outputs();
        let clash = |(at, output): &(usize, &Handle)| {
            outputs[..*at].contains(output) || transform.sources().contains(output)
        };
        // The macro cannot compare handles that are constants.
        if let Some((_, dataset)) = outputs.iter().enumerate().find(clash) {
            bail!(
                InvalidGraph,
                "{} binds its output `{dataset}` twice; give each binding its own dataset",
                transform.located()
            );
        }
        let _claim = self.store.claim(&outputs, Claimant::Build { id: self.info.id.clone() })?;
        let pins = &self.pin(transform)?;
        require_own_outputs(transform, pins).map_err(|refusal| refusal.concerning(transform.subject()))?;
        let run = Run {
            transform,
            pins,
            reason: "run on request".to_owned(),
            occasion: Occasion::NewWork,
            orders: Orders::default(),
            ending,
        };
        self.run(run)
    }

    /// The caller holds the claim on the outputs.
    pub(super) fn run(&self, mut run: Run) -> Result<Ran> {
        let clock = Clock { started_at: Utc::now(), started: Instant::now() };
        let state = RunState::new(self.info.clone(), self.store.scratch()?);
        let events = self.lineage.as_ref().map(|build| RunEvents::of(build, run.transform));
        events.iter().for_each(|events| events.send(EventKind::Start, run.pins, &Notes::default()));
        let outcome = self.attempt(&mut run, &clock, &state);
        // What cannot be cleared now is left to a vacuum.
        let _ = state.notes().staging.take().map(|staging| self.store.clear(&staging));
        let outcome = outcome.map_err(|error| {
            let notes = state.notes().clone();
            let error = self.store.diagnose(error).after_warnings(&notes.warnings);
            let record = RunRecord {
                error: Some(error.to_string()),
                ..self.record(&run, &clock, RunStatus::Failed, &notes)
            };
            // The run's own error matters more than a log that cannot be written.
            let _ = self.store.log(&record);
            error.concerning(run.transform.subject())
        });
        if let Some(events) = events {
            let (mut pins, notes) = (run.pins.clone(), state.notes().clone());
            let kind = match &outcome {
                Ok(Ran { report, .. }) if report.outcome == Outcome::Built => {
                    let written = self.pin(run.transform).map(|now| now.outputs);
                    pins.outputs = written.unwrap_or_else(|_| {
                        pins.outputs.into_iter().map(|(handle, _)| (handle, None)).collect()
                    });
                    EventKind::Complete(report)
                }
                Ok(_) => EventKind::Abort,
                Err(error) => EventKind::Fail(error),
            };
            events.send(kind, &pins, &notes);
        }
        outcome
    }

    fn attempt(&self, run: &mut Run, clock: &Clock, state: &Arc<RunState>) -> Result<Ran> {
        let (transform, pins) = (run.transform, run.pins);
        let start = self.start(transform, pins, &run.orders)?;
        if let Some(because) = &start.rebuilt_because {
            run.reason = format!("{because}, so it starts over");
        }
        self.warn_of_caveats(run, state);
        if transform.kind != Kind::Handles {
            self.info.announce("Read inputs");
        }
        let has_same_inputs = run.occasion == Occasion::SameInputs;
        let (mut is_incremental, mut maintained) = (start.checkpoint.is_some(), None);
        let called = match transform.maintained {
            Some(_) => self.run_maintained(transform, pins, &run.orders, &start, state).map(|ran| {
                run.reason = format!("{}; {}", run.reason, ran.path);
                (is_incremental, maintained) = (matches!(ran.path, RunPath::Maintained), ran.plan);
                ran.finished
            }),
            None => self.call_body(transform, pins, &start, state, OnBreach::Fail),
        };
        let finished = match called {
            // Finding no added rows may well fail a check.
            Err(_) if has_same_inputs && start.checkpoint.is_some() && state.notes().has_read_past => None,
            called => called?,
        };
        if run.ending == Ending::FailBeforeCommit {
            bail!(Other, "it was made to fail before its commit");
        }

        if let Some(finished) = finished.as_ref().filter(|_| start.backfill.is_none()) {
            warn_of_repeated_rows(transform, finished, state);
        }
        let notes = state.notes().clone();
        let is_cumulative = shows_cumulative(finished.as_deref().unwrap_or_default(), &notes);
        if is_cumulative && run.occasion == Occasion::NeighboursRows && start.rebuilt_because.is_none() {
            return Err(self.mixed_rows(transform, &run.reason));
        }
        let is_void = has_same_inputs && is_cumulative;
        if let Some(last) = pins.outputs.iter().find_map(|(_, pin)| checkpoint_of(pin)).filter(|_| is_void) {
            self.remember_void_run(last, &notes.asked)?;
        }
        let (outcome, outputs) = match finished.filter(|_| !is_void) {
            Some(finished) => {
                let record = RunRecord {
                    is_incremental: Some(is_incremental),
                    ..self.record(run, clock, RunStatus::Built, &notes)
                };
                (Outcome::Built, self.commit(run, &start, finished, maintained, record, state)?)
            }
            None => {
                self.store.rules().accept_abort()?;
                self.store.log(&self.record(run, clock, RunStatus::Aborted, &notes))?;
                let untouched = |output: &Handle| OutputReport::new(output, (0, 0), &Default::default());
                (Outcome::Aborted, transform.outputs().iter().map(untouched).collect())
            }
        };
        let rows_read = rows_read(&notes);
        let input = |source: &Handle| InputReport {
            dataset: source.to_string(),
            rows_read: rows_read.get(source).copied().unwrap_or(0),
        };
        let is_clipped = |(handle, pin): &(Handle, Option<crate::store::PinnedDataset>)| {
            start
                .sources
                .get(handle)
                .is_some_and(|delta| delta.end != pin.as_ref().and_then(|pin| pin.position))
        };
        let report = RunReport {
            transform: transform.full_name(),
            outcome,
            reason: run.reason.clone(),
            is_incremental,
            inputs: transform.sources().iter().map(input).collect(),
            outputs,
            warnings: state.notes().warnings.clone(),
            checks: notes.checks.clone(),
            duration: clock.started.elapsed(),
        };
        let followed = notes
            .rows_read
            .keys()
            .filter(|(_, slice)| *slice == Slice::Added || slice.is_of_feed())
            .map(|(handle, _)| handle.clone());
        Ok(Ran {
            report,
            is_void,
            followed: followed.collect(),
            feeds_followed: match transform.maintained {
                Some(_) => transform.sources().into_iter().collect(),
                None => notes.feeds_followed(),
            },
            has_more: outcome == Outcome::Built
                && start.backfill.is_none()
                && pins.sources.iter().any(is_clipped),
        })
    }

    fn commit(
        &self,
        run: &Run,
        start: &Start,
        mut finished: Vec<Finished>,
        maintained: Option<MaintainedPlan>,
        mut record: RunRecord,
        state: &RunState,
    ) -> Result<Vec<OutputReport>> {
        let Run { transform, pins, .. } = run;
        let notes = state.notes().clone();
        let is_amendment = start.backfill.is_some();
        // No output keeps the state of an earlier plan, or of an earlier pull.
        let had_state = |update: &Update| {
            checkpoint_of(&update.expected)
                .is_some_and(|last| last.code.maintained.is_some() || !last.code.cursor_marks.is_empty())
        };
        for output in finished
            .iter_mut()
            .filter(|output| transform.maintained.is_some() || (had_state(&output.update) && !is_amendment))
        {
            output.update.hidden_state.get_or_insert_default();
        }
        let cursor_marks = if is_amendment {
            Vec::new()
        } else {
            pulls::keep(notes.pulls.clone(), pins, start, &mut finished)?
        };
        let checkpoint = || {
            let checkpoint = self.checkpoint(transform, pins, start, &finished, &notes)?;
            Result::<_>::Ok(Checkpoint {
                code: Code { maintained, cursor_marks, ..checkpoint.code },
                ..checkpoint
            })
        };
        let checkpoint =
            (self.store.rules().keeps_checkpoints() && !is_amendment).then(checkpoint).transpose()?;
        let written: Vec<_> = finished
            .iter()
            .map(|output| (output.update.handle.clone(), (output.rows, output.files)))
            .collect();
        record.rows_written = written.iter().map(|(handle, (rows, _))| (handle.clone(), *rows)).collect();
        let committed = self.store.commit(Commit {
            updates: finished.into_iter().map(|output| output.update).collect(),
            author: transform.full_name(),
            checkpoint,
            is_amendment,
            output_bindings: transform.with_role(Role::Output).map(|output| output.name.to_owned()).collect(),
            run: Some(record),
            ..Commit::default()
        })?;
        committed.iter().flat_map(|output| output.warnings.clone()).for_each(|warning| state.warn(warning));
        Ok(written
            .iter()
            .zip(&committed)
            .map(|((handle, counts), committed)| OutputReport::new(handle, *counts, committed))
            .collect())
    }

    fn checkpoint(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        start: &Start,
        finished: &[Finished],
        notes: &Notes,
    ) -> Result<Checkpoint> {
        let earlier =
            pins.outputs.iter().find_map(|(_, pin)| checkpoint_of(pin)).map(|earlier| &earlier.code);
        let is_shown_by_run =
            notes.has_read_past || finished.iter().any(|output| output.net_mode.is_chosen_by_body());
        let plans = Some(self.fingerprint_of_run(transform, pins, start, notes)?);
        let pace = if has_transaction_limit(transform) { FeedPace::ByCommits } else { FeedPace::ToTheHead };
        Ok(Checkpoint {
            semantic_version: transform.semantic_version(),
            author: Some(transform.full_name()),
            code: Code {
                plans,
                follows_feed: (!notes.feeds_followed().is_empty()).then_some(pace),
                ..self.code(transform, pins, earlier)?
            },
            parameters: self.info.parameters.digests(&notes.asked),
            is_cumulative: is_shown_by_run.then(|| shows_cumulative(finished, notes)),
            inputs: start.marks(pins),
            bindings: bound_datasets(transform, pins),
            ..Checkpoint::default()
        })
    }

    fn warn_of_caveats(&self, Run { transform, pins, orders, .. }: &Run, state: &RunState) {
        if orders.backfill.is_some() {
            warn_of_later_rows(pins, state);
        }
        let rules = self.store.rules();
        let has_limit = has_transaction_limit(transform);
        let rereads =
            orders.full_refresh && transform.incremental.is_some() && !transform.sources().is_empty();
        let caveats = [
            rules.caveat_on_transaction_limit().filter(|_| has_limit),
            rules.caveat_on_full_refresh().filter(|_| rereads),
        ];
        caveats.into_iter().flatten().for_each(|caveat| state.warn(caveat.to_owned()));
    }

    fn record(&self, run: &Run, clock: &Clock, status: RunStatus, notes: &Notes) -> RunRecord {
        RunRecord {
            build: self.info.id.clone(),
            origin: RunOrigin::here(),
            transform: run.transform.full_name(),
            status,
            reason: run.reason.clone(),
            is_incremental: None,
            started_at: clock.started_at,
            milliseconds: u64::try_from(clock.started.elapsed().as_millis()).unwrap_or(u64::MAX),
            rows_read: rows_read(notes),
            rows_written: BTreeMap::new(),
            past_inputs: Some(
                run.transform
                    .sources()
                    .into_iter()
                    .filter(|_| run.transform.goes_on_from_last_run())
                    .collect(),
            ),
            warnings: notes.warnings.clone(),
            checks: notes.checks.clone(),
            error: None,
            synced: None,
        }
    }
}

struct Clock {
    started_at: DateTime<Utc>,
    started: Instant,
}

fn has_transaction_limit(transform: &Descriptor) -> bool {
    transform.bindings.iter().any(|binding| binding.transaction_limit.is_some())
}

fn shows_cumulative(finished: &[Finished], notes: &Notes) -> bool {
    notes.has_read_past || finished.iter().any(|output| output.net_mode.appends())
}

fn rows_read(notes: &Notes) -> BTreeMap<Handle, u64> {
    let mut totals = BTreeMap::new();
    for ((handle, _), rows) in notes.rows_read.iter().filter(|((_, slice), _)| *slice != Slice::Output) {
        *totals.entry(handle.clone()).or_default() += rows;
    }
    totals
}

/// A body that sees only whole inputs, and not its own output, cannot know which rows are new.
fn warn_of_repeated_rows(transform: &Descriptor, finished: &[Finished], state: &RunState) {
    let slices: Vec<Slice> = state.notes().rows_read.keys().map(|(_, slice)| *slice).collect();
    let is_blind = !slices.is_empty() && slices.iter().all(|slice| *slice == Slice::Whole);
    let appends = finished.iter().any(|output| output.net_mode.appends() && output.rows > 0);

    if transform.kind == Kind::Frames && transform.incremental.is_some() && is_blind && appends {
        state.warn(
            "it reads whole inputs and appends its result, so every run appends the old rows again; take \
             `Added(rows): Added<LazyFrame>` to read only the new ones"
                .to_owned(),
        );
    }
}
