//! Reads a table's old and new rows to learn how they differ. It decides and writes nothing.

use std::collections::HashSet;
use std::path::Path;

use polars::prelude::{LazyFrame, UniqueKeepStrategy};

use super::policy::Likeness;
use super::{NewFile, as_parts, is_intact, stored_files};
use crate::engine::{self, RowsDigest};
use crate::error::Result;
use crate::lake::catalog::files::StoredFile;
use crate::lake::{Lake, Snapshot};
use crate::schema::{TableSchema, conform};
use crate::store::{Part, Removal, scan_parts};

/// The files that hold a row which `removal` takes out. Only the columns that it names are read.
pub(super) fn touched_files(
    lake: &Lake,
    parent: Option<&Snapshot>,
    removal: &Removal,
    schema: &TableSchema,
) -> Result<Vec<StoredFile>> {
    const FILE: &str = "\0lakeform file";
    if removal.is_empty() {
        return Ok(Vec::new());
    }
    let mut files = stored_files(lake, parent)?;
    let rows = scan_parts(&as_parts(lake, &files)?, schema, Some(FILE))?;
    let mut touched = HashSet::new();
    for casualties in removal.casualties(&rows) {
        let paths =
            engine::collect(casualties.select([engine::column(FILE)]).unique(None, UniqueKeepStrategy::Any))?;
        let names =
            paths.column(FILE)?.str()?.iter().flatten().filter_map(|path| Path::new(path).file_name());
        touched.extend(names.map(ToOwned::to_owned));
    }
    files.retain(|file| Path::new(&file.record.path).file_name().is_some_and(|name| touched.contains(name)));
    Ok(files)
}

/// The rows of an upsert that have new keys, if all its other rows repeat what the table holds.
/// Loading an overlapping export again is then an append, and its readers keep their place.
pub(super) fn only_inserts(
    removal: &Removal,
    old: &LazyFrame,
    written: LazyFrame,
    schema: &TableSchema,
) -> Result<Option<LazyFrame>> {
    let (Some((keys, _)), None) = (&removal.upserted, &removal.matching) else {
        return Ok(None);
    };
    let by_old_keys = Removal { matching: None, upserted: Some((keys.clone(), old.clone())) };
    let (Some(replaced), Some(replacing)) =
        (removal.casualties(old).next(), by_old_keys.casualties(&written).next())
    else {
        return Ok(None);
    };
    let changes_nothing = digest(replaced, schema)?.has_same_rows(&digest(replacing, schema)?);
    Ok(changes_nothing.then(|| by_old_keys.survivors(written)))
}

/// Of the stored types: a categorical is only a number, whose meaning changes between two reads.
fn digest(rows: LazyFrame, schema: &TableSchema) -> Result<RowsDigest> {
    RowsDigest::of(conform(rows, &schema.logical()?, &schema.stored()?))
}

/// Old files that cannot be read count as different: replacing them is how they are mended.
pub(super) fn likeness(
    lake: &Lake,
    old: &[StoredFile],
    new: &[NewFile],
    new_parts: &[Part],
    schema: &TableSchema,
) -> Likeness {
    if old.iter().map(|file| file.record.rows).sum::<u64>()
        != new.iter().map(|file| file.record.rows).sum::<u64>()
    {
        return Likeness::Different;
    }
    if old.iter().map(|file| &file.record.digest).eq(new.iter().map(|file| &file.record.digest)) {
        return if old.iter().all(|file| is_intact(lake, file)) {
            Likeness::Same
        } else {
            Likeness::SameButDamaged
        };
    }
    let of_parts = |parts: &[Part]| digest(scan_parts(parts, schema, None)?, schema);
    match as_parts(lake, old).and_then(|old| Ok((of_parts(&old)?, of_parts(new_parts)?))) {
        Ok((old, new)) if old.has_same_order(&new) => Likeness::Same,
        Ok((old, new)) if old.has_same_rows(&new) => Likeness::Reordered,
        _ => Likeness::Different,
    }
}
