//! Writes that come from outside any transform. They follow the same rules as a transform's.

use super::Client;
use crate::build::OutputReport;
use crate::disk::Fingerprint;
use crate::error::Result;
use crate::handle::Handle;
use crate::schema::SchemaPolicy;
use crate::store::{Claimant, Commit, Loaded, PinnedDataset, RunRecord};
use crate::transform::{
    BuildInfo, DraftTarget, Keys, MergeRule, RunState, SharedDraft, StartingPoint, TransformOutput, Writable,
    WriteMode,
};

pub(crate) struct Write<'a> {
    pub handle: Handle,
    pub mode: WriteMode,
    /// If empty, the table keeps those it has.
    pub keys: Vec<String>,
    pub author: &'a str,
    pub seed: Option<Fingerprint>,
    /// If set, the rows are merged, and `mode` is an upsert.
    pub merge: Option<MergeRule>,
    /// Whether the last run or load goes on as if it had left the result.
    pub is_amendment: bool,
    /// It wins over lakeform.toml.
    pub on_schema_change: Option<SchemaPolicy>,
}

/// What a write did, and what looked like a mistake in it.
pub(crate) struct Written {
    pub report: OutputReport,
    pub warnings: Vec<String>,
    /// What its files turned out to be.
    pub detected: Vec<String>,
}

impl<'a> Write<'a> {
    pub fn new(handle: Handle, mode: WriteMode, author: &'a str) -> Self {
        Self {
            handle,
            mode,
            keys: Vec::new(),
            author,
            seed: None,
            merge: None,
            is_amendment: false,
            on_schema_change: None,
        }
    }
}

impl Client {
    /// Writes a frame to a table as one commit, creating the table if need be. A table that has keys
    /// keeps them, and an upsert matches on them.
    pub fn write(&self, dataset: &str, frame: impl Writable, mode: WriteMode) -> Result<OutputReport> {
        self.write_frame(dataset, frame, mode, Vec::new())
    }

    /// Upserts a frame on `keys`, which become the table's keys.
    pub fn upsert(
        &self,
        dataset: &str,
        frame: impl Writable,
        keys: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<OutputReport> {
        self.write_frame(
            dataset,
            frame,
            WriteMode::Upsert,
            keys.into_iter().map(|key| key.as_ref().to_owned()).collect(),
        )
    }

    /// Writes `(path, bytes)` pairs to a file dataset as one commit. An append overwrites a file of
    /// the same path.
    pub fn write_files(
        &self,
        dataset: &str,
        files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
        mode: WriteMode,
    ) -> Result<OutputReport> {
        let write = Write::new(dataset.parse()?, mode, "client");
        let written = self.write_with(write, |output, _| {
            let target = output.filesystem();
            if mode == WriteMode::Replace {
                target.clear()?;
            }
            files.into_iter().try_for_each(|(path, bytes)| target.write(path, bytes))
        });
        Ok(written?.report)
    }

    fn write_frame(
        &self,
        dataset: &str,
        frame: impl Writable,
        mode: WriteMode,
        keys: Vec<String>,
    ) -> Result<OutputReport> {
        let write = Write { keys, ..Write::new(dataset.parse()?, mode, "client") };
        Ok(self.write_with(write, |output, _| output.write_dataframe(frame))?.report)
    }

    /// Has `fill` write to the dataset, which stays as pinned meanwhile, and commits.
    pub(crate) fn write_with(
        &self,
        write: Write,
        fill: impl FnOnce(&TransformOutput, Option<&PinnedDataset>) -> Result<()>,
    ) -> Result<Written> {
        let Write { handle, mode, keys, author, seed, merge, is_amendment, on_schema_change } = write;
        if merge.as_ref().is_some_and(MergeRule::needs_tombstones) {
            self.store().rules().require_tombstones()?;
        }
        let (store, handles) = (self.store(), [handle.clone()]);
        let _claim = store.claim(&handles, Claimant::Import)?;
        let pin = store.pin(&handles, &[])?.pop().flatten();
        let run = RunState::new(BuildInfo::start(Default::default(), None, None), store.scratch()?);
        let target = DraftTarget {
            handle: handle.clone(),
            run: run.clone(),
            pin: pin.clone(),
            starts_from: StartingPoint::OldContent,
            keys: Keys::or_those_of(keys, pin.as_ref()),
            contract: None,
            schema_rule: self.resources.schema_changes.rule_for(&handle, on_schema_change),
        };
        let draft = match merge {
            Some(rule) => SharedDraft::merging(target, rule),
            None => SharedDraft::new(target, mode),
        };
        let finished = fill(&TransformOutput { draft: draft.clone() }, pin.as_ref())
            .and_then(|()| draft.finish())
            .map_err(|error| error.after_warnings(&run.notes().warnings))?;
        let counts = (finished.rows, finished.files);
        let notes = run.notes().clone();
        let verb = match author {
            "data/" => "load",
            "source" => "pull",
            other => other,
        };
        let load = RunRecord {
            rows_written: [(handle.clone(), counts.0)].into(),
            warnings: notes.warnings.clone(),
            ..RunRecord::of_step(format!("{verb} {handle}"), &run.build.id, run.build.now)
        };
        let commit = Commit {
            load: Some(load),
            seed: notes.source.map(Loaded::Source).or(seed.map(Loaded::File)),
            is_amendment,
            imported: notes.imported,
            ..Commit::by(author, finished.update)
        };
        let committed = store
            .commit(commit)
            .map_err(|error| error.after_warnings(&notes.warnings))?
            .pop()
            .unwrap_or_default();
        let warnings = [notes.warnings.as_slice(), &committed.warnings].concat();
        Ok(Written {
            report: OutputReport::new(&handle, counts, &committed),
            warnings,
            detected: notes.detected,
        })
    }
}
