//! `[sinks]` in `lakeform.toml`: tables that each build of the trunk brings up to date.
//!
//! The database says where a table stands. The build log says so too, for `status`, which connects to nothing.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use chrono::Utc;
use serde::{Deserialize, Serialize, Serializer};

use super::{Client, State, SyncReport, SyncedRows};
use crate::database::{ExportMode, TableName};
use crate::error::{About, Result, bail};
use crate::handle::{Handle, Reference, SnapshotId};
use crate::location::Address;
use crate::store::{RunRecord, RunStatus, SyncedTable};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SinkEntry {
    to: String,
    table: String,
}

#[derive(Clone)]
pub(crate) struct Sink {
    pub dataset: Handle,
    to: String,
    folder: PathBuf,
    table: TableName,
}

/// With no secret.
impl fmt::Display for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = Address::shown(&self.to);
        self.table.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        write!(f, "{} of {place}", self.table.table)
    }
}

impl Serialize for Sink {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({ "dataset": self.dataset, "to": self.to_string() }).serialize(serializer)
    }
}

#[derive(Serialize)]
pub(crate) struct SinkStatus {
    #[serde(flatten)]
    pub sink: Sink,
    pub state: State,
    pub reason: String,
    pub last_error: Option<String>,
}

impl Sink {
    pub(super) fn all(entries: BTreeMap<Handle, SinkEntry>, folder: &Path) -> Result<Vec<Self>> {
        let mut sinks = Vec::<Self>::new();
        for (dataset, SinkEntry { to, table }) in entries {
            if to.parse::<Handle>().is_err() && Address::recognise(&to).is_none() {
                bail!(
                    InvalidArgument,
                    "the sink of `{dataset}`: `to` must be a connection's name, or a URL such as postgresql://host/name"
                );
            }
            let table = table.parse().about(format_args!("the sink of `{dataset}`"))?;
            if let Some(twin) = sinks.iter().find(|other| other.to == to && other.table == table) {
                bail!(
                    InvalidArgument,
                    "`{}` and `{dataset}` would both be synced to {twin}; give each its own table",
                    twin.dataset
                );
            }
            sinks.push(Self { dataset, to, folder: folder.to_owned(), table });
        }
        Ok(sinks)
    }

    /// In the build log.
    pub fn step_name(&self) -> String {
        format!("sync {}", self.dataset)
    }

    fn reached(&self, data: SnapshotId) -> SyncedTable {
        SyncedTable { database: Address::shown(&self.to), table: self.table.to_string(), data }
    }
}

impl Client {
    /// The snapshot that last changed its data, if it has any.
    fn data_of(&self, sink: &Sink) -> Result<Option<SnapshotId>> {
        let pin = self.store().pin(std::slice::from_ref(&sink.dataset), &[])?.pop().flatten();
        Ok(pin.and_then(|pin| pin.position).map(|position| position.data))
    }

    /// `None` if there was nothing to do.
    pub(super) fn sync_sink(&self, sink: &Sink, build: &str) -> Result<Option<SyncReport>> {
        if self.data_of(sink)?.is_none() {
            return Ok(None);
        }
        let (started, started_at) = (Instant::now(), Utc::now());
        let sync = || {
            let database = self.database_named(sink.to.as_ref(), &sink.folder)?;
            self.sync(&Reference::to(&sink.dataset), &database, &sink.table, ExportMode::SyncOwnTable)
        };
        let outcome = crate::engine::on_own_thread("lakeform-sync", sync)
            .about(format_args!("the sink of `{}`", sink.dataset));
        let done = outcome.as_ref().map(|(done, _)| *done).unwrap_or_default();
        let synced = outcome.as_ref().ok().map(|(_, reached)| sink.reached(reached.data));
        let last = self.lake()?.runs(Some(&sink.step_name()), 1)?.pop();
        let is_idle = done.is_incremental && done.rows_written + done.rows_removed == 0;
        if is_idle && last.is_some_and(|last| last.synced == synced) {
            return Ok(None);
        }
        let way = if done.is_incremental { "its changes" } else { "all its rows" };
        self.store().log(&RunRecord {
            status: if outcome.is_ok() { RunStatus::Built } else { RunStatus::Failed },
            reason: if outcome.is_ok() { format!("{way} went to {sink}") } else { format!("to {sink}") },
            is_incremental: outcome.is_ok().then_some(done.is_incremental),
            rows_written: [(sink.dataset.clone(), done.rows_written)].into(),
            past_inputs: Some(vec![sink.dataset.clone()]),
            error: outcome.as_ref().err().map(ToString::to_string),
            synced,
            ..RunRecord::of_step(sink.step_name(), build, started_at)
        })?;
        Ok(Some(SyncReport {
            dataset: sink.dataset.to_string(),
            table: sink.to_string(),
            rows: outcome.map(|_| SyncedRows {
                written: done.rows_written,
                removed: done.rows_removed,
                is_incremental: done.is_incremental,
            }),
            duration: started.elapsed(),
        }))
    }

    pub(super) fn sink_status(&self, sink: &Sink, may_change: bool) -> Result<SinkStatus> {
        let last = self.lake()?.runs(Some(&sink.step_name()), 1)?.pop();
        let synced = last.as_ref().and_then(|last| last.synced.clone());
        let (state, reason) = match self.data_of(sink)? {
            None => (State::Waiting, format!("`{}` has no data yet", sink.dataset)),
            Some(data) if synced != Some(sink.reached(data)) => (State::Stale, format!("{sink} is behind")),
            Some(_) if may_change => {
                (State::Pending, format!("it goes to {sink} if `{}` changes", sink.dataset))
            }
            Some(_) => (State::Fresh, format!("{sink} has it")),
        };
        Ok(SinkStatus { sink: sink.clone(), state, reason, last_error: last.and_then(|last| last.error) })
    }
}
