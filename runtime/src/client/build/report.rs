//! What a build did.

use std::path::PathBuf;
use std::time::Duration;

use crate::build::{OutputReport, TransformOutcome};
use crate::client::Written;
use crate::error::{Error, Result};
use crate::handle::Handle;

/// What a build did. One failure does not stop the rest, so it is in here and not an `Err`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a step may have failed; call `require_success()` or `is_success()`"]
pub struct BuildReport {
    /// What `ctx.build_id()` gave.
    pub id: String,
    /// The files under `data/`, and the sources, that were new or changed. A source that is too old is a failure here.
    pub imports: Vec<ImportReport>,
    /// In the order that they ended. A transform is here once for each pass that a `transaction_limit` caused.
    pub transforms: Vec<TransformReport>,
    /// The tables that were to be published again.
    pub publications: Vec<PublicationReport>,
    /// The sinks that had something to do.
    pub syncs: Vec<SyncReport>,
    /// What looked like a mistake and belongs to no step, such as a file under `data/` that names no dataset.
    pub warnings: Vec<String>,
    /// How long it all took.
    pub duration: Duration,
}

impl BuildReport {
    /// The errors of the steps that failed, in order.
    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        let transforms = self.transforms.iter().filter_map(|step| match &step.outcome {
            TransformOutcome::Failed(error) => Some(error),
            _ => None,
        });
        let imports = self.imports.iter().filter_map(|step| step.output.as_ref().err());
        imports
            .chain(transforms)
            .chain(self.publications.iter().filter_map(|step| step.metadata.as_ref().err()))
            .chain(self.syncs.iter().filter_map(|step| step.rows.as_ref().err()))
    }

    /// Whether no step failed.
    pub fn is_success(&self) -> bool {
        self.errors().next().is_none()
    }

    /// Fails with the first error, if a step failed.
    pub fn require_success(&self) -> Result<()> {
        self.errors().next().cloned().map_or(Ok(()), Err)
    }
}

/// The loading of one file under `data/`, or the pull of one source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImportReport {
    /// The dataset's handle.
    pub dataset: String,
    /// The file, from the project's folder. It is empty for a source.
    pub file: PathBuf,
    /// The source, in words, if it was one.
    pub source: Option<String>,
    /// What was written, or why nothing was.
    pub output: Result<OutputReport>,
    /// What looked like a mistake and did not stop it.
    pub warnings: Vec<String>,
    /// How long it took, with its commit.
    pub duration: Duration,
    /// What the file turned out to be.
    pub(crate) detected: Vec<String>,
    pub(super) step: ImportStep,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ImportStep {
    Load,
    Pull,
    Age,
}

impl ImportReport {
    pub(super) fn of_age(dataset: &Handle, error: Error) -> Self {
        Self {
            source: Some(format!("age {dataset}")),
            step: ImportStep::Age,
            ..Self::new(dataset, String::new(), Err(error), Duration::ZERO)
        }
    }

    pub(super) fn new(dataset: &Handle, file: String, written: Result<Written>, duration: Duration) -> Self {
        let (output, warnings, detected) = match written {
            Ok(Written { report, warnings, detected }) => (Ok(report), warnings, detected),
            Err(error) => (Err(error.clone()), error.warnings().to_vec(), Vec::new()),
        };
        Self {
            dataset: dataset.to_string(),
            file: file.into(),
            source: None,
            output,
            warnings,
            duration,
            detected,
            step: ImportStep::Load,
        }
    }
}

/// The sync of one sink.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SyncReport {
    /// The dataset's handle.
    pub dataset: String,
    /// The table and its database, in words.
    pub table: String,
    /// What was written, or why nothing was. The next build tries again.
    pub rows: Result<SyncedRows>,
    /// How long it took.
    pub duration: Duration,
}

/// What a sync did to its table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SyncedRows {
    /// How many it inserted.
    pub written: u64,
    /// How many it deleted.
    pub removed: u64,
    /// Whether those were only the changes.
    pub is_incremental: bool,
}

/// One transform's part in a build.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TransformReport {
    /// The function's name, after its module path.
    pub transform: String,
    /// Whether it ran, and how that ended.
    pub outcome: TransformOutcome,
    pub(crate) short_name: String,
    pub(crate) located: String,
}

/// The publishing of one table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PublicationReport {
    /// The table's handle.
    pub dataset: String,
    /// Its Iceberg metadata file, or why none was written.
    pub metadata: Result<PathBuf>,
}
