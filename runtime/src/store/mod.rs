//! What a build needs from the place where datasets live.

mod change;
mod contents;
mod files;
mod parts;
mod record;

use std::num::NonZeroUsize;
use std::sync::Arc;

use lakeform_syntax::suggest::did_you_mean;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub(crate) use self::change::{
    Base, Change, Commit, Committed, FilesChange, Operation, Removal, TableChange, Update,
};
pub(crate) use self::contents::{Contents, DatasetKind, Nothing, Table, not_a_folder};
pub use self::files::FileEntry;
pub(crate) use self::files::{
    Depth, FileList, Folder, FolderContents, LocalFile, LocalFolder, ReadSeek, entries_under,
};
pub(crate) use self::parts::{Part, PendingParts, scan_parts, write_parts};
pub(crate) use self::record::{Checkpoint, ModelCard, Position, ReadMark, RunRecord, RunStatus};
use crate::error::{Error, Result, error};
use crate::handle::{Handle, Reference};

/// A store writes one branch, and reads the trunk where that branch has not written.
/// It answers what it cannot do with `ErrorKind::Unsupported`.
pub(crate) trait Store: Send + Sync {
    /// Every dataset that has been written, sorted by handle.
    fn datasets(&self) -> Result<Vec<DatasetSummary>>;

    /// A dataset as it is now, or at the referenced branch or snapshot.
    fn open(&self, reference: &Reference) -> Result<Arc<dyn Contents>>;

    /// Reserves `outputs` until the claim is dropped or its process dies. It waits for an import,
    /// and fails with `ErrorKind::Busy` if a build holds one of them.
    fn claim(&self, outputs: &[Handle], holder: Holder) -> Result<Claim>;

    /// Where each dataset stands, all at one instant. `None` is a name that nothing has used.
    fn pin(&self, handles: &[Handle]) -> Result<Vec<Option<Pin>>>;

    /// Splits a pinned input at `since`, taking at most `limit` commits after it.
    /// Without `since`, everything is new.
    fn delta(&self, pin: &Pin, since: Option<Position>, limit: Option<NonZeroUsize>) -> Result<Delta>;

    /// An empty folder for a run's files, from which `commit` can take them.
    fn scratch(&self) -> Result<TempDir>;

    /// Applies the updates if their outputs are still as pinned, and says what became of each.
    fn commit(&self, commit: Commit) -> Result<Vec<Committed>>;

    /// Logs a run that committed nothing.
    fn log(&self, run: &RunRecord) -> Result<()>;
}

/// Says that `handle` does not exist, with the near name.
pub(crate) fn no_such_dataset(store: &dyn Store, handle: &Handle) -> Error {
    let known = store.datasets().unwrap_or_default();
    let mut advice = did_you_mean(handle.as_str(), known.iter().map(|dataset| dataset.handle.as_str()));
    if advice.is_empty() {
        advice = format!("; build it, or load it with `import {handle} FILE`");
    }
    error!(NotFound, "there is no dataset `{handle}`{advice}")
}

/// A dataset's identity, which outlives its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub(crate) struct DatasetId(pub String);

/// A dataset held still for the length of a run.
#[derive(Clone)]
pub(crate) struct Pin {
    pub handle: Handle,
    pub dataset: DatasetId,
    /// `None` for an output whose transform has run and written nothing yet.
    pub position: Option<Position>,
    pub contents: Option<Arc<dyn Contents>>,
    /// The run that left it so. Any other write clears this.
    pub checkpoint: Option<Arc<Checkpoint>>,
}

/// An input as an incremental run sees it.
pub(crate) struct Delta {
    pub added: Result<Arc<dyn Contents>, Rewrite>,
    pub previous: Result<Arc<dyn Contents>, Rewrite>,
    pub current: Arc<dyn Contents>,
    /// Where `current` ends, and so where the next run starts.
    pub end: Option<Position>,
}

/// Why the rows added since a checkpoint do not describe what changed, worded to follow "it".
#[derive(Clone, Debug)]
pub(crate) struct Rewrite(pub String);

/// Who holds a claim, for the message that a second build gets.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Holder {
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
