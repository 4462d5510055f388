//! `POST /sql/statements`. The result is written to a file first, so that an error is a status and
//! never a body that stops early.

use std::fs::File;
use std::num::NonZeroU64;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use serde::Deserialize;

use super::Shared;
use super::jobs::Job;
use super::reply::{self, Refusal, Reply};
use super::statement::{Answer, Format, Question};
use crate::platform::TAKES_PARQUET;
use crate::store::Store;

/// The cap on a statement that has no `LIMIT` of its own.
const DEFAULT_CAP: u64 = 1000;

#[derive(Deserialize)]
pub struct Statement {
    statement: String,
    format: Option<Format>,
    limit: Option<NonZeroU64>,
    mode: Option<String>,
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
    let scratch = server.lake.scratch()?;
    let path = scratch.path().join("result");
    let question = Question { statement: request.statement, format, takes_parquet, cap, path: path.clone() };
    let Answer { content_type, is_truncated } = server.workers.run(&Job::Answer(question)).await?;
    // The open file outlives its name.
    let mut response = reply::stream_whole(File::open(&path)?, &content_type)?;
    if is_truncated {
        response.headers_mut().insert("x-gwenlake-truncated", HeaderValue::from_static("true"));
        response.headers_mut().insert("x-gwenlake-row-limit", cap.into());
    }
    Ok(response)
}
