//! Runs a selection of transforms, each after those that it reads from. A failure stops only what depends on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use super::freshness::{Freshness, Occasion, old_rows_were_kept};
use super::run::{Ending, Run};
use super::{Build, Forecast, Request, RunReport, TransformId, TransformOutcome};
use crate::engine;
use crate::error::{Error, ErrorKind, Result};
use crate::handle::Handle;
use crate::store::{Claim, Claimant};
use crate::transform::Descriptor;

/// Hears of a build as it goes.
pub(crate) trait RunObserver {
    /// `busy` names the build that is in the way.
    fn waiting(&mut self, busy: &Error);
    /// `engine` is what it is spread over.
    fn started(&mut self, transform: &Descriptor, reason: &str, engine: Option<String>);
    fn finished(&mut self, transform: &Descriptor, outcome: TransformOutcome);
}

/// What a running transform tells the thread that directs the build.
enum Event {
    Started(TransformId, String),
    /// A pass that a `transaction_limit` cut short.
    Passed(TransformId, RunReport),
    Ended(TransformId, TransformOutcome),
}

impl Build<'_> {
    /// `broken` are the datasets whose import has just failed.
    pub fn execute(
        &self,
        request: &Request,
        mut broken: BTreeSet<Handle>,
        observer: &mut dyn RunObserver,
    ) -> Result<()> {
        let graph = request.graph;
        let (forecasts, _claim) = self.claim_what_may_run(request, &broken, observer)?;

        let mut unfinished: BTreeSet<TransformId> = forecasts.keys().copied().collect();
        let (mut waiting, (events, heard)) = (forecasts, channel());
        std::thread::scope(|scope| {
            while !unfinished.is_empty() {
                let is_ready = |id: &TransformId| {
                    let sources = graph.transform(*id).sources();
                    !sources
                        .iter()
                        .filter_map(|source| request.graph.producer(source))
                        .any(|producer| unfinished.contains(&producer))
                };
                let has_room = unfinished.len() - waiting.len() < request.jobs.get();
                let next = waiting
                    .keys()
                    .copied()
                    .take_while(|_| has_room)
                    .find(is_ready)
                    .and_then(|id| waiting.remove_entry(&id));
                let event = match next {
                    Some((id, forecast)) => match (
                        forecast,
                        graph.transform(id).sources().into_iter().find(|source| broken.contains(source)),
                    ) {
                        (_, Some(source)) => {
                            Event::Ended(id, TransformOutcome::Blocked { input: source.to_string() })
                        }
                        (Forecast::Fresh(remark), None) => {
                            Event::Ended(id, TransformOutcome::Fresh { remark })
                        }
                        _ => {
                            let events = events.clone();
                            engine::spawn_in(scope, "lakeform-run", move || {
                                let result = engine::guarded(|| self.bring_up_to_date(request, id, &events));
                                _ = events
                                    .send(Event::Ended(id, result.unwrap_or_else(TransformOutcome::Failed)));
                            })?;
                            continue;
                        }
                    },
                    None => heard.recv().map_err(Error::other)?,
                };
                match event {
                    Event::Started(id, reason) => {
                        let spreader = self.spreader.filter(|_| graph.transform(id).split_input().is_some());
                        observer.started(
                            graph.transform(id),
                            &reason,
                            spreader.map(|spreader| spreader.name()),
                        )
                    }
                    Event::Passed(id, report) => {
                        observer.finished(graph.transform(id), TransformOutcome::Ran(report))
                    }
                    Event::Ended(id, result) => {
                        if matches!(result, TransformOutcome::Failed(_) | TransformOutcome::Blocked { .. }) {
                            broken.extend(graph.transform(id).outputs());
                        }
                        unfinished.remove(&id);
                        observer.finished(graph.transform(id), result);
                    }
                }
            }
            Ok::<_, Error>(())
        })?;
        // Without them the next build only calls the same bodies again, so a lake that cannot be written will do.
        let _ = self.store.amend(&self.findings.take_amendments());
        Ok(())
    }

    /// All at once, so that two builds never end up with half each. Fresh outputs stay free.
    fn claim_what_may_run(
        &self,
        request: &Request,
        broken: &BTreeSet<Handle>,
        observer: &mut dyn RunObserver,
    ) -> Result<(BTreeMap<TransformId, Forecast>, Option<Claim>)> {
        const PAUSE: Duration = Duration::from_millis(250);
        let (started, mut has_waited) = (Instant::now(), false);
        let (mut claimed, mut claim) = (Vec::new(), None);
        loop {
            let forecasts = self.forecast(request, broken.clone())?;
            let may_run = forecasts.iter().filter(|(_, forecast)| !matches!(forecast, Forecast::Fresh(_)));
            let outputs: Vec<Handle> =
                may_run.flat_map(|(&id, _)| request.graph.transform(id).outputs()).collect();
            if outputs.iter().all(|output| claimed.contains(output)) {
                return Ok((forecasts, claim));
            }
            drop(claim.take());
            claim = loop {
                match self.store.claim(&outputs, Claimant::Build { id: self.info.id.clone() }) {
                    Err(busy) if busy.kind() == ErrorKind::Busy && started.elapsed() < request.patience => {
                        if !std::mem::replace(&mut has_waited, true) {
                            observer.waiting(&busy);
                        }
                        std::thread::sleep(PAUSE);
                    }
                    taken => break Some(taken?),
                }
            };
            // The other build has changed what is stale.
            if !has_waited {
                return Ok((forecasts, claim));
            }
            claimed = outputs;
        }
    }

    /// Returns the last pass, and reports any before it.
    fn bring_up_to_date(
        &self,
        request: &Request,
        id: TransformId,
        events: &Sender<Event>,
    ) -> Result<TransformOutcome> {
        let transform = request.graph.transform(id);
        let mut pins = self.pin(transform)?;
        let (mut reason, mut occasion) = match self.need(request, id, || Ok(pins.clone()))? {
            Freshness::Fresh(remark) => return Ok(TransformOutcome::Fresh { remark }),
            Freshness::Stale(reason, occasion) => (reason, occasion),
            Freshness::Refused(refusal) => return Err(refusal.concerning(transform.subject())),
        };
        let had_its_turn = |source| {
            request.graph.producer(source).is_some_and(|producer| request.selection.all.contains(&producer))
        };
        if self.store.rules().lets_runs_wait()
            && pins.unwritten_sources().all(|(source, pin)| pin.is_some() || had_its_turn(source))
            && let Some((source, _)) = pins.unwritten_sources().next()
        {
            return Ok(TransformOutcome::Waiting { input: source.to_string() });
        }

        let mut orders = request.orders(id);
        loop {
            _ = events.send(Event::Started(id, reason.clone()));
            let remark = Some(old_rows_were_kept(&reason));
            let run = Run { transform, pins: &pins, reason, occasion, orders, ending: Ending::Commit };
            let ran = self.run(run)?;
            if ran.is_void {
                return Ok(TransformOutcome::Fresh { remark });
            }
            if !ran.has_more {
                return Ok(TransformOutcome::Ran(ran.report));
            }
            _ = events.send(Event::Passed(id, ran.report));
            // The inputs stay pinned, so a steady stream of commits cannot keep the build going.
            pins.outputs = self.pin(transform)?.outputs;
            reason = "`transaction_limit` left more to read".to_owned();
            (occasion, orders) = (Occasion::NewWork, Default::default());
        }
    }
}
