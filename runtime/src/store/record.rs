//! What a store remembers about runs.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::DatasetId;
use crate::check::CheckReport;
use crate::disk::{Digest, Fingerprint};
use crate::handle::{Handle, SnapshotId};

/// A point in a dataset's history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub snapshot: SnapshotId,
    /// The last snapshot that changed the data. Rearranging files leaves it alone.
    pub data: SnapshotId,
}

/// Equal for the outputs that one run left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CheckpointId(pub i64);

/// What a successful run read, and with which code. It is stored with the outputs it produced.
#[derive(Clone, Debug)]
pub(crate) struct Checkpoint {
    /// Given by the store.
    pub id: Option<CheckpointId>,
    /// `None` if the transform was not incremental.
    pub semantic_version: Option<u32>,
    pub code: Fingerprint,
    pub parameters: Digest,
    /// Whether running again on the same inputs would do harm, if the run showed what its bindings do not.
    pub is_cumulative: Option<bool>,
    pub inputs: Vec<InputPosition>,
    /// The outputs that it left and that have since been dropped.
    pub dropped_outputs: Vec<Handle>,
}

impl Checkpoint {
    /// All that the platform tells of the last success.
    pub fn of_version(version: u32) -> Self {
        let (code, parameters, inputs) = Default::default();
        Self {
            id: Some(CheckpointId(version.into())),
            semantic_version: Some(version),
            code,
            parameters,
            is_cumulative: None,
            inputs,
            dropped_outputs: Vec::new(),
        }
    }
}

/// How far one input has been read.
#[derive(Clone, Debug)]
pub(crate) struct InputPosition {
    pub dataset: DatasetId,
    /// Its name at the time, to notice another dataset taking that name.
    pub handle: Handle,
    pub position: Position,
    /// False once the transform no longer reads it. The mark stays, in case it is bound again.
    pub is_bound: bool,
}

/// What training recorded beside a model's files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ModelCard {
    pub parameters: Map<String, Value>,
    pub metrics: Map<String, Value>,
}

/// Where a model's artifacts already lie on this machine.
pub(crate) struct ModelPlace {
    pub folder: std::path::PathBuf,
    pub version: Option<String>,
}

/// One entry of the build log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    pub build: String,
    pub transform: String,
    pub status: RunStatus,
    pub reason: String,
    pub started_at: DateTime<Utc>,
    pub milliseconds: u64,
    pub rows_read: BTreeMap<Handle, u64>,
    pub rows_written: BTreeMap<Handle, u64>,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub checks: Vec<CheckReport>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunStatus {
    Built,
    Aborted,
    Failed,
}
