//! Where a pipeline stands, for `status` and the web page.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::{Client, DeclaredSource, PlannedBuild, SeedFile, SinkStatus};
use crate::build::Forecast;
use crate::error::Result;
use crate::handle::Handle;
use crate::lake::Compaction;
use crate::store::RunStatus;
use crate::transform::Descriptor;

#[derive(Default)]
pub(crate) struct Status {
    /// The files under `data/` that a build would load.
    pub imports: Vec<SeedFile>,
    pub sources: Vec<DeclaredSource>,
    pub transforms: Vec<TransformStatus>,
    pub sinks: Vec<SinkStatus>,
    /// Outputs that no transform produces any more.
    pub orphans: Vec<Handle>,
    pub compactions: Vec<Compaction>,
    /// A line for each source that is too old as it stands.
    pub too_old: Vec<String>,
}

pub(crate) struct TransformStatus {
    pub transform: &'static Descriptor,
    pub state: State,
    pub reason: String,
    pub last_error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Fresh,
    Stale,
    Pending,
    Waiting,
    Refused,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fresh => "fresh",
            Self::Stale => "stale",
            Self::Pending => "pending",
            Self::Waiting => "waiting",
            Self::Refused => "refused",
        }
    }
}

impl Client {
    pub(crate) fn status(&self, planned: &PlannedBuild) -> Result<Status> {
        let request = &planned.request();
        let (lake, mut status) = (self.lake().ok(), Status::default());
        if let Some(lake) = lake {
            for seed in &planned.seeds.files {
                if self.seed_change(seed)?.is_some() {
                    status.imports.push(seed.clone());
                }
            }
            status.orphans = lake.built()?;
            status.orphans.retain(|output| request.graph.producer(output).is_none());
            status.compactions = lake.due_compactions()?;
        }
        let complaints = self.judge_ages(planned)?.into_iter().map(|(_, verdict)| verdict);
        status.too_old = complaints
            .filter_map(|verdict| verdict.unwrap_or_else(|error| Some(error.to_string())))
            .collect();
        status.sources = self.sources_of(planned)?.into_iter().cloned().collect();
        let mut may_change: BTreeSet<Handle> =
            status.imports.iter().map(|seed| seed.handle.clone()).collect();
        may_change.extend(status.sources.iter().map(|source| source.dataset.clone()));
        let names =
            Vec::from_iter(request.selection.all.iter().map(|&id| request.graph.transform(id).full_name()));
        let last_runs = lake.map_or(Ok(Vec::new()), |lake| lake.last_runs(&names))?;
        let failures = last_runs.into_iter().filter(|run| run.status == RunStatus::Failed);
        let mut errors: HashMap<_, _> =
            failures.filter_map(|run| Some((run.transform, run.error?))).collect();
        for (id, forecast) in self.start_build().explain(request, may_change.clone())? {
            let transform = request.graph.transform(id);
            may_change
                .extend(transform.outputs().into_iter().filter(|_| !matches!(forecast, Forecast::Fresh(_))));
            let (state, reason) = match forecast {
                Forecast::Fresh(remark) => (State::Fresh, remark.unwrap_or_default()),
                Forecast::Stale(reason) => (State::Stale, reason),
                Forecast::After(source) => (State::Pending, format!("it runs if `{source}` changes")),
                Forecast::Waiting(source) => (State::Waiting, format!("`{source}` has no data yet")),
                Forecast::Refused(error) => (State::Refused, error.to_string()),
            };
            let last_error = errors.remove(&transform.full_name());
            status.transforms.push(TransformStatus { transform, state, reason, last_error });
        }
        for sink in self.sinks_of(planned)? {
            status.sinks.push(self.sink_status(sink, may_change.contains(&sink.dataset))?);
        }
        Ok(status)
    }
}
