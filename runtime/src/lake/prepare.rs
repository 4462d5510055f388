//! Works out which files a change adds and removes. All the slow work of a commit happens here,
//! before the catalog is locked.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use polars::prelude::{LazyFrame, UniqueKeepStrategy};

use super::catalog::Snapshot;
use super::catalog::files::{self, FileRecord, StoredFile};
use super::data::Scrutiny;
use super::{Lake, contents};
use crate::disk::Digest;
use crate::engine::{self, RowsDigest};
use crate::error::Result;
use crate::location::Location;
use crate::schema::{TableSchema, conform};
use crate::store::{
    Base, Change, DatasetKind, FilesChange, ModelCard, Operation, Part, Removal, TableChange, scan_parts,
    write_parts,
};

/// A snapshot that is ready but for its files' places and its id.
pub(super) struct Prepared {
    pub operation: Operation,
    pub kind: DatasetKind,
    pub schema: Option<Arc<TableSchema>>,
    pub model_card: Option<ModelCard>,
    pub base: Base<Vec<StoredFile>>,
    pub added: Vec<NewFile>,
    /// The rows that the run wrote, without the old ones that were moved to new files.
    pub added_rows: u64,
}

pub(super) struct NewFile {
    pub staged: Location,
    /// Its `path` is set when the file is moved into the lake.
    pub record: FileRecord,
    /// Its place among the rows, unless that is the end.
    pub position: Option<i64>,
}

/// `None` if the dataset would hold what it holds now.
pub(super) fn snapshot(
    lake: &Lake,
    parent: Option<&Snapshot>,
    change: Change,
    scratch: &Path,
) -> Result<Option<Prepared>> {
    let prepared = match change {
        Change::Table(change) => table(lake, parent, *change, scratch)?,
        Change::Files(change) => named_files(lake, parent, change)?,
    };
    Ok(match parent {
        Some(_) => prepared,
        None => prepared.map(|first| Prepared { operation: Operation::Create, ..first }),
    })
}

pub(super) fn stored_files(lake: &Lake, snapshot: Option<&Snapshot>) -> Result<Vec<StoredFile>> {
    snapshot.map_or(Ok(Vec::new()), |snapshot| lake.open.catalog.read(|db| files::of_snapshot(db, snapshot)))
}

fn table(
    lake: &Lake,
    parent: Option<&Snapshot>,
    change: TableChange,
    scratch: &Path,
) -> Result<Option<Prepared>> {
    let TableChange { schema, base, mut parts, is_ordered } = change;
    let count = |parts: &[Part]| parts.iter().map(|part| part.rows).sum();
    let mut added_rows = count(&parts);
    let old_schema = parent.and_then(|parent| parent.schema.as_ref());
    let (mut operation, base) = match base {
        Base::Discard => (Operation::Replace, Base::Discard),
        Base::KeepExcept(removal) => {
            let mut touched = touched_files(lake, parent, &removal, &schema)?;
            let mut operation = Operation::Append;
            if !touched.is_empty() {
                let old = scan_parts(&as_parts(lake, &touched)?, &schema, None)?;
                let is_same_shape = old_schema.is_some_and(|old| old.has_columns_of(&schema));
                let inserts = is_same_shape
                    .then(|| only_inserts(&removal, &old, scan_parts(&parts, &schema, None)?, &schema));
                if let Some(inserts) = inserts.transpose()?.flatten() {
                    (parts, touched) = (write_parts(inserts, &schema, scratch)?, Vec::new());
                    added_rows = count(&parts);
                } else {
                    operation =
                        if removal.matching.is_some() { Operation::Delete } else { Operation::Upsert };
                    parts.splice(0..0, write_parts(removal.survivors(old), &schema, scratch)?);
                }
            }
            if let Some(old) = old_schema.filter(|_| touched.is_empty() && parts.is_empty()) {
                // No row changes, so at most the keys do.
                let schema = Some(Arc::new(old.with_keys(&schema.keys)));
                let (base, added) = (Base::KeepExcept(Vec::new()), Vec::new());
                let rekeyed = Prepared {
                    operation: Operation::Compact,
                    kind: DatasetKind::Table,
                    schema,
                    model_card: None,
                    base,
                    added,
                    added_rows: 0,
                };
                return Ok(Some(rekeyed).filter(|new| new.schema.as_ref() != Some(old)));
            }
            (operation, Base::KeepExcept(touched))
        }
    };
    let added: Vec<NewFile> = parts.iter().map(new_part).collect::<Result<_>>()?;

    if operation != Operation::Append && old_schema.is_some_and(|old| old.has_columns_of(&schema)) {
        let removed = match &base {
            Base::Discard => &stored_files(lake, parent)?,
            Base::KeepExcept(touched) => touched,
        };
        let same_keys = old_schema.is_some_and(|old| old.keys == schema.keys);
        match likeness(lake, removed, &added, &parts, &schema) {
            Likeness::Same if same_keys => return Ok(None),
            Likeness::Reordered if same_keys && !is_ordered => return Ok(None),
            // Readers see no change, yet the new order or keys are kept.
            Likeness::Same | Likeness::Reordered | Likeness::SameButDamaged => operation = Operation::Compact,
            Likeness::Different => {}
        }
    }
    Ok(Some(Prepared {
        operation,
        kind: DatasetKind::Table,
        schema: Some(schema),
        model_card: None,
        base,
        added,
        added_rows,
    }))
}

