//! Other libraries' errors, a body's own, and panics, as ours. Only here is one ever judged by its text.

use std::any::Any;
use std::error::Error as StdError;
use std::fmt::Display;
use std::sync::Arc;

use polars::prelude::PolarsError;

use super::{Error, ErrorKind, Result, Symptom};

impl Error {
    /// Takes whatever a transform's body returned as its error.
    pub(crate) fn from_body(error: impl Display + 'static) -> Self {
        let any: &dyn Any = &error;
        if let Some(ours) = any.downcast_ref::<Self>() {
            return ours.clone();
        }
        if let Some(polars) = any.downcast_ref::<PolarsError>() {
            return polars.clone().into();
        }
        // The alternate form makes `anyhow` print its whole chain.
        let worded = Self::msg(format_args!("{error:#}"));
        match std::iter::successors(unwrapped(any), |&error| error.source()).find_map(recognised) {
            Some(Self { kind, symptom, cause, .. }) => Self { kind, symptom, cause, ..worded },
            None => Self { symptom: symptom_in(&worded.message), ..worded },
        }
    }

    fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text =
            text.or_else(|| payload.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message");
        Self::new(ErrorKind::Panic, format_args!("panicked: {text}")).showing(symptom_in(text))
    }
}

/// What one of the usual catch-all types holds.
fn unwrapped(error: &dyn Any) -> Option<&(dyn StdError + 'static)> {
    if let Some(error) = error.downcast_ref::<anyhow::Error>() {
        Some(error.as_ref())
    } else if let Some(error) = error.downcast_ref::<Box<dyn StdError + Send + Sync>>() {
        Some(error.as_ref())
    } else {
        error.downcast_ref::<Box<dyn StdError>>().map(Box::as_ref)
    }
}

fn recognised(error: &(dyn StdError + 'static)) -> Option<Error> {
    let polars = || error.downcast_ref::<PolarsError>().cloned().map(Error::from);
    error.downcast_ref::<Error>().cloned().or_else(polars)
}

/// For an error of Polars' that `unwrap` or the body's own type has made text, so that nothing else is left of it.
fn symptom_in(text: &str) -> Option<Symptom> {
    const MARKS: [(&str, Symptom); 5] = [
        ("ColumnNotFound", Symptom::MissingColumn),
        ("unable to find column", Symptom::MissingColumn),
        ("ComputeError(", Symptom::FailedRead),
        ("IO { error", Symptom::FailedRead),
        ("parquet: ", Symptom::FailedRead),
    ];
    MARKS.into_iter().find(|(mark, _)| text.contains(mark)).map(|(_, symptom)| symptom)
}

impl From<PolarsError> for Error {
    fn from(error: PolarsError) -> Self {
        let mut root = &error;
        while let PolarsError::Context { error, .. } | PolarsError::ExprContext { error, .. } = root {
            root = error;
        }
        let kind = match root {
            PolarsError::IO { error, .. } => {
                if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
                    return ours.clone();
                }
                ErrorKind::Io
            }
            PolarsError::ColumnNotFound(_) | PolarsError::SchemaMismatch(_) => ErrorKind::Schema,
            _ => ErrorKind::Query,
        };
        let symptom = match root {
            PolarsError::ColumnNotFound(_) => Some(Symptom::MissingColumn),
            PolarsError::OutOfBounds(_) | PolarsError::NoData(_) => Some(Symptom::TooFewRows),
            PolarsError::IO { .. } | PolarsError::ComputeError(_) => Some(Symptom::FailedRead),
            _ => None,
        };
        // Polars appends the plan, which lists the lake's files and buries the message.
        let text = error.to_string();
        let message = text.split("Resolved plan until failure").next().unwrap_or_default();
        Self { symptom, cause: Some(Arc::new(root.clone())), ..Self::new(kind, message.trim_end()) }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(|error| Self { kind: ErrorKind::Io, ..Self::other(error) })
    }
}

#[cfg(feature = "arrow")]
impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        if let arrow::error::ArrowError::ExternalError(inner) = &error
            && let Some(ours) = inner.downcast_ref::<Self>()
        {
            return ours.clone();
        }
        Self { kind: ErrorKind::Query, ..Self::other(error) }
    }
}

/// What a thread or `catch_unwind` gave, with a panic as an error.
pub(crate) fn caught<T>(outcome: std::thread::Result<Result<T>>) -> Result<T> {
    outcome.map_err(|panic| Error::from_panic(&*panic))?
}

/// As [`caught`], for a query. Polars panics on some damaged files.
pub(crate) fn caught_in_query<T>(outcome: std::thread::Result<Result<T>>) -> Result<T> {
    outcome.map_err(|panic| {
        let error = Error::from_panic(&*panic);
        Error { symptom: error.symptom.or(Some(Symptom::FailedRead)), ..error }
    })?
}

/// Carries our error through Polars' callbacks, and back out whole.
pub(crate) fn through_polars(error: Error) -> PolarsError {
    std::io::Error::other(error).into()
}
