//! The build log.

use super::values::{Json, Row};
use super::{Numbered, Transaction, among, execute, params, rows};
use crate::error::Result;
use crate::handle::Branch;
use crate::store::RunRecord;

pub fn insert(db: &dyn Transaction, branch: &Branch, run: &RunRecord) -> Result<()> {
    let sql = "INSERT INTO runs (id, branch, transform, record) VALUES (?, ?, ?, ?)";
    execute(db, sql, params![db.next_id(Numbered::Runs)?, branch, run.transform, Json(run)])
}

pub fn latest(
    db: &dyn Transaction,
    branch: &Branch,
    transform: Option<&str>,
    limit: usize,
) -> Result<Vec<RunRecord>> {
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    let read = |row: &Row| Ok(row.get::<Json<RunRecord>>(0)?.0);
    match transform {
        Some(transform) => {
            let sql = "SELECT record FROM runs WHERE branch = ? AND transform = ? ORDER BY id DESC LIMIT ?";
            rows(db, sql, params![branch, transform, limit], read)
        }
        // The `||` keeps SQLite from an index that would make it sort every run.
        None => rows(
            db,
            "SELECT record FROM runs WHERE branch || '' = ? ORDER BY id DESC LIMIT ?",
            params![branch, limit],
            read,
        ),
    }
}

/// The last run of each of these transforms that has run.
pub fn last_of_each(db: &dyn Transaction, branch: &Branch, transforms: &[String]) -> Result<Vec<RunRecord>> {
    let sql = "SELECT (SELECT record FROM runs WHERE branch = ?1 AND transform = wanted.column1 ORDER BY id DESC LIMIT 1)
               FROM (VALUES ..) AS wanted";
    let found = among(db, sql, params![branch], transforms, |row| row.get::<Option<Json<RunRecord>>>(0))?;
    Ok(found.into_iter().flatten().map(|run| run.0).collect())
}

/// Takes the error and the warnings, which may show rows, out of each run that `is_chosen`. Returns how many.
pub fn erase_messages(db: &dyn Transaction, is_chosen: impl Fn(&RunRecord) -> bool) -> Result<u64> {
    const ERASED: &str = "a vacuum has erased this message, which could show deleted rows";
    let sql = "SELECT id, record FROM runs
               WHERE json_extract(record, '$.error') <> ? OR json_extract(record, '$.warnings') <> '[]'";
    let mut erased = 0;
    for (id, Json(mut run)) in rows(db, sql, params![ERASED], |row| <(i64, Json<RunRecord>)>::try_from(row))?
    {
        if run.error.iter().chain(&run.warnings).any(|message| message != ERASED) && is_chosen(&run) {
            run.error.iter_mut().chain(&mut run.warnings).for_each(|message| ERASED.clone_into(message));
            execute(db, "UPDATE runs SET record = ? WHERE id = ?", params![Json(run), id])?;
            erased += 1;
        }
    }
    Ok(erased)
}
