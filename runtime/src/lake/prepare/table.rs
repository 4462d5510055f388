//! The snapshot that a change to a table makes: `survey` reads, `policy` decides, and this writes.

use std::path::Path;
use std::sync::Arc;

use super::policy::{self, Rewrite};
use super::{NewFile, Prepared, as_parts, categories, new_part, stored_files, survey};
use crate::error::Result;
use crate::lake::catalog::files::StoredFile;
use crate::lake::{Lake, Snapshot};
use crate::schema::TableSchema;
use crate::store::{Base, DatasetKind, Operation, Part, Removal, TableChange, scan_parts, write_parts};

/// The files that go and those that come, before they are compared.
struct FileExchange {
    operation: Operation,
    base: Base<Vec<StoredFile>>,
    parts: Vec<Part>,
    added_rows: u64,
}

impl FileExchange {
    fn of(operation: Operation, base: Base<Vec<StoredFile>>, parts: Vec<Part>) -> Self {
        Self { operation, base, added_rows: parts.iter().map(|part| part.rows).sum(), parts }
    }

    fn append(parts: Vec<Part>) -> Self {
        Self::of(Operation::Append, Base::KeepExcept(Vec::new()), parts)
    }
}

pub(super) fn prepare(
    lake: &Lake,
    parent: Option<&Snapshot>,
    change: TableChange,
    scratch: &Path,
) -> Result<Option<Prepared>> {
    let TableChange { schema, base, parts, order } = change;
    let FileExchange { operation, base, parts, added_rows } = match base {
        Base::Discard => FileExchange::of(Operation::Replace, Base::Discard, parts),
        Base::KeepExcept(removal) => take_out(lake, parent, &removal, parts, &schema, scratch)?,
    };
    categories::require_room(lake, parent, &base, &parts, &schema)?;
    let added: Vec<NewFile> = parts.iter().map(new_part).collect::<Result<_>>()?;

    let (operation, schema) = match (parent.and_then(|parent| parent.schema.as_ref()), operation) {
        // No row changes, so at most the keys do.
        (Some(old), Operation::Append) if parts.is_empty() => {
            let rekeyed = Arc::new(old.with_keys(&schema.keys));
            ((rekeyed != *old).then_some(Operation::Rekey), rekeyed)
        }
        (Some(old), _) if operation != Operation::Append && old.has_columns_of(&schema) => {
            let removed = match &base {
                Base::Discard => &stored_files(lake, parent)?,
                Base::KeepExcept(touched) => touched,
            };
            let likeness = survey::likeness(lake, removed, &added, &parts, &schema);
            (
                Rewrite { operation, likeness, has_new_keys: old.keys != schema.keys, order }.counts_as(),
                schema,
            )
        }
        _ => (Some(operation), schema),
    };
    Ok(operation.map(|operation| Prepared {
        operation,
        kind: DatasetKind::Table,
        schema: Some(schema),
        model_card: None,
        base,
        added,
        added_rows,
    }))
}

/// Rewrites the files that hold a row which `removal` takes out.
fn take_out(
    lake: &Lake,
    parent: Option<&Snapshot>,
    removal: &Removal,
    parts: Vec<Part>,
    schema: &Arc<TableSchema>,
    scratch: &Path,
) -> Result<FileExchange> {
    let touched = survey::touched_files(lake, parent, removal, schema)?;
    if touched.is_empty() {
        return Ok(FileExchange::append(parts));
    }
    let old = scan_parts(&as_parts(lake, &touched)?, schema, None)?;
    if parent.and_then(|parent| parent.schema.as_ref()).is_some_and(|old| old.has_columns_of(schema))
        && let Some(inserts) = survey::only_inserts(removal, &old, scan_parts(&parts, schema, None)?, schema)?
    {
        return write_parts(inserts, schema, scratch).map(FileExchange::append);
    }
    let operation = policy::removing(removal, parts.iter().any(|part| part.rows > 0));
    let mut exchange = FileExchange::of(operation, Base::KeepExcept(touched), parts);
    exchange.parts.splice(0..0, write_parts(removal.survivors(old), schema, scratch)?);
    Ok(exchange)
}
