//! The way in for a program or a test: a store, with the settings that runs on it get.

mod age;
mod alter;
mod build;
pub(crate) mod config;
mod delete;
pub(crate) mod diff;
mod explain;
mod export;
mod import;
pub(crate) mod launcher;
pub(crate) mod schema_file;
mod schemas;
mod seeds;
mod sinks;
mod sources;
mod status;
pub mod testing;
mod to_database;
pub(crate) mod verify;
mod write;

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use chrono::{DateTime, Utc};
use lakeform_syntax::suggest::near_or_choices;
use polars::prelude::{DataFrame, LazyFrame};

use self::age::AgeRule;
pub(crate) use self::alter::Alteration;
pub(crate) use self::build::{BuildObserver, PlannedBuild};
pub use self::build::{
    BuildOptions, BuildReport, ImportReport, PublicationReport, SyncReport, SyncedRows, TransformReport,
};
use self::config::Config;
pub(crate) use self::export::Export;
pub(crate) use self::import::{Import, Load};
pub(crate) use self::seeds::{DataFolder, SeedFile, Seeds};
pub(crate) use self::sinks::{Sink, SinkStatus};
pub(crate) use self::sources::{DeclaredSource, SourceOptions};
pub(crate) use self::status::{State, Status};
pub(crate) use self::write::{Write, Written};
use crate::build::{Build, Ending, Graph, LineageEvents, Maintenance, OpenLineage, Resources, RunReport};
use crate::error::{Error, Result, bail};
use crate::formats::ReadOptions;
use crate::handle::SnapshotId;
use crate::handle::{Handle, Reference};
use crate::lake::{Lake, LakePlace};
use crate::platform::{Platform, PlatformOptions, Renames};
use crate::sql::{NamedTable, Query};
use crate::store::{Contents, NoDelta, Store};
use crate::transform::Parameters;
use crate::transform::{BuildInfo, ConnectionPlace, Descriptor, Slice, TransformInput};

/// Reads and writes datasets, and is what `name::run(&client)` runs a transform on.
///
/// Clones share the store. Every method blocks, and may be called from inside a Tokio runtime.
#[derive(Clone)]
pub struct Client {
    backend: Backend,
    data: DataFolder,
    parameters: Parameters,
    resources: Resources,
    imports: BTreeMap<Handle, ReadOptions>,
    sources: Vec<DeclaredSource>,
    sinks: Vec<Sink>,
    ages: Vec<AgeRule>,
    clock: Option<DateTime<Utc>>,
    lineage: Option<Arc<OpenLineage>>,
    /// A `LazyFrame` outlives its view, so the lake's files behind each are kept from a vacuum.
    viewed: Arc<Mutex<Viewed>>,
}

type Viewed = HashMap<RangeInclusive<SnapshotId>, Arc<dyn Contents>>;

#[derive(Clone)]
pub(crate) enum Backend {
    Lake(Lake),
    Platform(Platform),
}

impl Client {
    /// The lake in this folder, which is created if there is none.
    ///
    /// Runs get the parameters and connections of `lakeform.toml` and `TRANSFORM_PARAMETERS`, as
    /// they do on the command line.
    pub fn local(path: impl AsRef<Path>) -> Result<Self> {
        Self::of_lake_at(&LakePlace::Folder(path.as_ref().to_owned()))
    }

    /// The lake in the PostgreSQL database at this URL, which may have `${VARIABLE}` for a secret. It needs the feature
    /// `postgres`.
    ///
    /// If there is none it is created, with the `storage` of `lakeform.toml`. Runs get the same settings as on a
    /// [local](Self::local) lake.
    pub fn postgres(url: &str) -> Result<Self> {
        match LakePlace::parse(url.as_ref(), Path::new(""))? {
            LakePlace::Folder(_) => {
                bail!(InvalidArgument, "write a lake's database as postgresql://user@host/database")
            }
            database => Self::of_lake_at(&database),
        }
    }

    fn of_lake_at(place: &LakePlace) -> Result<Self> {
        let config = Config::find()?;
        Self::configured(Backend::Lake(Lake::at(place, config.storage.as_ref())?), config)
    }