/// The rows of an upsert that have new keys, if all its other rows repeat what the table holds.
/// Loading an overlapping export again is then an append, and its readers keep their place.
fn only_inserts(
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

pub(super) fn new_part(part: &Part) -> Result<NewFile> {
    let schema = Some(part.schema.clone());
    let digest = part.digest.clone().map_or_else(|| Digest::of_stream(part.location.stream()?), Ok)?;
    let record =
        FileRecord { path: String::new(), name: None, schema, rows: part.rows, bytes: part.bytes, digest };
    Ok(NewFile { staged: part.location.clone(), record, position: None })
}

pub(super) fn as_parts(lake: &Lake, files: &[StoredFile]) -> Result<Vec<Part>> {
    contents::parts(lake, files.iter().map(|file| &file.record))
}

/// The files that hold a row which `removal` takes out. Only the columns that it names are read.
fn touched_files(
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

enum Likeness {
    Same,
    /// The same rows were written before, but their files no longer hold them.
    SameButDamaged,
    Reordered,
    Different,
}

/// Old files that cannot be read count as different: replacing them is how they are mended.
fn likeness(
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

fn is_intact(lake: &Lake, file: &StoredFile) -> bool {
    lake.open.data.damage(&file.record, Scrutiny::Content).is_none()
}

fn named_files(lake: &Lake, parent: Option<&Snapshot>, change: FilesChange) -> Result<Option<Prepared>> {
    let FilesChange { base, files, model } = change;
    let kind = if model.is_some() { DatasetKind::Model } else { DatasetKind::Files };
    let stored = stored_files(lake, parent)?;
    let old: BTreeMap<_, _> =
        stored.iter().filter_map(|file| Some((file.record.name.as_ref()?, file))).collect();

    let mut added = Vec::new();
    for (name, file) in files {
        let digest = Digest::of_file(&file.path)?;
        let record = FileRecord {
            path: String::new(),
            name: Some(name),
            schema: None,
            rows: 0,
            bytes: file.bytes,
            digest,
        };
        added.push(NewFile { staged: Location::Local(file.path), record, position: None });
    }
    let namesake = |new: &NewFile| new.record.name.as_ref().and_then(|name| old.get(name).copied());
    let is_held = |new: &NewFile| {
        namesake(new).is_some_and(|old| old.record.digest == new.record.digest && is_intact(lake, old))
    };
    let same_sort = parent.is_some_and(|parent| parent.kind == kind && parent.model_card == model);

    let (operation, base) = match base {
        Base::Discard if same_sort && added.len() == old.len() && added.iter().all(is_held) => {
            return Ok(None);
        }
        Base::Discard => (Operation::Replace, Base::Discard),
        Base::KeepExcept(deleted) => {
            added.retain(|new| !is_held(new));
            let mut removed: Vec<StoredFile> =
                deleted.iter().filter_map(|name| old.get(name).copied().cloned()).collect();
            let any_deleted = !removed.is_empty();
            removed.extend(added.iter().filter_map(namesake).cloned());
            let operation = match (any_deleted, removed.is_empty()) {
                (true, _) => Operation::Delete,
                (false, false) => Operation::Upsert,
                (false, true) if added.is_empty() && same_sort => return Ok(None),
                (false, true) => Operation::Append,
            };
            (operation, Base::KeepExcept(removed))
        }
    };
    Ok(Some(Prepared { operation, kind, schema: None, model_card: model, base, added, added_rows: 0 }))
}
