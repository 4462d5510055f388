//! The queries over the whole catalog that a vacuum and an audit make.

use std::collections::{BTreeMap, HashMap};
use std::ops::{Range, RangeInclusive};

use chrono::{DateTime, Utc};

use super::checkpoints::READS_THE_PAST;
use super::ids::{FileId, LineId};
use super::values::{Instant, Json};
use super::{Transaction, execute, params, row, rows};
use crate::error::{Result, error};
use crate::handle::{Branch, Handle, SnapshotId};
use crate::store::{Code, DatasetId, FeedPace};

/// A snapshot that can still be read.
pub struct Unexpired {
    pub id: SnapshotId,
    pub dataset: DatasetId,
    pub line: LineId,
    pub is_head: bool,
    /// When it was last a head.
    pub retired_at: DateTime<Utc>,
}

/// Oldest first.
pub fn unexpired(db: &dyn Transaction) -> Result<Vec<Unexpired>> {
    let sql = "SELECT id, dataset, line, id IN (SELECT snapshot FROM heads WHERE snapshot IS NOT NULL),
                      coalesce(retired_at, created_at)
               FROM snapshots WHERE expired_at IS NULL ORDER BY id";
    rows(db, sql, params![], |row| {
        let (id, dataset, line, is_head, Instant(retired_at)) = row.try_into()?;
        Ok(Unexpired { id, dataset, line, is_head, retired_at })
    })
}

/// With those that were dropped.
pub fn names(db: &dyn Transaction) -> Result<HashMap<DatasetId, Handle>> {
    Ok(rows(db, "SELECT id, handle FROM datasets", params![], |row| row.try_into())?.into_iter().collect())
}

/// Where the next run of an incremental transform will go on from, in one input.
pub struct ResumePoint {
    pub output: Handle,
    pub branch: Branch,
    pub input: DatasetId,
    pub snapshot: SnapshotId,
    pub follows_feed: Option<FeedPace>,
}

pub fn resume_points(db: &dyn Transaction) -> Result<Vec<ResumePoint>> {
    let sql = &format!(
        "SELECT min(datasets.handle), branch, mark.dataset, mark.snapshot, code
               FROM heads JOIN datasets ON datasets.id = heads.dataset
               JOIN checkpoints ON checkpoints.id = heads.checkpoint AND {READS_THE_PAST}
               JOIN checkpoint_inputs AS mark ON mark.checkpoint = heads.checkpoint AND is_bound = 1
               GROUP BY heads.checkpoint, branch, mark.dataset, mark.snapshot, code ORDER BY 1, 2"
    );
    rows(db, sql, params![], |row| {
        let (output, branch, input, snapshot, Json(Code { follows_feed, .. })) = row.try_into()?;
        Ok(ResumePoint { output, branch, input, snapshot, follows_feed })
    })
}

/// Makes the datasets that were dropped by then unrecoverable, and returns them.
pub fn purge_dropped(db: &dyn Transaction, by: DateTime<Utc>) -> Result<Vec<DatasetId>> {
    let sql = "UPDATE datasets SET declared_kind = NULL WHERE dropped_at <= ?
               AND (declared_kind IS NOT NULL OR EXISTS (SELECT 1 FROM heads WHERE dataset = id)) RETURNING id";
    let purged: Vec<DatasetId> = rows(db, sql, params![Instant(by)], |row| row.get(0))?;
    for dataset in &purged {
        execute(db, "DELETE FROM heads WHERE dataset = ?", params![dataset])?;
    }
    Ok(purged)
}

pub fn expire(db: &dyn Transaction, snapshot: SnapshotId) -> Result<()> {
    execute(db, "UPDATE snapshots SET expired_at = ? WHERE id = ?", params![Instant(db.now()), snapshot])
}

/// A file's stay in a line.
pub struct Membership {
    pub file: FileId,
    pub path: String,
    pub bytes: u64,
    pub dataset: DatasetId,
    pub line: LineId,
    pub snapshots: Range<SnapshotId>,
}

pub fn memberships(db: &dyn Transaction) -> Result<Vec<Membership>> {
    rows(
        db,
        "SELECT file, path, files.bytes, dataset, members.line, added_in, removed_in
         FROM members JOIN files ON files.id = file JOIN snapshots ON snapshots.id = snapshot",
        params![],
        |row| {
            let (file, path, bytes, dataset, line, added_in, removed_in) = row.try_into()?;
            Ok(Membership { file, path, bytes, dataset, line, snapshots: added_in..removed_in })
        },
    )
}

pub fn end_membership(db: &dyn Transaction, ended: &Membership) -> Result<()> {
    let sql = "DELETE FROM members WHERE line = ? AND removed_in = ? AND file = ?";
    execute(db, sql, params![ended.line, ended.snapshots.end, ended.file])
}

