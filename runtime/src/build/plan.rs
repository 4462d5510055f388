//! What a build would do, told without reading any data.

use std::collections::{BTreeMap, BTreeSet};

use super::freshness::Freshness;
use super::{Build, Graph, Pins, Selection};
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::transform::{Descriptor, Role};

pub(crate) struct Request<'a> {
    pub graph: &'a Graph,
    pub selection: Selection,
    pub force: bool,
    pub full_refresh: bool,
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
    pub(super) fn refreshes(&self, id: usize) -> bool {
        self.full_refresh && self.selection.named.contains(&id)
    }
}

impl Build<'_> {
    /// `pending` are the datasets that will be imported before the build.
    pub fn forecast(
        &self,
        request: &Request,
        pending: BTreeSet<Handle>,
    ) -> Result<BTreeMap<usize, Forecast>> {
        let mut may_change = pending;
        let mut forecasts = BTreeMap::new();
        for &id in &request.selection.all {
            let transform = request.graph.transforms()[id];
            let pins = self.pin(transform)?;
            let changing = transform.sources().into_iter().find(|source| may_change.contains(source));
            let forecast = match (self.need(request, id, &pins)?, changing) {
                (Freshness::Fresh(_), Some(source)) => Forecast::After(source),
                (Freshness::Fresh(remark), None) => Forecast::Fresh(remark),
                (Freshness::Stale(reason), _) => self
                    .obstacle(transform, &pins, &may_change, request.refreshes(id))
                    .unwrap_or(Forecast::Stale(reason)),
            };
            if !matches!(forecast, Forecast::Fresh(_)) {
                may_change.extend(transform.outputs());
            }
            forecasts.insert(id, forecast);
        }
        Ok(forecasts)
    }

    /// Freshness, unless the request overrides it.
    pub(super) fn need(&self, request: &Request, id: usize, pins: &Pins) -> Result<Freshness> {
        if request.refreshes(id) {
            return Ok(Freshness::Stale("full refresh".to_owned()));
        }
        Ok(match self.freshness(request.graph.transforms()[id], pins)? {
            Freshness::Fresh(_) if request.force && request.selection.named.contains(&id) => {
                Freshness::Stale("forced".to_owned())
            }
            other => other,
        })
    }

    fn obstacle(
        &self,
        transform: &Descriptor,
        pins: &Pins,
        may_change: &BTreeSet<Handle>,
        full_refresh: bool,
    ) -> Option<Forecast> {
        let problem = match pins.unwritten_sources().find(|(source, _)| !may_change.contains(source)) {
            Some((source, Some(_))) => return Some(Forecast::Waiting(source.clone())),
            Some((source, None)) => Some(crate::store::no_such_dataset(self.store, source)),
            None if pins.unwritten_sources().next().is_some() => None,
            None => self.start(transform, pins, full_refresh).err(),
        };
        let connections = || {
            transform.with_role(Role::Connection).find_map(|binding| self.connection(&binding.handle()).err())
        };
        problem.or_else(connections).map(Forecast::Refused)
    }
}
