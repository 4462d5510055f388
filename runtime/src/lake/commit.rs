//! The commit: files become durable first, then one transaction makes them all visible.
//!
//! A process killed before that transaction leaves files that nothing refers to, and no other trace.

use super::catalog::Transaction;
use super::catalog::ids::LineId;
use super::catalog::moves::{self, Destination};
use super::catalog::snapshots::{NewSnapshot, SchemaIds, Size};
use super::catalog::{Snapshot, branches, checkpoints, datasets, files, heads, imports, runs, snapshots};
use super::prepare::{self, Prepared};
use super::{Effect, Lake};
use crate::disk;
use crate::error::{About, Result, bail};
use crate::handle::{Handle, SnapshotId};
use crate::store::{Base, Checkpoint, Commit, Committed, DatasetId, Operation, PinnedDataset, Store, Update};

struct Output {
    handle: Handle,
    expected: Option<PinnedDataset>,
    dataset: DatasetId,
    prepared: Option<Prepared>,
}

impl Output {
    /// Another writer ends the last run's claim to have made these rows, unless it left them alone. An
    /// incremental transform could not put them in order again, and goes on.
    fn keeps_checkpoint(&self) -> bool {
        let last_run = self.expected.as_ref().and_then(|pin| pin.checkpoint.as_ref());
        let ignores_order =
            |run: &Checkpoint| run.code.maintained.as_ref().is_some_and(|plan| !plan.has_ordered_output);
        let is_incremental = last_run.is_some_and(|run| run.semantic_version.is_some() || ignores_order(run));
        let is_harmless = if is_incremental { Operation::keeps_rows } else { Operation::keeps_order };
        self.prepared.as_ref().is_none_or(|prepared| is_harmless(prepared.operation))
    }
}

/// A branch leaves the trunk's checkpoints as they are, since its code may never be the trunk's.
pub(super) fn amend(lake: &Lake, amended: &[Checkpoint]) -> Result<()> {
    if amended.is_empty() {
        return Ok(());
    }
    lake.change(Effect::Real, |db| {
        let others = if lake.branch.is_trunk() { Default::default() } else { checkpoints::on_trunk(db)? };
        let mut own =
            amended.iter().filter(|checkpoint| checkpoint.id.is_none_or(|id| !others.contains(&id)));
        own.try_for_each(|checkpoint| checkpoints::amend(db, checkpoint))
    })
}

pub(super) fn apply(lake: &Lake, commit: Commit) -> Result<Vec<Committed>> {
    let Commit { updates, author, checkpoint, is_amendment, output_bindings, run, load, seed, imported } =
        commit;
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
        let mut warnings = Vec::from_iter(super::branch::warn_of_start(db, branch)?);
        let pinned: Vec<_> =
            outputs.iter().map(|output| require_as_pinned(lake, db, output)).collect::<Result<_>>()?;
        let insert = |mut checkpoint: Checkpoint| {
            checkpoint
                .bindings
                .extend(output_bindings.into_iter().zip(pinned.iter().map(|(id, _)| id.clone())));
            checkpoints::insert(db, &checkpoint)
        };
        let (checkpoint, mut committed) = (checkpoint.map(insert).transpose()?, Vec::new());
        for (output, (dataset, head)) in outputs.iter().zip(pinned) {
            let old = head.as_ref().and_then(|head| head.snapshot.as_ref());
            let snapshot = match &output.prepared {
                Some(prepared) => Some(record(db, &dataset, old, prepared, &author)?),
                None => old.map(|old| old.id),
            };
            let operation = output.prepared.as_ref().map(|prepared| prepared.operation);
            let kept = head
                .as_ref()
                .and_then(|head| head.checkpoint)
                .filter(|_| is_amendment || output.keeps_checkpoint());
            let loaded = if is_amendment { heads::seed(db, branch, &output.handle)? } else { None };
            let loaded = loaded
                .and_then(heads::Seed::of_file)
                .filter(|loaded| Some(loaded.data) == old.map(|old| old.data))
                .map(|seed| seed.loaded);
            let undo = head.as_ref().map(|head| head.last_move);
            heads::advance(
                db,
                branch,
                &dataset,
                head.as_ref(),
                &Destination { snapshot, checkpoint: checkpoint.or(kept), undo },
            )?;
            branches::keep_if_behind(db, branch, &dataset)?;
            if let Some(checkpoint) = checkpoint {
                checkpoints::add_output(db, checkpoint, &dataset, snapshot)?;
            }
            if let Some(seed) = seed.as_ref().or(loaded.as_ref()) {
                heads::mark_seeded(db, branch, &dataset, seed)?;
            }
            if let Some(snapshot) = snapshot {
                imported.iter().try_for_each(|file| imports::record(db, file, snapshot))?;
            }
            let appended =
                output.prepared.as_ref().filter(|_| operation == Some(Operation::Append)).map(|new| {
                    (
                        new.added_rows,
                        new.added.iter().filter(|file| file.record.name.is_some()).count() as u64,
                    )
                });
            let removed_rows = output.prepared.as_ref().map_or(0, |prepared| prepared.removed_rows);
            committed.push(Committed {
                operation,
                appended,
                removed_rows,
                warnings: std::mem::take(&mut warnings),
            });
        }
        branches::release_idle_heads(db)?;
        let is_run = run.is_some();
        if let Some(mut record) = run.or(load) {
            record.warnings.extend(committed.iter().flat_map(|output| output.warnings.clone()));
            if is_run || !record.warnings.is_empty() {
                runs::insert(db, branch, &record)?;
            }
        }
        Ok(committed)
    })
}

