//! The files in which a maintained output keeps the results of its plan's steps.

use std::collections::HashSet;

use super::{NewFile, Prepared, is_intact, new_part, stored_files, tombstones};
use crate::error::Result;
use crate::lake::catalog::files::{self, FileRecord, FileRole};
use crate::lake::{Lake, Snapshot};
use crate::store::{Base, Operation, Part};

/// The snapshot that also has `wanted` as all its hidden state. That takes one even if no row changes.
pub(in crate::lake) fn with_state(
    lake: &Lake,
    parent: Option<&Snapshot>,
    prepared: Option<Prepared>,
    wanted: &[Part],
) -> Result<Option<Prepared>> {
    let members = |parent| lake.open.catalog.read(|db| files::members(db, parent, FileRole::State));
    let (mut kept, mut stale) = (HashSet::new(), Vec::new());
    for file in parent.map_or(Ok(Vec::new()), members)? {
        let place = lake.open.data.part(&file.record)?.location;
        let twin = wanted.iter().find(|part| part.digest.as_ref() == Some(&file.record.digest));
        // A full run may write a file again because the stored one is damaged.
        match twin.is_some_and(|twin| twin.location == place || is_intact(lake, &file)) {
            true => _ = kept.insert(file.record.digest.0),
            false => stale.push(file),
        }
    }
    let keeps_some = !kept.is_empty();
    let mut added = Vec::new();
    for part in
        wanted.iter().filter(|part| part.digest.as_ref().is_none_or(|digest| kept.insert(digest.0.clone())))
    {
        let file = new_part(part)?;
        added.push(NewFile {
            record: FileRecord { role: FileRole::State, bounds: None, ..file.record },
            ..file
        });
    }
    let mut prepared = match (prepared, parent) {
        (Some(prepared), _) => prepared,
        (None, Some(parent)) if !added.is_empty() || !stale.is_empty() => Prepared {
            operation: Operation::State,
            kind: parent.kind,
            schema: parent.schema.clone(),
            model_card: None,
            base: Base::KeepExcept(Vec::new()),
            added: Vec::new(),
            added_rows: 0,
            removed_rows: 0,
        },
        (None, _) => return Ok(None),
    };
    if keeps_some && matches!(prepared.base, Base::Discard) {
        prepared.base =
            Base::KeepExcept([stored_files(lake, parent)?, tombstones::of(lake, parent)?].concat());
    }
    if let Base::KeepExcept(removed) = &mut prepared.base {
        removed.extend(stale);
    }
    prepared.added.extend(added);
    Ok(Some(prepared))
}
