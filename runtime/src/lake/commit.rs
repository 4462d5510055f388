//! The commit: files become durable first, then one transaction makes them all visible.
//!
//! A process killed before that transaction leaves files that nothing refers to, and no other trace.

use rusqlite::Connection;

use super::Lake;
use super::catalog::ids::LineId;
use super::catalog::moves::Destination;
use super::catalog::snapshots::{NewSnapshot, Size};
use super::catalog::{Snapshot, checkpoints, datasets, files, heads, imports, runs, snapshots};
use super::prepare::{self, Prepared};
use crate::disk;
use crate::error::{About, Result, bail};
use crate::handle::{Handle, SnapshotId};
use crate::store::{Base, Commit, Committed, DatasetId, Operation, PinnedDataset, Store, Update};

struct Output {
    handle: Handle,
    expected: Option<PinnedDataset>,
    dataset: DatasetId,
    prepared: Option<Prepared>,
}

pub(super) fn apply(lake: &Lake, commit: Commit) -> Result<Vec<Committed>> {
    let Commit { updates, author, checkpoint, run, seed, imported } = commit;
    lake.upgrade()?;
    let scratch = lake.scratch()?;
    let mut outputs = Vec::new();
    for update in updates {
        let handle = update.handle.clone();
        outputs.push(ready(lake, update, scratch.path()).in_dataset(handle)?);
    }
    for output in &mut outputs {
        if let Some(prepared) = &mut output.prepared {
            lake.take_in(&output.dataset, &mut prepared.added).in_dataset(&output.handle)?;
        }
    }

    let branch = &lake.branch;
    lake.write(|db| {
        let checkpoint =
            checkpoint.as_ref().map(|checkpoint| checkpoints::insert(db, checkpoint)).transpose()?;
        let mut committed = Vec::new();
        for output in &outputs {
            let (dataset, head) = require_as_pinned(lake, db, output)?;
            let old = head.as_ref().and_then(|head| head.snapshot.as_ref());
            let snapshot = match &output.prepared {
                Some(prepared) => Some(record(db, &dataset, old, prepared, &author)?),
                None => old.map(|old| old.id),
            };
            let operation = output.prepared.as_ref().map(|prepared| prepared.operation);
            // Another writer ends the last run's claim to have made these rows, unless it left them alone.
            let is_unchanged = operation.is_none_or(Operation::keeps_rows);
            let kept = head.as_ref().and_then(|head| head.checkpoint).filter(|_| is_unchanged);
            let undo = head.as_ref().map(|head| head.last_move);
            heads::advance(
                db,
                branch,
                &dataset,
                head.as_ref(),
                &Destination { snapshot, checkpoint: checkpoint.or(kept), undo },
            )?;
            if let Some(checkpoint) = checkpoint {
                checkpoints::add_output(db, checkpoint, &dataset, snapshot)?;
            }
            if let Some(seed) = &seed {
                heads::mark_seeded(db, branch, &dataset, seed)?;
            }
            if let Some(snapshot) = snapshot {
                imported.iter().try_for_each(|digest| imports::record(db, digest, snapshot))?;
            }
            let appended =
                output.prepared.as_ref().filter(|_| operation == Some(Operation::Append)).map(|new| {
                    (
                        new.added_rows,
                        new.added.iter().filter(|file| file.record.name.is_some()).count() as u64,
                    )
                });
            committed.push(Committed { operation, appended, warnings: Vec::new() });
        }
        if let Some(run) = &run {
            runs::insert(db, branch, run)?;
        }
        Ok(committed)
    })
}

fn ready(lake: &Lake, update: Update, scratch: &std::path::Path) -> Result<Output> {
    let Update { handle, expected, change, .. } = update;
    let (dataset, parent) = lake.open.catalog.read(|db| {
        let position = expected.as_ref().and_then(|pin| pin.position);
        let parent = position.map(|position| snapshots::load(db, position.snapshot)).transpose()?;
        Ok((datasets::named(db, &handle)?, parent))
    })?;
    let prepared = match change {
        Some(change) => prepare::snapshot(lake, parent.as_ref(), change, scratch)?,
        None => None,
    };
    Ok(Output {
        handle,
        expected,
        dataset: dataset.unwrap_or_else(|| DatasetId(disk::unique_name())),
        prepared,
    })
}

/// The claim keeps other writers away; this is the proof that it did.
fn require_as_pinned(
    lake: &Lake,
    db: &Connection,
    output: &Output,
) -> Result<(DatasetId, Option<heads::Head>)> {
    let handle = &output.handle;
    let head = heads::find(db, &lake.branch, handle)?;
    let found =
        head.as_ref().map(|head| (&head.dataset, head.snapshot.as_ref().map(|at| at.id), head.checkpoint));
    let expected = output.expected.as_ref().map(|pin| {
        (
            &pin.dataset,
            pin.position.map(|at| at.snapshot),
            pin.checkpoint.as_ref().and_then(|checkpoint| checkpoint.id),
        )
    });
    if found != expected {
        bail!(
            Conflict,
            "`{handle}` was written by something else during this run, so nothing was committed; run again"
        );
    }
    // Another branch may have created the dataset since its folder was chosen.
    if let Some(dataset) = datasets::named(db, handle)? {
        return Ok((dataset, head));
    }
    datasets::create(db, &output.dataset, handle)?;
    Ok((output.dataset.clone(), head))
}

pub(super) fn record(
    db: &Connection,
    dataset: &DatasetId,
    parent: Option<&Snapshot>,
    new: &Prepared,
    author: &str,
) -> Result<SnapshotId> {
    let (kept, removed) = match &new.base {
        Base::KeepExcept(removed) => (parent, removed.as_slice()),
        Base::Discard => (None, &[][..]),
    };
    let mut size = kept.map_or_else(Size::default, |kept| kept.size);
    for file in new.added.iter().map(|file| &file.record) {
        size = Size { rows: size.rows + file.rows, files: size.files + 1, bytes: size.bytes + file.bytes };
    }
    for file in removed.iter().map(|file| &file.record) {
        size = Size { rows: size.rows - file.rows, files: size.files - 1, bytes: size.bytes - file.bytes };
    }
    let line = match kept {
        Some(kept) if snapshots::ends_its_line(db, kept)? => Some(kept.line),
        _ => None,
    };
    let keeps_rows = new.operation.keeps_rows();
    let snapshot = NewSnapshot {
        dataset,
        parent: parent.map(|parent| parent.id),
        restores: None,
        line,
        data: parent.filter(|_| keeps_rows).map(|parent| parent.data),
        operation: new.operation,
        kind: new.kind,
        schema: new.schema.as_deref(),
        model_card: new.model_card.as_ref(),
        size,
        added_rows: if keeps_rows { 0 } else { new.added_rows },
        author,
    };
    let id = snapshots::insert(db, &snapshot)?;
    if let (Some(kept), None) = (kept, line) {
        files::fork(db, kept, id)?;
    }
    let line = line.unwrap_or(LineId::starting_at(id));
    for file in removed {
        files::remove(db, line, id, file)?;
    }
    for file in &new.added {
        files::add(db, line, id, &file.record, file.position)?;
    }
    Ok(id)
}
