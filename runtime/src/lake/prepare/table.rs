//! The snapshot that a change to a table makes: `casualties` and `survey` read, `policy` decides, and this writes.

use std::path::Path;
use std::sync::Arc;

use super::casualties::{self, TouchedFile};
use super::policy::{self, Likeness, Rewrite};
use super::{NewFile, Prepared, categories, new_part, stored_files, survey, tombstones};
use crate::engine;
use crate::error::Result;
use crate::lake::catalog::files::StoredFile;
use crate::lake::{Lake, Snapshot};
use crate::schema::TableSchema;
use crate::store::{
    Base, DatasetKind, Operation, Part, Removal, TableChange, scan_parts, total_rows, write_parts,
};

/// The rows that go and those that come.
struct RowExchange {
    operation: Operation,
    /// `None` if all the old rows go.
    touched: Option<Vec<TouchedFile>>,
    parts: Vec<Part>,
}

pub(super) fn prepare(
    lake: &Lake,
    parent: Option<&Snapshot>,
    change: TableChange,
    scratch: &Path,
) -> Result<Option<Prepared>> {
    let TableChange { schema, base, parts, order, tombstones } = change;
    let (old_schema, written_rows) = (parent.and_then(|parent| parent.schema.as_ref()), total_rows(&parts));
    let RowExchange { operation, touched, parts } = match base {
        Base::Discard => RowExchange { operation: Operation::Replace, touched: None, parts },
        Base::KeepExcept(removal) => take_out(lake, parent, &removal, parts, &schema, scratch)?,
    };
    let losing = || touched.iter().flatten();
    let casualties: Vec<Part> = losing().map(TouchedFile::casualties).collect();
    let survivors: Vec<Part> = losing().map(TouchedFile::survivors).collect::<Result<_>>()?;
    let mut base = match &touched {
        Some(touched) => Base::KeepExcept(touched.iter().map(|touched| touched.file.clone()).collect()),
        None => Base::Discard,
    };
    categories::require_room(lake, parent, &base, &parts, &survivors, &schema)?;
    let mut added: Vec<NewFile> = parts.iter().map(new_part).collect::<Result<_>>()?;

    let (merged_tombstones, new_tombstones) =
        tombstones::exchange(lake, parent.filter(|_| touched.is_some()), tombstones, scratch)?;
    let lost_tombstones = tombstones::of(lake, parent.filter(|_| touched.is_none()))?;
    let has_other_tombstones = !lost_tombstones
        .iter()
        .map(|file| &file.record.digest)
        .eq(new_tombstones.iter().map(|file| &file.record.digest));

    let (operation, schema) = match (old_schema, operation) {
        // No row changes, so at most the keys do. Tombstones count as data, so that a rollback takes them back.
        (Some(old), Operation::Append) if parts.is_empty() => {
            let rekeyed = Arc::new(old.with_keys(&schema.keys));
            let rekey = (rekeyed != *old).then_some(Operation::Rekey);
            if has_other_tombstones { (Some(operation), schema) } else { (rekey, rekeyed) }
        }
        (Some(old), Operation::Replace | Operation::ReplaceWhere) if old.has_columns_of(&schema) => {
            let likeness = match touched {
                _ if has_other_tombstones => Likeness::Different,
                Some(_) => survey::likeness(&casualties, &parts, &schema),
                None => {
                    survey::likeness_of_files(lake, &stored_files(lake, parent)?, &added, &parts, &schema)
                }
            };
            (
                Rewrite { operation, likeness, has_new_keys: old.keys != schema.keys, order }.counts_as(),
                schema,
            )
        }
        _ => (Some(operation), schema),
    };
    let Some(operation) = operation else {
        return Ok(None);
    };
    for (touched, left) in losing().zip(&survivors).filter(|(_, left)| left.rows > 0) {
        added.push(NewFile::thinned(&touched.file, &left.live_rows()?, scratch)?);
    }
    added.extend(new_tombstones);
    if let Base::<Vec<StoredFile>>::KeepExcept(removed) = &mut base {
        removed.extend(merged_tombstones);
    }
    Ok(Some(Prepared {
        operation,
        kind: DatasetKind::Table,
        schema: Some(schema),
        model_card: None,
        base,
        added,
        added_rows: if operation == Operation::Append { total_rows(&parts) } else { written_rows },
        removed_rows: if operation.keeps_rows() { 0 } else { total_rows(&casualties) },
    }))
}

fn take_out(
    lake: &Lake,
    parent: Option<&Snapshot>,
    removal: &Removal,
    mut parts: Vec<Part>,
    schema: &Arc<TableSchema>,
    scratch: &Path,
) -> Result<RowExchange> {
    let files = stored_files(lake, parent.filter(|_| !removal.is_empty()))?;
    let mut touched = casualties::find(lake, files, removal, schema)?;
    let has_same_columns =
        parent.and_then(|parent| parent.schema.as_ref()).is_some_and(|old| old.has_columns_of(schema));
    // A row that is written again stays where it is. So loading an overlapping export is an append.
    if has_same_columns
        && removal.matching.is_none()
        && let Some([old, new]) = survey::real_changes(&touched, &parts, schema)?
    {
        let mut is_lost = old.iter();
        touched.iter_mut().for_each(|file| file.lost = engine::narrowed(&file.lost, &mut is_lost));
        touched.retain(|file| file.lost.set_bits() > 0);
        parts = write_parts(
            engine::chosen_rows(scan_parts(&parts, schema)?, &schema.logical()?, new),
            schema,
            scratch,
        )?;
    }
    let operation =
        if touched.is_empty() { Operation::Append } else { policy::removing(removal, !parts.is_empty()) };
    Ok(RowExchange { operation, touched: Some(touched), parts })
}
