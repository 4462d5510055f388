//! The embedded store: a SQLite catalog beside immutable files. `docs/lake.md` describes the format.

mod audit;
mod branch;
mod catalog;
mod commit;
mod compact;
mod contents;
mod data;
mod delta;
mod feed;
mod holds;
mod lease;
mod lineage;
mod names;
mod prepare;
mod publish;
mod read_only;
mod rollback;
mod storage;
mod store;
mod upgrade;
mod vacuum;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lakeform_syntax::suggest::near_or_choices;
use rusqlite::Connection;
use tempfile::TempDir;

pub(crate) use self::audit::Audit;
use self::catalog::Catalog;
pub(crate) use self::catalog::{Effect, Entry, Seed, Snapshot};
pub(crate) use self::compact::Compaction;
use self::contents::{Selection, SnapshotContents};
pub(crate) use self::data::Scrutiny;
use self::data::{DATASETS_FOLDER, DataFiles};
use self::lease::{Gate, Lease};
use self::prepare::NewFile;
pub(crate) use self::rollback::{Reach, Rollback};
pub(crate) use self::vacuum::{Erasure, HeldBy, Lingering, Place, Vacuum, Vacuumed};
use crate::disk::Digest;
use crate::error::{About, Error, Result, bail, error};
use crate::handle::{Branch, FilePath, Handle, Reference, SnapshotId};
use crate::location::Object;
use crate::store::{Contents, DatasetId, DatasetKind, RunRecord, Store};

const CATALOG_FILE: &str = "catalog.sqlite";

#[derive(Clone)]
pub(crate) struct Lake {
    open: Arc<OpenLake>,
    branch: Branch,
}

/// Fields drop in order, so a temporary lake is closed before it is removed.
struct OpenLake {
    root: PathBuf,
    data: DataFiles,
    catalog: Catalog,
    lease: Lease,
    /// If `root` cannot be written, what holds the lease and a copy of the catalog.
    stand_in: Option<TempDir>,
    _temporary: Option<TempDir>,
}

impl Lake {
    pub fn exists(root: &Path) -> bool {
        root.join(CATALOG_FILE).exists()
    }

    /// Opens the lake at `root`, and creates it if there is none. It remembers its `storage`.
    pub fn at(root: &Path, storage: Option<&Object>) -> Result<Self> {
        Self::open_in(root, storage, None).about(format_args!("the lake at {}", root.display()))
    }

