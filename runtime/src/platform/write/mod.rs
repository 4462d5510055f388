//! Uploading a run's outputs. The platform has no transaction, so everything that can fail on this
//! side does so first, and then the outputs go up one by one in the order of their last writes.

mod files;
mod model;
mod table;

use std::path::Path;

use lakeform_syntax::suggest::quoted;
use serde::Deserialize;

use super::Platform;
use super::directory::{Dataset, Family, Resource, Shape};
use super::http::{Body, Failure, Reply, Request};
use crate::error::{About, Error, ErrorKind, Result, bail, error};
use crate::handle::Handle;
use crate::store::{Change, Committed, Store, Update};

/// What is left of a change once only the network can fail it.
type Upload<'a> = Box<dyn FnOnce() -> Result<Committed> + 'a>;

pub(super) fn commit(platform: &Platform, updates: Vec<Update>) -> Result<Vec<Committed>> {
    let scratch = platform.scratch()?;
    let mut committed = vec![Committed::default(); updates.len()];
    let mut uploads = Vec::new();
    for (position, update) in updates.into_iter().enumerate() {
        let (handle, last_write) = (update.handle.clone(), update.last_write);
        if let Some(upload) = prepare(platform, update, scratch.path()).in_dataset(&handle)? {
            uploads.push((last_write, position, handle, upload));
        }
    }
    uploads.sort_by_key(|(last_write, position, ..)| (*last_write, *position));

    let mut done: Vec<Handle> = Vec::new();
    for (_, position, handle, upload) in uploads {
        committed[position] = upload().map_err(|error| match done.as_slice() {
            [] => error.in_dataset(&handle),
            _ => error.in_dataset(&handle).with_note(format_args!(
                "Already written, and not undone: {}. Another run would append to those again.",
                quoted(&done)
            )),
        })?;
        platform.note_written(&handle);
        done.push(handle);
    }
    Ok(committed)
}

fn prepare<'a>(platform: &'a Platform, update: Update, scratch: &Path) -> Result<Option<Upload<'a>>> {
    let Update { handle, expected, change, .. } = update;
    let old = expected.and_then(|pin| pin.contents);
    Ok(match change {
        None => None,
        Some(Change::Columns(..)) => {
            bail!(Unsupported, "a column is altered on a lake only, not on the platform")
        }
        Some(Change::Table(change)) => table::prepare(platform, handle, old, *change, scratch)?,
        Some(Change::Files(change)) if change.model.is_some() => {
            Some(model::prepare(platform, &handle, change)?)
        }
        Some(Change::Files(change)) => files::prepare(platform, handle, change)?,
    })
}

/// The dataset to write, created if `--create-outputs` let its run start without it.
fn destination(platform: &Platform, handle: &Handle, shape: Shape, keys: &[String]) -> Result<Dataset> {
    let directory = &platform.shared.directory;
    if let Some(dataset) = directory.dataset(handle)? {
        return Ok(dataset);
    }
    let kind = if shape == Shape::Table { "iceberg" } else { "files" };
    let mut body = serde_json::json!({ "name": handle.slug(), "slug": handle.slug(), "project_id": directory.project_id(handle)?, "type": kind });
    if !keys.is_empty() {
        body["keys"] = keys.into();
    }
    let request = Request::post(directory.http.url([Family::Datasets.route()], &[]), Body::Json(body));
    // A repeat is answered with 409, and the listing then has the dataset.
    match directory.http.json::<Resource>(&request.repeatable()) {
        Err(failure) if failure.status() != Some(409) => return Err(failure.into()),
        _ => directory.forget(),
    }
    match directory.dataset(handle)? {
        Some(created) if created.shape == shape => Ok(created),
        _ => bail!(Remote, "the platform did not create it as a dataset of type `{kind}`; create it there"),
    }
}

#[derive(Deserialize)]
struct Uploaded {
    filename: String,
}

/// Only the API's own receipt counts as success.
fn upload(platform: &Platform, request: &Request) -> Reply<String> {
    platform.shared.directory.http.json(request).map(|Uploaded { filename }| filename)
}

/// Says so if the server may have done the write after all.
fn write_error(failure: Failure, how_to_check: &str) -> Error {
    if !failure.may_have_applied() {
        return failure.into();
    }
    let cause = Error::from(failure);
    Error::new(
        ErrorKind::OutcomeUnknown,
        format_args!("outcome unknown: {cause}. The write may or may not have happened; {how_to_check}"),
    )
}

fn wrong_shape(has: &str, given: &str) -> Error {
    error!(
        InvalidArgument,
        "on the platform it is {has}, so {given} cannot be written to it; use a dataset of the other type"
    )
}
