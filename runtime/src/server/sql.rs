//! `POST /sql/statements`. The result is written to a file first, so that an error is a status and
//! never a body that stops early.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::Response;
use polars::prelude::{IdxSize, LazyFrame};
use serde::Deserialize;

use super::reply::{self, Refusal, Reply, blocking};
use super::{Server, Shared};
use crate::client::Client;
use crate::engine;
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::formats;
use crate::handle::{Handle, Reference};
use crate::platform::TAKES_PARQUET;
use crate::schema::{TableSchema, conform};
use crate::sql::Query;
use crate::store::{Contents, DatasetKind, Described, Parts, Store, join_parts};

/// The cap on a statement that has no `LIMIT` of its own.
const DEFAULT_CAP: u64 = 1000;
/// On average. Smaller files would make a reply of many small row groups.
const MIN_COPIED_FILE_BYTES: u64 = 1 << 20;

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

pub async fn run(
    State(server): Shared,
    headers: HeaderMap,
    Json(request): Json<Statement>,
) -> Reply<Response> {
    if request.mode.as_deref().is_some_and(|mode| mode != "duckdb") {
        return Err(Refusal::bad_request("a lake has one SQL engine; leave `mode` out"));
    }
    let format = request.format.unwrap_or(Format::Pyarrow);
    let cap = request.limit.map_or(DEFAULT_CAP, NonZeroU64::get);
    let takes_parquet = headers.contains_key(TAKES_PARQUET);
    let (file, content_type, is_truncated) = blocking(move || {
        let scratch = server.lake.scratch()?;
        let path = scratch.path().join("result");
        let (content_type, is_truncated) =
            answer(&server, &request.statement, format, takes_parquet, cap, &path).map_err(|error| {
                match error.kind() {
                    ErrorKind::NotFound => Refusal::new(StatusCode::BAD_REQUEST, error),
                    _ => error.into(),
                }
            })?;
        // The open file outlives its name.
        Ok((File::open(&path)?, content_type, is_truncated))
    })
    .await?;
    let mut response = reply::stream_whole(file, content_type)?;
    if is_truncated {
        response.headers_mut().insert("x-gwenlake-truncated", HeaderValue::from_static("true"));
        response.headers_mut().insert("x-gwenlake-row-limit", cap.into());
    }
    Ok(response)
}

/// Writes the result to `path`. Returns its content type, and whether the cap cut it.
fn answer(
    server: &Server,
    statement: &str,
    format: Format,
    takes_parquet: bool,
    cap: u64,
    path: &Path,
) -> Result<(&'static str, bool)> {
    let (query, client, mut tables) = (Query::parse(statement)?, server.client.for_one_task(), Vec::new());
    let all = query.plan(|name| {
        let contents = table(server, &client, name)?;
        tables.push((name.to_owned(), contents.clone()));
        contents.scan(&[])
    })?;
    if let (true, [(name, contents)]) = (takes_parquet, tables.as_slice())
        && copy_whole(statement, name, &**contents, &all, path)?
    {
        return Ok(("application/vnd.apache.parquet", false));
    }
    let content_type = match format {
        Format::Pyarrow => "application/vnd.apache.arrow.file",
        Format::Json => "application/json",
        Format::Csv => "text/csv; charset=utf-8",
    };
    let cap = IdxSize::try_from(cap).ok().filter(|_| !query.has_limit);
    Ok((content_type, encode(&all, format, cap, path)?))
}

/// If the statement reads whole columns of a table, copies them to `path` as they are stored.
fn copy_whole(
    statement: &str,
    name: &str,
    table: &dyn Contents,
    rows: &LazyFrame,
    path: &Path,
) -> Result<bool> {
    let names: Vec<_> = engine::schema_of(rows)?.iter_names_cloned().collect();
    if ![&names[..0], &names].iter().any(|columns| statement == crate::sql::select_whole(name, columns)) {
        return Ok(false);
    }
    let Described::Table { schema, parts: Parts(parts) } = table.describe()? else {
        return Ok(false);
    };
    let is_worth_it =
        parts.iter().map(|part| part.bytes).sum::<u64>() >= MIN_COPIED_FILE_BYTES * parts.len() as u64;
    Ok(is_worth_it && join_parts(&parts, &schema.stored()?.try_project(&names)?, path)?)
}

/// Says whether `cap` cut the rows.
fn encode(all: &LazyFrame, format: Format, cap: Option<IdxSize>, path: &Path) -> Result<bool> {
    let rows = cap.map_or_else(|| all.clone(), |cap| all.clone().limit(cap));
    let is_truncated = |written: u64| match cap {
        Some(cap) if written as usize == cap as usize => {
            Ok(engine::count(all.clone().slice(written as i64, 1))? > 0)
        }
        _ => Result::<_>::Ok(false),
    };
    if let Format::Pyarrow = format {
        // In Iceberg's types, as the platform would answer.
        let given = engine::schema_of(&rows)?;
        let rows = conform(rows, &given, &TableSchema::new(&given, &[], None)?.stored()?);
        engine::write_ipc(rows, path)?;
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

fn table(server: &Server, client: &Client, name: &str) -> Result<Arc<dyn Contents>> {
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
        (Some(contents), _) if contents.schema()?.is_some() => Ok(contents),
        (_, DatasetKind::Table) => Err(no_table_yet(&entry.handle)),
        _ => bail!(InvalidArgument, "No Parquet files match this dataset"),
    }
}
