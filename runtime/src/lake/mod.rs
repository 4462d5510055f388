//! The embedded store: a SQLite catalog beside immutable files. `docs/lake.md` describes the format.

mod catalog;
mod commit;
mod contents;
mod delta;
mod lease;
mod prepare;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lakeform_syntax::suggest::{did_you_mean, near_or_choices};
use tempfile::TempDir;

use self::catalog::Catalog;
pub(crate) use self::catalog::{Entry, Seed, Snapshot};
use self::contents::{Selection, SnapshotContents};
use self::lease::{Gate, Lease};
use crate::digest::Digest;
use crate::error::{About, Error, Result, bail, error};
use crate::handle::{Branch, Handle, Reference, SnapshotId};
use crate::store::{
    Claim, Commit, Committed, Contents, DatasetId, DatasetKind, DatasetSummary, Delta, Holder, NoDelta, Pin,
    RunRecord, Since, Store, Tracking,
};

const CATALOG_FILE: &str = "catalog.sqlite";
const DATASETS_FOLDER: &str = "datasets";

#[derive(Clone)]
pub(crate) struct Lake {
    open: Arc<OpenLake>,
    branch: Branch,
}

/// Fields drop in order, so a temporary lake is closed before it is removed.
struct OpenLake {
    root: PathBuf,
    catalog: Catalog,
    lease: Lease,
    _temporary: Option<TempDir>,
}

impl Lake {
    pub fn exists(root: &Path) -> bool {
        root.join(CATALOG_FILE).exists()
    }

    /// Opens the lake at `root`, and creates it if there is none.
    pub fn at(root: &Path) -> Result<Self> {
        Self::open_in(root, None).about(format_args!("the lake at {}", root.display()))
    }

    /// A lake that is removed with its last handle.
    pub fn temporary() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("lakeform-").tempdir()?;
        let root = folder.path().to_owned();
        Self::open_in(&root, Some(folder))
    }

    fn open_in(root: &Path, temporary: Option<TempDir>) -> Result<Self> {
        let root = std::path::absolute(root)?;
        if !root.exists() {
            fs::create_dir_all(&root)?;
            fs::write(root.join(".gitignore"), "*\n")?;
            crate::disk::sync_folder(crate::disk::parent(&root))?;
        }
        let gate = Gate::enter(&root)?;
        let datasets = root.join(DATASETS_FOLDER);
        let has_data = fs::read_dir(&datasets).is_ok_and(|mut entries| entries.next().is_some());
        let catalog = Catalog::open(&root.join(CATALOG_FILE), !has_data)?;
        if !datasets.exists() {
            fs::create_dir(&datasets)?;
            crate::disk::sync_folder(&root)?;
        }
        let lease = Lease::take(&gate)?;
        let open = OpenLake { root, catalog, lease, _temporary: temporary };
        Ok(Self { open: Arc::new(open), branch: Branch::trunk() })
    }

    pub fn with_branch(&self, branch: Branch) -> Self {
        Self { open: self.open.clone(), branch }
    }

    /// A dataset's snapshots on this branch, newest first.
    pub fn history(&self, handle: &Handle, limit: usize) -> Result<Vec<Snapshot>> {
        let head = self.head_snapshot(handle, &self.branch)?;
        self.open.catalog.read(|db| catalog::snapshots::ancestry(db, head.id, limit))
    }

    /// The build log of this branch, newest first.
    pub fn runs(&self, transform: Option<&str>, limit: usize) -> Result<Vec<RunRecord>> {
        self.open.catalog.read(|db| catalog::runs::latest(db, &self.branch, transform, limit))
    }

    /// What was last loaded into `handle` from `data/`.
    pub fn seed(&self, handle: &Handle) -> Result<Option<Seed>> {
        self.open.catalog.read(|db| catalog::heads::seed(db, &self.branch, handle))
    }

    /// The snapshot in which content with this digest was imported, if `head` still has it.
    pub fn imported_in(&self, head: SnapshotId, digest: &Digest) -> Result<Option<SnapshotId>> {
        self.open.catalog.read(|db| catalog::imports::find(db, head, digest))
    }

    /// Every dataset of any branch, with those that are declared and not yet written.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        self.open.catalog.read(catalog::datasets::entries)
    }

    /// Reserves a name for a kind of dataset. False if the name is taken.
    pub fn declare(&self, handle: &Handle, kind: DatasetKind, keys: &[String]) -> Result<bool> {
        self.open.catalog.write(|db| catalog::datasets::declare(db, handle, kind, keys))
    }

    /// The branches that have written a dataset, without the trunk.
    pub fn branches_of(&self, dataset: &DatasetId) -> Result<Vec<Branch>> {
        self.open.catalog.read(|db| catalog::heads::branches(db, Some(dataset)))
    }

    fn head_snapshot(&self, handle: &Handle, branch: &Branch) -> Result<Snapshot> {
        let head = self.open.catalog.read(|db| catalog::heads::find(db, branch, handle))?;
        match head.map(|head| head.snapshot) {
            Some(Some(snapshot)) => Ok(snapshot),
            Some(None) => {
                bail!(NotFound, "`{handle}` has no data yet: its transform has run and written nothing")
            }
            None => Err(self.with_branch(branch.clone()).missing(handle)),
        }
    }

    fn contents(&self, snapshot: &Snapshot) -> Arc<dyn Contents> {
        Arc::new(SnapshotContents::new(self, snapshot.clone(), Selection::All))
    }

    /// Fails for a branch that nothing was built on, which is most likely misspelt.
    pub fn require_branch(&self, branch: &Branch) -> Result<()> {
        let known = self.open.catalog.read(|db| catalog::heads::branches(db, None))?;
        if !branch.is_trunk() && !known.contains(branch) {
            let names = known.iter().map(Branch::as_str).chain([Branch::TRUNK]);
            let advice = near_or_choices(branch.as_str(), names);
            bail!(NotFound, "nothing has been written on a branch `{branch}`{advice}");
        }
        Ok(())
    }
}

