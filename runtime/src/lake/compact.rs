//! Merges a table's small files, keeping the order of its rows.
//!
//! The merging holds no claim, so loads and builds go on beside it. Only its short commit takes one.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::catalog::files::{self, StoredFile};
use super::catalog::heads;
use super::catalog::moves::Destination;
use super::prepare::{self, NewFile, Prepared};
use super::{Effect, Lake, Scrutiny, Snapshot, commit};
use crate::engine::{ColumnIndex, judge_column_index};
use crate::error::{About, ErrorKind, Result, bail};
use crate::handle::{Handle, Reference};
use crate::schema::{TableSchema, in_utc};
use crate::store::{Base, Claimant, DatasetKind, Operation, Store, scan_parts, write_parts};

/// A file is small below both of these, and a merged one is at most four times either.
const SMALL_BYTES: u64 = 32 << 20;
const SMALL_ROWS: u64 = 1 << 20;
/// Compaction is due once it would save this many files.
const DUE_SAVING: u64 = 50;
/// Keeps the plan of one merge, and its open files, bounded.
const MAX_FILES_PER_MERGE: usize = 5000;

#[derive(Serialize)]
pub(crate) struct Compaction {
    pub dataset: Handle,
    pub files_before: u64,
    /// In a dry run, an estimate.
    pub files: u64,
    pub rewritten_files: u64,
    pub rewritten_bytes: u64,
}

impl Compaction {
    fn of(handle: &Handle, head: &Snapshot, removed: &[StoredFile], added: usize) -> Self {
        Self {
            dataset: handle.clone(),
            files_before: head.size.files,
            files: head.size.files - removed.len() as u64 + added as u64,
            rewritten_files: removed.len() as u64,
            rewritten_bytes: removed.iter().map(|file| file.record.bytes).sum(),
        }
    }
}

impl Lake {
    /// What compacting would do to each table that needs it.
    pub fn due_compactions(&self) -> Result<Vec<Compaction>> {
        let mut due = Vec::new();
        for table in self
            .datasets()?
            .iter()
            .filter(|found| found.kind == DatasetKind::Table && found.files > Some(DUE_SAVING))
        {
            let (head, _hold) = self.hold_head(&table.handle)?;
            let runs = if self.has_written(&head)? {
                self.small_runs(&head)?.into_iter().filter(|run| run.len() > 1).collect()
            } else {
                Vec::new()
            };
            due.push(Compaction::of(&table.handle, &head, &runs.concat(), runs.len()));
        }
        due.retain(|compaction| compaction.files_before - compaction.files >= DUE_SAVING);
        Ok(due)
    }

    pub fn compact(&self, handle: &Handle, effect: Effect) -> Result<Compaction> {
        const ATTEMPTS: usize = 3;
        for _ in 0..ATTEMPTS {
            let (head, _hold) = self.hold_head(handle)?;
            let Some(schema) = &head.schema else {
                bail!(
                    InvalidArgument,
                    "`{handle}` is not a table, and its files have names, so they are never merged"
                );
            };
            if !self.has_written(&head)? {
                bail!(
                    InvalidArgument,
                    "`{}` reads `{handle}` from the trunk; compact it there, without `--branch`",
                    self.branch
                );
            }
            let runs = self.runs_to_merge(&head)?;
            if runs.is_empty() || effect == Effect::DryRun {
                return Ok(Compaction::of(handle, &head, &runs.concat(), runs.len()));
            }
            // Rather than do the work and then wait for a long build, say so now.
            drop(self.claim(std::slice::from_ref(handle), Claimant::Import)?);
            self.upgrade()?;
            let scratch = self.scratch()?;
            let (mut removed, mut added) = (Vec::new(), Vec::new());
            for run in runs {
                let merged = self.merge(&run, schema, scratch.path()).in_dataset(handle)?;
                if !merged.is_empty() {
                    removed.extend(run);
                    added.extend(merged);
                }
            }
            self.take_in(&head.dataset, &mut added)?;
            if let Some(done) = self.swap(handle, &head, removed, added)? {
                return Ok(done);
            }
        }
        bail!(
            Conflict,
            "`{handle}` was rewritten each time that its files were being merged; run `compact {handle}` again"
        )
    }

    /// Compacting would otherwise part a branch from the trunk's later rows.
    fn has_written(&self, table: &Snapshot) -> Result<bool> {
        Ok(self.branch.is_trunk() || self.branches_of(&table.dataset)?.contains(&self.branch))
    }

    /// Neighbouring small files, and any outdated file.
    fn runs_to_merge(&self, head: &Snapshot) -> Result<Vec<Vec<StoredFile>>> {
        let mut wanted = Vec::new();
        for run in self.small_runs(head)? {
            if run.len() > 1 || self.is_outdated(&run, head)? {
                wanted.push(run);
            }
        }
        Ok(wanted)
    }

