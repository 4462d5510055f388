//! The lake: immutable files, and a catalog in SQLite or PostgreSQL. `docs/lake.md` describes the format.

mod alter;
mod audit;
mod branch;
mod catalog;
mod commit;
mod compact;
mod contents;
mod copy;
mod data;
mod delta;
mod feed;
mod lease;
mod lineage;
mod names;
mod open;
#[cfg_attr(not(feature = "postgres"), path = "postgres/without_postgres.rs")]
mod postgres;
mod prepare;
mod publish;
mod read_only;
mod rollback;
mod sandbox;
mod storage;
mod store;
mod upgrade;
mod vacuum;

use std::sync::Arc;

use lakeform_syntax::suggest::near_or_choices;

pub(crate) use self::audit::Audit;
use self::catalog::{Catalog, Transaction};
pub(crate) use self::catalog::{Effect, Entry, Purpose, Seed, Snapshot};
pub(crate) use self::compact::Compaction;
use self::contents::{Selection, SnapshotContents};
pub(crate) use self::copy::Copied;
use self::data::DataFiles;
pub(crate) use self::data::Scrutiny;
use self::lease::{Gate, Lease, SnapshotHold};
use self::open::LakeFolder;
pub(crate) use self::open::LakePlace;
use self::prepare::NewFile;
pub(crate) use self::rollback::{Reach, Rollback};
pub(crate) use self::vacuum::{Erasure, HeldBy, Lingering, Place, Vacuum, Vacuumed};
use crate::disk::Digest;
use crate::error::{Error, Result, bail, error};
use crate::handle::{Branch, FilePath, Handle, Reference, SnapshotId};
use crate::location::Location;
use crate::store::{Contents, DatasetId, DatasetKind, RunRecord, Store};

const CATALOG_FILE: &str = "catalog.sqlite";

#[derive(Clone)]
pub(crate) struct Lake {
    open: Arc<OpenLake>,
    branch: Branch,
}

/// Fields drop in order, so a temporary lake is closed before it is removed.
struct OpenLake {
    place: LakePlace,
    data: DataFiles,
    /// What has `published/`: the lake's folder, or else its storage.
    home: Location,
    catalog: Catalog,
    lease: Arc<dyn Lease>,
    is_read_only: bool,
    folder: Option<LakeFolder>,
}

/// What a database gives the lake that it keeps.
struct SharedParts {
    catalog: Catalog,
    lease: Arc<dyn Lease>,
    is_read_only: bool,
}

#[derive(serde::Serialize)]
pub(crate) struct HistoryEntry {
    #[serde(flatten)]
    pub snapshot: Snapshot,
    pub imported: Vec<String>,
}

impl Lake {
    /// The same on every machine that shares it, and after a `move` that leaves its data files where they are.
    pub fn uri(&self) -> String {
        let root = &self.open.data.root;
        format!("{}{root}", if root.as_local().is_some() { "file://" } else { "" })
    }

    pub fn is_read_only(&self) -> bool {
        self.open.is_read_only
    }

    /// Fails unless the catalog answers.
    pub fn ping(&self) -> Result<()> {
        // An open file can still be read after its folder has gone.
        if self.open.folder.is_some() && !self.open.lease.folder().exists() {
            bail!(
                NotFound,
                "the lake at {} was deleted or replaced; start this program again",
                self.open.place
            );
        }
        self.open.catalog.read(|db| catalog::storage::find(db).map(drop))
    }

    pub fn with_branch(&self, branch: Branch) -> Self {
        Self { open: self.open.clone(), branch }
    }

    /// A dataset's snapshots on this branch, newest first.
    pub fn history(&self, handle: &Handle, limit: usize) -> Result<Vec<Snapshot>> {
        let head = self.snapshot(&Reference::to(handle))?;
        self.open.catalog.read(|db| catalog::snapshots::ancestry(db, head.id, limit))
    }

    /// The same, each with the files that it imported.
    pub fn history_of_loads(&self, handle: &Handle, limit: usize) -> Result<Vec<HistoryEntry>> {
        let history = self.history(handle, limit)?;
        let ids = Vec::from_iter(history.iter().map(|snapshot| snapshot.id));
        let mut names = self.open.catalog.read(|db| catalog::imports::names(db, &ids))?;
        let entry = |snapshot: Snapshot| HistoryEntry {
            imported: names.remove(&snapshot.id).unwrap_or_default(),
            snapshot,
        };
        Ok(history.into_iter().map(entry).collect())
    }

