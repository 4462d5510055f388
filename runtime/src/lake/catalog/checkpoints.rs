//! What each successful run read and left.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::values::Json;
use super::{Numbered, Transaction, among, execute, params, rows};
use crate::error::{Result, bail};
use crate::handle::SnapshotId;
use crate::store::{Checkpoint, CheckpointId, DatasetId, InputPosition, Position};

/// In a query of `checkpoints`: whether the next run reads its inputs as this one left them.
pub const READS_THE_PAST: &str = "(semantic_version NOTNULL OR json_extract(code, '$.maintained') NOTNULL)";

/// In three queries, however many there are.
pub fn load_all(
    db: &dyn Transaction,
    ids: &[CheckpointId],
) -> Result<HashMap<CheckpointId, Arc<Checkpoint>>> {
    let ids = &Vec::from_iter(HashSet::<&CheckpointId>::from_iter(ids));
    let sql = "SELECT id, semantic_version, code, parameters, is_cumulative, author, bindings
               FROM checkpoints WHERE id IN (VALUES ..)";
    let found = among(db, sql, params![], ids, |row| {
        let (id, semantic_version, Json(code), Json(parameters), is_cumulative, author, Json(bindings)) =
            row.try_into()?;
        let run = Checkpoint {
            semantic_version,
            code,
            parameters,
            is_cumulative,
            author,
            bindings,
            ..Checkpoint::default()
        };
        Ok((id, Checkpoint { id: Some(id), ..run }))
    })?;
    let mut found: HashMap<CheckpointId, Checkpoint> = found.into_iter().collect();
    if let Some(lost) = ids.iter().find(|id| !found.contains_key(id)) {
        bail!(Damaged, "the catalog has lost checkpoint {}; restore it from a backup", lost.0);
    }
    let sql = "SELECT checkpoint, mark.dataset, handle, snapshot, data, coalesce(ordering, data), is_bound
               FROM checkpoint_inputs AS mark JOIN snapshots ON snapshots.id = snapshot
               WHERE checkpoint IN (VALUES ..) ORDER BY checkpoint, mark.dataset";
    among(db, sql, params![], ids, |row| {
        let (id, dataset, handle, snapshot, data, ordering, is_bound) = row.try_into()?;
        let mark =
            InputPosition { dataset, handle, position: Position { snapshot, data, ordering }, is_bound };
        found.entry(id).or_default().inputs.push(mark);
        Ok(())
    })?;
    let sql = "SELECT checkpoint, output.dataset, snapshot, data, coalesce(ordering, data),
                      CASE WHEN dropped_at IS NOT NULL THEN handle END
               FROM checkpoint_outputs AS output LEFT JOIN datasets ON datasets.id = output.dataset
               LEFT JOIN snapshots ON snapshots.id = snapshot
               WHERE checkpoint IN (VALUES ..) ORDER BY checkpoint, output.dataset";
    among(db, sql, params![], ids, |row| {
        let run = found.entry(row.get(0)?).or_default();
        run.output_count += 1;
        run.dropped_outputs.extend(row.get::<Option<_>>(5)?);
        if let Some(data) = row.get(3)? {
            run.output_positions
                .insert(row.get(1)?, Position { snapshot: row.get(2)?, data, ordering: row.get(4)? });
        }
        Ok(())
    })?;
    Ok(found.into_iter().map(|(id, run)| (id, Arc::new(run))).collect())
}

pub fn insert(db: &dyn Transaction, checkpoint: &Checkpoint) -> Result<CheckpointId> {
    let Checkpoint { semantic_version, code, parameters, is_cumulative, author, bindings, inputs, .. } =
        checkpoint;
    let sql =
        "INSERT INTO checkpoints (id, semantic_version, code, parameters, is_cumulative, author, bindings)
               VALUES (?, ?, ?, ?, ?, ?, ?)";
    let id = CheckpointId(db.next_id(Numbered::Checkpoints)?);
    execute(
        db,
        sql,
        params![id, semantic_version, Json(code), Json(parameters), is_cumulative, author, Json(bindings)],
    )?;
    for mark in inputs {
        let values = params![id, mark.dataset, mark.handle, mark.position.snapshot, mark.is_bound];
        execute(db, "INSERT INTO checkpoint_inputs VALUES (?, ?, ?, ?, ?)", values)?;
    }
    Ok(id)
}

/// Changes what is known of a run's code, and nothing of what it read or left.
pub fn amend(db: &dyn Transaction, checkpoint: &Checkpoint) -> Result<()> {
    let Checkpoint { id, code, parameters, is_cumulative, author, bindings, inputs, .. } = checkpoint;
    let sql = "UPDATE checkpoints SET code = ?, parameters = ?, is_cumulative = ?, author = ?, bindings = ? WHERE id = ?";
    execute(db, sql, params![Json(code), Json(parameters), is_cumulative, author, Json(bindings), id])?;
    let sql = "UPDATE checkpoint_inputs SET is_bound = ? WHERE checkpoint = ? AND dataset = ?";
    inputs.iter().try_for_each(|mark| execute(db, sql, params![mark.is_bound, id, mark.dataset]))
}

pub fn on_trunk(db: &dyn Transaction) -> Result<HashSet<CheckpointId>> {
    let sql = "SELECT checkpoint FROM heads WHERE branch = 'main' AND checkpoint IS NOT NULL";
    Ok(rows(db, sql, params![], |row| row.get(0))?.into_iter().collect())
}

/// The data that each run read of each of its inputs and, unless the run was incremental, their order.
pub fn all_marks(db: &dyn Transaction) -> Result<HashMap<CheckpointId, Vec<(DatasetId, SnapshotId)>>> {
    let sql = "SELECT checkpoint, mark.dataset, CASE WHEN semantic_version IS NULL THEN coalesce(ordering, data) ELSE data END
               FROM checkpoint_inputs AS mark JOIN snapshots ON snapshots.id = snapshot
               JOIN checkpoints ON checkpoints.id = checkpoint";
    let mut marks: HashMap<_, Vec<_>> = HashMap::new();
    for (run, dataset, data) in rows(db, sql, params![], |row| row.try_into())? {
        marks.entry(run).or_default().push((dataset, data));
    }
    Ok(marks)
}

pub fn add_output(
    db: &dyn Transaction,
    checkpoint: CheckpointId,
    dataset: &DatasetId,
    snapshot: Option<SnapshotId>,
) -> Result<()> {
    execute(db, "INSERT INTO checkpoint_outputs VALUES (?, ?, ?)", params![checkpoint, dataset, snapshot])
}
