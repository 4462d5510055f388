//! What a run did.

use std::time::Duration;

use serde::Serialize;

use crate::check::CheckReport;
use crate::error::Error;
use crate::handle::Handle;
use crate::store::{Committed, Operation};

/// What a successful run did. A run that failed is an [`Error`] instead.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunReport {
    /// The function's name, after its module path.
    pub transform: String,
    /// Whether it committed.
    pub outcome: Outcome,
    /// Why it ran, in words for people.
    pub reason: String,
    /// Whether it continued from a checkpoint.
    pub is_incremental: bool,
    /// Its datasets and models, in the order of their bindings.
    pub inputs: Vec<InputReport>,
    /// Its outputs, in the order of their bindings.
    pub outputs: Vec<OutputReport>,
    /// What looked like a mistake and did not stop it.
    pub warnings: Vec<String>,
    /// What each check found: those of the inputs, then those of the outputs.
    pub checks: Vec<CheckReport>,
    /// How long it took, with its commit.
    #[serde(rename = "seconds", serialize_with = "as_seconds")]
    pub duration: Duration,
}

fn as_seconds<S: serde::Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_secs_f64())
}

impl RunReport {
    /// The rows read, over all inputs.
    pub fn rows_read(&self) -> u64 {
        self.inputs.iter().map(|input| input.rows_read).sum()
    }

    /// The rows written, over all outputs.
    pub fn rows_written(&self) -> u64 {
        self.outputs.iter().map(|output| output.rows_written).sum()
    }
}

/// How a successful run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Its outputs and its checkpoint were committed.
    Built,
    /// It called `ctx.abort()`, so nothing was.
    Aborted,
}

/// What a build did about one transform.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum TransformOutcome {
    /// It ran, and succeeded.
    Ran(RunReport),
    /// It had nothing to do.
    #[non_exhaustive]
    Fresh {
        /// Set if a change was passed over, in words for people.
        remark: Option<String>,
    },
    /// It committed nothing.
    Failed(Error),
    /// It did not run, since an input failed to build or to load.
    #[non_exhaustive]
    Blocked {
        /// That input's handle.
        input: String,
    },
    /// It did not run, since an input has no data yet. This is no failure.
    #[non_exhaustive]
    Waiting {
        /// That input's handle.
        input: String,
    },
}

/// What a run read from one dataset.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InputReport {
    /// The dataset's handle.
    pub dataset: String,
    /// The rows in the views that the body read, before any filter.
    pub rows_read: u64,
}

/// What a run or a [`Client`](crate::Client) wrote to one dataset.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OutputReport {
    /// The dataset's handle.
    pub dataset: String,
    /// The rows written, without those that the dataset kept.
    pub rows_written: u64,
    /// The old rows that a delete, an upsert or a swap took out. A replace counts none.
    pub rows_removed: u64,
    /// The files written to a file dataset or a model.
    pub files_written: u64,
    /// False if nothing was written, or the same data that the dataset already held, in the same order.
    pub changed: bool,
    /// Whether the change only added to what the dataset held.
    pub appended: bool,
}

impl OutputReport {
    pub(crate) fn new(dataset: &Handle, written: (u64, u64), committed: &Committed) -> Self {
        let changed = !committed.operation.is_none_or(Operation::keeps_order);
        let (rows_written, files_written) = committed.appended.unwrap_or(written);
        Self {
            dataset: dataset.to_string(),
            rows_written,
            rows_removed: committed.removed_rows,
            files_written,
            changed,
            appended: committed.appended.is_some(),
        }
    }
}
