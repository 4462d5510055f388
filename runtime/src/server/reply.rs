//! The platform's shapes for lists, errors and files.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::ops::Range;

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::error::{Error, ErrorKind};

/// Work that may nest deeply goes to a worker, or to a thread of its own.
const STACK_BYTES: usize = 8 << 20;

pub type Reply<T = Json<Value>> = Result<T, Refusal>;

#[derive(Serialize, Deserialize)]
pub struct Refusal {
    status: u16,
    detail: String,
}

impl Refusal {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status: status.as_u16(), detail: detail.to_string() }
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
            ErrorKind::Denied => StatusCode::FORBIDDEN,
            ErrorKind::Remote => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::OutcomeUnknown | ErrorKind::Io | ErrorKind::Damaged | ErrorKind::Panic => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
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
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let detail = match status {
            StatusCode::UNPROCESSABLE_ENTITY => {
                json!([{ "loc": ["body"], "msg": self.detail, "type": "value_error" }])
            }
            _ => self.detail.into(),
        };
        (status, Json(json!({ "detail": detail }))).into_response()
    }
}

pub fn list(items: Vec<Value>) -> Json<Value> {
    Json(json!({ "object": "list", "data": items }))
}

/// Runs work on the lake, which blocks, away from the threads that serve connections.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Reply<T> + Send + 'static) -> Reply<T> {
    // Polars blocks on its own runtime, which a thread of Tokio's may not do.
    let (sender, done) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().name("lakeform-request".to_owned()).stack_size(STACK_BYTES);
    thread.spawn(move || _ = sender.send(crate::engine::guarded(|| Ok(work()))))?;
    done.await.map_err(|cause| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, cause))??
}

/// Streams some bytes of a file. With their length stated, a client notices a cut.
pub fn stream(mut file: File, bytes: Range<u64>, content_type: &str) -> Reply<Response> {
    file.seek(SeekFrom::Start(bytes.start))?;
    let length = bytes.end - bytes.start;
    let body =
        Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file).take(length), 1 << 18));
    Ok(([(CONTENT_TYPE, content_type.to_owned()), (CONTENT_LENGTH, length.to_string())], body)
        .into_response())
}

pub fn stream_whole(file: File, content_type: &str) -> Reply<Response> {
    let length = file.metadata()?.len();
    stream(file, 0..length, content_type)
}
