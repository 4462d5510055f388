//! What each successful run read and left.

use std::collections::HashMap;

use rusqlite::{Connection, params};

use super::values::Json;
use super::{execute, row, rows};
use crate::error::{Result, error};
use crate::handle::SnapshotId;
use crate::store::{Checkpoint, CheckpointId, DatasetId, InputPosition, Position};

/// In a query of `checkpoints`: whether the next run reads its inputs as this one left them.
pub const READS_THE_PAST: &str = "(semantic_version NOTNULL OR code -> 'maintained' NOTNULL)";

pub fn load(db: &Connection, id: CheckpointId) -> Result<Checkpoint> {
    let sql = "SELECT mark.dataset, handle, snapshot, data, coalesce(ordering, data), is_bound
               FROM checkpoint_inputs AS mark JOIN snapshots ON snapshots.id = snapshot WHERE checkpoint = ?";
    let mut inputs = rows(db, sql, [id], |row| {
        let (dataset, handle, snapshot, data, ordering, is_bound) = row.try_into()?;
        Ok(InputPosition { dataset, handle, position: Position { snapshot, data, ordering }, is_bound })
    })?;
    let sql = "SELECT handle FROM checkpoint_outputs JOIN datasets ON id = dataset WHERE checkpoint = ? AND dropped_at IS NOT NULL";
    let mut dropped_outputs = rows(db, sql, [id], |row| row.get(0))?;
    let sql = "SELECT output.dataset, snapshot, data, coalesce(ordering, data)
               FROM checkpoint_outputs AS output JOIN snapshots ON snapshots.id = snapshot WHERE checkpoint = ?";
    let mut outputs = rows(db, sql, [id], |row| {
        let (dataset, snapshot, data, ordering) = row.try_into()?;
        Ok((dataset, Position { snapshot, data, ordering }))
    })?;
    let sql = "SELECT semantic_version, code, parameters, is_cumulative, author, bindings,
                      (SELECT count(*) FROM checkpoint_outputs WHERE checkpoint = id)
               FROM checkpoints WHERE id = ?";
    let checkpoint = row(db, sql, [id], |row| {
        Ok(Checkpoint {
            id: Some(id),
            semantic_version: row.get(0)?,
            code: row.get::<_, Json<_>>(1)?.0,
            parameters: row.get::<_, Json<_>>(2)?.0,
            is_cumulative: row.get(3)?,
            author: row.get(4)?,
            bindings: row.get::<_, Json<_>>(5)?.0,
            output_count: row.get(6)?,
            output_positions: outputs.drain(..).collect(),
            inputs: std::mem::take(&mut inputs),
            dropped_outputs: std::mem::take(&mut dropped_outputs),
        })
    })?;
    checkpoint
        .ok_or_else(|| error!(Damaged, "the catalog has lost checkpoint {}; restore it from a backup", id.0))
}

pub fn insert(db: &Connection, checkpoint: &Checkpoint) -> Result<CheckpointId> {
    let Checkpoint { semantic_version, code, parameters, is_cumulative, author, bindings, inputs, .. } =
        checkpoint;
    let sql = "INSERT INTO checkpoints (semantic_version, code, parameters, is_cumulative, author, bindings)
               VALUES (?, ?, ?, ?, ?, ?)";
    let values =
        params![semantic_version, Json(code), Json(parameters), is_cumulative, author, Json(bindings)];
    let id = execute(db, sql, values).map(CheckpointId)?;
    for mark in inputs {
        let values = params![id, mark.dataset, mark.handle, mark.position.snapshot, mark.is_bound];
        execute(db, "INSERT INTO checkpoint_inputs VALUES (?, ?, ?, ?, ?)", values)?;
    }
    Ok(id)
}

/// Changes what is known of a run's code, and nothing of what it read or left.
pub fn amend(db: &Connection, checkpoint: &Checkpoint) -> Result<()> {
    let Checkpoint { id, code, parameters, is_cumulative, author, bindings, inputs, .. } = checkpoint;
    let sql = "UPDATE checkpoints SET code = ?, parameters = ?, is_cumulative = ?, author = ?, bindings = ? WHERE id = ?";
    execute(db, sql, params![Json(code), Json(parameters), is_cumulative, author, Json(bindings), id])?;
    let sql = "UPDATE checkpoint_inputs SET is_bound = ? WHERE checkpoint = ? AND dataset = ?";
    inputs.iter().try_for_each(|mark| execute(db, sql, params![mark.is_bound, id, mark.dataset]).map(drop))
}

pub fn is_on_trunk(db: &Connection, checkpoint: &Checkpoint) -> Result<bool> {
    let sql = "SELECT 1 FROM checkpoint_outputs JOIN heads USING (dataset, checkpoint)
               WHERE checkpoint = ? AND branch = 'main' LIMIT 1";
    Ok(row(db, sql, [checkpoint.id], |_| Ok(()))?.is_some())
}

/// The data that each run read of each of its inputs and, unless the run was incremental, their order.
pub fn all_marks(db: &Connection) -> Result<HashMap<CheckpointId, Vec<(DatasetId, SnapshotId)>>> {
    let sql = "SELECT checkpoint, mark.dataset, iif(semantic_version IS NULL, coalesce(ordering, data), data)
               FROM checkpoint_inputs AS mark JOIN snapshots ON snapshots.id = snapshot
               JOIN checkpoints ON checkpoints.id = checkpoint";
    let mut marks: HashMap<_, Vec<_>> = HashMap::new();
    for (run, dataset, data) in rows(db, sql, [], |row| row.try_into())? {
        marks.entry(run).or_default().push((dataset, data));
    }
    Ok(marks)
}

pub fn add_output(
    db: &Connection,
    checkpoint: CheckpointId,
    dataset: &DatasetId,
    snapshot: Option<SnapshotId>,
) -> Result<()> {
    execute(db, "INSERT INTO checkpoint_outputs VALUES (?, ?, ?)", params![checkpoint, dataset, snapshot])
        .map(drop)
}
