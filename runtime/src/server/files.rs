//! Listing, downloading and deleting a dataset's files, and emptying a dataset.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use polars::prelude::DataFrame;
use serde::Deserialize;
use serde_json::json;

use super::reply::{self, Refusal, Reply, blocking};
use super::{Server, Shared};
use crate::client::{Client, Write};
use crate::handle::{Branch, FilePath};
use crate::lake::Entry;
use crate::store::{Contents, DatasetKind, Depth, FileList, Folder, Store};
use crate::transform::WriteMode;

#[derive(Deserialize)]
pub struct Place {
    #[serde(default)]
    path: String,
    branch: Option<Branch>,
}

impl Server {
    /// `None` until its first write on the trunk.
    pub fn contents(&self, entry: &Entry) -> Reply<Option<Arc<dyn Contents>>> {
        Ok(self
            .lake
            .pin(std::slice::from_ref(&entry.handle), &[])?
            .pop()
            .flatten()
            .and_then(|pin| pin.contents))
    }

    /// A table's own files are never shown, since removing one would damage it.
    fn folder(&self, entry: &Entry) -> Reply<Arc<dyn Folder>> {
        match self.contents(entry)?.filter(|contents| contents.kind() != DatasetKind::Table) {
            Some(contents) => Ok(contents.folder()?),
            None => Ok(Arc::new(FileList::default())),
        }
    }

    /// The client that writes `branch`. As on the platform, only tables have branches.
    pub fn writer(&self, entry: &Entry, branch: Option<&Branch>) -> Reply<Client> {
        match branch.filter(|branch| !branch.is_trunk()) {
            Some(_) if entry.kind != DatasetKind::Table => {
                Err(Refusal::bad_request("a `files` dataset has no branches"))
            }
            Some(branch) => Ok(self.client.on_branch(branch.as_str())?),
            None => Ok(self.client.clone()),
        }
    }
}

pub async fn list(State(server): Shared, Path(id): Path<String>, Query(place): Query<Place>) -> Reply {
    blocking(move || {
        let under = FilePath::folder(&place.path)?;
        let entries = server.folder(&server.dataset(&id)?)?.list(under.as_ref(), Depth::Children)?;
        // Clients join `path` and `filename`, so `path` is the folder and ends in a slash.
        let parent = under.map(|folder| format!("{folder}/")).unwrap_or_default();
        let describe = |entry: &crate::store::FileEntry| {
            let name = if entry.is_dir { format!("{}/", entry.name()) } else { entry.name().to_owned() };
            json!({ "filename": name, "path": parent, "file_size": entry.size, "last_modified": null, "is_dir": entry.is_dir })
        };
        Ok(reply::list(entries.iter().map(describe).collect()))
    })
    .await
}

pub async fn download(State(server): Shared, Path((id, path)): Path<(String, String)>) -> Reply<Response> {
    let file = blocking(move || {
        Ok(std::fs::File::open(server.folder(&server.dataset(&id)?)?.local(&path.parse()?)?)?)
    })
    .await?;
    reply::stream_whole(file, "application/octet-stream")
}

pub async fn delete(
    State(server): Shared,
    Path((id, path)): Path<(String, String)>,
    Query(place): Query<Place>,
) -> Reply<StatusCode> {
    blocking(move || {
        let entry = server.dataset(&id)?;
        if entry.kind == DatasetKind::Table {
            return Err(Refusal::bad_request(
                "a table's files cannot be deleted one by one; empty it, or upload a SNAPSHOT",
            ));
        }
        let write = Write::new(entry.handle.clone(), WriteMode::Append, "serve");
        server
            .writer(&entry, place.branch.as_ref())?
            .write_with(write, |output, _| output.filesystem().delete(path))?;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}

pub async fn empty(
    State(server): Shared,
    Path(id): Path<String>,
    Query(place): Query<Place>,
) -> Reply<StatusCode> {
    blocking(move || {
        let entry = server.dataset(&id)?;
        let write = Write::new(entry.handle.clone(), WriteMode::Replace, "serve");
        server
            .writer(&entry, place.branch.as_ref())?
            .write_with(write, |output, _| output.write_dataframes(None::<DataFrame>))?;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
