//! The keys of the catalog's rows, each a type of its own so that none can stand for another.

use crate::handle::SnapshotId;

/// A chain of snapshots that share their rows in `members`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LineId(pub(super) i64);

impl LineId {
    pub fn starting_at(snapshot: SnapshotId) -> Self {
        Self(snapshot.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(pub(super) i64);

/// A file's place in the order of its table's rows.
#[derive(Clone, Copy)]
pub(crate) struct FilePosition(pub(super) i64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SchemaId(pub i64);
