//! The ways a request can fail, and what each says about whether it took effect.

use std::io::Read;
use std::time::Duration;

use reqwest::blocking::Response;
use serde_json::Value;

use crate::error::{Error, ErrorKind};
use crate::platform::options::Secret;

pub enum Failure {
    /// The server answered with an error status. `detail` is `wording` made fit to show.
    Refused { status: u16, detail: String, wording: Secret, retry_after: Option<Duration>, request: String },
    /// No connection was made, so nothing was sent.
    Unreachable(String),
    /// The reply was lost, cut short, or not the API's.
    Broken(String),
    /// The fault is on this side, or trying again cannot help.
    Final(Error),
}

impl Failure {
    pub(super) fn refused(response: Response, request: String, secret: Option<&Secret>) -> Self {
        let status = response.status().as_u16();
        let seconds =
            response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        let mut body = Vec::new();
        // The status is the answer; the body only explains it.
        let _ = response.take(1 << 16).read_to_end(&mut body);
        let wording = Secret(detail(&body));
        let mut detail = wording.0.clone();
        if let Some(Secret(secret)) = secret.filter(|secret| !secret.0.is_empty()) {
            detail = detail.replace(secret, "<hidden>");
        }
        let detail = detail.trim().chars().take(1000).collect();
        Self::Refused { status, detail, wording, retry_after: seconds.map(Duration::from_secs), request }
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    pub fn detail(&self) -> &str {
        match self {
            Self::Refused { detail, .. } => detail,
            _ => "",
        }
    }

    /// Hiding a short token can change any word of [`Self::detail`], so decisions are made by this.
    pub fn says(&self, phrase: &str) -> bool {
        matches!(self, Self::Refused { wording, .. } if wording.0.contains(phrase))
    }

    pub(super) fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Broken(_) | Self::Refused { status: 429 | 502..=504, .. })
    }

    /// Whether the server may have done what was asked.
    pub fn may_have_applied(&self) -> bool {
        matches!(self, Self::Broken(_) | Self::Refused { status: 408 | 500.., .. })
    }
}

fn detail(body: &[u8]) -> String {
    let Ok(json) = serde_json::from_slice::<Value>(body) else {
        return String::from_utf8_lossy(body).into_owned();
    };
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match ["detail", "error_description", "error"].iter().find_map(|key| json.get(key)) {
        // A validation error also echoes the input, which is left out.
        Some(Value::Array(problems)) => problems
            .iter()
            .map(|problem| format!("{}: {}", problem["loc"], text(&problem["msg"])))
            .collect::<Vec<_>>()
            .join("; "),
        Some(detail) => text(detail),
        None => json.to_string(),
    }
}

/// An error with its causes, since reqwest's own text is only "error sending request".
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused { status, detail, request, .. } => {
                let (kind, advice) = match status {
                    401 => (ErrorKind::Denied, "; check the credential, and that it is for this address"),
                    403 => (ErrorKind::Denied, ""),
                    404 => (ErrorKind::NotFound, ""),
                    409 => (ErrorKind::Conflict, ""),
                    _ => (ErrorKind::Remote, ""),
                };
                Self::new(kind, format_args!("the server answered {status} to {request}: {detail}{advice}"))
            }
            Failure::Unreachable(problem) | Failure::Broken(problem) => Self::new(ErrorKind::Remote, problem),
            Failure::Final(error) => error,
        }
    }
}