    /// An empty lake that is removed with the client's last clone. It reads no settings and no `data/`, so a
    /// test that uses it behaves the same everywhere.
    pub fn temporary() -> Result<Self> {
        Ok(Self {
            backend: Backend::Lake(Lake::temporary()?),
            data: DataFolder::Ignored,
            parameters: Parameters::default(),
            resources: Resources::default(),
            imports: BTreeMap::new(),
            sources: Vec::new(),
            sinks: Vec::new(),
            ages: Vec::new(),
            lineage: None,
            clock: None,
            viewed: Arc::default(),
        })
    }

    /// The Gwenlake platform, with the address and credentials of the environment or of
    /// `~/.gwenlake/credentials`. Inside a platform build it is that build's client.
    pub fn platform() -> Result<Self> {
        Self::platform_with(PlatformOptions::new())
    }

    /// The Gwenlake platform, or a lake behind `serve`, with some settings given outright.
    pub fn platform_with(options: PlatformOptions) -> Result<Self> {
        let config = Config::find()?;
        let renames = options.environment.as_ref().map(|name| match config.environments.get(name) {
            Some(projects) => Ok(Renames { environment: name.clone(), projects: projects.clone() }),
            None => bail!(
                InvalidArgument,
                "lakeform.toml has no `[env.{name}]`{}",
                near_or_choices(name, config.environments.keys().map(String::as_str))
            ),
        });
        Self::configured(Backend::Platform(Platform::connect(&options, renames.transpose()?)?), config)
    }

    pub(crate) fn configured(backend: Backend, config: Config) -> Result<Self> {
        let mut parameters = Parameters::default();
        parameters.set_all(config.parameters);
        parameters.set_from_environment()?;
        let mut resources = Resources {
            model_parameters: config.model_parameters,
            schema_changes: config.schema_changes,
            ..Resources::default()
        };
        config.connections.into_iter().for_each(|(handle, place)| resources.connect(handle, place));
        Ok(Self {
            lineage: OpenLineage::configured(match &backend {
                Backend::Lake(lake) => lake.uri(),
                Backend::Platform(_) => "gwenlake".to_owned(),
            }),
            data: if matches!(backend, Backend::Lake(_)) { DataFolder::Loaded } else { DataFolder::Ignored },
            backend,
            parameters,
            resources,
            imports: config.imports,
            sources: config.sources,
            sinks: config.sinks,
            ages: config.ages,
            clock: None,
            viewed: Arc::default(),
        })
    }

    /// A client that writes `branch`, and reads the trunk where that branch has not written.
    pub fn on_branch(&self, branch: &str) -> Result<Self> {
        let backend = match &self.backend {
            Backend::Lake(lake) => Backend::Lake(lake.with_branch(branch.parse()?)),
            Backend::Platform(platform) => Backend::Platform(platform.with_branch(branch.parse()?)?),
        };
        Ok(Self { backend, ..self.clone() })
    }

    /// A client whose runs get this parameter.
    pub fn with_parameter(&self, name: &str, value: impl serde::Serialize) -> Result<Self> {
        let mut client = self.clone();
        let value = serde_json::to_value(value).map_err(Error::other)?;
        client.parameters.set_all([(name.to_owned(), value)].into_iter().collect());
        Ok(client)
    }

    /// A client whose runs find the connection `handle` in this folder, under this `s3://` prefix, or in the database at this URL.
    pub fn with_connection(&self, handle: &str, folder: impl Into<PathBuf>) -> Result<Self> {
        let mut client = self.clone();
        client.resources.connect(handle.parse()?, ConnectionPlace::parse(&folder.into(), Path::new(""))?);
        Ok(client)
    }

    /// A client whose runs get this time from `ctx.now()` and from Spark's `current_timestamp()`.
    #[must_use]
    pub fn with_clock(&self, now: DateTime<Utc>) -> Self {
        Self { clock: Some(now), ..self.clone() }
    }

    pub(crate) fn set_text_parameters(&mut self, parameters: &[(String, String)]) {
        for (name, text) in parameters {
            self.parameters.set_text(name.clone(), text.clone());
        }
    }

    /// All the rows of `project.slug[:branch][@snapshot]`, in memory.
    pub fn read(&self, dataset: &str) -> Result<DataFrame> {
        let client = self.for_one_task();
        client.view(dataset)?.dataframe().map_err(|error| client.store().diagnose(error))
    }

