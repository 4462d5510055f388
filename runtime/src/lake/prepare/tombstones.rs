//! The files in which a table remembers the deletes that its merges have seen.

use std::path::Path;

use super::{NewFile, as_parts, new_part};
use crate::error::Result;
use crate::lake::catalog::files::{self, FileRecord, FileRole, StoredFile};
use crate::lake::{Lake, Snapshot};
use crate::store::{Part, scan_parts, write_parts};

/// Each merge reads them all, so this many are made one.
const MAX_FILES: usize = 16;

pub(super) fn of(lake: &Lake, snapshot: Option<&Snapshot>) -> Result<Vec<StoredFile>> {
    let read = |snapshot| lake.open.catalog.read(|db| files::members(db, snapshot, FileRole::Tombstones));
    snapshot.map_or(Ok(Vec::new()), read)
}

/// The files that go and those that come, as `new` joins the tombstones of `kept`.
pub(super) fn exchange(
    lake: &Lake,
    kept: Option<&Snapshot>,
    mut new: Vec<Part>,
    scratch: &Path,
) -> Result<(Vec<StoredFile>, Vec<NewFile>)> {
    let Some(schema) = new.last().map(|part| part.schema.clone()) else {
        return Ok(Default::default());
    };
    let mut old = of(lake, kept)?;
    if old.len() < MAX_FILES {
        old.clear();
    } else {
        new = write_parts(scan_parts(&[as_parts(lake, &old)?, new].concat(), &schema)?, &schema, scratch)?;
    }
    let hidden = |file: NewFile| NewFile {
        record: FileRecord { role: FileRole::Tombstones, bounds: None, ..file.record },
        ..file
    };
    Ok((old, new.iter().map(|part| new_part(part).map(hidden)).collect::<Result<_>>()?))
}
