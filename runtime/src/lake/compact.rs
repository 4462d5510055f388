//! Merges a table's small files and folds its deletes in, keeping the order of its rows; or sorts it.
//!
//! The merging holds no claim, so loads and builds go on beside it. Only its short commit takes one.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::catalog::files::{self, StoredFile};
use super::catalog::moves::Destination;
use super::catalog::{heads, upkeep};
use super::prepare::{self, NewFile, Prepared};
use super::{Effect, Lake, Scrutiny, Snapshot, commit};
use crate::engine::{ColumnIndex, Sorted, Stream, judge_column_index};
use crate::error::{About, ErrorKind, Result, bail};
use crate::handle::{Handle, Reference};
use crate::schema::{TableSchema, in_utc, require_columns};
use crate::store::{
    Base, Claimant, DatasetKind, MAX_LONE_SCANS, Operation, Part, PendingParts, Store, rewrite_part,
    scan_parts, total_rows, write_parts,
};

/// A file is small below both of these, and a merged one is at most four times either.
const SMALL_BYTES: u64 = 32 << 20;
const SMALL_ROWS: u64 = 1 << 20;
/// Compaction is due once it would save this many files.
const DUE_SAVING: u64 = 50;
/// It is due too once this many rows, and one in `DUE_SHARE` of those that are stored, are deleted.
const DUE_DELETED_ROWS: u64 = 10_000;
const DUE_SHARE: u64 = 10;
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
    /// The deleted rows that the rewritten files stored.
    pub deleted_rows: u64,
}

impl Compaction {
    fn of(handle: &Handle, head: &Snapshot, removed: &[StoredFile], added: usize) -> Self {
        Self {
            dataset: handle.clone(),
            files_before: head.size.files,
            files: head.size.files - removed.len() as u64 + added as u64,
            rewritten_files: removed.len() as u64,
            rewritten_bytes: removed.iter().map(|file| file.record.bytes).sum(),
            deleted_rows: removed.iter().map(|file| file.record.deleted_rows()).sum(),
        }
    }
}

impl Lake {
    /// What compacting would do to each table that needs it.
    pub fn due_compactions(&self) -> Result<Vec<Compaction>> {
        let (mut due, with_deletes) = (Vec::new(), self.open.catalog.read(upkeep::with_deletes)?);
        for table in self.datasets()?.iter().filter(|found| {
            found.kind == DatasetKind::Table
                && (found.files > Some(DUE_SAVING) || with_deletes.contains(&found.handle))
        }) {
            let (head, _hold) = self.hold_head(&table.handle)?;
            let mut runs = if self.has_written(&head)? { self.small_runs(&head)? } else { Vec::new() };
            runs.retain(|run| is_untidy(run));
            let rewritten = runs.concat();
            let found = Compaction::of(&table.handle, &head, &rewritten, runs.len());
            let deleted = found.deleted_rows;
            let is_due = found.files_before - found.files >= DUE_SAVING
                || deleted >= DUE_DELETED_ROWS.max((head.size.rows + deleted) / DUE_SHARE)
                || rewritten.iter().filter(|file| file.record.deletes.is_some()).count() > MAX_LONE_SCANS;
            due.extend(is_due.then_some(found));
        }
        Ok(due)
    }

    /// With columns to `sort_by`, it rewrites every file.
    pub fn compact(&self, handle: &Handle, sort_by: &[String], effect: Effect) -> Result<Compaction> {
        const ATTEMPTS: usize = 3;
        let _lease = self.open.lease.forbid_renewal()?;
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
            require_columns(&schema.logical()?, sort_by, "--sort-by").in_dataset(handle)?;
            let (operation, mut runs) = match sort_by {
                [] => (Operation::Compact, self.runs_to_merge(&head)?),
                _ => (Operation::Reorder, vec![prepare::stored_files(self, Some(&head))?]),
            };
            runs.retain(|run| !run.is_empty());
            if runs.is_empty() || effect == Effect::DryRun {
                return Ok(Compaction::of(handle, &head, &runs.concat(), runs.len()));
            }
            // Rather than do the work and then wait for a long build, say so now.
            drop(self.claim(std::slice::from_ref(handle), Claimant::Import)?);
            self.upgrade()?;
            let scratch = self.scratch()?;
            let (mut removed, mut added) = (Vec::new(), Vec::new());
            for run in runs {
                let merged = self.merge(&run, schema, sort_by, scratch.path()).in_dataset(handle)?;
                if !merged.is_empty() {
                    removed.extend(run);
                    added.extend(merged);
                }
            }
            self.take_in(&head.dataset, &mut added)?;
            if let Some(done) = self.swap(handle, &head, operation, removed, added)? {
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

    /// Neighbouring small files, and any file that has deletes or is outdated.
    fn runs_to_merge(&self, head: &Snapshot) -> Result<Vec<Vec<StoredFile>>> {
        let mut wanted = Vec::new();
        for run in self.small_runs(head)? {
            if is_untidy(&run) || self.is_outdated(&run, head)? {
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

    /// Nothing if merging in order would give more files than it takes.
    fn merge(
        &self,
        run: &[StoredFile],
        schema: &Arc<TableSchema>,
        sort_by: &[String],
        scratch: &std::path::Path,
    ) -> Result<Vec<NewFile>> {
        // A damaged value would get a new digest, and could never be found again.
        run.iter().try_for_each(|file| self.require_undamaged(&file.record, Scrutiny::Content))?;
        let old = prepare::as_parts(self, run)?;
        let parts = match (old.as_slice(), sort_by) {
            ([only], []) => vec![rewrite_part(only, schema, scratch)?],
            (_, []) => write_parts(scan_parts(&old, schema)?, schema, scratch)?,
            _ => sorted(&old, schema, sort_by, scratch)?,
        };
        let (read, written) = (total_rows(&old), total_rows(&parts));
        if read != written {
            bail!(Damaged, "merging {read} rows gave {written}, so nothing was changed; run `audit`");
        }
        if !sort_by.is_empty() {
            return parts.iter().map(prepare::new_part).collect();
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
        operation: Operation,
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
                operation,
                kind: DatasetKind::Table,
                schema: current.schema.clone(),
                model_card: None,
                base: Base::KeepExcept(removed),
                added,
                added_rows: 0,
                removed_rows: 0,
            };
            let snapshot = Some(commit::record(db, &head.dataset, Some(&current), &prepared, "compact")?);
            let destination =
                Destination { snapshot, checkpoint: head.checkpoint, undo: Some(head.last_move) };
            heads::advance(db, &self.branch, &head.dataset, Some(&head), &destination)?;
            Ok(Some(done))
        })
    }
}

fn is_untidy(run: &[StoredFile]) -> bool {
    run.len() > 1 || run.iter().any(|file| file.record.deletes.is_some())
}

/// In memory that does not grow with the table.
fn sorted(
    old: &[Part],
    schema: &Arc<TableSchema>,
    by: &[String],
    scratch: &std::path::Path,
) -> Result<Vec<Part>> {
    const ROWS_IN_MEMORY: usize = 1 << 19;
    let new = PendingParts::new(schema.clone(), scratch)?;
    for rows in Sorted::new(Stream::start(scan_parts(old, schema)?)?, by, ROWS_IN_MEMORY, scratch)? {
        new.push(&rows?)?;
    }
    new.written()
}
