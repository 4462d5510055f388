//! The handles of an incremental run.

use std::ops::Deref;

use polars::prelude::{JoinType, LazyFrame};

use super::{Slice, TransformInput, TransformOutput};
use crate::engine;
use crate::error::{Result, bail};
use crate::store::Feed;

/// The rows that an input gained since the last successful run, as a parameter of an incremental
/// `#[transform_df]`: `Added(events): Added<LazyFrame>`.
#[derive(Clone, Debug)]
pub struct Added<T>(pub T);

/// An input's [`changes`](IncrementalInput::changes) since the last successful run, as a parameter of an incremental
/// `#[transform_df]`: `Changed(customers): Changed<LazyFrame>`.
#[derive(Clone, Debug)]
pub struct Changed<T>(pub T);

/// An input of an incremental `#[transform]`. It has no default view: say which one you read.
#[derive(Clone)]
pub struct IncrementalInput {
    pub(crate) added: TransformInput,
    pub(crate) previous: TransformInput,
    pub(crate) current: TransformInput,
    pub(crate) feed: Result<Feed>,
    /// In `snapshot_inputs`, so its `added` is everything on every run.
    pub(crate) is_snapshot: bool,
}

impl IncrementalInput {
    /// What was appended since the last successful run; everything, when the run starts over.
    ///
    /// Reading it fails if the input was rewritten meanwhile. [`changes`](Self::changes) does not.
    pub fn added(&self) -> TransformInput {
        self.added.clone()
    }

    /// The input as the last successful run saw it; empty, when the run starts over.
    pub fn previous(&self) -> TransformInput {
        self.previous.clone()
    }

    /// The whole input, as it was when this run started.
    pub fn current(&self) -> TransformInput {
        self.current.clone()
    }

    /// The rows or files that [`current`](Self::current) has and [`previous`](Self::previous) lacks, whatever happened in
    /// between. An updated row is among these, and its old form among the [`removed`](Self::removed).
    pub fn inserted(&self) -> TransformInput {
        self.current.of_slice(Slice::Inserted, self.feed.clone().map(|feed| feed.inserted))
    }

    /// The rows or files that [`previous`](Self::previous) has and [`current`](Self::current) lacks, with the
    /// input's present columns.
    pub fn removed(&self) -> TransformInput {
        self.current.of_slice(Slice::Removed, self.feed.clone().map(|feed| feed.removed))
    }

    /// The [`removed`](Self::removed) rows and then the [`inserted`](Self::inserted) ones, with a column `_change_type`.
    ///
    /// That is `delete` or `insert`; or `update_preimage` and `update_postimage`, where the table has keys and both
    /// sides have the key. For a file dataset the rows are the files, each with its `path` and `size`.
    pub fn changes(&self) -> TransformInput {
        self.current.of_slice(Slice::Changes, self.feed.clone().and_then(|feed| feed.changes()))
    }

    /// The rows that the inner join of two growing inputs has gained, each exactly once:
    /// `(self.added ⋈ other.current) ∪ (self.previous ⋈ other.added)`.
    ///
    /// Joining the two `added` views would miss a new row whose match came in an earlier run.
    /// A side that is in `snapshot_inputs` is a lookup table, joined whole to the other's new rows.
    pub fn join_added(
        &self,
        other: &Self,
        left_on: impl IntoIterator<Item = impl AsRef<str>>,
        right_on: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<LazyFrame> {
        let left_on = engine::columns(&left_on.into_iter().collect::<Vec<_>>());
        let right_on = engine::columns(&right_on.into_iter().collect::<Vec<_>>());
        let join = |left: &TransformInput, right: &TransformInput| -> Result<LazyFrame> {
            let builder =
                left.lazy()?.join_builder().with(right.lazy()?).left_on(&left_on).right_on(&right_on);
            Ok(builder.how(JoinType::Inner).finish())
        };
        match (self.is_snapshot, other.is_snapshot) {
            (true, true) => bail!(
                InvalidArgument,
                "both sides of `join_added` are in `snapshot_inputs`, so no row of their join is new; take one out"
            ),
            (true, false) => return join(&self.current, &other.added),
            (false, true) => return join(&self.added, &other.current),
            (false, false) => {}
        }
        let mut halves = vec![join(&self.added, &other.current)?];
        let schema = engine::schema_of(&halves[0])?;
        if self.added.is_empty()? {
            halves.clear();
        }
        if !other.added.is_empty()? && !self.previous.is_empty()? {
            halves.push(join(&self.previous, &other.added)?);
        }
        engine::chain(halves, &schema)
    }
}

impl std::fmt::Debug for IncrementalInput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("IncrementalInput").field("current", &self.current).finish_non_exhaustive()
    }
}

/// An output of an incremental transform. It writes as a [`TransformOutput`] does, by default
/// appending, and can also be read.
#[derive(Clone, Debug)]
pub struct IncrementalOutput(pub(crate) TransformOutput);

impl IncrementalOutput {
    /// The output as it was when this run started, before or after a write; empty, when the run
    /// starts over. Give it a [`schema`](TransformInput::schema) for that case.
    pub fn previous(&self) -> TransformInput {
        self.0.draft.previous()
    }

    /// The output as it would be if the run were committed now.
    pub fn current(&self) -> TransformInput {
        self.0.draft.current()
    }

    /// Whether [`previous`](Self::previous) has any row or file.
    pub fn has_previous(&self) -> Result<bool> {
        Ok(!self.previous().is_empty()?)
    }
}

impl Deref for IncrementalOutput {
    type Target = TransformOutput;

    fn deref(&self) -> &TransformOutput {
        &self.0
    }
}
