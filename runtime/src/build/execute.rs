//! Runs a selection of transforms in order. A failure stops only what depends on it.

use std::collections::BTreeSet;

use super::freshness::Freshness;
use super::run::{Ending, Run};
use super::{Build, Forecast, Request, RunReport};
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::store::{Holder, Tracking};
use crate::transform::Descriptor;

/// Hears of a build as it goes.
pub(crate) trait Observer {
    fn started(&mut self, transform: &Descriptor, reason: &str);
    fn finished(&mut self, step: Step);
}

pub(crate) struct Step {
    pub transform: &'static Descriptor,
    pub result: StepResult,
}

pub(crate) enum StepResult {
    Ran(RunReport),
    /// With a remark, if a change was passed over.
    Fresh(Option<String>),
    Failed(Error),
    /// This input failed to build or to import.
    Blocked(Handle),
    /// This input's own transform has written nothing yet.
    Waiting(Handle),
}

impl Build<'_> {
    /// `broken` are the datasets whose import has just failed.
    pub fn execute(
        &self,
        request: &Request,
        mut broken: BTreeSet<Handle>,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let transforms = request.graph.transforms();
        let forecasts = self.forecast(request, broken.clone())?;
        // All at once, so that two builds never end up with half each. Fresh outputs stay free.
        let may_run = forecasts.iter().filter(|(_, forecast)| !matches!(forecast, Forecast::Fresh(_)));
        let outputs: Vec<Handle> = may_run.flat_map(|(&id, _)| transforms[id].outputs()).collect();
        let holder = Holder::Build { id: self.info.id.clone() };
        let _claim = (!outputs.is_empty()).then(|| self.store.claim(&outputs, holder)).transpose()?;

        for (id, forecast) in forecasts {
            let transform = transforms[id];
            let result =
                match (forecast, transform.sources().into_iter().find(|source| broken.contains(source))) {
                    (_, Some(source)) => StepResult::Blocked(source),
                    (Forecast::Fresh(remark), None) => StepResult::Fresh(remark),
                    _ => self.bring_up_to_date(request, id, observer).unwrap_or_else(StepResult::Failed),
                };
            if matches!(result, StepResult::Failed(_) | StepResult::Blocked(_)) {
                broken.extend(transform.outputs());
            }
            observer.finished(Step { transform, result });
        }
        Ok(())
    }

    /// Returns the last pass, and reports any before it.
    fn bring_up_to_date(
        &self,
        request: &Request,
        id: usize,
        observer: &mut dyn Observer,
    ) -> Result<StepResult> {
        let transform = request.graph.transforms()[id];
        let mut pins = self.pin(transform)?;
        let mut reason = match self.need(request, id, || Ok(pins.clone()))? {
            Freshness::Fresh(remark) => return Ok(StepResult::Fresh(remark)),
            Freshness::Stale(reason) => reason,
        };
        let had_its_turn = |source| {
            request.graph.producer(source).is_some_and(|producer| request.selection.all.contains(&producer))
        };
        // A platform build that skipped its range must not exit as a success.
        if self.store.tracking() != Tracking::PlatformBuild
            && pins.unwritten_sources().all(|(source, pin)| pin.is_some() || had_its_turn(source))
            && let Some((source, _)) = pins.unwritten_sources().next()
        {
            return Ok(StepResult::Waiting(source.clone()));
        }

        let mut full_refresh = request.refreshes(id);
        loop {
            observer.started(transform, &reason);
            let ran =
                self.run(Run { transform, pins: &pins, reason, full_refresh, ending: Ending::Commit })?;
            if !ran.has_more {
                return Ok(StepResult::Ran(ran.report));
            }
            observer.finished(Step { transform, result: StepResult::Ran(ran.report) });
            // The inputs stay pinned, so a steady stream of commits cannot keep the build going.
            pins.outputs = self.pin(transform)?.outputs;
            (reason, full_refresh) = ("`transaction_limit` left more to read".to_owned(), false);
        }
    }
}
