//! An upload streams to a scratch file and is committed only once it has all come.

use std::path::{Path as LocalPath, PathBuf};

use axum::Json;
use axum::extract::{FromRequest, Multipart, Path, Query, Request, State};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::delete::Deletion;
use super::jobs::Job;
use super::reply::{Refusal, Reply, blocking};
use super::{Server, Shared};
use crate::client::{Client, Load, Write};
use crate::error::About;
use crate::formats::{FileName, SourceFile};
use crate::handle::{Branch, FilePath};
use crate::lake::Entry;
use crate::store::{DatasetKind, Store};
use crate::transform::WriteMode;

#[derive(Deserialize)]
pub struct Target {
    id: String,
    path: Option<String>,
}

#[derive(Deserialize)]
pub struct Options {
    #[serde(default)]
    mode: Mode,
    keys: Option<String>,
    delete_filter: Option<String>,
    path: Option<String>,
    branch: Option<Branch>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Mode {
    #[default]
    Append,
    Snapshot,
    Update,
    Delete,
}

struct Received {
    name: String,
    file: PathBuf,
    bytes: u64,
}

pub async fn receive(
    State(server): Shared,
    Path(target): Path<Target>,
    Query(options): Query<Options>,
    request: Request,
) -> Reply<(StatusCode, Json<Value>)> {
    let (shared, branch) = (server.clone(), options.branch.clone());
    let (entry, client, scratch) = blocking(move || {
        let entry = shared.dataset(&target.id)?;
        let client = shared.writer(&entry, branch.as_ref())?;
        Ok((entry, client, shared.lake.scratch()?))
    })
    .await?;
    let folder = FilePath::folder(&target.path.or(options.path.clone()).unwrap_or_default())?;
    let folder = folder.map(|folder| format!("{folder}/")).unwrap_or_default();
    if options.mode == Mode::Delete && entry.kind == DatasetKind::Table {
        let filter =
            options.delete_filter.ok_or_else(|| Refusal::bad_request("mode=DELETE needs `delete_filter`"))?;
        let branch = options.branch.unwrap_or_else(Branch::trunk);
        server.workers.run::<()>(&Job::Delete(Deletion { table: entry.handle, branch, filter })).await?;
        return Ok((
            StatusCode::CREATED,
            Json(json!({ "filename": "", "path": folder, "file_size": 0, "uploaded": true })),
        ));
    }

    let received = save(&server, request, scratch.path()).await?;
    let receipt =
        json!({ "filename": received.name, "path": folder, "file_size": received.bytes, "uploaded": true });
    blocking(move || {
        let _keep = scratch;
        match entry.kind {
            DatasetKind::Table => load_rows(&client, entry, &options, received),
            _ => keep_file(&client, entry, &format!("{folder}{}", received.name), &received.file),
        }
    })
    .await?;
    Ok((StatusCode::CREATED, Json(receipt)))
}

async fn save(server: &Server, request: Request, scratch: &LocalPath) -> Reply<Received> {
    let limit = server.settings.max_upload_bytes;
    let too_large = || {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("an upload has at most {} MiB; `serve --max-upload` raises that", limit >> 20),
        )
    };
    // The form around the file takes a little room.
    let declared =
        request.headers().get("content-length").and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if declared.is_some_and(|declared| declared > limit + (1 << 16)) {
        return Err(too_large());
    }
    let malformed = |problem: &dyn std::fmt::Display| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, problem);
    let mut form = Multipart::from_request(request, &()).await.map_err(|cause| malformed(&cause))?;
    let field = form
        .next_field()
        .await
        .map_err(|cause| malformed(&cause))?
        .filter(|field| field.name() == Some("file"));
    let mut field = field.ok_or_else(|| malformed(&"the form needs one part, called `file`"))?;
    let name = field
        .file_name()
        .ok_or_else(|| malformed(&"the part `file` needs a filename"))?
        .replace("\\\\", "\\");

    let (path, mut bytes) = (scratch.join("upload"), 0);
    let mut file = tokio::fs::File::create(&path).await?;
    while let Some(chunk) = field.chunk().await.map_err(|cause| malformed(&cause))? {
        bytes += chunk.len() as u64;
        if bytes > limit {
            return Err(too_large());
        }
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    drop(field);
    if form.next_field().await.map_err(|cause| malformed(&cause))?.is_some() {
        return Err(malformed(&"the form takes one part only"));
    }
    Ok(Received { name, file: path, bytes })
}

fn keep_file(client: &Client, entry: Entry, name: &str, file: &LocalPath) -> Reply<()> {
    client.write_with(Write::new(entry.handle, WriteMode::Append, "serve"), |output, _| {
        std::io::copy(&mut std::fs::File::open(file)?, &mut output.filesystem().create(name)?)
            .map(drop)
            .about(name)
    })?;
    Ok(())
}

fn load_rows(client: &Client, entry: Entry, options: &Options, received: Received) -> Reply<()> {
    FileName::parse(LocalPath::new(&received.name))?;
    let mode = match options.mode {
        Mode::Snapshot => WriteMode::Replace,
        Mode::Update => WriteMode::Upsert,
        Mode::Append | Mode::Delete => WriteMode::Append,
    };
    let keys = match &options.keys {
        Some(keys) if mode == WriteMode::Upsert => keys.split(',').map(str::to_owned).collect(),
        _ if mode == WriteMode::Replace => Vec::new(),
        _ => entry.keys,
    };
    let write = Write { keys, ..Write::new(entry.handle, mode, "serve") };
    // The platform's API adds whatever it is sent, and its clients count on that.
    let load = Load { again: true, ..Load::default() };
    let source = SourceFile { name: received.name, path: received.file };
    // A file's types may nest deeply.
    crate::engine::on_own_thread("lakeform-upload", || {
        client.write_with(write, |output, pin| client.read_rows(output, pin, vec![source], mode, load))
    })?;
    Ok(())
}
