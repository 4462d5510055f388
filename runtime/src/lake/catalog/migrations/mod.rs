//! The catalog's format versions, and the steps from each to the next.
//!
//! The rest of the catalog's code knows only the present format. A catalog in an older one is read
//! through a migrated copy in memory, and its file is migrated by the first write.

use std::path::Path;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, TransactionBehavior};

use super::sqlite::Sql;
use crate::error::{Result, bail};

/// The step at index `n` takes format `n + 1` to the next. A released step never changes.
const STEPS: [&str; 1] = [include_str!("to-2.sql")];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::lake) struct FormatVersion(pub usize);

impl FormatVersion {
    pub const FIRST: Self = Self(1);
    pub const PRESENT: Self = Self(STEPS.len() + 1);

    pub(super) fn of(db: &Connection) -> Result<Self> {
        db.pragma_query_value(None, "user_version", |row| row.get(0)).map(Self).sql()?.require_readable()
    }

    pub fn require_readable(self) -> Result<Self> {
        if self > Self::PRESENT {
            bail!(
                Unsupported,
                "it has format version {}, and this program reads up to {}; rebuild the program with a newer `lakeform`",
                self.0,
                Self::PRESENT.0
            );
        }
        if self < Self::FIRST {
            bail!(Damaged, "the catalog has no format version; restore it from a backup");
        }
        Ok(self)
    }
}

/// Takes every step in one transaction, so a kill leaves the old format or the present one.
pub(super) fn migrate(db: &mut Connection) -> Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate).sql()?;
    for step in &STEPS[FormatVersion::of(&transaction)?.0 - 1..] {
        transaction.execute_batch(step).sql()?;
    }
    transaction.pragma_update(None, "user_version", FormatVersion::PRESENT.0).sql()?;
    transaction.commit().sql()
}

pub(super) fn copy_to_file(db: &Connection, path: &Path) -> Result<()> {
    let mut file = Connection::open(path).sql()?;
    copy(db, &mut file)?;
    file.close().map_err(|(_, cause)| cause).sql()
}

fn copy(from: &Connection, to: &mut Connection) -> Result<()> {
    // All the pages in one step, so that they are of one state.
    match Backup::new(from, to).and_then(|backup| backup.step(-1)).sql()? {
        StepResult::Done => Ok(()),
        _ => bail!(Busy, "another program has locked the catalog; close it, and try again"),
    }
}

/// What a catalog in an older format would hold once migrated.
pub(super) struct MigratedCopy {
    pub db: Connection,
    /// SQLite's count, which differs once another connection has written the file.
    data_version: i64,
}

impl MigratedCopy {
    /// `None` if `file` is in the present format. An `earlier` copy is kept unless the file has changed.
    pub fn of(file: &Connection, earlier: &mut Option<Self>) -> Result<Option<Self>> {
        // Read first: a write that comes before the copy is made then only causes another copy.
        let data_version = file.pragma_query_value(None, "data_version", |row| row.get(0)).sql()?;
        if let Some(unchanged) = earlier.take_if(|earlier| earlier.data_version == data_version) {
            return Ok(Some(unchanged));
        }
        if FormatVersion::of(file)? == FormatVersion::PRESENT {
            return Ok(None);
        }
        let mut db = Connection::open_in_memory().sql()?;
        copy(file, &mut db)?;
        migrate(&mut db)?;
        Ok(Some(Self { db, data_version }))
    }
}
