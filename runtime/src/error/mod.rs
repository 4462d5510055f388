//! The one error type.

use std::any::Any;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use polars::prelude::PolarsError;

/// A `Result` whose error is Lakeform's unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for callers that handle some failures differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A name, path, option or call is not allowed.
    InvalidArgument,
    /// A dataset, file, target or parameter does not exist.
    NotFound,
    /// The transforms form a cycle, or two of them write one dataset.
    InvalidGraph,
    /// Columns or types do not fit.
    Schema,
    /// Rows break a rule, or a file cannot be read without guessing.
    InvalidData,
    /// Rows break one of a binding's `checks`.
    CheckFailed,
    /// An incremental run cannot continue without losing or doubling rows.
    NeedsFullRefresh,
    /// Another build holds the outputs.
    Busy,
    /// Something else wrote the dataset.
    Conflict,
    /// The platform has no credentials, or refuses them.
    Denied,
    /// The platform cannot be reached, or answered with an error.
    Remote,
    /// A write was sent and its reply was lost, so it may or may not have happened.
    OutcomeUnknown,
    /// The store cannot do this.
    Unsupported,
    /// A file of the lake is missing or damaged.
    Damaged,
    /// A transform, or a query that it started, panicked.
    Panic,
    /// The operating system or the catalog's database reported an error.
    Io,
    /// Polars reported an error.
    Query,
    /// A transform returned its own error.
    Other,
}

/// An error whose message names what it is about and, where there is one, the next step.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error that is only a message.
    pub fn msg(message: impl Display) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    /// Wraps any other error, as in `.map_err(Error::other)?`.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let error = error.into();
        Self { kind: ErrorKind::Other, message: error.to_string(), cause: Some(error.into()) }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), cause: None }
    }

    /// `ability` is worded to follow "cannot".
    #[allow(dead_code, reason = "a program with every feature has no use for it")]
    pub(crate) fn without_feature(feature: &str, ability: impl Display) -> Self {
        let remedy = format!("in Cargo.toml, add \"{feature}\" to the `features` of `lakeform`");
        Self::new(
            ErrorKind::Unsupported,
            format_args!("this program was built so that it cannot {ability}; {remedy}"),
        )
    }

    pub(crate) fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn is_caused_by<T: std::error::Error + 'static>(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.is::<T>())
    }

    /// Says what the error is about, keeping its kind.
    pub(crate) fn within(mut self, subject: impl Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Whether the code is at fault whatever the rows are, as for a misspelt column.
    pub(crate) fn is_independent_of_rows(&self) -> bool {
        let polars = self.cause.as_ref().and_then(|cause| cause.downcast_ref::<PolarsError>());
        match self.kind {
            ErrorKind::Schema => true,
            ErrorKind::Query => !matches!(polars, Some(PolarsError::OutOfBounds(_) | PolarsError::NoData(_))),
            ErrorKind::InvalidArgument => true,
            // Polars' error, after `unwrap` or `anyhow` made it text.
            _ => ["ColumnNotFound", "unable to find column"].iter().any(|mark| self.message.contains(mark)),
        }
    }

    /// Takes whatever a transform's body returned as its error.
    pub(crate) fn from_body(error: impl Display + 'static) -> Self {
        let any: &dyn Any = &error;
        if let Some(ours) = any.downcast_ref::<Self>() {
            ours.clone()
        } else if let Some(polars) = any.downcast_ref::<PolarsError>() {
            polars.clone().into()
        } else {
            // The alternate form makes `anyhow` print its whole chain.
            Self::msg(format_args!("{error:#}"))
        }
    }

    pub(crate) fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Self::new(ErrorKind::Panic, format_args!("panicked: {}", text.unwrap_or("no message")))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Readable, because `unwrap` and a `main` that returns an error print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.message, self.kind)
    }
}

impl std::error::Error for Error {
    /// The wrapped error's own text is already in the message, so the chain goes on from its source.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_ref()?.source()
    }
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
        // Polars appends the plan, which lists the lake's files and buries the message.
        let text = error.to_string();
        let message = text.split("Resolved plan until failure").next().unwrap_or_default();
        Self { cause: Some(Arc::new(root.clone())), ..Self::new(kind, message.trim_end()) }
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

/// Carries our error through Polars' callbacks, and back out whole.
pub(crate) fn through_polars(error: Error) -> PolarsError {
    std::io::Error::other(error).into()
}

/// Says what a failed call was about.
pub(crate) trait About<T> {
    fn about(self, subject: impl Display) -> Result<T>;

    fn at(self, path: &Path) -> Result<T>
    where
        Self: Sized,
    {
        self.about(path.display())
    }
}

impl<T, E: Into<Error>> About<T> for Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| error.into().within(subject))
    }
}

/// `error!(Kind, "format {arguments}")`.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns early with an [`error!`].
macro_rules! bail {
    ($($arguments:tt)+) => {
        return Err($crate::error::error!($($arguments)+))
    };
}

pub(crate) use {bail, error};
