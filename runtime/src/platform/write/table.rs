//! A table's change as one upload, which the platform makes one snapshot.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use polars::prelude::{DataType, Schema};

use super::{Upload, destination, upload, write_error};
use crate::error::{Result, bail};
use crate::handle::Handle;
use crate::platform::Platform;
use crate::platform::directory::{Dataset, Shape};
use crate::platform::http::{Body, Request};
use crate::schema::{conform, holds, in_utc, nearest_in_iceberg, type_name};
use crate::store::{Base, Committed, Contents, ListedBy, Operation, TableChange, join_parts, scan_parts};
use crate::{disk, engine};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Append,
    Snapshot,
    Update,
}

struct TableUpload {
    mode: Mode,
    operation: Operation,
    file: PathBuf,
    rows: u64,
    schema: Schema,
    keys: Vec<String>,
    /// Whether the table had other columns or types before.
    reshapes: bool,
}

pub(super) fn prepare<'a>(
    platform: &'a Platform,
    handle: Handle,
    old: Option<Arc<dyn Contents>>,
    change: TableChange,
    scratch: &Path,
) -> Result<Option<Upload<'a>>> {
    let directory = &platform.shared.directory;
    let (logical, mut stored) = (change.schema.logical()?, change.schema.stored()?);
    let held = old.as_ref().map(|old| old.schema()).transpose()?.flatten();
    let warnings = use_iceberg_types(&mut stored, held.as_ref(), &handle);
    let mut rows = scan_parts(&change.parts, &change.schema)?;
    let mut has_old_rows = false;
    let (mode, operation) = match &change.base {
        Base::Discard => (Mode::Snapshot, Operation::Replace),
        Base::KeepExcept(removal) if removal.is_empty() && change.parts.is_empty() && old.is_some() => {
            return Ok(None);
        }
        Base::KeepExcept(removal) => {
            let is_new_branch = !platform.branch.is_trunk()
                && !directory
                    .dataset(&handle)?
                    .map_or(Ok(false), |dataset| directory.has_branch(&dataset, &platform.branch))?;
            let operation = if removal.is_empty() { Operation::Append } else { Operation::Upsert };
            let is_upsert = removal.matching.is_none()
                && removal.listed.as_ref().is_none_or(|listed| listed.by == ListedBy::UpsertedKeys);
            let mode = match old.as_ref().zip(held.as_ref()) {
                // The API cannot swap rows in one step, and does not promise that a new branch
                // starts with the trunk's rows. So the whole table goes up.
                Some((old, held)) if !is_upsert || is_new_branch => {
                    has_old_rows = true;
                    rows = engine::chain(
                        vec![removal.survivors(conform(old.scan(&[])?, held, &logical)), rows],
                        &logical,
                    )?;
                    Mode::Snapshot
                }
                Some(_) if removal.listed.is_some() => Mode::Update,
                _ => Mode::Append,
            };
            if let Some(held) = &held {
                keep_types(&mut stored, held)?;
            }
            (mode, operation)
        }
    };
    let keys = change.schema.keys.clone();
    if let Some(key) = keys.iter().find(|key| mode == Mode::Update && key.contains(',')) {
        bail!(Unsupported, "the platform cannot upsert on `{key}`, which has a comma; rename the column");
    }

    // Without our field ids, which the platform's table numbers in its own way.
    let file = scratch.join(format!("{}.parquet", disk::unique_name()));
    if has_old_rows || !join_parts(&change.parts, &stored, &file)? {
        engine::write_parquet(conform(rows, &logical, &stored), &file, engine::parquet_options())?;
    }
    let reshapes = held.is_some_and(|held| held != stored);
    let plan = TableUpload {
        mode,
        operation,
        rows: engine::footer_rows(&file)?,
        file,
        schema: stored,
        keys,
        reshapes,
    };
    let appended =
        (operation == Operation::Append).then(|| (change.parts.iter().map(|part| part.rows).sum(), 0));
    Ok(Some(Box::new(move || {
        let sent = plan.send(platform, &handle)?;
        Ok(Committed { appended, warnings: [warnings, sent.warnings].concat(), ..sent })
    })))
}

