//! Where each dataset stands on each branch.

use rusqlite::{Connection, params};

use super::snapshots::{self, Snapshot};
use super::values::{Instant, Json};
use super::{execute, row, rows};
use crate::digest::Fingerprint;
use crate::error::Result;
use crate::handle::{Branch, Handle, SnapshotId};
use crate::store::{DatasetId, DatasetKind, DatasetSummary};

/// Each dataset with its head on the branch `?1`, or else on the trunk.
const VISIBLE: &str = "datasets JOIN heads ON heads.dataset = datasets.id AND dropped_at IS NULL
    AND heads.branch = coalesce((SELECT branch FROM heads WHERE dataset = datasets.id AND branch = ?1), 'main')";

pub struct Head {
    pub dataset: DatasetId,
    pub snapshot: Option<Snapshot>,
    pub checkpoint: Option<i64>,
}

/// What was last loaded from `data/`.
pub(crate) struct Seed {
    pub file: Fingerprint,
    pub data: SnapshotId,
}

pub fn find(db: &Connection, branch: &Branch, handle: &Handle) -> Result<Option<Head>> {
    let sql = format!("SELECT datasets.id, snapshot, checkpoint FROM {VISIBLE} WHERE handle = ?2");
    let found = row(db, &sql, params![branch, handle], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let Some((dataset, snapshot, checkpoint)): Option<(_, Option<SnapshotId>, _)> = found else {
        return Ok(None);
    };
    Ok(Some(Head { dataset, snapshot: snapshot.map(|id| snapshots::load(db, id)).transpose()?, checkpoint }))
}

pub fn seed(db: &Connection, branch: &Branch, handle: &Handle) -> Result<Option<Seed>> {
    let sql =
        format!("SELECT seed_file, seed_data FROM {VISIBLE} WHERE handle = ?2 AND seed_file IS NOT NULL");
    row(db, &sql, params![branch, handle], |row| {
        Ok(Seed { file: row.get::<_, Json<_>>(0)?.0, data: row.get(1)? })
    })
}

pub fn summaries(db: &Connection, branch: &Branch) -> Result<Vec<DatasetSummary>> {
    let sql = format!(
        "SELECT handle, kind, rows, files, bytes, created_at FROM {VISIBLE}
         JOIN snapshots ON snapshots.id = heads.snapshot ORDER BY handle"
    );
    rows(db, &sql, [branch], |row| {
        let kind = row.get(1)?;
        Ok(DatasetSummary {
            handle: row.get(0)?,
            kind,
            rows: if kind == DatasetKind::Table { row.get(2)? } else { None },
            files: row.get(3)?,
            bytes: row.get(4)?,
            updated_at: Some(row.get::<_, Instant>(5)?.0),
        })
    })
}

pub fn branches(db: &Connection, of: Option<&DatasetId>) -> Result<Vec<Branch>> {
    let sql = "SELECT DISTINCT branch FROM heads WHERE branch <> 'main' AND dataset = coalesce(?, dataset) ORDER BY branch";
    rows(db, sql, [of], |row| row.get(0))
}

pub fn advance(
    db: &Connection,
    branch: &Branch,
    dataset: &DatasetId,
    snapshot: Option<SnapshotId>,
    checkpoint: Option<i64>,
) -> Result<()> {
    let sql = "INSERT INTO heads
               SELECT ?1, ?2, ?3, ?4, trunk.snapshot, trunk.checkpoint, trunk.seed_file, trunk.seed_data
               FROM (SELECT 1) LEFT JOIN heads AS trunk ON trunk.dataset = ?2 AND trunk.branch = 'main' WHERE true
               ON CONFLICT DO UPDATE SET snapshot = ?3, checkpoint = ?4";
    execute(db, sql, params![branch, dataset, snapshot, checkpoint]).map(drop)
}

/// Records that the head's data is what `file` gave.
pub fn mark_seeded(db: &Connection, branch: &Branch, dataset: &DatasetId, file: &Fingerprint) -> Result<()> {
    let sql =
        "UPDATE heads SET seed_file = ?, seed_data = (SELECT data FROM snapshots WHERE id = heads.snapshot)
               WHERE dataset = ? AND branch = ?";
    execute(db, sql, params![Json(file), dataset, branch]).map(drop)
}
