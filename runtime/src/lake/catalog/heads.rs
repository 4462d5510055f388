//! Where each dataset stands on each branch.

use std::collections::HashMap;

use super::moves::{self, Destination};
use super::snapshots::{self, Snapshot};
use super::values::{Instant, Json};
use super::{Transaction, among, branches, execute, params, row, rows};
use crate::error::Result;
use crate::handle::{Branch, Handle, SnapshotId};
use crate::store::{CheckpointId, DatasetId, DatasetKind, DatasetSummary, Loaded, MoveId};

/// Each dataset with its head on the branch `?1`, or else on the trunk.
const VISIBLE: &str = "datasets JOIN heads ON heads.dataset = datasets.id AND dropped_at IS NULL
    AND heads.branch = coalesce((SELECT branch FROM heads WHERE dataset = datasets.id AND branch = ?1), 'main')";

pub struct Head {
    pub dataset: DatasetId,
    pub snapshot: Option<Snapshot>,
    pub checkpoint: Option<CheckpointId>,
    pub last_move: MoveId,
}

/// What was last loaded, and the data that it gave.
pub(crate) struct Seed {
    pub loaded: Loaded,
    pub data: SnapshotId,
}

impl Seed {
    /// A rollback or a `delete` counts as what a file gave, so that the file is not loaded again. A source's next pull
    /// builds on its rows, so it must know that they were changed.
    pub fn of_file(self) -> Option<Self> {
        matches!(self.loaded, Loaded::File(_)).then_some(self)
    }
}

pub fn find(db: &dyn Transaction, branch: &Branch, handle: &Handle) -> Result<Option<Head>> {
    Ok(find_all(db, branch, std::slice::from_ref(handle))?.remove(handle))
}

/// In one query, however many there are.
pub fn find_all(db: &dyn Transaction, branch: &Branch, handles: &[Handle]) -> Result<HashMap<Handle, Head>> {
    let sql = format!(
        "SELECT {}, handle, datasets.id, heads.snapshot, checkpoint, move FROM {VISIBLE}
         LEFT JOIN snapshots ON snapshots.id = heads.snapshot LEFT JOIN schemas ON schemas.id = schema
         WHERE handle IN (VALUES ..)",
        snapshots::COLUMNS
    );
    let own = snapshots::COLUMN_COUNT;
    let found = among(db, &sql, params![branch], handles, |row| {
        let snapshot = |id| snapshots::read(row)?.ok_or_else(|| snapshots::lost(id));
        let head = Head {
            dataset: row.get(own + 1)?,
            snapshot: row.get::<Option<SnapshotId>>(own + 2)?.map(snapshot).transpose()?,
            checkpoint: row.get(own + 3)?,
            last_move: row.get(own + 4)?,
        };
        Ok((row.get(own)?, head))
    })?;
    Ok(found.into_iter().collect())
}

/// Whether the branch has a head of its own there.
pub fn is_own(db: &dyn Transaction, branch: &Branch, dataset: &DatasetId) -> Result<bool> {
    let sql = "SELECT 1 FROM heads WHERE dataset = ? AND branch = ?";
    Ok(row(db, sql, params![dataset, branch], |_| Ok(()))?.is_some())
}

/// Every dataset that a branch sees, sorted.
pub fn handles(db: &dyn Transaction, branch: &Branch) -> Result<Vec<Handle>> {
    rows(db, &format!("SELECT handle FROM {VISIBLE} ORDER BY handle"), params![branch], |row| row.get(0))
}

/// The datasets that a run left as they are.
pub fn built(db: &dyn Transaction, branch: &Branch) -> Result<Vec<Handle>> {
    let sql = format!(
        "SELECT handle FROM {VISIBLE} WHERE checkpoint IS NOT NULL AND snapshot IS NOT NULL ORDER BY handle"
    );
    rows(db, &sql, params![branch], |row| row.get(0))
}

pub fn seed(db: &dyn Transaction, branch: &Branch, handle: &Handle) -> Result<Option<Seed>> {
    let sql =
        format!("SELECT seed_file, seed_data FROM {VISIBLE} WHERE handle = ?2 AND seed_file IS NOT NULL");
    row(db, &sql, params![branch, handle], |row| {
        Ok(Seed { loaded: row.get::<Json<_>>(0)?.0, data: row.get(1)? })
    })
}

pub fn summaries(db: &dyn Transaction, branch: &Branch) -> Result<Vec<DatasetSummary>> {
    let sql = format!(
        "SELECT handle, kind, rows, files, bytes, created_at FROM {VISIBLE}
         JOIN snapshots ON snapshots.id = heads.snapshot ORDER BY handle"
    );
    rows(db, &sql, params![branch], |row| {
        let kind = row.get(1)?;
        Ok(DatasetSummary {
            handle: row.get(0)?,
            kind,
            rows: if kind == DatasetKind::Table { row.get(2)? } else { None },
            files: row.get(3)?,
            bytes: row.get(4)?,
            updated_at: Some(row.get::<Instant>(5)?.0),
        })
    })
}

/// `from` is the head that the branch sees, which may be the trunk's, or one that the trunk has left.
pub fn advance(
    db: &dyn Transaction,
    branch: &Branch,
    dataset: &DatasetId,
    from: Option<&Head>,
    to: &Destination,
) -> Result<()> {
    let id = moves::insert(db, from.map(|from| from.last_move), to)?;
    let left = from.and_then(|from| from.snapshot.as_ref()).map(|left| left.id);
    if left != to.snapshot {
        execute(db, "UPDATE snapshots SET retired_at = ? WHERE id = ?", params![Instant(db.now()), left])?;
    }
    if !branch.is_trunk() {
        branches::create(db, branch)?;
    }
    let sql = "INSERT INTO heads SELECT ?1, ?2, ?3, ?4, ?5, ?6, trunk.seed_file, trunk.seed_data
               FROM (SELECT 1) AS one LEFT JOIN heads AS trunk ON trunk.dataset = ?2 AND trunk.branch = 'main' WHERE true
               ON CONFLICT (dataset, branch) DO UPDATE SET move = ?3, snapshot = ?4, checkpoint = ?5";
    execute(db, sql, params![branch, dataset, id, to.snapshot, to.checkpoint, left])
}

/// Records that the head's data is what `file` gave.
pub fn mark_seeded(db: &dyn Transaction, branch: &Branch, dataset: &DatasetId, file: &Loaded) -> Result<()> {
    let sql =
        "UPDATE heads SET seed_file = ?, seed_data = (SELECT data FROM snapshots WHERE id = heads.snapshot)
               WHERE dataset = ? AND branch = ?";
    execute(db, sql, params![Json(file), dataset, branch])
}
