//! `POST /sql/statements`. The result is written to a file first, so that an error is a status and
//! never a body that stops early.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::num::NonZeroU64;
use std::path::Path;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use polars::prelude::{CompatLevel, FileWriteFormat, IdxSize, IpcWriterOptions, LazyFrame};
use serde::Deserialize;

use super::reply::{self, Refusal, Reply, blocking};
use super::{Server, Shared};
use crate::client::Client;
use crate::engine::{self, Query};
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::formats;
use crate::handle::{Handle, Reference};
use crate::schema::{TableSchema, conform};
use crate::store::{DatasetKind, Store};

/// The cap on a statement that has no `LIMIT` of its own.
const DEFAULT_CAP: u64 = 1000;

#[derive(Deserialize)]
pub struct Statement {
    statement: String,
    format: Option<Format>,
    limit: Option<NonZeroU64>,
    mode: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Pyarrow,
    Json,
    Csv,
}

pub fn no_table_yet(handle: &Handle) -> Error {
    error!(InvalidArgument, "Dataset '{handle}' has no table yet")
}

pub async fn run(State(server): Shared, Json(request): Json<Statement>) -> Reply<Response> {
    if request.mode.as_deref().is_some_and(|mode| mode != "duckdb") {
        return Err(Refusal::bad_request("a lake has one SQL engine; leave `mode` out"));
    }
    let format = request.format.unwrap_or(Format::Pyarrow);
    let cap = request.limit.map_or(DEFAULT_CAP, NonZeroU64::get);
    let (file, is_truncated) = blocking(move || {
        let scratch = server.lake.scratch()?;
        let path = scratch.path().join("result");
        let is_truncated =
            answer(&server, &request.statement, format, cap, &path).map_err(|error| match error.kind() {
                ErrorKind::NotFound => Refusal::new(StatusCode::BAD_REQUEST, error),
                _ => error.into(),
            })?;
        // The open file outlives its name.
        Ok((File::open(&path)?, is_truncated))
    })
    .await?;
    let content_type = match format {
        Format::Pyarrow => "application/vnd.apache.arrow.file",
        Format::Json => "application/json",
        Format::Csv => "text/csv; charset=utf-8",
    };
    let mut response = reply::stream_whole(file, content_type)?;
    if is_truncated {
        response.headers_mut().insert("x-gwenlake-truncated", HeaderValue::from_static("true"));
        response.headers_mut().insert("x-gwenlake-row-limit", cap.into());
    }
    Ok(response)
}

/// Writes the result to `path`, and says whether the cap cut it.
fn answer(server: &Server, statement: &str, format: Format, cap: u64, path: &Path) -> Result<bool> {
    let (query, client) = (Query::parse(statement)?, server.client.for_one_task());
    let all = query.plan(|name| table(server, &client, name))?;
    let cap = IdxSize::try_from(cap).ok().filter(|_| !query.has_limit);
    let rows = cap.map_or_else(|| all.clone(), |cap| all.clone().limit(cap));
    let is_truncated = |written: u64| match cap {
        Some(cap) if written == u64::from(cap) => Ok(engine::count(all.clone().slice(cap.into(), 1))? > 0),
        _ => Result::<_>::Ok(false),
    };
    if let Format::Pyarrow = format {
        // In Iceberg's types, as the platform would answer.
        let given = engine::schema_of(&rows)?;
        let rows = conform(rows, &given, &TableSchema::new(&given, &[], None)?.stored()?);
        let options = IpcWriterOptions { compat_level: CompatLevel::oldest(), ..Default::default() };
        engine::run_sinks(vec![engine::sink_file(rows, path, FileWriteFormat::Ipc(options))?])?;
        return is_truncated(if cap.is_some() { engine::count(engine::scan_ipc(path)?)? } else { 0 });
    }
    let mut out = BufWriter::new(File::create(path)?);
    let cut = if let Format::Json = format {
        out.write_all(br#"{"object":"list","data":"#)?;
        let cut = is_truncated(formats::write_json(rows, &mut out)?)?;
        write!(out, r#","truncated":{cut},"limit":{}}}"#, serde_json::json!(cap))?;
        cut
    } else {
        is_truncated(formats::write_csv(rows, b',', &mut out)?)?
    };
    out.flush()?;
    Ok(cut)
}

fn table(server: &Server, client: &Client, name: &str) -> Result<LazyFrame> {
    let mut reference: Reference = name.parse()?;
    let Some(entry) = server.lake.entries()?.into_iter().find(|entry| entry.handle == reference.handle)
    else {
        return Err(server.lake.missing(&reference.handle));
    };
    if entry.kind != DatasetKind::Table {
        reference.branch = None;
    }
    let is_written = server
        .lake
        .pin(std::slice::from_ref(&entry.handle), &[])?
        .pop()
        .flatten()
        .is_some_and(|pin| pin.contents.is_some());
    let contents = (is_written || reference.branch.as_ref().is_some_and(|branch| !branch.is_trunk()))
        .then(|| client.open(&reference))
        .transpose()?;
    match (contents, entry.kind) {
        (Some(contents), _) if contents.schema()?.is_some() => contents.scan(&[]),
        (_, DatasetKind::Table) => Err(no_table_yet(&entry.handle)),
        _ => bail!(InvalidArgument, "No Parquet files match this dataset"),
    }
}