    /// `project.slug[:branch][@snapshot]` as it is now, to stream, scan or read files from.
    ///
    /// On a lake, `vacuum` leaves what it shows alone until the client and its clones are dropped.
    pub fn view(&self, dataset: &str) -> Result<TransformInput> {
        let reference: Reference = dataset.parse()?;
        let contents = self.open(&reference)?;
        Ok(TransformInput::new(reference.handle, Slice::Whole, Ok(contents), None))
    }

    /// The change feed of `project.slug[:branch]@A..B`.
    pub(crate) fn changes(&self, range: &str) -> Result<TransformInput> {
        let range: Reference = range.parse()?;
        let Some(after) = range.after else {
            bail!(
                InvalidArgument,
                "`--changes` needs two snapshots, as in `{0}@3..7`; `history {0}` lists them",
                range.handle
            );
        };
        let later = Reference { after: None, ..range.clone() };
        let earlier = Reference { snapshot: Some(after), ..later.clone() };
        let changes = match self.store().feed(&earlier, &later)? {
            Ok(feed) => feed.changes(),
            Err(NoDelta::Rewritten(what) | NoDelta::Untracked(what)) => {
                bail!(
                    Unsupported,
                    "`{}` {what}, so that range has no feed; `diff` compares its ends",
                    range.handle
                )
            }
        };
        Ok(TransformInput::new(range.handle, Slice::Whole, changes, None))
    }

    pub(crate) fn open(&self, reference: &Reference) -> Result<Arc<dyn Contents>> {
        let contents = self.store().open(reference)?;
        if let Some(snapshots) = contents.snapshots() {
            self.viewed.lock().unwrap_or_else(PoisonError::into_inner).insert(snapshots, contents.clone());
        }
        Ok(contents)
    }

    /// A client whose builds reach neither this lake nor its sinks, and tell no one.
    pub(crate) fn sandbox(&self) -> Result<Self> {
        let backend = Backend::Lake(self.lake()?.sandbox()?);
        Ok(Self { backend, sinks: Vec::new(), lineage: None, ..self.for_one_task() })
    }

    /// A client that lets go of what it viewed when it is dropped, however long this one lives.
    pub(crate) fn for_one_task(&self) -> Self {
        Self { viewed: Arc::default(), ..self.clone() }
    }

    /// In the store's own dialect.
    pub(crate) fn sql(&self, query: &str) -> Result<LazyFrame> {
        match &self.backend {
            Backend::Lake(_) => Query::parse(query)?.plan(|dataset| {
                let view = self.view(dataset)?;
                Ok(NamedTable { plan: view.lazy()?, rows: view.count()? })
            }),
            Backend::Platform(platform) => platform.sql(query),
        }
    }

    pub(crate) fn store(&self) -> &dyn Store {
        match &self.backend {
            Backend::Lake(lake) => lake,
            Backend::Platform(platform) => platform,
        }
    }

    pub(crate) fn seeds(&self, graph: &Graph) -> Result<Seeds> {
        Seeds::of(graph, self.data)
    }

    pub(crate) fn resources(&self) -> &Resources {
        &self.resources
    }

    pub(crate) fn lake(&self) -> Result<&Lake> {
        match &self.backend {
            Backend::Lake(lake) => Ok(lake),
            Backend::Platform(_) => bail!(Unsupported, "this works on a lake only, not on the platform"),
        }
    }

    pub(crate) fn start_build(&self) -> Build<'_> {
        let platform_build = match &self.backend {
            Backend::Platform(platform) => platform.build().map(|build| build.id.as_str()),
            Backend::Lake(_) => None,
        };
        Build {
            store: self.store(),
            resources: &self.resources,
            info: BuildInfo::start(self.parameters.clone(), platform_build, self.clock),
            spreader: None,
            maintenance: Maintenance::UnlessDearer,
            findings: Default::default(),
            lineage: self.lineage.clone().map(|settings| {
                let branch = self.lake().ok().map(Lake::branch).filter(|branch| !branch.is_trunk());
                LineageEvents::new(settings, branch.map(|branch| format!(":{branch}")).unwrap_or_default())
            }),
        }
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

/// What the generated `name::run` calls.
#[doc(hidden)]
pub fn run(client: &Client, transform: &Descriptor) -> Result<RunReport> {
    let build = client.start_build();
    let (ran, warning) = (build.run_alone(transform, Ending::Commit), build.finish());
    let mut report = ran?.report;
    report.warnings.extend(warning);
    Ok(report)
}
