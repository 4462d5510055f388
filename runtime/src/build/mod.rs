//! Decides what to run, and runs it.

mod backfill;
mod bindings;
mod body;
mod checks;
mod code;
mod column_graph;
mod columns;
mod comparison;
mod descriptions;
mod execute;
mod fingerprint;
mod freshness;
mod graph;
mod maintained;
mod openlineage;
mod outline;
mod ownership;
mod plan;
mod pulls;
mod quarantine;
mod refusals;
mod rehearse;
mod report;
mod resume;
mod run;
mod running;
mod shapes;
mod spread;
mod targets;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use self::backfill::Backfill;
pub(crate) use self::column_graph::{ColumnGraph, ColumnLink, LinkKind};
pub(crate) use self::comparison::Findings;
pub(crate) use self::descriptions::DatasetDescription;
pub(crate) use self::execute::RunObserver;
pub(crate) use self::graph::{Graph, TransformId};
pub(crate) use self::openlineage::{LineageEvents, OpenLineage};
pub(crate) use self::outline::RunOutline;
pub(crate) use self::plan::{Forecast, Request};
pub(crate) use self::rehearse::{Finding, Rehearsal, Schemas};
pub use self::report::{InputReport, Outcome, OutputReport, RunReport, TransformOutcome};
pub(crate) use self::run::{Ending, Ran};
pub(crate) use self::spread::{InPlace, Spark, SparkSettings, Spreader, run_task};
pub(crate) use self::targets::Selection;
use crate::database::Database;
use crate::error::{Result, bail};
use crate::handle::Handle;
use crate::location::Location;
use crate::schema::SchemaPolicies;
use crate::store::{PinnedDataset, Store};
use crate::transform::{BuildInfo, ConnectionPlace, Descriptor};

/// What the project's settings say about things outside the store.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Resources {
    pub connections: BTreeMap<Handle, Location>,
    /// Their URLs may hold passwords, so no other process is told them.
    #[serde(skip)]
    pub databases: BTreeMap<Handle, Database>,
    pub model_parameters: BTreeMap<Handle, Map<String, Value>>,
    pub schema_changes: SchemaPolicies,
}

impl Resources {
    pub fn connect(&mut self, handle: Handle, place: ConnectionPlace) {
        self.connections.remove(&handle);
        self.databases.remove(&handle);
        match place {
            ConnectionPlace::Folder(folder) => _ = self.connections.insert(handle, folder),
            ConnectionPlace::Database(database) => _ = self.databases.insert(handle, database),
        }
    }

    pub fn connection(&self, handle: &Handle) -> Option<ConnectionPlace> {
        let folder = || self.connections.get(handle).cloned().map(ConnectionPlace::Folder);
        self.databases.get(handle).cloned().map(ConnectionPlace::Database).or_else(folder)
    }

    /// For a process with another working directory.
    fn absolute(&self) -> Result<Self> {
        let mut resources = self.clone();
        for location in resources.connections.values_mut() {
            if let Location::Local(path) = location {
                *path = std::path::absolute(&path)?;
            }
        }
        Ok(resources)
    }
}

/// One build: a store, and what all its runs share.
pub(crate) struct Build<'a> {
    pub store: &'a dyn Store,
    pub resources: &'a Resources,
    pub info: Arc<BuildInfo>,
    /// What runs the transforms that say how they split. With none they run whole, here.
    pub spreader: Option<&'a dyn Spreader>,
    pub maintenance: Maintenance,
    pub findings: Findings,
    pub lineage: Option<LineageEvents>,
}

/// When an `#[incremental(auto)]` transform is maintained.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Maintenance {
    UnlessDearer,
    WheneverPossible,
    /// Its body's own plan runs, which makes it the answer to compare with.
    Never,
}

/// Where a transform's datasets stood at one instant, in the order of its descriptor.
#[derive(Clone)]
struct PinnedBindings {
    sources: Vec<(Handle, Option<PinnedDataset>)>,
    outputs: Vec<(Handle, Option<PinnedDataset>)>,
}

impl Build<'_> {
    /// After its last run. Returns a warning, if there is one.
    pub fn finish(&self) -> Option<String> {
        self.lineage.as_ref()?.finish()
    }

    /// By what each transform's last run asked for, so that a fresh one counts too.
    pub fn misspelt_parameters(&self, graph: &Graph) -> Result<Vec<String>> {
        if !self.info.parameters.are_on_command_line() || !self.store.rules().keeps_checkpoints() {
            return Ok(Vec::new());
        }
        let outputs = Vec::from_iter(graph.transforms().iter().flat_map(|transform| transform.outputs()));
        let pins = self.store.pin(&outputs, &[])?;
        let asked =
            pins.iter().filter_map(freshness::checkpoint_of).flat_map(|last| last.parameters.by_name.keys());
        Ok(self.info.parameters.misspelt(&asked.map(String::as_str).collect()))
    }

    fn pin(&self, transform: &Descriptor) -> Result<PinnedBindings> {
        let source_count = transform.sources().len();
        let handles = [transform.sources(), transform.outputs()].concat();
        let mut sources: Vec<_> = self
            .store
            .pin(&handles, &transform.models())?
            .into_iter()
            .zip(handles)
            .map(|(pin, handle)| (handle, pin))
            .collect();
        let outputs = sources.split_off(source_count);
        Ok(PinnedBindings { sources, outputs })
    }

    /// In one call of the store, however many there are.
    fn pin_each(&self, transforms: &[&Descriptor]) -> Result<Vec<PinnedBindings>> {
        let handles =
            transforms.iter().flat_map(|transform| [transform.sources(), transform.outputs()].concat());
        let handles = Vec::from_iter(BTreeSet::from_iter(handles));
        let models = Vec::from_iter(transforms.iter().flat_map(|transform| transform.models()));
        let pins: BTreeMap<_, _> = handles.iter().zip(self.store.pin(&handles, &models)?).collect();
        let of = |own: Vec<Handle>| {
            own.into_iter().map(|handle| (handle.clone(), pins.get(&handle).cloned().flatten())).collect()
        };
        Ok(transforms
            .iter()
            .map(|transform| PinnedBindings {
                sources: of(transform.sources()),
                outputs: of(transform.outputs()),
            })
            .collect())
    }
}

impl PinnedBindings {
    /// The sources, if they all have data.
    fn written_sources(&self, store: &dyn Store) -> Result<Vec<&PinnedDataset>> {
        let written = self.sources.iter().map(|(handle, pin)| match pin {
            Some(pin) if pin.contents.is_some() => Ok(pin),
            Some(_) => {
                bail!(NotFound, "`{handle}` has no data yet: nothing has been written to it")
            }
            None => Err(store.missing(handle)),
        });
        written.collect()
    }

    fn unwritten_sources(&self) -> impl Iterator<Item = &(Handle, Option<PinnedDataset>)> {
        self.sources.iter().filter(|(_, pin)| pin.as_ref().is_none_or(|pin| pin.contents.is_none()))
    }
}
