//! The lake as a build sees it.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use lakeform_syntax::suggest::did_you_mean;
use tempfile::TempDir;

use super::data::DATASETS_FOLDER;
use super::{Effect, Lake, Snapshot, catalog, commit, delta};
use crate::disk;
use crate::error::{Error, Result, bail, error};
use crate::handle::{Handle, Reference};
use crate::location::Location;
use crate::store::{
    Checkpoint, Claim, Claimant, Commit, Committed, Contents, DatasetSummary, Delta, Feed, NoDelta,
    Operation, OwnCheckpoints, PinnedDataset, Position, RunRecord, RunRules, Since, Staging, Store,
};

impl Store for Lake {
    fn rules(&self) -> &dyn RunRules {
        &OwnCheckpoints
    }

    fn missing(&self, handle: &Handle) -> Error {
        let known = self.datasets().unwrap_or_default();
        let mut advice = did_you_mean(handle.as_str(), known.iter().map(|dataset| dataset.handle.as_str()));
        if self
            .open
            .catalog
            .read(|db| catalog::datasets::last_dropped(db, handle))
            .is_ok_and(|found| found.is_some())
        {
            advice = format!("; it was dropped, and `drop {handle} --undo` brings it back");
        } else if advice.is_empty() {
            advice = format!("; build it, or load it with `import {handle} FILE`");
        }
        error!(NotFound, "there is no dataset `{handle}`{advice}")
    }

    fn datasets(&self) -> Result<Vec<DatasetSummary>> {
        self.open.catalog.read(|db| catalog::heads::summaries(db, &self.branch))
    }

    fn open(&self, reference: &Reference) -> Result<Arc<dyn Contents>> {
        let handle = &reference.handle;
        let opened = self.reading(|db, gate| {
            let Some(end) = self.locate(db, reference)? else {
                return Ok(None);
            };
            let Some(after) = reference.after else {
                return self.contents(gate, &end).map(Some);
            };
            let start = super::snapshot_of(db, handle, &end.dataset, after)?;
            match delta::from_checkpoint(self, db, gate, end, start, None)?.added {
                Ok(added) => Ok(Some(added)),
                Err(NoDelta::Rewritten(what) | NoDelta::Untracked(what)) => bail!(
                    NeedsFullRefresh,
                    "`{handle}` {what}, so the rows appended in that range do not describe what changed; read it whole, change `semantic_version`, or give `show` or `export` the flag `--changes`"
                ),
            }
        })?;
        opened.ok_or_else(|| self.not_found(reference))
    }

    fn feed(&self, earlier: &Reference, later: &Reference) -> Result<Result<Feed, NoDelta>> {
        let found =
            self.reading(|db, gate| match self.locate(db, earlier)?.zip(self.locate(db, later)?) {
                Some((start, end)) => {
                    Ok(Some(delta::from_checkpoint(self, db, gate, end, start, None)?.feed))
                }
                None => Ok(None),
            })?;
        found.ok_or_else(|| self.not_found(later))
    }

    fn claim(&self, outputs: &[Handle], holder: Claimant) -> Result<Claim> {
        // So that a build which could not commit is refused before its work.
        if matches!(holder, Claimant::Build { .. }) {
            self.upgrade()?;
        }
        self.open.lease.claim(&self.branch, outputs, holder)
    }

    fn pin(&self, handles: &[Handle], _: &[Handle]) -> Result<Vec<Option<PinnedDataset>>> {
        self.reading(|db, gate| {
            let heads = catalog::heads::find_all(db, &self.branch, handles)?;
            let runs = Vec::from_iter(heads.values().filter_map(|head| head.checkpoint));
            let checkpoints = catalog::checkpoints::load_all(db, &runs)?;
            let pin = |handle: &Handle| {
                let Some(head) = heads.get(handle) else {
                    return Ok(None);
                };
                Ok(Some(PinnedDataset {
                    handle: handle.clone(),
                    position: head.snapshot.as_ref().map(Snapshot::position),
                    contents: head
                        .snapshot
                        .as_ref()
                        .map(|snapshot| self.contents(gate, snapshot))
                        .transpose()?,
                    checkpoint: head.checkpoint.and_then(|id| checkpoints.get(&id).cloned()),
                    dataset: head.dataset.clone(),
                    last_move: Some(head.last_move),
                    fixed_kind: None,
                    may_be_altered: head.snapshot.as_ref().is_some_and(|snapshot| {
                        snapshot.operation == Operation::Alter || snapshot.data != snapshot.id
                    }),
                }))
            };
            handles.iter().map(pin).collect()
        })
    }

    fn delta(&self, pin: &PinnedDataset, since: Since, limit: Option<NonZeroUsize>) -> Result<Delta> {
        delta::split(self, pin, since, limit)
    }

    fn was_reordered(&self, then: Position, now: Position) -> Result<bool> {
        self.open.catalog.read(|db| delta::was_reordered(db, then, now))
    }

    fn was_only_altered(&self, then: Position, now: Position) -> Result<bool> {
        self.open.catalog.read(|db| {
            let Some(start) = catalog::snapshots::find(db, then.snapshot)? else { return Ok(false) };
            super::alter::has_read_all(db, &start, &catalog::snapshots::load(db, now.snapshot)?)
        })
    }

    fn scratch(&self) -> Result<TempDir> {
        self.open.lease.scratch()
    }

    fn staging(&self, scratch: &Path) -> Result<Staging> {
        let place = match &self.open.data.root {
            Location::Local(_) => Location::Local(scratch.to_owned()),
            remote => remote.join(&format!("{DATASETS_FOLDER}/{}", disk::unique_name())),
        };
        Ok(Staging { place, prefix: format!("{}-", self.open.lease.token()) })
    }

    fn clear(&self, staging: &Staging) -> Result<()> {
        let Location::S3(place) = &staging.place else {
            return Ok(());
        };
        // As a writer, so that a commit whose outcome is unknown has ended.
        let known: HashSet<String> =
            self.open.catalog.change(Effect::DryRun, catalog::upkeep::paths)?.into_iter().collect();
        for file in place.list()? {
            let path = self.open.data.relative(&staging.place.join(&file.path))?;
            if !known.contains(&path) {
                self.open.data.remove(&path)?;
            }
        }
        Ok(())
    }

    fn commit(&self, commit: Commit) -> Result<Vec<Committed>> {
        commit::apply(self, commit)
    }

    fn amend(&self, checkpoints: &[Checkpoint]) -> Result<()> {
        commit::amend(self, checkpoints)
    }

    fn diagnose(&self, error: Error) -> Error {
        self.damage_behind(&error).unwrap_or(error)
    }

    fn log(&self, run: &RunRecord) -> Result<()> {
        self.write(|db| catalog::runs::insert(db, &self.branch, run))
    }
}
