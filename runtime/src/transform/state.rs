//! What a run's handles share, and tell the runner once the body has returned.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chrono::{DateTime, Utc};
use polars::prelude::LazyFrame;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{AskedParameters, LazyInput, Parameters};
use crate::check::CheckReport;
use crate::error::{Error, Result};
use crate::handle::Handle;
use crate::plan::Opacity;

/// What is the same for every run of one build.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct BuildInfo {
    pub id: String,
    pub now: DateTime<Utc>,
    pub parameters: Parameters,
    /// Whether the platform is listening for step markers.
    announces_steps: bool,
}

impl BuildInfo {
    pub fn start(
        parameters: Parameters,
        platform_build: Option<&str>,
        clock: Option<DateTime<Utc>>,
    ) -> Arc<Self> {
        let id = platform_build
            .map_or_else(|| format!("build.{}", &crate::disk::unique_name()[..12]), str::to_owned);
        // Whole microseconds, so that the value survives a timestamp column.
        let now = chrono::SubsecRound::trunc_subsecs(clock.unwrap_or_else(Utc::now), 6);
        Arc::new(Self { id, now, parameters, announces_steps: platform_build.is_some() })
    }

    pub fn announce(&self, step: &str) {
        if self.announces_steps {
            let mut out = std::io::stdout().lock();
            // A marker that cannot be written is no reason to fail a build.
            let _ = writeln!(out, "::step::{step}").and_then(|()| out.flush());
        }
    }
}

/// Which part of a dataset a view shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Slice {
    Whole,
    Added,
    Previous,
    Output,
    Inserted,
    Removed,
    Changes,
}

impl Slice {
    pub fn is_of_feed(self) -> bool {
        matches!(self, Self::Inserted | Self::Removed | Self::Changes)
    }
}

pub(crate) struct RunState {
    pub build: Arc<BuildInfo>,
    scratch: TempDir,
    notes: Mutex<Notes>,
    writes: AtomicU64,
}

#[derive(Clone, Default)]
pub(crate) struct Notes {
    /// The first failed write or stream. It fails the run even if the body carried on.
    pub failure: Option<Error>,
    pub is_aborted: bool,
    pub warnings: Vec<String>,
    pub rows_read: BTreeMap<(Handle, Slice), u64>,
    /// Each view that was read in any way, as rows or not.
    pub views_read: BTreeSet<(Handle, Slice)>,
    /// The columns and the number of rows of each view that was read as a plan.
    pub view_sizes: Vec<(polars::prelude::Schema, u64)>,
    /// Whether the body read, in any way, a view that the next run finds otherwise though no input changes.
    pub has_read_past: bool,
    pub asked: AskedParameters,
    pub lazy_inputs: Vec<LazyInput>,
    /// The plan that the body returned for each output, or why its result is more than its plans.
    pub returned: Option<Result<Vec<Option<LazyFrame>>, Opacity>>,
    /// An output that was read before it had any columns.
    pub read_without_columns: Option<Handle>,
    pub checks: Vec<CheckReport>,
    /// Of an import: what its files turned out to be, and which were read.
    pub detected: Vec<String>,
    pub imported: Vec<crate::store::ImportedFile>,
    /// Of an import from a source: its definition, and what was found there.
    pub source: Option<crate::store::SourceRecord>,
    /// What `since` has read.
    pub pulls: Vec<super::Pull>,
    /// Where other processes have written for this run.
    pub staging: Option<crate::store::Staging>,
    pub metrics: serde_json::Map<String, serde_json::Value>,
}

impl Notes {
    /// Takes a call of the body on placeholders as this run's own.
    pub fn adopt_call(&mut self, call: &Self) {
        self.asked.clone_from(&call.asked);
        self.lazy_inputs.clone_from(&call.lazy_inputs);
        self.returned.clone_from(&call.returned);
    }

    /// The inputs of which the body read the change feed, and not `added`.
    pub fn feeds_followed(&self) -> BTreeSet<Handle> {
        let reads_added = |handle: &Handle| self.views_read.contains(&(handle.clone(), Slice::Added));
        let feeds =
            self.views_read.iter().filter(|(handle, slice)| slice.is_of_feed() && !reads_added(handle));
        feeds.map(|(handle, _)| handle.clone()).collect()
    }
}

impl RunState {
    pub fn new(build: Arc<BuildInfo>, scratch: TempDir) -> Arc<Self> {
        Arc::new(Self { build, scratch, notes: Mutex::default(), writes: AtomicU64::new(0) })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Numbers the run's writes, from 1.
    pub fn next_write(&self) -> u64 {
        self.writes.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn warn(&self, warning: String) {
        let mut notes = self.notes();
        if !notes.warnings.contains(&warning) {
            notes.warnings.push(warning);
        }
    }

    /// Passes `result` on, and remembers an error so that ignoring it cannot commit partial work.
    pub fn fatal<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| _ = self.notes().failure.get_or_insert_with(|| error.clone()))
    }
}
