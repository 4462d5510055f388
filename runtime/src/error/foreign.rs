//! Other libraries' errors, a body's own, and panics, as ours. Only here and in `s3` is one judged by its text.

use std::any::Any;
use std::error::Error as StdError;
use std::fmt::Display;
use std::sync::Arc;

use polars::prelude::PolarsError;

use super::{Error, ErrorKind, Result, Symptom, chain};

const TOO_MANY_ROWS: &str =
    "a count is over the limit of 4,294,967,295 rows; turn on Lakeform's feature `bigidx`";

impl Error {
    /// Takes whatever a transform's body returned as its error.
    pub(crate) fn from_body(error: impl Display + 'static) -> Self {
        let any: &dyn Any = &error;
        let outermost = unwrapped(any);
        if let Some(known) = outermost.and_then(recognised) {
            return known.with_symptom_of_cause();
        }
        // The alternate form makes `anyhow` print its whole chain.
        let worded = Self::msg(format_args!("{error:#}"));
        match chain(outermost).find_map(recognised) {
            Some(Self { kind, symptom, cause, .. }) => Self { kind, symptom, cause, ..worded },
            None => worded,
        }
        .with_symptom_of_cause()
    }

    /// For a body's own error, which may wrap or quote one of Polars'.
    fn with_symptom_of_cause(self) -> Self {
        if self.kind != ErrorKind::Other || self.symptom.is_some() {
            return self;
        }
        let cause = chain(self.cause.as_deref().map(|cause| cause as _)).find_map(recognised);
        let symptom = cause.map_or_else(|| symptom_in(&self.message), |cause| cause.symptom);
        self.with_symptom(symptom)
    }

    fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text =
            text.or_else(|| payload.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message");
        Self::new(ErrorKind::Panic, format_args!("panicked: {text}")).with_symptom(symptom_in(text))
    }
}

/// Only a type that is known here shows its chain, since a body's error need only be `Display`.
fn unwrapped(error: &dyn Any) -> Option<&(dyn StdError + 'static)> {
    if let Some(error) = error.downcast_ref::<Error>() {
        Some(error)
    } else if let Some(error) = error.downcast_ref::<PolarsError>() {
        Some(error)
    } else if let Some(error) = error.downcast_ref::<anyhow::Error>() {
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

/// For where nothing but text is left: a panic, an error that a body has quoted, and the variant in
/// which Polars puts whatever its Parquet reader reports.
fn symptom_in(text: &str) -> Option<Symptom> {
    const MARKS: [(Symptom, &[&str]); 3] = [
        (Symptom::MissingColumn, &["columnnotfound", "unable to find column"]),
        (
            Symptom::UndecodableFile,
            &["parquet:", "thrift", "zstd", "frame descriptor", "decompress", "utf-8", "utf8"],
        ),
        (Symptom::MissingFile, &["kind: notfound"]),
    ];
    let text = text.to_lowercase();
    MARKS
        .into_iter()
        .find(|(_, marks)| marks.iter().any(|mark| text.contains(mark)))
        .map(|(symptom, _)| symptom)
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
                #[cfg(feature = "s3")]
                if let Some(failure) = error.get_ref().and_then(|inner| super::s3::of_scan(inner)) {
                    return failure;
                }
                ErrorKind::Io
            }
            PolarsError::ColumnNotFound(_) | PolarsError::SchemaMismatch(_) => ErrorKind::Schema,
            _ => ErrorKind::Query,
        };
        let symptom = match root {
            PolarsError::ColumnNotFound(_) => Some(Symptom::MissingColumn),
            PolarsError::OutOfBounds(_) | PolarsError::NoData(_) => Some(Symptom::TooFewRows),
            PolarsError::IO { error, .. } => match error.kind() {
                std::io::ErrorKind::NotFound => Some(Symptom::MissingFile),
                // What the system reports, such as a full disk, has a code. What a decoder reports has none.
                _ => error.raw_os_error().is_none().then_some(Symptom::UndecodableFile),
            },
            PolarsError::ComputeError(message) => symptom_in(message),
            _ => None,
        };
        // Polars appends the plan, which lists the lake's files and buries the message.
        let text = error.to_string();
        let message = text.split("Resolved plan until failure").next().unwrap_or_default();
        let is_count = message.contains("`u128` to `u32` failed in column '_POLARS_TMP");
        let message = if is_count { TOO_MANY_ROWS } else { message };
        Self { symptom, cause: Some(Arc::new(root.clone())), ..Self::new(kind, message.trim_end()) }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(|error| Self { kind: ErrorKind::Io, ..Self::other(error) })
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        if let arrow_schema::ArrowError::ExternalError(inner) = &error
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

/// Carries our error through Polars' callbacks, and back out whole.
pub(crate) fn through_polars(error: Error) -> PolarsError {
    std::io::Error::other(error).into()
}