fn ready(lake: &Lake, update: Update, scratch: &std::path::Path) -> Result<Output> {
    let Update { handle, expected, change, hidden_state, .. } = update;
    let (dataset, parent) = lake.open.catalog.read(|db| {
        let position = expected.as_ref().and_then(|pin| pin.position);
        let parent = position.map(|position| snapshots::load(db, position.snapshot)).transpose()?;
        Ok((datasets::named(db, &handle)?, parent))
    })?;
    let prepared = match change {
        Some(change) => prepare::snapshot(lake, parent.as_ref(), change, scratch)?,
        None => None,
    };
    let prepared = match hidden_state {
        Some(wanted) => prepare::with_state(lake, parent.as_ref(), prepared, &wanted)?,
        None => prepared,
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
    db: &dyn Transaction,
    output: &Output,
) -> Result<(DatasetId, Option<heads::Head>)> {
    let handle = &output.handle;
    let head = match heads::find(db, &lake.branch, handle)? {
        // The claim does not hold the trunk still, so a branch forks from where the trunk was.
        Some(trunk) if !lake.branch.is_trunk() && !heads::is_own(db, &lake.branch, &trunk.dataset)? => {
            match &output.expected {
                Some(pin) if pin.dataset == trunk.dataset => Some(pinned_head(db, pin)?.unwrap_or(trunk)),
                Some(_) => Some(trunk),
                None => None,
            }
        }
        own => own,
    };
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
    if let Some(dataset) = head.as_ref().map(|head| head.dataset.clone()) {
        return Ok((dataset, head));
    }
    // Another branch may have created the dataset since its folder was chosen.
    if let Some(dataset) = datasets::named(db, handle)? {
        return Ok((dataset, head));
    }
    datasets::create(db, &output.dataset, handle)?;
    Ok((output.dataset.clone(), head))
}

/// `None` once a vacuum has trimmed it.
fn pinned_head(db: &dyn Transaction, pin: &PinnedDataset) -> Result<Option<heads::Head>> {
    let snapshot = pin.position.map(|at| at.snapshot);
    let checkpoint = pin.checkpoint.as_ref().and_then(|run| run.id);
    Ok(match pin.last_move {
        Some(last_move) if moves::is_kept(db, last_move, snapshot, checkpoint)? => {
            let snapshot = snapshot.map(|id| snapshots::load(db, id)).transpose()?;
            Some(heads::Head { dataset: pin.dataset.clone(), snapshot, checkpoint, last_move })
        }
        _ => None,
    })
}

pub(super) fn record(
    db: &dyn Transaction,
    dataset: &DatasetId,
    parent: Option<&Snapshot>,
    new: &Prepared,
    author: &str,
) -> Result<SnapshotId> {
    let (kept, removed) = match &new.base {
        Base::KeepExcept(removed) => (parent, removed.as_slice()),
        Base::Discard => (None, &[][..]),
    };
    let size = kept.map_or_else(Size::default, |kept| kept.size);
    let size = new.added.iter().map(|file| file.record.size()).fold(size, Size::with);
    let size = removed.iter().map(|file| file.record.size()).fold(size, Size::without);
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
        ordering: parent.filter(|_| new.operation.keeps_order()).map(|parent| parent.ordering),
        operation: new.operation,
        kind: new.kind,
        schema: new.schema.as_deref(),
        model_card: new.model_card.as_ref(),
        size,
        added_rows: if keeps_rows { 0 } else { new.added_rows },
        author,
    };
    let mut schemas = SchemaIds::default();
    let id = snapshots::insert(db, &snapshot, &mut schemas)?;
    if let (Some(kept), None) = (kept, line) {
        files::fork(db, kept, id)?;
    }
    let line = line.unwrap_or(LineId::starting_at(id));
    for file in removed {
        files::remove(db, line, id, file)?;
    }
    for file in &new.added {
        files::add(db, line, id, &file.record, file.position, &mut schemas)?;
    }
    Ok(id)
}
