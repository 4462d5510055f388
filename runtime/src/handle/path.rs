//! The path of a file inside a dataset.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, bail};

checked_text! {
    /// A path inside a file dataset or a connection, with `/` between its parts.
    FilePath
}

impl FilePath {
    const MAX_LEN: usize = 1024;

    /// Reads the path of a folder, where the root is `None`.
    pub fn folder(text: &str) -> Result<Option<Self>> {
        match text {
            "" | "." | "./" | "/" => Ok(None),
            _ => text.trim_end_matches('/').parse().map(Some),
        }
    }

    /// The path of a file found under a local folder.
    pub fn relative(root: &Path, file: &Path) -> Result<Self> {
        let inside = file.strip_prefix(root).unwrap_or(file);
        // A name that is not Unicode is listed, and fails only whoever opens it.
        let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
        parts.join("/").parse()
    }

    /// Where this path lies under a local folder.
    pub fn under(&self, root: &Path) -> Result<PathBuf> {
        let mut path = root.to_owned();
        for part in self.0.split('/') {
            // On Windows a part may still hide a separator or a drive.
            let mut components = Path::new(part).components();
            if !matches!((components.next(), components.next()), (Some(Component::Normal(_)), None)) {
                bail!(InvalidArgument, "`{self}` cannot be a file name on this system; rename it");
            }
            path.push(part);
        }
        Ok(path)
    }

    /// The folders that hold this path, outermost first.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        self.0.match_indices('/').map(|(at, _)| Self(self.0[..at].to_owned()))
    }
}

impl std::borrow::Borrow<str> for FilePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl FromStr for FilePath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > Self::MAX_LEN {
            bail!(
                InvalidArgument,
                "a path has at most {} bytes, and this one has {}",
                Self::MAX_LEN,
                text.len()
            );
        }
        let parts: Vec<&str> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if text.starts_with('/') || parts.contains(&"..") {
            bail!(InvalidArgument, "the path `{text}` leaves the dataset; use a relative path without `..`");
        }
        if parts.is_empty() || text.ends_with('/') || text.contains('\0') {
            bail!(InvalidArgument, "`{}` is not the path of a file", text.escape_debug());
        }
        Ok(Self(parts.join("/")))
    }
}
