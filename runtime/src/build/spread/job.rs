//! What passes between the coordinator and its tasks. Both are the same program, so this is no format to keep.
//!
//! A task is given a folder. It finds `job.json`, `task.json` and, after a shuffle, its rows under `in/`.
//! It leaves `report.json` and, before a shuffle, files named `<task>-<number>` under `out/`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use polars::prelude::{IdxSize, LazyFrame};
use serde::{Deserialize, Serialize};

use crate::build::Resources;
use crate::disk::Digest;
use crate::error::{Error, ErrorKind, Result, Symptom};
use crate::handle::Handle;
use crate::schema::TableSchema;
use crate::store::{Contents, Delta, Described, NoDelta, Parts, Position, Staging};
use crate::transform::{BuildInfo, Share, Slice};

/// What all the tasks of a run share. It names files, and holds neither rows nor credentials.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Job {
    pub code: Digest,
    pub transform: String,
    pub build: BuildInfo,
    pub resources: Resources,
    /// Set if the run continues from a checkpoint.
    pub semantic_version: Option<u32>,
    pub starts_over: bool,
    pub input: SplitInput,
    /// The inputs and models that every task reads whole.
    pub sources: BTreeMap<Handle, DescribedInput>,
    /// What the outputs held before the run.
    pub outputs: BTreeMap<Handle, Described>,
    pub tasks: u64,
    pub staging: Staging,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SplitInput {
    pub schema: TableSchema,
    /// If set, the tasks' rows are all those of the input.
    pub unknown_added: Option<NoDelta>,
    pub previous: Result<Parts, NoDelta>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DescribedInput {
    added: Result<Described, NoDelta>,
    previous: Result<Described, NoDelta>,
    current: Described,
    end: Option<Position>,
}

impl DescribedInput {
    pub fn of(delta: &Delta) -> Result<Self> {
        let [added, previous] = [&delta.added, &delta.previous].map(|view| match view {
            Ok(contents) => contents.describe().map(Ok),
            Err(reason) => Ok(Err(reason.clone())),
        });
        Ok(Self { added: added?, previous: previous?, current: delta.current.describe()?, end: delta.end })
    }

    pub fn open(self, scratch: &Path) -> Delta {
        let [added, previous] = [self.added, self.previous].map(|view| view.map(|view| view.open(scratch)));
        Delta { end: self.end, ..in_task(added, previous, self.current.open(scratch)) }
    }
}

/// Only the coordinator could work out a feed that is more than the appended rows.
pub(super) fn in_task(
    added: Result<Arc<dyn Contents>, NoDelta>,
    previous: Result<Arc<dyn Contents>, NoDelta>,
    current: Arc<dyn Contents>,
) -> Delta {
    let delta = Delta::of(added, previous, current);
    let why = "a transform that is spread can read it only after appends, so build it once without `--spark`";
    Delta { feed: delta.feed.map_err(|_| NoDelta::Untracked(why.to_owned())), ..delta }
}

#[derive(Serialize)]
pub(crate) struct Plan {
    /// If there are any, they run first, and their files go to the tasks that they name.
    pub scatter: Vec<Task>,
    pub tasks: Vec<Task>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Task {
    /// Deals rows out by their keys.
    Scatter(RowRange),
    /// Calls the body on these rows, or on those that were dealt to it.
    Run { index: u64, rows: Option<RowRange> },
}

/// Some files, and the run of their rows to read. Row groups outside it are never fetched.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RowRange {
    parts: Parts,
    skipped: u64,
    pub rows: u64,
}

impl RowRange {
    /// One of `count` runs of about the same length.
    pub fn of(all: &Parts, index: u64, count: u64) -> Self {
        let [start, end] =
            [index, index + 1].map(|at| (u128::from(all.rows()) * u128::from(at) / u128::from(count)) as u64);
        let (parts, skipped) = all.holding(start..end);
        Self { parts, skipped, rows: end - start }
    }

    pub fn scan(&self, schema: &TableSchema) -> Result<LazyFrame> {
        let all = self.parts.scan(schema)?;
        if self.rows == self.parts.rows() {
            return Ok(all);
        }
        Ok(all.slice(
            i64::try_from(self.skipped).map_err(Error::other)?,
            IdxSize::try_from(self.rows).map_err(Error::other)?,
        ))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub rows_received: u64,
    pub rows_read: Vec<((Handle, Slice), u64)>,
    pub warnings: Vec<String>,
    pub is_aborted: bool,
    pub has_read_past: bool,
    pub views_read: Vec<(Handle, Slice)>,
    pub asked: crate::transform::AskedParameters,
    /// In the order of the bindings.
    pub outputs: Vec<Share>,
}

/// An error on its way from a task.
#[derive(Serialize, Deserialize)]
pub(crate) struct Failure {
    kind: String,
    message: String,
    symptom: Option<Symptom>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { kind: format!("{:?}", error.kind()), message: error.to_string(), symptom: error.symptom() }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        use ErrorKind::*;
        let kinds = [
            InvalidArgument,
            NotFound,
            Schema,
            InvalidData,
            NeedsFullRefresh,
            Conflict,
            Denied,
            Unsupported,
            Damaged,
            Panic,
            Io,
            Query,
        ];
        Self::new(
            kinds.into_iter().find(|kind| format!("{kind:?}") == failure.kind).unwrap_or(Other),
            failure.message,
        )
        .with_symptom(failure.symptom)
    }
}
