//! The Gwenlake platform as a store, over its HTTP API. `docs/platform.md` says what it guarantees.

mod delta;
mod directory;
mod environment;
mod http;
mod listing;
mod models;
mod options;
mod read;
mod rules;
mod write;

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use polars::prelude::LazyFrame;
use tempfile::TempDir;

pub(crate) use self::directory::Renames;
use self::directory::{Dataset, Directory, Family, Resource, Shape};
pub(crate) use self::environment::{PlatformBuild, Target, variable};
use self::http::{Http, Request};
pub use self::options::PlatformOptions;
pub(crate) use self::read::TAKES_PARQUET;
use self::read::{RemoteConnection, RemoteFolder, RemoteTable, Spool};
use crate::error::{About, Error, Result, bail, error};
use crate::handle::{Branch, Handle, Reference};
use crate::store::{
    Checkpoint, Claim, Claimant, Commit, Committed, Contents, DatasetId, DatasetKind, DatasetSummary, Delta,
    Folder, FolderContents, PinnedDataset, RunRecord, RunRules, Since, Store,
};

#[derive(Clone)]
pub(crate) struct Platform {
    shared: Arc<Shared>,
    branch: Branch,
}

struct Shared {
    directory: Directory,
    build: Option<PlatformBuild>,
    creates_outputs: bool,
    /// For plans that are handed out, and so must last as long as the client.
    spool: Spool,
    written: Mutex<HashSet<Handle>>,
}

impl Platform {
    /// Sends no request.
    pub fn connect(options: &PlatformOptions, renames: Option<Renames>) -> Result<Self> {
        let build = PlatformBuild::from_environment()?;
        if build.is_some() && renames.is_some() {
            bail!(
                InvalidArgument,
                "a platform build writes the datasets that it was started for; remove `--env`"
            );
        }
        let http = Arc::new(Http::connect(options)?);
        let spool = Spool { http: http.clone(), folder: Arc::new(temporary_folder()?) };
        let branch = build.as_ref().map_or_else(Branch::trunk, |build| build.branch.clone());
        let (directory, creates_outputs) = (Directory::new(http, renames), options.create_outputs);
        Ok(Self {
            shared: Arc::new(Shared { directory, build, creates_outputs, spool, written: Mutex::default() }),
            branch,
        })
    }

    pub fn with_branch(&self, branch: Branch) -> Result<Self> {
        if self.shared.build.is_some() && branch != self.branch {
            bail!(
                InvalidArgument,
                "this platform build is for the branch `{}`, and cannot switch to `{branch}`",
                self.branch
            );
        }
        Ok(Self { shared: self.shared.clone(), branch })
    }

    pub fn build(&self) -> Option<&PlatformBuild> {
        self.shared.build.as_ref()
    }

    /// The platform's id for a dataset, a mediaset or a model.
    pub fn id_of(&self, handle: &Handle) -> Result<Option<String>> {
        match self.shared.directory.dataset(handle)? {
            Some(dataset) => Ok(Some(dataset.id)),
            None => Ok(self.model(handle)?.map(|model| model.id)),
        }
    }

    /// Runs a user's statement on the server, in the server's dialect.
    pub fn sql(&self, statement: &str) -> Result<LazyFrame> {
        let resolved = if self.branch.is_trunk() && self.shared.directory.renames.is_none() {
            statement.to_owned()
        } else {
            crate::sql::with_handles(statement, |reference| {
                let dataset = self
                    .shared
                    .directory
                    .dataset(&reference.handle)?
                    .ok_or_else(|| self.missing(&reference.handle))?;
                self.reference_name(&dataset, &reference)
            })?
        };
        Ok(self.shared.spool.query(&resolved)?)
    }

    /// A folder for downloads that goes with its last reader.
    fn spool(&self) -> Result<Spool> {
        Ok(Spool { folder: Arc::new(temporary_folder()?), ..self.shared.spool.clone() })
    }

    fn note_written(&self, handle: &Handle) {
        self.shared.written.lock().unwrap_or_else(PoisonError::into_inner).insert(handle.clone());
    }

    fn has_written(&self, handle: &Handle) -> bool {
        self.shared.written.lock().unwrap_or_else(PoisonError::into_inner).contains(handle)
    }