impl Store for Lake {
    fn tracking(&self) -> Tracking {
        Tracking::Checkpoints
    }

    fn missing(&self, handle: &Handle) -> Error {
        let known = self.datasets().unwrap_or_default();
        let mut advice = did_you_mean(handle.as_str(), known.iter().map(|dataset| dataset.handle.as_str()));
        if advice.is_empty() {
            advice = format!("; build it, or load it with `import {handle} FILE`");
        }
        error!(NotFound, "there is no dataset `{handle}`{advice}")
    }

    fn datasets(&self) -> Result<Vec<DatasetSummary>> {
        self.open.catalog.read(|db| catalog::heads::summaries(db, &self.branch))
    }

    fn open(&self, reference: &Reference) -> Result<Arc<dyn Contents>> {
        let Reference { handle, branch, after, snapshot } = reference;
        if let Some(branch) = branch {
            self.require_branch(branch)?;
        }
        let head = self.head_snapshot(handle, branch.as_ref().unwrap_or(&self.branch))?;
        let find = |id| match self.open.catalog.read(|db| catalog::snapshots::find(db, id))? {
            Some(found) if found.dataset == head.dataset && !found.is_expired => Ok(found),
            _ => bail!(NotFound, "`{handle}` has no snapshot {id}; `history {handle}` lists those it has"),
        };
        let end = snapshot.map_or_else(|| Ok(head.clone()), find)?;
        let Some(start) = after.map(find).transpose()? else {
            return Ok(self.contents(&end));
        };
        match self.open.catalog.read(|db| delta::from_checkpoint(self, db, end, start, None))?.added {
            Ok(added) => Ok(added),
            Err(NoDelta::Rewritten(what) | NoDelta::Untracked(what)) => bail!(
                NeedsFullRefresh,
                "`{handle}` {what}, so the rows appended in that range do not describe what changed; read it whole, or change `semantic_version`"
            ),
        }
    }

    fn claim(&self, outputs: &[Handle], holder: Holder) -> Result<Claim> {
        self.open.lease.claim(&self.branch, outputs, holder)
    }

    fn pin(&self, handles: &[Handle], _: &[Handle]) -> Result<Vec<Option<Pin>>> {
        self.open.catalog.read(|db| {
            let pin = |handle: &Handle| {
                let Some(head) = catalog::heads::find(db, &self.branch, handle)? else {
                    return Ok(None);
                };
                Ok(Some(Pin {
                    handle: handle.clone(),
                    position: head.snapshot.as_ref().map(Snapshot::position),
                    contents: head.snapshot.as_ref().map(|snapshot| self.contents(snapshot)),
                    checkpoint: head
                        .checkpoint
                        .map(|id| catalog::checkpoints::load(db, id))
                        .transpose()?
                        .map(Arc::new),
                    dataset: head.dataset,
                    fixed_kind: None,
                }))
            };
            handles.iter().map(pin).collect()
        })
    }

    fn delta(&self, pin: &Pin, since: Since, limit: Option<NonZeroUsize>) -> Result<Delta> {
        delta::split(self, pin, since, limit)
    }

    fn scratch(&self) -> Result<TempDir> {
        self.open.lease.scratch()
    }

    fn commit(&self, commit: Commit) -> Result<Vec<Committed>> {
        commit::apply(self, commit)
    }

    fn log(&self, run: &RunRecord) -> Result<()> {
        self.open.catalog.write(|db| catalog::runs::insert(db, &self.branch, run))
    }
}
