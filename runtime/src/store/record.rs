//! What a store remembers about runs.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{DatasetId, RunOrigin};
use crate::check::CheckReport;
use crate::database::CursorScale;
use crate::disk::{Digest, Fingerprint};
use crate::error::Error;
use crate::handle::{Handle, SnapshotId};
use crate::plan::Opacity;

/// A point in a dataset's history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub snapshot: SnapshotId,
    /// The last snapshot that changed the data. Rearranging files leaves it alone.
    pub data: SnapshotId,
    /// The last snapshot that changed the data or its order.
    pub ordering: SnapshotId,
}

/// Equal for the outputs that one run left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CheckpointId(pub i64);

/// One state that a dataset has been in on a branch, in a store that keeps them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct MoveId(pub i64);

/// What a successful run read, and with which code. It is stored with the outputs it produced.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Checkpoint {
    /// Given by the store.
    pub id: Option<CheckpointId>,
    /// `None` if the transform was not incremental.
    pub semantic_version: Option<u32>,
    /// The transform's full name, if the store knows it.
    pub author: Option<String>,
    pub code: Code,
    pub parameters: ParameterDigests,
    /// Whether running again on the same inputs would do harm, if the run showed what its bindings do not.
    pub is_cumulative: Option<bool>,
    pub inputs: Vec<InputPosition>,
    /// The dataset of each input, model and output, by the binding's name. Format 1 has none.
    pub bindings: BTreeMap<String, DatasetId>,
    /// How many outputs it left. Given by the store.
    pub output_count: usize,
    /// Where it left each. Given by the store.
    pub output_positions: BTreeMap<DatasetId, Position>,
    /// Those that have since been dropped.
    pub dropped_outputs: Vec<Handle>,
}

impl Checkpoint {
    /// All that the platform tells of the last success.
    pub fn of_version(version: u32) -> Self {
        Self { id: Some(CheckpointId(version.into())), semantic_version: Some(version), ..Self::default() }
    }
}

/// All that is known of the code of a run. Format 1 has only the executable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Code {
    #[serde(flatten)]
    pub executable: Fingerprint,
    /// Its `code_version`.
    pub version: Option<u32>,
    /// Of its bindings and their options.
    pub declaration: Option<Digest>,
    /// Of what the project's settings give its models.
    pub model_settings: Option<Digest>,
    /// The Lakeform and the Polars that `plans` holds for.
    pub library: String,
    /// The fingerprint of its plans and its checks, or why it has none.
    pub plans: Option<Result<Digest, Opacity>>,
    /// A later call of the body that proved cumulative, and so committed nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub void_run: Option<VoidRun>,
    /// Set if its last run read the change feed of an input, and not that input's `added`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows_feed: Option<FeedPace>,
    /// Whether it was `#[incremental(auto)]`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_auto: bool,
    /// Set if a later run can go on from this one's outputs by its inputs' changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintained: Option<MaintainedPlan>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cursor_marks: Vec<CursorMark>,
}

/// How far `since` has read one table or query.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CursorMark {
    /// Of the connection's name, the table or the query, and the cursor column.
    pub source: Digest,
    pub scale: CursorScale,
    /// The position that the next pull starts at. `None` is before all.
    pub from: Option<i64>,
    /// Those that the delivered rows were hashed by.
    pub columns: Vec<String>,
    /// The files of hidden state with a hash of each delivered row from that position on.
    pub delivered: Vec<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MaintainedPlan {
    pub fingerprint: Digest,
    /// The size of each input that its joins were ordered for.
    pub planned_rows: BTreeMap<DatasetId, u64>,
    /// Whether putting an output in another order undoes the run.
    pub has_ordered_output: bool,
    /// For each step that stores its result, the files of hidden state that have it.
    pub stored: Vec<(usize, Vec<Digest>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FeedPace {
    ToTheHead,
    /// It has a `transaction_limit`, and so needs the snapshots on the way.
    ByCommits,
}

/// What it showed holds for this executable and these parameters only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct VoidRun {
    pub executable: Digest,
    pub parameters: ParameterDigests,
}

/// The parameters that a body asked for. Their values are not kept, since one may be a secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ParameterDigests {
    /// Whether it asked for all, so that a new one counts too.
    pub is_all: bool,
    /// `None` for one that was not set.
    pub by_name: BTreeMap<String, Option<Digest>>,
}

/// How far one input has been read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct InputPosition {
    pub dataset: DatasetId,
    /// Its name at the time, to notice another dataset taking that name.
    pub handle: Handle,
    pub position: Position,
    /// False once the transform no longer reads it. The mark stays, in case it is bound again.
    pub is_bound: bool,
}

/// What a dataset was last loaded from.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Loaded {
    /// Under `data/`.
    File(Fingerprint),
    Source(SourceRecord),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SourceRecord {
    /// Of which rows the source stands for.
    pub definition: Digest,
    /// What lets the next pull pass over some of them, such as a version.
    pub found: Value,
}

/// What a sink's table was brought to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SyncedTable {
    /// The connection, or its URL without secrets.
    pub database: String,
    pub table: String,
    pub data: SnapshotId,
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
    /// Empty in format 1.
    #[serde(flatten)]
    pub origin: RunOrigin,
    pub transform: String,
    pub status: RunStatus,
    pub reason: String,
    /// Whether it went on from its last run. A run that failed does not say, nor does format 1.
    #[serde(default)]
    pub is_incremental: Option<bool>,
    pub started_at: DateTime<Utc>,
    pub milliseconds: u64,
    pub rows_read: BTreeMap<Handle, u64>,
    pub rows_written: BTreeMap<Handle, u64>,
    /// The inputs of which it could read an earlier state. Format 1 does not say.
    #[serde(default)]
    pub past_inputs: Option<Vec<Handle>>,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub checks: Vec<CheckReport>,
    pub error: Option<String>,
    /// Set for a sink's sync that succeeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub synced: Option<SyncedTable>,
}

impl RunRecord {
    /// Of something that has just succeeded, and is no transform.
    pub fn of_step(name: String, build: &str, started_at: DateTime<Utc>) -> Self {
        Self {
            build: build.to_owned(),
            origin: RunOrigin::here(),
            transform: name,
            status: RunStatus::Built,
            reason: String::new(),
            is_incremental: None,
            started_at,
            milliseconds: u64::try_from((Utc::now() - started_at).num_milliseconds()).unwrap_or(0),
            rows_read: BTreeMap::new(),
            rows_written: BTreeMap::new(),
            past_inputs: Some(Vec::new()),
            warnings: Vec::new(),
            checks: Vec::new(),
            error: None,
            synced: None,
        }
    }

    pub fn failed(self, error: &Error) -> Self {
        Self {
            status: RunStatus::Failed,
            error: Some(error.to_string()),
            warnings: error.warnings().to_vec(),
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunStatus {
    Built,
    Aborted,
    Failed,
}