    /// The build log of this branch, newest first.
    pub fn runs(&self, transform: Option<&str>, limit: usize) -> Result<Vec<RunRecord>> {
        self.open.catalog.read(|db| catalog::runs::latest(db, &self.branch, transform, limit))
    }

    /// The last run on this branch of each of these transforms that has run.
    pub fn last_runs(&self, transforms: &[String]) -> Result<Vec<RunRecord>> {
        self.open.catalog.read(|db| catalog::runs::last_of_each(db, &self.branch, transforms))
    }

    /// The outputs that running builds have claimed on this branch.
    pub fn being_built(&self) -> Result<Vec<Handle>> {
        Ok(self.open.lease.claims()?.iter().flat_map(|claim| claim.built_on(&self.branch)).cloned().collect())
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
    fn locate(&self, db: &dyn Transaction, reference: &Reference) -> Result<Option<Snapshot>> {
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
    fn write<T>(&self, work: impl FnOnce(&dyn Transaction) -> Result<T>) -> Result<T> {
        self.upgrade()?;
        self.open.catalog.change(Effect::Real, work)
    }

    /// One that is refused, or has nothing to do, leaves an older format as it is.
    fn change<T>(&self, effect: Effect, work: impl Fn(&dyn Transaction) -> Result<T>) -> Result<T> {
        let catalog = &self.open.catalog;
        if let Some(folder) = &self.open.folder
            && effect == Effect::Real
            && (self.open.is_read_only || folder.catalog.older_format()?.is_some())
        {
            let (value, is_idle) = catalog.change(Effect::DryRun, |db| {
                let before = catalog::sqlite::changes_so_far(db)?;
                Ok((work(db)?, catalog::sqlite::changes_so_far(db)? == before))
            })?;
            return if is_idle { Ok(value) } else { self.write(work) };
        }
        catalog.change(effect, work)
    }

    fn require_writable(&self) -> Result<()> {
        match &self.open.place {
            _ if !self.open.is_read_only => Ok(()),
            place @ LakePlace::Folder(_) => {
                bail!(
                    Denied,
                    "the lake at {place} is read-only here; copy it, or get the right to write its folder"
                )
            }
            place => bail!(Denied, "this role may only read the lake at {place}; use one that may write it"),
        }
    }

    /// It may enter the gate, and may be refused. So it comes before the gate, and before any file is written.
    fn upgrade(&self) -> Result<()> {
        self.require_writable()?;
        match &self.open.folder {
            Some(folder) if folder.catalog.older_format()?.is_some() => {
                upgrade::to_present_format(folder)?;
                self.find_missing_bounds()
            }
            _ => Ok(()),
        }
    }

    /// Reads the catalog so that no snapshot expires between being found and being held.
    fn reading<T>(&self, work: impl Fn(&dyn Transaction, &dyn Gate) -> Result<T>) -> Result<T> {
        loop {
            let gate = self.open.lease.gate()?;
            let value = self.open.catalog.read(|db| work(db, &*gate))?;
            if gate.confirm_holds()? {
                return Ok(value);
            }
        }
    }

    fn contents(&self, gate: &dyn Gate, snapshot: &Snapshot) -> Result<Arc<dyn Contents>> {
        Ok(Arc::new(SnapshotContents::new(self, gate, snapshot.clone(), Selection::All)?))
    }

    /// A table's head, which no vacuum takes while the hold lasts.
    fn hold_head(&self, handle: &Handle) -> Result<(Snapshot, SnapshotHold)> {
        let reference = Reference::to(handle);
        let held = self.reading(|db, gate| {
            let hold = |head: Snapshot| {
                self.open.lease.holds().take(gate, head.id..=head.id).map(|hold| (head, hold))
            };
            self.locate(db, &reference)?.map(hold).transpose()
        })?;
        held.ok_or_else(|| self.not_found(&reference))
    }

    fn take_in(&self, dataset: &DatasetId, files: &mut [NewFile]) -> Result<()> {
        self.open.data.take_in(dataset, &self.open.lease.token(), files)
    }

    pub fn require_trunk(&self, command: &str) -> Result<()> {
        if !self.branch.is_trunk() {
            bail!(InvalidArgument, "`{command}` does not act on one branch; leave `--branch` out");
        }
        Ok(())
    }
}

fn require_branch(db: &dyn Transaction, branch: &Branch) -> Result<()> {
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
fn snapshot_of(
    db: &dyn Transaction,
    handle: &Handle,
    dataset: &DatasetId,
    id: SnapshotId,
) -> Result<Snapshot> {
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
