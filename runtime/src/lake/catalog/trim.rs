//! Takes old entries out of the build log and the history. Only this deletes moves, checkpoints and snapshots.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::checkpoints::READS_THE_PAST;
use super::moves::TRIMMED;
use super::snapshots::FOLLOWS;
use super::values::{Instant, damaged};
use super::{Transaction, execute, params, rows};
use crate::error::Result;
use crate::handle::SnapshotId;
use crate::store::{CheckpointId, MoveId, Operation};

#[derive(Serialize)]
pub(crate) struct Trimmed {
    pub runs: u64,
    pub snapshots: u64,
}

/// Every `ordering` that some snapshot can still be read in.
const READABLE: &str = "SELECT coalesce(ordering, data) FROM snapshots WHERE expired_at IS NULL";

/// The caller has put off checking foreign keys, since SQLite would scan a table for each row that goes.
pub fn before(db: &dyn Transaction, cutoff: DateTime<Utc>) -> Result<Trimmed> {
    // `status` reads each transform's last run.
    let sql = "SELECT id, json_extract(record, '$.started_at') FROM runs
               WHERE id NOT IN (SELECT max(id) FROM runs GROUP BY branch, transform)";
    let mut old = rows(db, sql, params![], |row| {
        Ok((row.get::<i64>(0)?, row.get::<String>(1)?.parse::<DateTime<Utc>>().map_err(damaged)?))
    })?;
    old.retain(|(_, started_at)| started_at.timestamp_millis() <= cutoff.timestamp_millis());
    old.iter().try_for_each(|(id, _)| execute(db, "DELETE FROM runs WHERE id = ?", params![id]))?;
    let runs = old.len() as u64;
    trim_moves(db, cutoff)?;
    for (table, id) in
        [("checkpoint_inputs", "checkpoint"), ("checkpoint_outputs", "checkpoint"), ("checkpoints", "id")]
    {
        execute(
            db,
            &format!(
                "DELETE FROM {table} WHERE {id} NOT IN (SELECT checkpoint FROM moves WHERE checkpoint NOTNULL)"
            ),
            params![],
        )?;
    }
    let snapshots = trim_snapshots(db, cutoff)?;
    let sql = "DELETE FROM schemas WHERE id NOT IN (
                   SELECT schema FROM snapshots WHERE schema NOTNULL UNION SELECT schema FROM files WHERE schema NOTNULL)";
    execute(db, sql, params![])?;
    Ok(Trimmed { runs, snapshots })
}

struct PastMove {
    id: MoveId,
    previous: Option<MoveId>,
    checkpoint: Option<CheckpointId>,
    is_head: bool,
    /// Whether a rollback could give its rows again.
    is_readable: bool,
    /// Whether its snapshot, and all that its run read, are from before the cutoff.
    is_old: bool,
    /// Whether it has the rows of the move before it, and no input can go back, or has gone, to between the two.
    supersedes_previous: bool,
}

/// Oldest first.
fn past_moves(db: &dyn Transaction, cutoff: DateTime<Utc>) -> Result<Vec<PastMove>> {
    let sql = format!(
        "WITH readable AS MATERIALIZED ({READABLE}),
         undoings AS MATERIALIZED (SELECT dataset, id, restores FROM snapshots WHERE operation = 'rollback'),
         marks AS NOT MATERIALIZED (
             SELECT checkpoint, snapshots.dataset, snapshot, created_at, coalesce(ordering, data) AS ordering
             FROM checkpoint_inputs JOIN snapshots ON id = snapshot)
         SELECT move.id, move.previous, move.checkpoint, move.id IN (SELECT move FROM heads),
             coalesce(own.ordering, own.data, 0) IN (SELECT * FROM readable),
             coalesce(own.created_at, 0) <= ?1
                 AND NOT EXISTS (SELECT 1 FROM marks WHERE checkpoint = move.checkpoint AND created_at > ?1),
             (move.snapshot IS NOT DISTINCT FROM earlier.snapshot
                 OR (coalesce(own.ordering, own.data) IS NOT DISTINCT FROM coalesce(left_.ordering, left_.data)
                     AND left_.expired_at NOTNULL))
                 AND NOT EXISTS (
                     SELECT 1 FROM marks WHERE checkpoint = move.checkpoint
                     AND (ordering IN (SELECT * FROM readable) OR EXISTS (
                         SELECT 1 FROM undoings WHERE undoings.dataset = marks.dataset
                         AND marks.snapshot > coalesce(undoings.restores, 0) AND marks.snapshot < undoings.id))
                     AND snapshot NOT IN (SELECT snapshot FROM checkpoint_inputs WHERE checkpoint = earlier.checkpoint))
         FROM moves AS move LEFT JOIN snapshots AS own ON own.id = move.snapshot
         LEFT JOIN moves AS earlier ON earlier.id = move.previous LEFT JOIN snapshots AS left_ ON left_.id = earlier.snapshot
         WHERE move.id <> ?2 ORDER BY move.id"
    );
    rows(db, &sql, params![Instant(cutoff), TRIMMED], |row| {
        let (id, previous, checkpoint, is_head, is_readable, is_old, supersedes_previous) = row.try_into()?;
        Ok(PastMove { id, previous, checkpoint, is_head, is_readable, is_old, supersedes_previous })
    })
}

