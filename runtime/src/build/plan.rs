//! What a build would do, told without reading any data.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::time::Duration;

use super::freshness::{Freshness, Occasion, checkpoint_of};
use super::ownership::require_own_outputs;
use super::resume::Orders;
use super::{Backfill, Build, Graph, PinnedBindings, Selection, TransformId};
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::transform::{Descriptor, Role};

pub(crate) struct Request<'a> {
    pub graph: &'a Graph,
    pub selection: Selection,
    pub force: bool,
    pub full_refresh: bool,
    /// Whether the targets may start over though their outputs are protected.
    pub discard_history: bool,
    /// Of the one target.
    pub backfill: Option<Backfill>,
    /// Whether the targets' outputs, which another program wrote, become this one's.
    pub take_over: bool,
    /// How many transforms may run at once.
    pub jobs: NonZeroUsize,
    /// How long to wait for another build's claim.
    pub patience: Duration,
}

#[derive(Clone)]
pub(crate) enum Forecast {
    /// With a remark, if a change was passed over.
    Fresh(Option<String>),
    /// It will run, for this reason.
    Stale(String),
    /// It runs if this input turns out to change.
    After(Handle),
    /// This input's own transform has written nothing yet.
    Waiting(Handle),
    /// It would be refused before its body starts.
    Refused(Error),
}

impl Request<'_> {
    pub(super) fn orders(&self, id: TransformId) -> Orders {
        let Self { full_refresh, force: is_forced, discard_history, .. } = *self;
        let named = Orders { full_refresh, is_forced, discard_history, backfill: self.backfill.clone() };
        if self.selection.named.contains(&id) { named } else { Orders::default() }
    }
}

impl Build<'_> {
    /// The forecast, with what would stop each run. `pending` are the datasets that will be imported first.
    pub fn explain(
        &self,
        request: &Request,
        pending: BTreeSet<Handle>,
    ) -> Result<BTreeMap<TransformId, Forecast>> {
        let mut forecasts = self.forecast(request, pending.clone())?;
        let mut may_change = pending;
        for (&id, forecast) in
            forecasts.iter_mut().filter(|(_, forecast)| !matches!(forecast, Forecast::Fresh(_)))
        {
            let transform = request.graph.transform(id);
            if matches!(forecast, Forecast::Stale(_))
                && let Some(obstacle) =
                    self.obstacle(transform, &self.pin(transform)?, &may_change, &request.orders(id))
            {
                *forecast = obstacle;
            }
            // What is still to be loaded or built above it may change its path.
            if let Forecast::Stale(reason) = forecast
                && transform.maintained.is_some()
                && !transform.sources().iter().any(|source| may_change.contains(source))
            {
                *forecast = match self.forecast_path(transform, &self.pin(transform)?, &request.orders(id)) {
                    Ok(path) => Forecast::Stale(format!("{reason}; {path}")),
                    Err(refusal) => Forecast::Refused(refusal),
                };
            }
            may_change.extend(transform.outputs());
        }
        Ok(forecasts)
    }

    pub(super) fn forecast(
        &self,
        request: &Request,
        mut may_change: BTreeSet<Handle>,
    ) -> Result<BTreeMap<TransformId, Forecast>> {
        let transforms = Vec::from_iter(request.selection.all.iter().map(|&id| request.graph.transform(id)));
        let is_needless = self.store.rules().always_runs_because().is_some();
        let mut pins = if is_needless { Vec::new() } else { self.pin_each(&transforms)? }.into_iter();
        let mut forecasts = BTreeMap::new();
        for (&id, transform) in request.selection.all.iter().zip(transforms) {
            let pins = pins.next();
            let changing = transform.sources().into_iter().find(|source| may_change.contains(source));
            let forecast =
                match (self.need(request, id, || pins.map_or_else(|| self.pin(transform), Ok))?, changing) {
                    (Freshness::Fresh(_), Some(source)) => Forecast::After(source),
                    (Freshness::Fresh(remark), None) => Forecast::Fresh(remark),
                    (Freshness::Stale(reason, _), _) => Forecast::Stale(reason),
                    (Freshness::Refused(error), _) => Forecast::Refused(error),
                };
            if !matches!(forecast, Forecast::Fresh(_)) {
                may_change.extend(transform.outputs());
            }
            forecasts.insert(id, forecast);
        }
        Ok(forecasts)
    }

    /// Freshness, unless the request overrides it.
    pub(super) fn need(
        &self,
        request: &Request,
        id: TransformId,
        pins: impl FnOnce() -> Result<PinnedBindings>,
    ) -> Result<Freshness> {
        let (transform, is_refreshed) = (request.graph.transform(id), request.orders(id).full_refresh);
        let asked_for = |reason: &str| Ok(Freshness::Stale(reason.to_owned(), Occasion::NewWork));
        if let Some(reason) = self.store.rules().always_runs_because() {
            return asked_for(if is_refreshed { "full refresh" } else { reason });
        }
        let pins = pins()?;
        let is_taken_over = request.take_over && request.selection.named.contains(&id);
        if !is_taken_over && let Err(refusal) = require_own_outputs(transform, &pins) {
            return Ok(Freshness::Refused(refusal));
        }
        if is_refreshed {
            return asked_for("full refresh");
        }
        if request.backfill.is_some() {
            return asked_for("backfill");
        }
        let found = match self.written_by_neighbour(request.graph, transform, &pins, is_taken_over) {
            Ok(None) => self.freshness(transform, &pins)?,
            Ok(Some(reason)) if is_taken_over => return asked_for(&reason),
            Ok(Some(reason)) => return Ok(Freshness::Stale(reason, Occasion::NeighboursRows)),
            Err(refusal) => return Ok(Freshness::Refused(refusal)),
        };
        match found {
            Freshness::Fresh(_) | Freshness::Stale(_, Occasion::SameInputs)
                if request.force && request.selection.named.contains(&id) =>
            {
                asked_for("forced")
            }
            other => Ok(other),
        }
    }

    fn obstacle(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        may_change: &BTreeSet<Handle>,
        orders: &Orders,
    ) -> Option<Forecast> {
        let follows_feed = pins
            .outputs
            .iter()
            .any(|(_, pin)| checkpoint_of(pin).is_some_and(|last| last.code.follows_feed.is_some()));
        let problem = match pins.unwritten_sources().find(|(source, _)| !may_change.contains(source)) {
            Some((source, Some(_))) => return Some(Forecast::Waiting(source.clone())),
            Some((source, None)) => Some(self.store.missing(source)),
            None if pins.unwritten_sources().next().is_some() => None,
            None => match self
                .start(transform, pins, orders)
                .map(|start| (start.rewrite(transform), start.rebuilt_because))
            {
                Ok((_, Some(rewrite))) => {
                    return Some(Forecast::Stale(format!("{rewrite}, so it starts over")));
                }
                Ok((Some(_), _)) if follows_feed => None,
                Ok((Some(rewrite), _)) => {
                    return Some(Forecast::Stale(format!(
                        "{rewrite}, so it fails if it reads `added`; `--full-refresh` starts over"
                    )));
                }
                other => other.err(),
            },
        };
        let connections = || {
            transform
                .with_role(Role::Connection)
                .find_map(|binding| self.binder().connection(&binding.handle(), &std::env::temp_dir()).err())
        };
        problem.or_else(connections).map(Forecast::Refused)
    }
}
