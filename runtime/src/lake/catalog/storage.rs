//! Where the data files are kept, if not beside the catalog.

use rusqlite::{Connection, params};

use super::{execute, row};
use crate::disk;
use crate::error::Result;

/// The URL, and the lake's own folder under it, so that lakes which share one never vacuum each other's files.
pub fn find(db: &Connection) -> Result<Option<(String, String)>> {
    row(db, "SELECT url, id FROM storage", [], |row| row.try_into())
}

/// Does nothing once the lake has a data file.
pub fn choose(db: &Connection, url: &str) -> Result<()> {
    let has_files = row(db, "SELECT 1 FROM files LIMIT 1", [], |_| Ok(()))?.is_some();
    if !has_files {
        execute(db, "DELETE FROM storage", [])?;
        execute(db, "INSERT INTO storage VALUES (?, ?)", params![url, disk::unique_name()])?;
    }
    Ok(())
}