/// Takes the start of each head's past, up to the first state that a rollback could want.
fn trim_moves(db: &dyn Transaction, cutoff: DateTime<Utc>) -> Result<()> {
    let moves = past_moves(db, cutoff)?;
    let mut followers: HashMap<MoveId, Vec<&PastMove>> = HashMap::new();
    for state in moves.iter().rev() {
        if let Some(previous) = state.previous.filter(|_| state.is_head || followers.contains_key(&state.id))
        {
            followers.entry(previous).or_default().push(state);
        }
    }
    let next = |state: &PastMove| followers.get(&state.id).into_iter().flatten();
    let is_wanted = |state: &&PastMove| {
        state.is_head
            || next(state).any(|next| !next.is_old || (state.is_readable && !next.supersedes_previous))
    };
    // A run's outputs go back together.
    let wanted_runs: HashSet<CheckpointId> =
        moves.iter().filter(is_wanted).filter_map(|state| state.checkpoint).collect();
    let mut kept = HashSet::new();
    for state in &moves {
        let is_tied = state.checkpoint.is_some_and(|run| wanted_runs.contains(&run));
        let follows_kept = state.previous.is_some_and(|previous| kept.contains(&previous));
        if is_wanted(&state) || (followers.contains_key(&state.id) && (is_tied || follows_kept)) {
            kept.insert(state.id);
        } else {
            execute(db, "DELETE FROM moves WHERE id = ?", params![state.id])?;
        }
    }
    execute(db, "INSERT INTO moves (id) VALUES (?) ON CONFLICT DO NOTHING", params![TRIMMED])?;
    for link in ["previous", "undo"] {
        execute(
            db,
            &format!("UPDATE moves SET {link} = ? WHERE {link} NOT IN (SELECT id FROM moves)"),
            params![TRIMMED],
        )?;
    }
    Ok(())
}

struct PastSnapshot {
    id: SnapshotId,
    parent: Option<SnapshotId>,
    /// As in `HistoryLink`.
    follows: Option<SnapshotId>,
    operation: Operation,
    has_imports: bool,
    is_needed: bool,
}

/// Newest first. A walk for `added` ends at the data of a readable snapshot or of an incremental run's
/// mark, and must meet every commit on its way. So must a vacuum's, down to where a branch forked. So all from the oldest such data on are needed.
fn past_snapshots(db: &dyn Transaction, cutoff: DateTime<Utc>) -> Result<Vec<PastSnapshot>> {
    let sql = &format!("WITH walked AS MATERIALIZED (
                   SELECT dataset, min(data) AS oldest FROM snapshots WHERE expired_at IS NULL OR id IN (
                       SELECT snapshot FROM checkpoint_inputs JOIN checkpoints ON id = checkpoint WHERE {READS_THE_PAST}
                       UNION SELECT fork FROM heads)
                   GROUP BY dataset)
               SELECT id, parent, {FOLLOWS}, operation, id IN (SELECT snapshot FROM imports),
                   coalesce(id >= oldest OR coalesce(retired_at, created_at) > ? OR id IN (
                       SELECT snapshot FROM moves UNION SELECT snapshot FROM files UNION SELECT snapshot FROM publications
                       UNION SELECT snapshot FROM checkpoint_inputs UNION SELECT snapshot FROM checkpoint_outputs
                       UNION SELECT fork FROM heads UNION SELECT seed_data FROM heads), false)
               FROM snapshots LEFT JOIN walked USING (dataset) ORDER BY id DESC");
    rows(db, sql, params![Instant(cutoff)], |row| {
        let (id, parent, follows, operation, has_imports, is_needed) = row.try_into()?;
        Ok(PastSnapshot { id, parent, follows, operation, has_imports, is_needed })
    })
}

fn trim_snapshots(db: &dyn Transaction, cutoff: DateTime<Utc>) -> Result<u64> {
    let mut snapshots = past_snapshots(db, cutoff)?;
    // An import is remembered until a replace takes its rows away.
    let builds_on =
        |snapshot: &PastSnapshot| snapshot.follows.filter(|_| snapshot.operation != Operation::Replace);
    let (mut built_on, mut restored) = (HashSet::new(), HashSet::new());
    for snapshot in &mut snapshots {
        let is_built_on = built_on.contains(&snapshot.id);
        snapshot.is_needed |= (is_built_on && snapshot.has_imports) || restored.contains(&snapshot.id);
        built_on.extend(builds_on(snapshot).filter(|_| snapshot.is_needed || is_built_on));
        restored.extend(
            snapshot.follows.filter(|_| snapshot.is_needed && snapshot.operation == Operation::Rollback),
        );
    }
    // For each that goes, the nearest one that it builds on and that stays.
    let mut gone: HashMap<SnapshotId, Option<SnapshotId>> = HashMap::new();
    for snapshot in snapshots.iter().rev() {
        let nearest = |id: Option<SnapshotId>| id.and_then(|id| gone.get(&id).copied().unwrap_or(Some(id)));
        if !snapshot.is_needed {
            execute(db, "DELETE FROM snapshots WHERE id = ?", params![snapshot.id])?;
            gone.insert(snapshot.id, nearest(builds_on(snapshot)));
        } else if nearest(snapshot.parent) != snapshot.parent {
            execute(
                db,
                "UPDATE snapshots SET parent = ? WHERE id = ?",
                params![nearest(snapshot.parent), snapshot.id],
            )?;
        }
    }
    execute(db, "DELETE FROM imports WHERE snapshot NOT IN (SELECT id FROM snapshots)", params![])?;
    Ok(gone.len() as u64)
}
