//! The one error type.

mod context;
mod foreign;
mod quiet;
#[cfg(feature = "s3")]
mod s3;

use std::fmt::{self, Display};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::context::{About, ErrorSubject};
pub(crate) use self::foreign::{caught, through_polars};
pub(crate) use self::quiet::{panics, without_panic_message};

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
    /// The platform has no credentials or refuses them, or a lake is read-only.
    Denied,
    /// The platform or a database cannot be reached, or answered with an error.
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
    /// Innermost first.
    context: Vec<ErrorSubject>,
    message: Box<str>,
    symptom: Option<Symptom>,
    /// What its step had warned of before it failed.
    warnings: Box<[String]>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// What an error from Polars points to, where its kind does not say.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Symptom {
    MissingColumn,
    /// The query needed a row that was not there.
    TooFewRows,
    MissingFile,
    UndecodableFile,
}

impl Error {
    /// An error that is only a message.
    pub fn msg(message: impl Display) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    /// Wraps any other error, as in `.map_err(Error::other)?`.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let error = error.into();
        let described = Self::msg(&error);
        Self { cause: Some(error.into()), ..described }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self {
            kind,
            context: Vec::new(),
            message: message.to_string().into(),
            symptom: None,
            warnings: Box::default(),
            cause: None,
        }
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

    pub(crate) fn symptom(&self) -> Option<Symptom> {
        self.symptom
    }

    pub(crate) fn with_symptom(self, symptom: Option<Symptom>) -> Self {
        Self { symptom, ..self }
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn after_warnings(self, warnings: &[String]) -> Self {
        Self { warnings: warnings.into(), ..self }
    }

    /// Says, before the message, which part of a text it is about. An error that has its place is left as it is.
    #[cfg(feature = "sql")]
    pub(crate) fn prefixed(self, part: impl Display) -> Self {
        if self.context.is_empty() {
            Self { message: format!("{part}: {}", self.message).into(), ..self }
        } else {
            self
        }
    }

    /// Adds a line below the message.
    pub(crate) fn with_note(self, note: impl Display) -> Self {
        Self { message: format!("{}\n{note}", self.message).into(), ..self }
    }

    /// Whether the code is at fault whatever the rows are, as for a misspelt column.
    pub(crate) fn is_independent_of_rows(&self) -> bool {
        match self.kind {
            ErrorKind::Schema | ErrorKind::InvalidArgument => true,
            ErrorKind::Query => self.symptom != Some(Symptom::TooFewRows),
            _ => self.symptom == Some(Symptom::MissingColumn),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.context.iter().rev().try_for_each(|subject| write!(f, "{subject}: "))?;
        f.write_str(&self.message)
    }
}

/// Readable, because `unwrap` and a `main` that returns an error print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.kind)
    }
}

impl std::error::Error for Error {
    /// The wrapped error's own text is already in the message, so the chain goes on from its source.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_ref()?.source()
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

/// An error and its causes.
fn chain<'a>(
    first: Option<&'a (dyn std::error::Error + 'static)>,
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(first, |&error| error.source())
}

pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let mut texts: Vec<String> = chain.map(ToString::to_string).collect();
    texts.dedup();
    texts.join(": ")
}
