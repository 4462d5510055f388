//! What a build needs from the place where datasets live.

mod bounds;
mod change;
mod contents;
mod deletes;
mod described;
mod feed;
mod files;
mod origin;
mod parts;
mod record;
mod removal;
mod rules;
mod scan;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub(crate) use self::bounds::FileBounds;
pub(crate) use self::change::{
    Base, Change, Commit, Committed, FilesChange, ImportedFile, Operation, TableChange, Update,
};
pub(crate) use self::contents::{Contents, DatasetKind, Nothing, Table, Unreadable, not_a_folder};
pub(crate) use self::deletes::DeleteFile;
#[cfg(feature = "iceberg")]
pub(crate) use self::deletes::PATH_FIELD_ID;
pub(crate) use self::described::{Described, Parts};
pub(crate) use self::feed::{
    CHANGE_TYPE, Candidates, ChangeType, Feed, FeedColumns, MAX_HELD_BYTES, cancelled, hashed,
};
pub use self::files::FileEntry;
pub(crate) use self::files::{
    Depth, Downloads, FileList, Folder, FolderContents, KeptFile, LocalFile, LocalFolder, ReadSeek,
    entries_under, folder_at, no_such_file,
};
pub(crate) use self::origin::RunOrigin;
pub(crate) use self::parts::{
    Part, PendingParts, RowMask, join_parts, rewrite_part, total_rows, write_parts,
};
pub(crate) use self::record::{
    Checkpoint, CheckpointId, Code, CursorMark, FeedPace, InputPosition, Loaded, MaintainedPlan, ModelCard,
    ModelPlace, MoveId, ParameterDigests, Position, RunRecord, RunStatus, SourceRecord, SyncedTable, VoidRun,
};
pub(crate) use self::removal::{ListedBy, ListedRows, Removal};
pub(crate) use self::rules::{OwnCheckpoints, RunRules};
pub(crate) use self::scan::{MAX_LONE_SCANS, PartScan, Provenance, is_sparse, scan_parts};
use crate::error::{Error, Result, bail};
use crate::handle::{Handle, Reference};
use crate::location::Location;

/// A store writes one branch, and reads the trunk where that branch has not written.
/// It answers what it cannot do with `ErrorKind::Unsupported`.
pub(crate) trait Store: Send + Sync {
    fn rules(&self) -> &dyn RunRules;

    /// Every dataset that has been written, sorted by handle.
    fn datasets(&self) -> Result<Vec<DatasetSummary>>;

    /// Says that `handle` does not exist, with the near name.
    fn missing(&self, handle: &Handle) -> Error;

    /// A dataset as it is now, or at the referenced branch or snapshot.
    fn open(&self, reference: &Reference) -> Result<Arc<dyn Contents>>;

    /// The net change of a dataset from one of its snapshots to another.
    fn feed(&self, earlier: &Reference, later: &Reference) -> Result<Result<Feed, NoDelta>> {
        Feed::between(self.open(earlier)?, self.open(later)?)
    }

    /// Reserves `outputs` until the claim is dropped or its process dies. It waits for an import,
    /// and fails with `ErrorKind::Busy` if a build holds one of them.
    fn claim(&self, outputs: &[Handle], holder: Claimant) -> Result<Claim>;

    /// Where each dataset stands, at one instant if the store can. `None` is a name that nothing
    /// has used. `models` are those among `handles` that are bound as models.
    fn pin(&self, handles: &[Handle], models: &[Handle]) -> Result<Vec<Option<PinnedDataset>>>;

    /// Splits a pinned input into old and new, taking at most `limit` new commits.
    fn delta(&self, pin: &PinnedDataset, since: Since, limit: Option<NonZeroUsize>) -> Result<Delta>;

    /// Whether rows that a dataset's feed leaves out may have changed places between these two points.
    fn was_reordered(&self, _then: Position, _now: Position) -> Result<bool> {
        Ok(true)
    }

    /// Whether a dataset has the same values at these two points, with columns renamed or retyped.
    fn was_only_altered(&self, _then: Position, _now: Position) -> Result<bool> {
        Ok(false)
    }

    /// `None` if the store has no connections, so that the project's settings name them.
    fn connection(&self, _: &Handle) -> Result<Option<Arc<dyn Folder>>> {
        Ok(None)
    }

    /// An empty folder for a run's files, from which `commit` can take them.
    fn scratch(&self) -> Result<TempDir>;

    /// A place where other machines can write files that `commit` can take. It may be in `scratch`.
    fn staging(&self, _scratch: &Path) -> Result<Staging> {
        bail!(Unsupported, "transforms are spread on a lake only, not on the platform")
    }