/// Forgets the records that are in no snapshot, and returns the paths and sizes of the files that have no other.
pub fn forget_unused_files(db: &dyn Transaction) -> Result<Vec<(String, u64)>> {
    let mut forgotten = BTreeMap::new();
    for unused in [
        "role <> 'deletes' AND NOT EXISTS (SELECT 1 FROM members WHERE file = id)",
        "role = 'deletes' AND id NOT IN (SELECT deletes FROM files WHERE deletes NOTNULL)",
    ] {
        let sql = format!("DELETE FROM files WHERE {unused} RETURNING path, bytes");
        forgotten.extend(rows(db, &sql, params![], |row| <(String, u64)>::try_from(row))?);
    }
    paths(db)?.iter().for_each(|path| _ = forgotten.remove(path));
    Ok(forgotten.into_iter().collect())
}

/// The dataset that a file was written to.
pub fn dataset_of(db: &dyn Transaction, file: FileId) -> Result<DatasetId> {
    let sql = "SELECT dataset FROM files JOIN snapshots ON snapshots.id = snapshot WHERE files.id = ?";
    row(db, sql, params![file], |row| row.get(0))?
        .ok_or_else(|| error!(Damaged, "the catalog has a file of no snapshot; restore it from a backup"))
}

/// Whether any of these snapshots, of the dataset that the last is of, has the file.
pub fn is_in_any(db: &dyn Transaction, file: FileId, snapshots: &RangeInclusive<SnapshotId>) -> Result<bool> {
    let sql = "SELECT 1 FROM members JOIN snapshots ON snapshots.line = members.line AND added_in <= id AND id < removed_in
               WHERE file = ?1 AND id BETWEEN ?2 AND ?3 AND dataset = (SELECT dataset FROM snapshots WHERE id = ?3) LIMIT 1";
    Ok(row(db, sql, params![file, snapshots.start(), snapshots.end()], |_| Ok(()))?.is_some())
}

pub fn heads(db: &dyn Transaction) -> Result<Vec<(DatasetId, Branch, SnapshotId)>> {
    rows(db, "SELECT dataset, branch, snapshot FROM heads WHERE snapshot NOTNULL", params![], |row| {
        row.try_into()
    })
}

/// The state of one input that an output's last run read.
pub struct Reading {
    pub output: DatasetId,
    pub branch: Branch,
    pub input: DatasetId,
    pub snapshot: SnapshotId,
    /// Whether the input has other rows by now, as the output's branch sees it.
    pub is_stale: bool,
}

pub fn readings(db: &dyn Transaction) -> Result<Vec<Reading>> {
    let sql = "SELECT heads.dataset, heads.branch, mark.dataset, mark.snapshot, seen.data IS DISTINCT FROM (
                   SELECT data FROM heads AS input JOIN snapshots ON id = input.snapshot
                   WHERE input.dataset = mark.dataset AND input.branch IN (heads.branch, 'main')
                   ORDER BY input.branch = 'main' LIMIT 1)
               FROM heads JOIN checkpoint_inputs AS mark USING (checkpoint) JOIN snapshots AS seen ON seen.id = mark.snapshot";
    rows(db, sql, params![], |row| {
        let (output, branch, input, snapshot, is_stale) = row.try_into()?;
        Ok(Reading { output, branch, input, snapshot, is_stale })
    })
}

/// The datasets in which some file has deletes.
pub fn with_deletes(db: &dyn Transaction) -> Result<Vec<Handle>> {
    let sql = "SELECT DISTINCT handle FROM files JOIN snapshots ON snapshots.id = snapshot
               JOIN datasets ON datasets.id = dataset WHERE deletes NOTNULL";
    rows(db, sql, params![], |row| row.get(0))
}

pub fn paths(db: &dyn Transaction) -> Result<Vec<String>> {
    rows(db, "SELECT path FROM files", params![], |row| row.get(0))
}

/// A file's dataset, and whether a head has the file. `None` once a vacuum has taken it.
pub fn owner(db: &dyn Transaction, file: FileId) -> Result<Option<(Handle, bool)>> {
    let sql = "SELECT handle, EXISTS (
                   SELECT 1 FROM heads JOIN snapshots AS head ON head.id = heads.snapshot
                   JOIN members ON members.line = head.line AND added_in <= head.id AND head.id < removed_in
                   JOIN files AS member ON member.id = file
                   WHERE heads.dataset = datasets.id AND (member.path = files.path OR member.deletes = files.id))
               FROM files JOIN snapshots ON snapshots.id = files.snapshot JOIN datasets ON datasets.id = dataset
               WHERE files.id = ?";
    row(db, sql, params![file], |row| row.try_into())
}

/// What is wrong with the catalog itself.
pub fn inconsistencies(db: &dyn Transaction) -> Result<Vec<String>> {
    let mut found = db.faults()?;
    let sql = "SELECT DISTINCT 'snapshot ' || head.id || ' of `' || handle || '` does not have the files and rows that it states'
               FROM heads JOIN datasets ON datasets.id = heads.dataset JOIN snapshots AS head ON head.id = heads.snapshot
               WHERE head.expired_at IS NOT NULL OR (head.files, head.rows) <> (
                   SELECT count(*), coalesce(sum(rows), 0) FROM members JOIN files ON files.id = file
                   WHERE role = 'data' AND members.line = head.line AND added_in <= head.id AND head.id < removed_in)";
    found.extend(rows(db, sql, params![], |row| row.get::<String>(0))?);
    Ok(found)
}
