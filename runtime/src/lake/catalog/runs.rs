//! The build log.

use rusqlite::{Connection, params};

use super::values::Json;
use super::{execute, rows};
use crate::error::Result;
use crate::handle::Branch;
use crate::store::RunRecord;

pub fn insert(db: &Connection, branch: &Branch, run: &RunRecord) -> Result<()> {
    let sql = "INSERT INTO runs (branch, transform, record) VALUES (?, ?, ?)";
    execute(db, sql, params![branch, run.transform, Json(run)]).map(drop)
}

pub fn latest(
    db: &Connection,
    branch: &Branch,
    transform: Option<&str>,
    limit: usize,
) -> Result<Vec<RunRecord>> {
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    let read = |row: &rusqlite::Row| Ok(row.get::<_, Json<RunRecord>>(0)?.0);
    match transform {
        Some(transform) => {
            let sql = "SELECT record FROM runs WHERE branch = ? AND transform = ? ORDER BY id DESC LIMIT ?";
            rows(db, sql, params![branch, transform, limit], read)
        }
        None => rows(
            db,
            "SELECT record FROM runs WHERE +branch = ? ORDER BY id DESC LIMIT ?",
            params![branch, limit],
            read,
        ),
    }
}

/// Takes the error and the warnings, which may show rows, out of each run that `is_chosen`. Returns how many.
pub fn erase_messages(db: &Connection, is_chosen: impl Fn(&RunRecord) -> bool) -> Result<u64> {
    const ERASED: &str = "a vacuum has erased this message, which could show deleted rows";
    let sql =
        "SELECT id, record FROM runs WHERE record ->> 'error' <> ?1 OR record ->> '$.warnings[0]' <> ?1";
    let mut erased = 0;
    for (id, Json(mut run)) in rows(db, sql, [ERASED], |row| <(i64, Json<RunRecord>)>::try_from(row))? {
        if is_chosen(&run) {
            run.error.iter_mut().chain(&mut run.warnings).for_each(|message| ERASED.clone_into(message));
            execute(db, "UPDATE runs SET record = ? WHERE id = ?", params![Json(run), id])?;
            erased += 1;
        }
    }
    Ok(erased)
}
