//! The platform's shapes for lists, errors and files.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::ops::Range;

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::error::{Error, ErrorKind};

pub type Reply<T = Json<Value>> = Result<T, Refusal>;

pub struct Refusal {
    status: StatusCode,
    detail: String,
}

impl Refusal {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    /// The platform answers so for an id that does not exist.
    pub fn unknown_id(id: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, format!("No such resource, or missing scope, on {id}"))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Busy | ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::Io | ErrorKind::Damaged | ErrorKind::Panic => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error)
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Error::from(error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let detail = match self.status {
            StatusCode::UNPROCESSABLE_ENTITY => {
                json!([{ "loc": ["body"], "msg": self.detail, "type": "value_error" }])
            }
            _ => self.detail.into(),
        };
        (self.status, Json(json!({ "detail": detail }))).into_response()
    }
}

pub fn list(items: Vec<Value>) -> Json<Value> {
    Json(json!({ "object": "list", "data": items }))
}

/// Runs work on the lake, which blocks, away from the threads that serve connections.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Reply<T> + Send + 'static) -> Reply<T> {
    let done =
        tokio::task::spawn_blocking(|| crate::engine::on_own_thread("lakeform-request", || Ok(work()))).await;
    done.map_err(|cause| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, cause))??
}

/// Streams some bytes of a file. With their length stated, a client notices a cut.
pub fn stream(mut file: File, bytes: Range<u64>, content_type: &'static str) -> Reply<Response> {
    file.seek(SeekFrom::Start(bytes.start))?;
    let length = bytes.end - bytes.start;
    let body =
        Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file).take(length), 1 << 18));
    Ok(([(CONTENT_TYPE, content_type.to_owned()), (CONTENT_LENGTH, length.to_string())], body)
        .into_response())
}

pub fn stream_whole(file: File, content_type: &'static str) -> Reply<Response> {
    let length = file.metadata()?.len();
    stream(file, 0..length, content_type)
}
