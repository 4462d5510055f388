//! What each successful run read and left.

use rusqlite::{Connection, params};

use super::values::Json;
use super::{execute, row, rows};
use crate::error::{Result, error};
use crate::handle::SnapshotId;
use crate::store::{Checkpoint, CheckpointId, DatasetId, InputPosition, Position};

pub fn load(db: &Connection, id: CheckpointId) -> Result<Checkpoint> {
    let sql = "SELECT mark.dataset, handle, snapshot, data, is_bound
               FROM checkpoint_inputs AS mark JOIN snapshots ON snapshots.id = snapshot WHERE checkpoint = ?";
    let mut inputs = rows(db, sql, [id], |row| {
        let position = Position { snapshot: row.get(2)?, data: row.get(3)? };
        Ok(InputPosition { dataset: row.get(0)?, handle: row.get(1)?, position, is_bound: row.get(4)? })
    })?;
    let sql = "SELECT handle FROM checkpoint_outputs JOIN datasets ON id = dataset WHERE checkpoint = ? AND dropped_at IS NOT NULL";
    let mut dropped_outputs = rows(db, sql, [id], |row| row.get(0))?;
    let sql = "SELECT semantic_version, code, parameters, is_cumulative FROM checkpoints WHERE id = ?";
    let checkpoint = row(db, sql, [id], |row| {
        Ok(Checkpoint {
            id: Some(id),
            semantic_version: row.get(0)?,
            code: row.get::<_, Json<_>>(1)?.0,
            parameters: row.get(2)?,
            is_cumulative: row.get(3)?,
            inputs: std::mem::take(&mut inputs),
            dropped_outputs: std::mem::take(&mut dropped_outputs),
        })
    })?;
    checkpoint
        .ok_or_else(|| error!(Damaged, "the catalog has lost checkpoint {}; restore it from a backup", id.0))
}

pub fn insert(db: &Connection, checkpoint: &Checkpoint) -> Result<CheckpointId> {
    let Checkpoint { id: _, semantic_version, code, parameters, is_cumulative, inputs, dropped_outputs: _ } =
        checkpoint;
    let sql =
        "INSERT INTO checkpoints (semantic_version, code, parameters, is_cumulative) VALUES (?, ?, ?, ?)";
    let id = execute(db, sql, params![semantic_version, Json(code), parameters, is_cumulative])
        .map(CheckpointId)?;
    for mark in inputs {
        let values = params![id, mark.dataset, mark.handle, mark.position.snapshot, mark.is_bound];
        execute(db, "INSERT INTO checkpoint_inputs VALUES (?, ?, ?, ?, ?)", values)?;
    }
    Ok(id)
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