    /// Whether a file has types that the table has since widened, or labels that mislead other readers.
    fn is_outdated(&self, run: &[StoredFile], head: &Snapshot) -> Result<bool> {
        for part in prepare::as_parts(self, run)? {
            let has_zone = part.schema.logical()?.iter_values().any(|dtype| in_utc(dtype) != *dtype);
            let is_widened =
                head.schema.as_ref().is_some_and(|now| now.widened_since(&part.schema).is_some());
            // Only the writer of column indexes labelled instants with their zone.
            let index = judge_column_index(&mut part.location.open()?).about(&part.location)?;
            if is_widened || index == ColumnIndex::Suspect || (has_zone && index != ColumnIndex::Absent) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Every file, with the small ones that are neighbours together.
    fn small_runs(&self, head: &Snapshot) -> Result<Vec<Vec<StoredFile>>> {
        let mut runs: Vec<Vec<StoredFile>> = Vec::new();
        let mut room: Option<(u64, u64)> = None;
        for file in prepare::stored_files(self, Some(head))? {
            let (bytes, rows) = (file.record.bytes, file.record.rows);
            let is_small = bytes < SMALL_BYTES && rows < SMALL_ROWS;
            let left = room
                .filter(|_| is_small)
                .and_then(|room| room.0.checked_sub(bytes).zip(room.1.checked_sub(rows)));
            match runs.last_mut().filter(|run| left.is_some() && run.len() < MAX_FILES_PER_MERGE) {
                Some(run) => {
                    run.push(file);
                    room = left;
                }
                None => {
                    runs.push(vec![file]);
                    room = is_small.then(|| (4 * SMALL_BYTES - bytes, 4 * SMALL_ROWS - rows));
                }
            }
        }
        Ok(runs)
    }

    /// Nothing if merging would give more files than it takes.
    fn merge(
        &self,
        run: &[StoredFile],
        schema: &Arc<TableSchema>,
        scratch: &std::path::Path,
    ) -> Result<Vec<NewFile>> {
        // A damaged value would get a new digest, and could never be found again.
        run.iter().try_for_each(|file| self.require_undamaged(&file.record, Scrutiny::Content))?;
        let parts = write_parts(scan_parts(&prepare::as_parts(self, run)?, schema, None)?, schema, scratch)?;
        let (read, written) = (
            run.iter().map(|file| file.record.rows).sum::<u64>(),
            parts.iter().map(|part| part.rows).sum::<u64>(),
        );
        if read != written {
            bail!(Damaged, "merging {read} rows gave {written}, so nothing was changed; run `audit`");
        }
        if parts.len() > run.len() {
            return Ok(Vec::new());
        }
        parts
            .iter()
            .zip(run)
            .map(|(part, old)| Ok(NewFile { position: Some(old.position), ..prepare::new_part(part)? }))
            .collect()
    }

    /// `None` if the table no longer has the files that were merged, or has other columns.
    fn swap(
        &self,
        handle: &Handle,
        merged: &Snapshot,
        removed: Vec<StoredFile>,
        added: Vec<NewFile>,
    ) -> Result<Option<Compaction>> {
        if removed.is_empty() {
            return Ok(Some(Compaction::of(handle, merged, &[], 0)));
        }
        let _claim = loop {
            match self.claim(std::slice::from_ref(handle), Claimant::Import) {
                Err(busy) if busy.kind() == ErrorKind::Busy => std::thread::sleep(Duration::from_millis(20)),
                claimed => break claimed?,
            }
        };
        self.write(|db| {
            let (Some(head), Some(current)) =
                (heads::find(db, &self.branch, handle)?, self.locate(db, &Reference::to(handle))?)
            else {
                return Ok(None);
            };
            let held: HashSet<_> = files::of_snapshot(db, &current)?.iter().map(|file| file.id).collect();
            if current.schema != merged.schema || removed.iter().any(|file| !held.contains(&file.id)) {
                return Ok(None);
            }
            let done = Compaction::of(handle, &current, &removed, added.len());
            let prepared = Prepared {
                operation: Operation::Compact,
                kind: DatasetKind::Table,
                schema: current.schema.clone(),
                model_card: None,
                base: Base::KeepExcept(removed),
                added,
                added_rows: 0,
            };
            let snapshot = Some(commit::record(db, &head.dataset, Some(&current), &prepared, "compact")?);
            let destination =
                Destination { snapshot, checkpoint: head.checkpoint, undo: Some(head.last_move) };
            heads::advance(db, &self.branch, &head.dataset, Some(&head), &destination)?;
            Ok(Some(done))
        })
    }
}
