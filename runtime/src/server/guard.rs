//! Who may ask, checked before any route runs.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::reply::Refusal;
use super::{Settings, Shared};

pub async fn require_our_host(State(server): Shared, request: Request, next: Next) -> Response {
    let mut response = if !is_our_host(&server.settings, request.headers()) {
        Refusal::new(
            StatusCode::MISDIRECTED_REQUEST,
            "this server does not answer to that Host; `serve --allow-host NAME` adds one",
        )
        .into_response()
    } else {
        next.run(request).await
    };
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub async fn require_token(State(server): Shared, request: Request, next: Next) -> Response {
    let headers = request.headers();
    if !has_token(&server.settings.token, headers) {
        if !server.settings.read_tokens.iter().any(|token| has_token(token, headers)) {
            return Refusal::new(StatusCode::UNAUTHORIZED, "Invalid or missing token").into_response();
        }
        if !only_reads(&request) {
            return Refusal::new(StatusCode::FORBIDDEN, "this token may only read").into_response();
        }
    }
    in_platform_shape(next.run(request).await).await
}

/// A web page can make a name of its own point here, but it cannot do so with an address.
fn is_our_host(settings: &Settings, headers: &HeaderMap) -> bool {
    let Some(authority) = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok()) else {
        return false;
    };
    let name = authority.host();
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || settings
            .hosts
            .iter()
            .map(String::as_str)
            .chain(["localhost"])
            .any(|allowed| allowed.eq_ignore_ascii_case(name))
}

/// A statement is a `SELECT`, though it is posted.
fn only_reads(request: &Request) -> bool {
    matches!(*request.method(), Method::GET | Method::HEAD)
        || request.uri().path() == "/api/v1/sql/statements"
}

fn has_token(token: &str, headers: &HeaderMap) -> bool {
    let bearer = headers.get(AUTHORIZATION).and_then(|value| {
        let (scheme, token) = value.as_bytes().split_at_checked("Bearer ".len())?;
        scheme.eq_ignore_ascii_case(b"Bearer ").then_some(token)
    });
    let given = headers.get("x-user").map(HeaderValue::as_bytes).or(bearer);
    // These hashes compare in constant time.
    given.is_some_and(|given| blake3::hash(given) == blake3::hash(token.as_bytes()))
}

/// axum refuses a malformed request in plain text, where clients expect `{"detail": ..}`.
async fn in_platform_shape(response: Response) -> Response {
    let is_json = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    let status = response.status();
    if !status.is_client_error() || is_json {
        return response;
    }
    let text = axum::body::to_bytes(response.into_body(), 1 << 16).await.unwrap_or_default();
    match status {
        StatusCode::METHOD_NOT_ALLOWED => Refusal::new(status, "Method Not Allowed"),
        StatusCode::PAYLOAD_TOO_LARGE => Refusal::new(status, "the request is larger than this route takes"),
        _ => Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, String::from_utf8_lossy(&text)),
    }
    .into_response()
}
