//! Branches, and the datasets that each has written.
//!
//! A head is idle if it still has the trunk's snapshot from which it forked, as after a run that changed nothing.

use chrono::{DateTime, Utc};

use super::values::Instant;
use super::{Transaction, execute, params, rows};
use crate::error::Result;
use crate::handle::{Branch, Handle};
use crate::store::DatasetId;

pub fn create(db: &dyn Transaction, branch: &Branch) -> Result<()> {
    execute(
        db,
        "INSERT INTO branches VALUES (?, ?) ON CONFLICT DO NOTHING",
        params![branch, Instant(db.now())],
    )
}

/// Without the trunk.
pub fn all(db: &dyn Transaction) -> Result<Vec<(Branch, DateTime<Utc>)>> {
    rows(db, "SELECT name, created_at FROM branches ORDER BY name", params![], |row| {
        Ok((row.get(0)?, row.get::<Instant>(1)?.0))
    })
}

/// Without the trunk.
pub fn that_wrote(db: &dyn Transaction, dataset: &DatasetId) -> Result<Vec<Branch>> {
    rows(
        db,
        "SELECT branch FROM heads WHERE branch <> 'main' AND dataset = ? AND snapshot IS DISTINCT FROM fork ORDER BY branch",
        params![dataset],
        |row| row.get(0),
    )
}

/// A dataset that has a head on a branch.
pub struct OwnHead {
    pub handle: Handle,
    pub is_idle: bool,
    /// Whether its data or their order on the trunk have changed since the fork.
    pub is_conflict: bool,
}

pub fn own_heads(db: &dyn Transaction, branch: &Branch) -> Result<Vec<OwnHead>> {
    let sql = "SELECT handle, own.snapshot IS NOT DISTINCT FROM own.fork,
                      (SELECT coalesce(ordering, data) FROM snapshots WHERE id = own.fork)
                      IS DISTINCT FROM (SELECT coalesce(ordering, data) FROM snapshots WHERE id = trunk.snapshot)
               FROM heads AS own JOIN datasets ON datasets.id = own.dataset AND dropped_at IS NULL
               LEFT JOIN heads AS trunk ON trunk.dataset = own.dataset AND trunk.branch = 'main'
               WHERE own.branch = ? ORDER BY handle";
    rows(db, sql, params![branch], |row| {
        let (handle, is_idle, is_conflict) = row.try_into()?;
        Ok(OwnHead { handle, is_idle, is_conflict })
    })
}

/// As SQL: whether two snapshots have other rows, another order or other columns.
fn differ(one: &str, other: &str) -> String {
    let [in_rows, in_columns] = ["coalesce(ordering, data)", "schema"].map(|respect| {
        let of = |id| format!("(SELECT {respect} FROM snapshots WHERE id = {id})");
        format!("{} IS DISTINCT FROM {}", of(one), of(other))
    });
    format!("({in_rows} OR {in_columns})")
}

/// For a head that has just been written. If it is idle but the trunk has moved on, the write gave other rows than
/// the trunk has. With no fork it is not idle, so the branch keeps them, and it still stops a promotion.
pub fn keep_if_behind(db: &dyn Transaction, branch: &Branch, dataset: &DatasetId) -> Result<()> {
    let is_behind = differ("own.fork", "(SELECT snapshot FROM heads WHERE dataset = ?2 AND branch = 'main')");
    let sql = &format!(
        "UPDATE heads AS own SET fork = NULL
         WHERE branch = ?1 AND branch <> 'main' AND dataset = ?2 AND snapshot IS NOT DISTINCT FROM fork AND {is_behind}"
    );
    execute(db, sql, params![branch, dataset])
}

/// Lets branches read the trunk again where it has moved on from their idle heads. The outputs of one run
/// share its checkpoint, so they go together, and only if all are idle. An incremental run that read the
/// branch's own rows could not go on from the trunk's checkpoint, so its heads stay.
pub fn release_idle_heads(db: &dyn Transaction) -> Result<()> {
    let is_behind = differ("own.fork", "trunk.snapshot");
    let sql = &format!(
        "WITH own AS MATERIALIZED (
             SELECT own.branch, own.dataset, coalesce(CAST(own.checkpoint AS TEXT), own.dataset) AS run,
                    own.snapshot IS NOT DISTINCT FROM own.fork AND NOT EXISTS (
                        SELECT 1 FROM checkpoints JOIN checkpoint_inputs AS mark ON mark.checkpoint = id
                        JOIN heads AS input ON input.dataset = mark.dataset AND input.branch = own.branch
                        WHERE id = own.checkpoint AND semantic_version IS NOT NULL
                        AND input.snapshot IS DISTINCT FROM input.fork
                    ) AS is_idle,
                    {is_behind} AS is_behind
             FROM branches CROSS JOIN heads AS own
             LEFT JOIN heads AS trunk ON trunk.dataset = own.dataset AND trunk.branch = 'main'
             WHERE own.branch = branches.name)
         DELETE FROM heads WHERE (dataset, branch) IN (
             SELECT dataset, branch FROM own WHERE (branch, run) IN (
                 SELECT branch, run FROM own GROUP BY branch, run
                 HAVING count(*) FILTER (WHERE NOT is_idle) = 0 AND count(*) FILTER (WHERE is_behind) > 0))"
    );
    execute(db, sql, params![])
}

/// Makes the branch's heads and build log the trunk's, and ends the branch.
pub fn promote(db: &dyn Transaction, branch: &Branch) -> Result<()> {
    let own =
        "SELECT dataset FROM heads JOIN datasets ON id = dataset WHERE branch = ?1 AND dropped_at IS NULL";
    let replaced = format!("FROM heads WHERE branch = 'main' AND dataset IN ({own})");
    execute(
        db,
        &format!("UPDATE snapshots SET retired_at = ?2 WHERE id IN (SELECT snapshot {replaced})"),
        params![branch, Instant(db.now())],
    )?;
    execute(db, &format!("DELETE {replaced}"), params![branch])?;
    execute(
        db,
        &format!("UPDATE heads SET branch = 'main' WHERE branch = ?1 AND dataset IN ({own})"),
        params![branch],
    )?;
    execute(db, "UPDATE runs SET branch = 'main' WHERE branch = ?", params![branch])?;
    delete(db, branch)?;
    release_idle_heads(db)
}

pub fn delete(db: &dyn Transaction, branch: &Branch) -> Result<()> {
    let sql =
        "UPDATE snapshots SET retired_at = ?2 WHERE id IN (SELECT snapshot FROM heads WHERE branch = ?1)";
    execute(db, sql, params![branch, Instant(db.now())])?;
    execute(db, "DELETE FROM heads WHERE branch = ?", params![branch])?;
    execute(db, "DELETE FROM runs WHERE branch = ?", params![branch])?;
    execute(db, "DELETE FROM branches WHERE name = ?", params![branch])
}
