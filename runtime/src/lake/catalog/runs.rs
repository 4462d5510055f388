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
