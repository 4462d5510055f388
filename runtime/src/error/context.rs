//! What an error is about. It gathers as data on the way up, and is worded only when the error is shown.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use super::{Error, Result};

#[derive(Clone)]
pub(crate) enum ErrorSubject {
    Transform {
        full_name: String,
        located: String,
    },
    Dataset(String),
    File(PathBuf),
    /// A line, a column, an option or anything else.
    Detail(String),
}

impl Display for ErrorSubject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Transform { located: text, .. } | Self::Detail(text) => f.write_str(text),
            Self::Dataset(handle) => write!(f, "`{handle}`"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

impl Error {
    pub(crate) fn concerning(mut self, subject: ErrorSubject) -> Self {
        self.context.push(subject);
        self
    }

    pub(crate) fn within(self, detail: impl Display) -> Self {
        self.concerning(ErrorSubject::Detail(detail.to_string()))
    }

    pub(crate) fn in_dataset(self, handle: impl Display) -> Self {
        self.concerning(ErrorSubject::Dataset(handle.to_string()))
    }

    /// Innermost first.
    pub(crate) fn subjects(&self) -> &[ErrorSubject] {
        &self.context
    }
}

/// Says what a failed call was about.
pub(crate) trait About<T> {
    fn about(self, detail: impl Display) -> Result<T>;

    fn in_dataset(self, handle: impl Display) -> Result<T>;

    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> About<T> for Result<T, E> {
    fn about(self, detail: impl Display) -> Result<T> {
        self.map_err(|error| error.into().within(detail))
    }

    fn in_dataset(self, handle: impl Display) -> Result<T> {
        self.map_err(|error| error.into().in_dataset(handle))
    }

    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().concerning(ErrorSubject::File(path.to_owned())))
    }
}
