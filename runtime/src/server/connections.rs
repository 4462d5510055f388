//! The folders that `lakeform.toml` names, read-only.

use std::ops::Range;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header::{ACCEPT_RANGES, CONTENT_RANGE, RANGE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{self, Refusal, Reply, blocking};
use super::resources::{Filter, resource};
use super::{Server, Shared};
use crate::handle::{FilePath, Handle};
use crate::location::Location;
use crate::store::{Depth, FileEntry, Folder, folder_at};

const MAX_PAGE: usize = 5000;

fn id_of(handle: &Handle) -> String {
    format!("res.connection.{handle}")
}

/// The folder's place is left out: it is the server's own business.
fn describe(handle: &Handle) -> Value {
    let mut connection = resource("connection", id_of(handle), handle);
    connection["type"] = "folder".into();
    connection
}

impl Server {
    fn connection(&self, id: &str) -> Reply<(&Handle, &Location)> {
        self.client
            .resources()
            .connections
            .iter()
            .find(|(handle, _)| id_of(handle) == id)
            .ok_or_else(|| Refusal::unknown_id(id))
    }

    fn connected_folder(&self, id: &str) -> Reply<Arc<dyn Folder>> {
        Ok(folder_at(self.connection(id)?.1, &std::env::temp_dir())?)
    }
}

pub async fn list(State(server): Shared, Query(filter): Query<Filter>) -> Json<Value> {
    reply::list(
        server
            .client
            .resources()
            .connections
            .keys()
            .filter(|handle| filter.admits(handle))
            .map(describe)
            .collect(),
    )
}

pub async fn get(State(server): Shared, Path(id): Path<String>) -> Reply {
    Ok(Json(describe(server.connection(&id)?.0)))
}

#[derive(Deserialize)]
pub struct Listing {
    #[serde(default)]
    path: String,
    glob: Option<String>,
    start_after: Option<String>,
    limit: Option<usize>,
    max_depth: Option<usize>,
}

pub async fn list_files(
    State(server): Shared,
    Path(id): Path<String>,
    Query(listing): Query<Listing>,
) -> Reply {
    let limit = listing.limit.unwrap_or(1000);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(Refusal::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            format!("`limit` is from 1 to {MAX_PAGE}"),
        ));
    }
    blocking(move || {
        let depth = if listing.max_depth == Some(1) { Depth::Children } else { Depth::AllFiles };
        let mut entries = server.connected_folder(&id)?.list(FilePath::folder(&listing.path)?.as_ref(), depth)?;
        if let Some(pattern) = &listing.glob {
            // The platform's patterns have no classes or braces.
            let literal: String = pattern.chars().flat_map(|next| "[]{}\\".contains(next).then_some('\\').into_iter().chain([next])).collect();
            FileEntry::retain_matching(&mut entries, &literal)?;
        }
        for folder in entries.iter_mut().filter(|entry| entry.is_dir) {
            folder.path.push('/');
        }
        entries.sort();
        entries.retain(|entry| listing.start_after.as_ref().is_none_or(|cursor| entry.path > *cursor));
        let next = (entries.len() > limit).then(|| entries[limit - 1].path.clone());
        let describe = |entry: &FileEntry| {
            let name = entry.path.trim_end_matches('/').rsplit('/').next();
            json!({ "path": entry.path, "filename": name, "size": entry.size, "last_modified": null, "is_dir": entry.is_dir })
        };
        Ok(Json(json!({ "object": "list", "data": entries.iter().take(limit).map(describe).collect::<Vec<_>>(), "next_start_after": next })))
    })
    .await
}

#[derive(Deserialize)]
pub struct Wanted {
    path: String,
}

pub async fn content(
    State(server): Shared,
    Path(id): Path<String>,
    Query(wanted): Query<Wanted>,
    headers: HeaderMap,
) -> Reply<Response> {
    const BYTES: &str = "application/octet-stream";
    let file = blocking(move || {
        Ok(std::fs::File::open(server.connected_folder(&id)?.local(&wanted.path.parse()?)?)?)
    })
    .await?;
    let size = file.metadata()?.len();
    let Some(range) = headers.get(RANGE).and_then(|range| one_range(range.to_str().ok()?)) else {
        return reply::stream_whole(file, BYTES);
    };
    if range.start >= size {
        let refusal =
            Refusal::new(StatusCode::RANGE_NOT_SATISFIABLE, "the range starts past the end of the file");
        return Ok(([(CONTENT_RANGE, format!("bytes */{size}"))], refusal).into_response());
    }
    let range = range.start..range.end.min(size);
    let headers = [
        (CONTENT_RANGE, format!("bytes {}-{}/{size}", range.start, range.end - 1)),
        (ACCEPT_RANGES, "bytes".to_owned()),
    ];
    Ok((StatusCode::PARTIAL_CONTENT, headers, reply::stream(file, range, BYTES)?).into_response())
}

/// `bytes=a-b` or `bytes=a-`. Anything else asks for the whole file.
fn one_range(header: &str) -> Option<Range<u64>> {
    let (first, last) = header.strip_prefix("bytes=")?.split_once('-')?;
    let last = if last.is_empty() { u64::MAX } else { last.parse().ok()? };
    Some(first.parse().ok()?..last.saturating_add(1)).filter(|range| !range.is_empty())
}