    /// The name in SQL of the dataset on `branch` if it is there, and else on the trunk.
    fn sql_name(&self, dataset: &Dataset, branch: &Branch) -> Result<String> {
        let suffix = if self.shared.directory.has_branch(dataset, branch)? {
            format!(":{branch}")
        } else {
            String::new()
        };
        Ok(format!("{}{suffix}", dataset.handle))
    }

    fn reference_name(&self, dataset: &Dataset, reference: &Reference) -> Result<String> {
        let name = match &reference.branch {
            // Named outright, an unknown branch is for the server to refuse.
            Some(branch) if !branch.is_trunk() => format!("{}:{branch}", dataset.handle),
            branch => self.sql_name(dataset, branch.as_ref().unwrap_or(&self.branch))?,
        };
        Ok(format!("{name}{}", reference.snapshot_suffix()))
    }

    /// `None` for a table that has never been written.
    fn contents(
        &self,
        spool: &Spool,
        dataset: &Dataset,
        branch: &Branch,
    ) -> Result<Option<Arc<dyn Contents>>> {
        self.contents_named(spool, dataset, self.sql_name(dataset, branch)?)
    }

    fn contents_named(
        &self,
        spool: &Spool,
        dataset: &Dataset,
        name: String,
    ) -> Result<Option<Arc<dyn Contents>>> {
        if dataset.shape != Shape::Table {
            return Ok(Some(Arc::new(FolderContents(Arc::new(RemoteFolder::new(spool, dataset))))));
        }
        let is_plain_name = name == dataset.handle.as_str();
        let failure = match RemoteTable::open(spool, name, &dataset.keys) {
            Ok(table) => return Ok(Some(Arc::new(table))),
            Err(failure) if failure.status() != Some(400) => return Err(failure).in_dataset(&dataset.handle),
            // As the vendor's client tells it. The wording is not promised, so the row count is asked as well.
            Err(failure) if failure.says("no table yet") => return Ok(None),
            Err(failure) if !is_plain_name => return Err(failure).in_dataset(&dataset.handle),
            Err(failure) => Error::from(failure).in_dataset(&dataset.handle),
        };
        match self.shared.directory.summary(Family::Datasets, &dataset.id)?.num_rows {
            Some(0) => Ok(None),
            Some(_) => Err(failure),
            None => Err(failure.with_note(
                "The platform does not know its number of rows, so Lakeform cannot tell whether it was ever written. \
                 If it was not, write it once there.",
            )),
        }
    }

    fn pin_one(&self, spool: &Spool, handle: &Handle, is_model: bool) -> Result<Option<PinnedDataset>> {
        let model = if is_model { self.model(handle)? } else { None };
        let (id, kind, contents) = match (model, self.shared.directory.dataset(handle)?) {
            (Some(model), _) => (model.id.clone(), DatasetKind::Model, Some(Arc::new(model) as _)),
            (None, Some(dataset)) => {
                let kind =
                    if dataset.shape == Shape::Table { DatasetKind::Table } else { DatasetKind::Files };
                (dataset.id.clone(), kind, self.contents(spool, &dataset, &self.branch)?)
            }
            (None, None) => return Ok(None),
        };
        let stamp = self.build().and_then(|build| build.stamps.get(&id));
        let checkpoint = stamp.map(|stamp| Arc::new(Checkpoint::of_version(stamp.semantic_version)));
        Ok(Some(PinnedDataset {
            last_move: None,
            handle: handle.clone(),
            dataset: DatasetId(id),
            position: None,
            contents,
            checkpoint,
            fixed_kind: Some(kind),
            may_be_altered: false,
        }))
    }

    /// Whether the resource `id` is known to be in another project than `handle`'s.
    fn belongs_elsewhere(&self, family: Family, id: &str, handle: &Handle) -> Result<bool> {
        let directory = &self.shared.directory;
        match directory.http.json::<Resource>(&Request::get(directory.http.url([family.route(), id], &[]))) {
            Ok(Resource { project_id: Some(project), .. }) => Ok(project != directory.project_id(handle)?),
            Err(failure) if !matches!(failure.status(), Some(403 | 404)) => Err(failure.into()),
            _ => Ok(false),
        }
    }

