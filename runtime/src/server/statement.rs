//! One `SELECT`, answered into a file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::http::StatusCode;
use polars::prelude::{IdxSize, LazyFrame};
use serde::{Deserialize, Serialize};

use super::reply::{Refusal, Reply};
use crate::client::Client;
use crate::engine;
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::formats;
use crate::handle::{Handle, Reference};
use crate::schema::{TableSchema, conform};
use crate::sql::{NamedTable, Query};
use crate::store::{Contents, DatasetKind, Described, Parts, Store, join_parts};

/// On average. Smaller files would make a reply of many small row groups.
const MIN_COPIED_FILE_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    pub statement: String,
    pub format: Format,
    /// Whether the client takes a table's own Parquet in place of `format`.
    pub takes_parquet: bool,
    /// On the rows of a statement that has no `LIMIT` of its own.
    pub cap: u64,
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    pub content_type: String,
    /// Whether the cap cut the rows.
    pub is_truncated: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    Pyarrow,
    Json,
    Csv,
}

pub fn no_table_yet(handle: &Handle) -> Error {
    error!(InvalidArgument, "Dataset '{handle}' has no table yet")
}

impl Question {
    pub fn answer(&self, client: &Client) -> Reply<Answer> {
        let (content_type, is_truncated) = self.write(client).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Refusal::new(StatusCode::BAD_REQUEST, error),
            _ => error.into(),
        })?;
        Ok(Answer { content_type: content_type.to_owned(), is_truncated })
    }

    fn write(&self, client: &Client) -> Result<(&'static str, bool)> {
        let Self { ref statement, format, takes_parquet, cap, ref path } = *self;
        let (query, mut tables) = (Query::parse(statement)?, Vec::new());
        let all = query.plan(|name| {
            let contents = table(client, name)?;
            tables.push((name.to_owned(), contents.clone()));
            Ok(NamedTable { plan: contents.scan(&[])?, rows: contents.count()? })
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

fn table(client: &Client, name: &str) -> Result<Arc<dyn Contents>> {
    let lake = client.lake()?;
    let mut reference: Reference = name.parse()?;
    let Some(entry) = lake.entries()?.into_iter().find(|entry| entry.handle == reference.handle) else {
        return Err(lake.missing(&reference.handle));
    };
    if entry.kind != DatasetKind::Table {
        reference.branch = None;
    }
    let is_written = lake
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
