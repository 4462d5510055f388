//! The snapshot that a change to a file dataset or a model makes.

use std::collections::BTreeMap;

use super::{NewFile, Prepared, is_intact, stored_files};
use crate::disk::Digest;
use crate::error::Result;
use crate::lake::catalog::files::{FileRecord, FileRole, StoredFile};
use crate::lake::{Lake, Snapshot};
use crate::location::Location;
use crate::store::{Base, DatasetKind, FilesChange, Operation};

pub(super) fn prepare(
    lake: &Lake,
    parent: Option<&Snapshot>,
    change: FilesChange,
) -> Result<Option<Prepared>> {
    let FilesChange { base, files, model } = change;
    let kind = if model.is_some() { DatasetKind::Model } else { DatasetKind::Files };
    let stored = stored_files(lake, parent)?;
    let old: BTreeMap<_, _> =
        stored.iter().filter_map(|file| Some((file.record.name.as_ref()?, file))).collect();

    let mut added = Vec::new();
    for (name, file) in files {
        let digest = Digest::of_file(&file.path)?;
        let record =
            FileRecord { name: Some(name), ..FileRecord::new(FileRole::Data, 0, file.bytes, digest) };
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
    Ok(Some(Prepared {
        operation,
        kind,
        schema: None,
        model_card: model,
        base,
        added,
        added_rows: 0,
        removed_rows: 0,
    }))
}