    /// A lake that is removed with its last handle.
    pub fn temporary() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("lakeform-").tempdir()?;
        let root = folder.path().to_owned();
        Self::open_in(&root, None, Some(folder))
    }

    fn open_in(root: &Path, storage: Option<&Object>, temporary: Option<TempDir>) -> Result<Self> {
        let root = std::path::absolute(root)?;
        if !root.exists() {
            fs::create_dir_all(&root)?;
            fs::write(root.join(".gitignore"), "*\n")?;
            crate::disk::sync_folder(crate::disk::parent(&root))?;
        }
        let stand_in = read_only::stand_in(&root)?;
        let writable = stand_in.as_ref().map_or(root.as_path(), TempDir::path);
        if crate::disk::is_on_network(writable) {
            bail!(
                Unsupported,
                "it is on a network file system, where its locks and its catalog are not safe; move the folder to \
                 a local disk, and share it with `serve`"
            );
        }
        let gate = Gate::enter(writable)?;
        let datasets = root.join(DATASETS_FOLDER);
        let has_data = fs::read_dir(&datasets).is_ok_and(|mut entries| entries.next().is_some());
        let catalog = Catalog::open(&writable.join(CATALOG_FILE), !has_data)?;
        if !datasets.exists() && stand_in.is_none() {
            fs::create_dir(&datasets)?;
            crate::disk::sync_folder(&root)?;
        }
        let data = DataFiles { root: storage::settle(&catalog, &gate, &root, storage)? };
        let lease = Lease::take(&gate)?;
        let open = OpenLake { data, root, catalog, lease, stand_in, _temporary: temporary };
        Ok(Self { open: Arc::new(open), branch: Branch::trunk() })
    }

    pub fn with_branch(&self, branch: Branch) -> Self {
        Self { open: self.open.clone(), branch }
    }

    /// A dataset's snapshots on this branch, newest first.
    pub fn history(&self, handle: &Handle, limit: usize) -> Result<Vec<Snapshot>> {
        let head = self.snapshot(&Reference::to(handle))?;
        self.open.catalog.read(|db| catalog::snapshots::ancestry(db, head.id, limit))
    }

    /// The build log of this branch, newest first.
    pub fn runs(&self, transform: Option<&str>, limit: usize) -> Result<Vec<RunRecord>> {
        self.open.catalog.read(|db| catalog::runs::latest(db, &self.branch, transform, limit))
    }

    /// What was last loaded into `handle`, from `data/` or from a source.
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
        self.change(Effect::Real, |db| catalog::datasets::declare(db, handle, kind, keys))
    }

    /// The branches that have written a dataset, without the trunk.
    pub fn branches_of(&self, dataset: &DatasetId) -> Result<Vec<Branch>> {
        self.open.catalog.read(|db| catalog::branches::that_wrote(db, dataset))
    }

    /// The datasets that a run left as they are.
    pub fn built(&self) -> Result<Vec<Handle>> {
        self.open.catalog.read(|db| catalog::heads::built(db, &self.branch))
    }

    pub fn branch(&self) -> &Branch {
        &self.branch
    }

    pub fn snapshot(&self, reference: &Reference) -> Result<Snapshot> {
        self.open.catalog.read(|db| self.locate(db, reference))?.ok_or_else(|| self.not_found(reference))
    }

    /// The path and digest of each file of a file dataset or a model.
    pub fn named_files(&self, snapshot: &Snapshot) -> Result<Vec<(FilePath, Digest)>> {
        let files = prepare::stored_files(self, Some(snapshot))?.into_iter();
        Ok(files.filter_map(|file| Some((file.record.name?, file.record.digest))).collect())
    }

    /// Fails for a branch that does not exist, which is most likely misspelt.
    pub fn require_branch(&self, branch: &Branch) -> Result<()> {
        self.open.catalog.read(|db| require_branch(db, branch))
    }

    /// `None` if the dataset does not exist.
    fn locate(&self, db: &Connection, reference: &Reference) -> Result<Option<Snapshot>> {
        let Reference { handle, branch, snapshot, .. } = reference;
        branch.iter().try_for_each(|branch| require_branch(db, branch))?;
        let Some(head) = catalog::heads::find(db, branch.as_ref().unwrap_or(&self.branch), handle)? else {
            return Ok(None);
        };
        match (*snapshot, head.snapshot) {
            (Some(id), _) => snapshot_of(db, handle, &head.dataset, id).map(Some),
            (None, None) => {
                bail!(NotFound, "`{handle}` has no data yet: its transform has run and written nothing")
            }
            (None, current) => Ok(current),
        }
    }

    fn not_found(&self, reference: &Reference) -> Error {
        self.with_branch(reference.branch.clone().unwrap_or_else(|| self.branch.clone()))
            .missing(&reference.handle)
    }

    /// For a write that is sure to change something.
    fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.upgrade()?;
        self.open.catalog.change(Effect::Real, work)
    }

    /// One that is refused, or has nothing to do, leaves an older format as it is.
    fn change<T>(&self, effect: Effect, work: impl Fn(&Connection) -> Result<T>) -> Result<T> {
        let catalog = &self.open.catalog;
        if effect == Effect::Real && (self.open.stand_in.is_some() || catalog.older_format()?.is_some()) {
            let (value, is_idle) = catalog.change(Effect::DryRun, |db| {
                let before = db.total_changes();
                Ok((work(db)?, db.total_changes() == before))
            })?;
            return if is_idle { Ok(value) } else { self.write(work) };
        }
        catalog.change(effect, work)
    }

    fn require_writable(&self) -> Result<()> {
        if self.open.stand_in.is_some() {
            bail!(
                Denied,
                "the lake at {} is read-only here; copy it, or get the right to write its folder",
                self.open.root.display()
            );
        }
        Ok(())
    }

    /// It may enter the gate, and may be refused. So it comes before the gate, and before any file is written.
    fn upgrade(&self) -> Result<()> {
        let OpenLake { root, catalog, lease, .. } = &*self.open;
        self.require_writable()?;
        if catalog.older_format()?.is_none() {
            return Ok(());
        }
        upgrade::to_present_format(catalog, &lease.gate()?, root, lease)?;
        self.find_missing_bounds()
    }

    /// Reads the catalog while no snapshot can expire, so that those found can be held.
    fn reading<T>(&self, work: impl FnOnce(&Connection, &Gate) -> Result<T>) -> Result<T> {
        let gate = self.open.lease.gate()?;
        self.open.catalog.read(|db| work(db, &gate))
    }

    fn contents(&self, gate: &Gate, snapshot: &Snapshot) -> Result<Arc<dyn Contents>> {
        Ok(Arc::new(SnapshotContents::new(self, gate, snapshot.clone(), Selection::All)?))
    }

    /// A table's head, which no vacuum takes while the hold lasts.
    fn hold_head(&self, handle: &Handle) -> Result<(Snapshot, holds::SnapshotHold)> {
        let reference = Reference::to(handle);
        let held = self.reading(|db, gate| {
            let hold =
                |head: Snapshot| self.open.lease.holds.take(gate, head.id..=head.id).map(|hold| (head, hold));
            self.locate(db, &reference)?.map(hold).transpose()
        })?;
        held.ok_or_else(|| self.not_found(&reference))
    }

    fn take_in(&self, dataset: &DatasetId, files: &mut [NewFile]) -> Result<()> {
        self.open.data.take_in(dataset, self.open.lease.token(), files)
    }

    pub fn require_trunk(&self, command: &str) -> Result<()> {
        if !self.branch.is_trunk() {
            bail!(InvalidArgument, "`{command}` does not act on one branch; leave `--branch` out");
        }
        Ok(())
    }
}

fn require_branch(db: &Connection, branch: &Branch) -> Result<()> {
    if branch.is_trunk() {
        return Ok(());
    }
    let known = catalog::branches::all(db)?;
    if known.iter().all(|(name, _)| name != branch) {
        let names = known.iter().map(|(name, _)| name.as_str()).chain([Branch::TRUNK]);
        bail!(NotFound, "there is no branch `{branch}`{}", near_or_choices(branch.as_str(), names));
    }
    Ok(())
}

/// A snapshot that a user named.
fn snapshot_of(db: &Connection, handle: &Handle, dataset: &DatasetId, id: SnapshotId) -> Result<Snapshot> {
    match catalog::snapshots::find(db, id)?.filter(|found| found.dataset == *dataset) {
        Some(found) if !found.is_expired => Ok(found),
        Some(_) => Err(error!(
            NotFound,
            "snapshot {id} of `{handle}` has expired, and a vacuum took its files; `history {handle}` shows those that remain"
        )),
        None => {
            Err(error!(NotFound, "`{handle}` has no snapshot {id}; `history {handle}` lists those it has"))
        }
    }
}