    fn require_trunk_for_files(&self, handle: &Handle) -> Result<()> {
        if !self.branch.is_trunk() {
            bail!(
                Unsupported,
                "`{handle}` is not a table, and the platform has branches for tables only; build it on the trunk"
            );
        }
        Ok(())
    }
}

fn temporary_folder() -> Result<TempDir> {
    tempfile::Builder::new().prefix("lakeform-").tempdir().at(&std::env::temp_dir())
}

impl Store for Platform {
    fn rules(&self) -> &dyn RunRules {
        if self.shared.build.is_some() { &rules::InsideBuild } else { &rules::OutsideBuild }
    }

    fn datasets(&self) -> Result<Vec<DatasetSummary>> {
        self.shared.directory.everything()
    }

    fn missing(&self, handle: &Handle) -> Error {
        let renamed = self.shared.directory.renamed(handle).unwrap_or_else(|_| handle.clone());
        error!(
            NotFound,
            "there is no dataset `{renamed}` on the platform{}",
            self.shared.directory.near(handle)
        )
    }

    fn open(&self, reference: &Reference) -> Result<Arc<dyn Contents>> {
        let (handle, directory) = (&reference.handle, &self.shared.directory);
        directory.forget();
        let Some(dataset) = directory.dataset(handle)? else {
            return Ok(Arc::new(self.model(handle)?.ok_or_else(|| self.missing(handle))?));
        };
        if dataset.shape != Shape::Table && reference.snapshot.is_some() {
            bail!(Unsupported, "`{handle}` is a file dataset, and the platform keeps no snapshots of those");
        }
        let contents =
            self.contents_named(&self.shared.spool, &dataset, self.reference_name(&dataset, reference)?)?;
        contents.ok_or_else(|| error!(NotFound, "`{handle}` has no data yet"))
    }

    /// The platform keeps its own builds apart. This only finds what would fail the upload.
    fn claim(&self, outputs: &[Handle], _: Claimant) -> Result<Claim> {
        let directory = &self.shared.directory;
        directory.forget();
        let mut missing = Vec::new();
        for output in outputs {
            directory.require_writable(output)?;
            match directory.dataset(output)? {
                Some(dataset) if dataset.shape == Shape::Table => {}
                None if self.model(output)?.is_none() => missing.push(output),
                _ => self.require_trunk_for_files(output)?,
            }
        }
        if let Some(first) = missing.first().filter(|_| !self.shared.creates_outputs) {
            let names: Vec<Handle> =
                missing.iter().map(|handle| directory.renamed(handle)).collect::<Result<_>>()?;
            bail!(
                NotFound,
                "the platform has no {}; create each there, or pass `--create-outputs`{}",
                lakeform_syntax::suggest::quoted(names),
                directory.near(first)
            );
        }
        Ok(Claim(Box::new(())))
    }

    fn pin(&self, handles: &[Handle], models: &[Handle]) -> Result<Vec<Option<PinnedDataset>>> {
        let spool = self.spool()?;
        handles.iter().map(|handle| self.pin_one(&spool, handle, models.contains(handle))).collect()
    }

    /// The engine moves its checkpoint over the whole range, so there can be no limit.
    fn delta(&self, pin: &PinnedDataset, since: Since, _: Option<NonZeroUsize>) -> Result<Delta> {
        delta::split(self, pin, since)
    }

    fn connection(&self, handle: &Handle) -> Result<Option<Arc<dyn Folder>>> {
        let listed = self.shared.directory.find(Family::Connections, handle)?.map(|connection| connection.id);
        let id = match (listed, self.build().and_then(|build| build.connections.get(handle.slug()))) {
            (Some(id), _) => id,
            // The entry goes by slug alone, and may be another project's connection.
            (None, Some(id)) if !self.belongs_elsewhere(Family::Connections, id, handle)? => id.clone(),
            _ => bail!(NotFound, "there is no connection `{handle}` on the platform"),
        };
        Ok(Some(Arc::new(RemoteConnection { spool: self.spool()?, id })))
    }

    fn scratch(&self) -> Result<TempDir> {
        temporary_folder()
    }

    fn commit(&self, commit: Commit) -> Result<Vec<Committed>> {
        write::commit(self, commit.updates)
    }

    /// The process's output is the platform's log.
    fn log(&self, _: &RunRecord) -> Result<()> {
        Ok(())
    }
}