    /// Removes what no commit took.
    fn clear(&self, _: &Staging) -> Result<()> {
        Ok(())
    }

    /// Applies the updates if their outputs are still as pinned, and says what became of each.
    fn commit(&self, commit: Commit) -> Result<Vec<Committed>>;

    /// Records, without a run, that the present code would leave what these checkpoints' runs left.
    fn amend(&self, _: &[Checkpoint]) -> Result<()> {
        Ok(())
    }

    /// Names the damaged file, if one that is being read explains `error`.
    fn diagnose(&self, error: Error) -> Error {
        error
    }

    /// Logs a run that committed nothing.
    fn log(&self, run: &RunRecord) -> Result<()>;
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Staging {
    pub place: Location,
    /// What the name of each file there starts with.
    pub prefix: String,
}

/// Which of an input's rows count as new.
#[derive(Clone, Copy)]
pub(crate) enum Since {
    /// The transform is not incremental.
    Whole,
    /// All: the run starts over.
    Start,
    /// Those after the mark, which a newly bound input lacks.
    Checkpoint(Option<Position>),
}

/// A dataset's identity, which outlives its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct DatasetId(pub String);

/// A dataset held still for the length of a run.
#[derive(Clone)]
pub(crate) struct PinnedDataset {
    pub handle: Handle,
    pub dataset: DatasetId,
    /// `None` for an output whose transform has run and written nothing yet.
    pub position: Option<Position>,
    pub contents: Option<Arc<dyn Contents>>,
    /// The run that left it so. Any other write clears this.
    pub checkpoint: Option<Arc<Checkpoint>>,
    /// False if its last change of data is known to be no `alter`.
    pub may_be_altered: bool,
    /// What brought it here.
    pub last_move: Option<MoveId>,
    /// Set if not even a replace can change what it holds.
    pub fixed_kind: Option<DatasetKind>,
}

/// An input as an incremental run sees it.
pub(crate) struct Delta {
    pub added: Result<Arc<dyn Contents>, NoDelta>,
    pub previous: Result<Arc<dyn Contents>, NoDelta>,
    pub current: Arc<dyn Contents>,
    /// From `previous` to `current`, whatever happened in between.
    pub feed: Result<Feed, NoDelta>,
    /// Where `current` ends, and so where the next run starts.
    pub end: Option<Position>,
    /// Everything counts as new because no input has a mark, which is safe only for empty outputs.
    pub is_unmarked: bool,
    /// Whether it starts after a change of columns that came since the mark.
    pub follows_alteration: bool,
}

impl Delta {
    pub fn everything(current: Arc<dyn Contents>, end: Option<Position>) -> Self {
        let previous = Arc::new(Nothing { like: Some(current.clone()) });
        Self { end, ..Self::of(Ok(current.clone()), Ok(previous), current) }
    }

    /// Its feed is known only if `added` is.
    pub fn of(
        added: Result<Arc<dyn Contents>, NoDelta>,
        previous: Result<Arc<dyn Contents>, NoDelta>,
        current: Arc<dyn Contents>,
    ) -> Self {
        Self {
            feed: added.clone().map(Feed::of_appended),
            added,
            previous,
            current,
            end: None,
            is_unmarked: false,
            follows_alteration: false,
        }
    }

    pub fn unknown(reason: NoDelta, current: Arc<dyn Contents>) -> Self {
        Self::of(Err(reason.clone()), Err(reason), current)
    }
}

/// Why the new rows cannot be told from the old.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum NoDelta {
    /// What happened to the input, worded to follow "it". Starting over mends this.
    Rewritten(String),
    /// Why nothing is known.
    Untracked(String),
}

impl NoDelta {
    pub fn renamed(lost: &str, gained: &str) -> Self {
        Self::Rewritten(format!("lost its column `{lost}` and gained `{gained}`, as by a rename"))
    }
}

/// Who holds a claim, for the message that a second build gets.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Claimant {
    Build { id: String },
    Import,
}

/// Releases its outputs when dropped.
#[must_use]
pub(crate) struct Claim(#[expect(dead_code, reason = "held for its Drop")] pub Box<dyn Send>);

#[derive(Clone, Debug, Serialize)]
pub(crate) struct DatasetSummary {
    pub handle: Handle,
    pub kind: DatasetKind,
    pub rows: Option<u64>,
    pub files: Option<u64>,
    pub bytes: Option<u64>,
    pub updated_at: Option<chrono::DateTime<chrono::Utc>>,
}
