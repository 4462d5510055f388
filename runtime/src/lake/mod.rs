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

use tempfile::TempDir;

use self::catalog::Catalog;
pub(crate) use self::catalog::{Seed, Snapshot};
use self::contents::{Selection, SnapshotContents};
use self::lease::{Gate, Lease};
use crate::error::{About, Result, bail};
use crate::handle::{Branch, Handle, Reference};
use crate::store::{
    Claim, Commit, Committed, Contents, DatasetSummary, Delta, Holder, Pin, Position, RunRecord, Store,
    no_such_dataset,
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

    fn head_snapshot(&self, handle: &Handle, branch: &Branch) -> Result<Snapshot> {
        let head = self.open.catalog.read(|db| catalog::heads::find(db, branch, handle))?;
        match head.map(|head| head.snapshot) {
            Some(Some(snapshot)) => Ok(snapshot),
            Some(None) => {
                bail!(NotFound, "`{handle}` has no data yet: its transform has run and written nothing")
            }
            None => Err(no_such_dataset(&self.with_branch(branch.clone()), handle)),
        }
    }

    fn contents(&self, snapshot: &Snapshot) -> Arc<dyn Contents> {
        Arc::new(SnapshotContents::new(self, snapshot.clone(), Selection::All))
    }

    /// Fails for a branch that nothing was built on, which is most likely misspelt.
    pub fn require_branch(&self, branch: &Branch) -> Result<()> {
        let known = self.open.catalog.read(catalog::heads::branches)?;
        if !branch.is_trunk() && !known.contains(branch) {
            let names = known.iter().map(Branch::as_str).chain([Branch::TRUNK]);
            let advice = lakeform_syntax::suggest::near_or_choices(branch.as_str(), names);
            bail!(NotFound, "there is no branch `{branch}`{advice}");
        }
        Ok(())
    }
}

impl Store for Lake {
    fn datasets(&self) -> Result<Vec<DatasetSummary>> {
        self.open.catalog.read(|db| catalog::heads::summaries(db, &self.branch))
    }

    fn open(&self, reference: &Reference) -> Result<Arc<dyn Contents>> {
        let Reference { handle, branch, snapshot } = reference;
        if let Some(branch) = branch {
            self.require_branch(branch)?;
        }
        let head = self.head_snapshot(handle, branch.as_ref().unwrap_or(&self.branch))?;
        let Some(id) = *snapshot else {
            return Ok(self.contents(&head));
        };
        match self.open.catalog.read(|db| catalog::snapshots::find(db, id))? {
            Some(found) if found.dataset == head.dataset && !found.is_expired => Ok(self.contents(&found)),
            _ => bail!(NotFound, "`{handle}` has no snapshot {id}; `history {handle}` lists those it has"),
        }
    }

    fn claim(&self, outputs: &[Handle], holder: Holder) -> Result<Claim> {
        self.open.lease.claim(&self.branch, outputs, holder)
    }

    fn pin(&self, handles: &[Handle]) -> Result<Vec<Option<Pin>>> {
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
                }))
            };
            handles.iter().map(pin).collect()
        })
    }

    fn delta(&self, pin: &Pin, since: Option<Position>, limit: Option<NonZeroUsize>) -> Result<Delta> {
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