/// Iceberg lacks some types, so their values go up in the nearest. One that would change fails before the upload.
fn use_iceberg_types(stored: &mut Schema, held: Option<&Schema>, handle: &Handle) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, dtype) in stored.iter_mut() {
        *dtype = in_utc(dtype);
        // A type that the server's table has is one that it takes.
        if let Some(held) = held
            .and_then(|held| held.get(name))
            .filter(|held| *held == dtype || has_null(dtype) && holds(held, dtype))
        {
            *dtype = held.clone();
            continue;
        }
        if has_null(dtype) {
            warnings.push(format!(
                "column `{name}` of `{handle}` has no values and no type, so the platform keeps it as text; cast it to choose another"
            ));
        }
        *dtype = nearest_in_iceberg(dtype)
            .map_leaves(&mut |leaf| if leaf.is_null() { DataType::String } else { leaf });
    }
    warnings
}

fn has_null(dtype: &DataType) -> bool {
    match dtype.leaf_dtype() {
        DataType::Struct(fields) => fields.iter().any(|field| has_null(&field.dtype)),
        leaf => leaf.is_null(),
    }
}

/// The platform casts new rows to the table's types and never widens them, so a value that does not
/// fit must fail here and not be changed there.
fn keep_types(stored: &mut Schema, held: &Schema) -> Result<()> {
    for (name, dtype) in stored.iter_mut() {
        match held.get(name) {
            Some(held) if held.is_integer() && dtype.is_integer() => *dtype = held.clone(),
            Some(held) if !held.is_null() && !holds(held, dtype) => bail!(
                Schema,
                "column `{name}` is {} on the platform, which cannot widen it to {}; cast the new rows, or replace the table",
                type_name(held),
                type_name(dtype)
            ),
            _ => {}
        }
    }
    Ok(())
}

impl TableUpload {
    fn send(self, platform: &Platform, handle: &Handle) -> Result<Committed> {
        let http = &platform.shared.directory.http;
        let dataset = destination(platform, handle, Shape::Table, &self.keys)?;
        let branch = Some(("branch", platform.branch.as_str())).filter(|_| !platform.branch.is_trunk());
        let keys = self.keys.join(",");
        let mut query = match self.mode {
            Mode::Append => vec![("mode", "APPEND")],
            Mode::Snapshot => vec![("mode", "SNAPSHOT")],
            Mode::Update => vec![("mode", "UPDATE"), ("keys", keys.as_str())],
        };
        query.extend(branch);
        let body = Body::File { path: self.file.clone(), name: "data.parquet".to_owned() };
        let request = Request::post(http.url(dataset.route(["files"]), &query), body);
        let (request, how_to_check) = match self.mode {
            Mode::Append => {
                (request, "it was not sent again, so look at the table's rows before you run again")
            }
            Mode::Snapshot | Mode::Update => (request.repeatable(), "writing it again is safe"),
        };

        let mut warnings = Vec::new();
        match upload(platform, &request) {
            // The platform may not take a file with no rows.
            Err(failure) if self.rows == 0 && matches!(failure.status(), Some(400 | 422)) => {
                if self.mode == Mode::Snapshot {
                    let empty =
                        Request::post(http.url(dataset.route(["empty"]), branch.as_slice()), Body::None);
                    http.perform(&empty.repeatable())
                        .map_err(|failure| write_error(failure, how_to_check))?;
                }
            }
            Err(failure) => return Err(write_error(failure, how_to_check)),
            Ok(_) if self.mode == Mode::Snapshot && self.reshapes => {
                warnings = self.verify_columns(platform, &dataset)?
            }
            Ok(_) => {}
        }
        Ok(Committed { operation: Some(self.operation), warnings, ..Committed::default() })
    }

    /// The API does not promise that a replace also replaces the columns.
    fn verify_columns(&self, platform: &Platform, dataset: &Dataset) -> Result<Vec<String>> {
        let table = platform.contents(&platform.shared.spool, dataset, &platform.branch)?;
        let found = table.map(|table| table.schema()).transpose()?.flatten().unwrap_or_default();
        let is_lossy = |held: &DataType, sent: &DataType| !holds(held, sent) && !sent.is_null();
        for (name, sent) in self.schema.iter() {
            if let Some(held) = found.get(name).filter(|held| is_lossy(held, sent)) {
                bail!(
                    Schema,
                    "its rows were replaced, but the platform kept column `{name}` as {} where {} was sent, so values may have \
                     changed; delete the dataset there, and build again",
                    type_name(held),
                    type_name(sent)
                );
            }
        }
        let left = found.iter_names().filter(|name| !self.schema.contains(name));
        Ok(left
            .map(|name| {
                format!("the platform kept the old column `{name}` of `{}`, now null", dataset.handle)
            })
            .collect())
    }
}
