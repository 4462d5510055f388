//! What a run asks a store to commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Checkpoint, Loaded, LocalFile, ModelCard, Part, PinnedDataset, Removal, RunRecord};
use crate::disk::Digest;
use crate::handle::{FilePath, Handle};
use crate::plan::RowOrder;
use crate::schema::TableSchema;

/// Requirements and updates, which take effect together or not at all.
#[derive(Default)]
#[must_use]
pub(crate) struct Commit {
    pub updates: Vec<Update>,
    /// Who wrote, for the history: a transform's name, or a command.
    pub author: String,
    pub checkpoint: Option<Checkpoint>,
    /// Whether it amends what the last run or load left, which then goes on as if it had left this.
    pub is_amendment: bool,
    /// The name of each update's binding, which joins the checkpoint once its dataset has an id.
    pub output_bindings: Vec<String>,
    pub run: Option<RunRecord>,
    /// Of a write from outside any transform. The build log gets it only if it has a warning.
    pub load: Option<RunRecord>,
    /// The file under `data/`, or the source, that the one update was read from.
    pub seed: Option<Loaded>,
    /// The content of the files that it was read from.
    pub imported: Vec<ImportedFile>,
}

impl Commit {
    /// Of one dataset, from outside any transform.
    pub fn by(author: &str, update: Update) -> Self {
        Self { updates: vec![update], author: author.to_owned(), ..Self::default() }
    }
}

pub(crate) struct Update {
    pub handle: Handle,
    /// The output must still be so.
    pub expected: Option<PinnedDataset>,
    /// `None` moves only the checkpoint.
    pub change: Option<Change>,
    /// All the files of hidden state that it has from now on. `None` leaves them with the rows that they are beside.
    pub hidden_state: Option<Vec<Part>>,
    /// When the run last wrote to it. A store with no transactions writes in this order.
    pub last_write: u64,
}

impl Update {
    pub fn new(handle: Handle, expected: Option<PinnedDataset>, change: Option<Change>) -> Self {
        Self { handle, expected, change, hidden_state: None, last_write: 0 }
    }
}

pub(crate) enum Change {
    Table(Box<TableChange>),
    Files(FilesChange),
    /// All the rows again, by an `Alter` or a `Convert`.
    Columns(Operation, Arc<TableSchema>, Vec<Part>),
}

pub(crate) struct TableChange {
    /// The schema after the change.
    pub schema: Arc<TableSchema>,
    pub base: Base<Removal>,
    pub parts: Vec<Part>,
    pub order: RowOrder,
    /// The deletes that a merge or a history has newly seen. They join those that the table has.
    pub tombstones: Vec<Part>,
}

pub(crate) struct FilesChange {
    pub base: Base<BTreeSet<FilePath>>,
    pub files: BTreeMap<FilePath, LocalFile>,
    /// Makes the files a model.
    pub model: Option<ModelCard>,
}

/// What becomes of what the dataset held.
#[derive(Clone)]
pub(crate) enum Base<Removed> {
    Discard,
    KeepExcept(Removed),
}

/// What a commit did to one dataset.
#[derive(Clone, Debug, Default)]
pub(crate) struct Committed {
    /// `None` if the data is as it was.
    pub operation: Option<Operation>,
    /// The rows and named files that an append added, without those that the dataset already held.
    pub appended: Option<(u64, u64)>,
    /// The old rows that it took out, unless it replaced them all.
    pub removed_rows: u64,
    pub warnings: Vec<String>,
}

/// How a snapshot differs from its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operation {
    /// The first snapshot.
    Create,
    /// Only adds rows or files.
    Append,
    Replace,
    /// Swaps some rows or files for new ones.
    Upsert,
    /// Takes out some rows, or some files by name. It may add other files.
    Delete,
    /// Takes out some rows by predicate, and adds others.
    ReplaceWhere,
    /// The same rows, with small files merged.
    Compact,
    /// The same rows, under other keys.
    Rekey,
    /// The same rows, in another order.
    Reorder,
    /// The same rows, in place of damaged files.
    Repair,
    /// The same rows, with other hidden state.
    State,
    /// The same rows, with a column renamed or retyped. A reader that had read them all goes on after it.
    Alter,
    /// A column retyped, and some of its values changed by that.
    Convert,
    /// What an earlier snapshot held, or nothing.
    Rollback,
}

impl Operation {
    /// Whether readers see the bag of rows that they saw before, so that none loses its place.
    pub fn keeps_rows(self) -> bool {
        matches!(self, Self::Compact | Self::Rekey | Self::Reorder | Self::Repair | Self::State)
    }

    pub fn may_lose_rows(self) -> bool {
        matches!(
            self,
            Self::Replace | Self::Upsert | Self::Delete | Self::ReplaceWhere | Self::Convert | Self::Rollback
        )
    }

    /// Whether readers see those rows in the same order too, so that none becomes stale.
    pub fn keeps_order(self) -> bool {
        self.keeps_rows() && self != Self::Reorder
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Append => "append",
            Self::Replace => "replace",
            Self::Upsert => "upsert",
            Self::Delete => "delete",
            Self::ReplaceWhere => "replace_where",
            Self::Compact => "compact",
            Self::Rekey => "rekey",
            Self::Reorder => "reorder",
            Self::Repair => "repair",
            Self::State => "state",
            Self::Alter => "alter",
            Self::Convert => "convert",
            Self::Rollback => "rollback",
        }
    }
}

#[derive(Clone)]
pub(crate) struct ImportedFile {
    /// What its user called it.
    pub name: String,
    pub digest: Digest,
}
