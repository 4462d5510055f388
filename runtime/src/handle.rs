//! Checked names: of datasets, of branches, and of the files inside a dataset.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, bail, error};

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub(crate) struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }
    };
}

checked_text! {
    /// `project.slug`.
    Handle
}

impl Handle {
    pub fn project(&self) -> &str {
        self.0.split_once('.').map_or("", |(project, _)| project)
    }

    pub fn slug(&self) -> &str {
        self.0.split_once('.').map_or("", |(_, slug)| slug)
    }

    pub fn checked_at_compile_time(text: &'static str) -> Self {
        Self(text.to_owned())
    }
}

impl FromStr for Handle {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match lakeform_syntax::handle::validate(text) {
            Ok(()) => Ok(Self(text.to_owned())),
            Err(malformed) => bail!(InvalidArgument, "`{text}` is not a handle: {}", malformed.advice()),
        }
    }
}

checked_text! {
    /// A line of work on the data. The trunk is `main`.
    Branch
}

impl Branch {
    pub const TRUNK: &str = "main";

    pub fn trunk() -> Self {
        Self(Self::TRUNK.to_owned())
    }

    pub fn is_trunk(&self) -> bool {
        self.0 == Self::TRUNK
    }
}

impl FromStr for Branch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_valid = text.len() <= 100
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.chars().all(|next| next.is_ascii_alphanumeric() || "._-".contains(next));
        if !is_valid {
            bail!(
                InvalidArgument,
                "`{text}` is not a branch name: start with a letter or digit, go on with those or `.`, `_` \
                 and `-`, and use at most 100 characters"
            );
        }
        Ok(Self(text.to_owned()))
    }
}

/// One state of a dataset. Ids are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SnapshotId(pub i64);

impl fmt::Display for SnapshotId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// `project.slug[:branch][@snapshot]`, or `@after..snapshot` for the rows appended in between.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reference {
    pub handle: Handle,
    pub branch: Option<Branch>,
    pub after: Option<SnapshotId>,
    pub snapshot: Option<SnapshotId>,
}

impl Reference {
    pub fn to(handle: &Handle) -> Self {
        Self { handle: handle.clone(), branch: None, after: None, snapshot: None }
    }

    pub fn snapshot_suffix(&self) -> String {
        match (self.after, self.snapshot) {
            (Some(after), Some(snapshot)) => format!("@{after}..{snapshot}"),
            (_, snapshot) => snapshot.map(|snapshot| format!("@{snapshot}")).unwrap_or_default(),
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let branch = self.branch.as_ref().map(|branch| format!(":{branch}")).unwrap_or_default();
        write!(f, "{}{branch}{}", self.handle, self.snapshot_suffix())
    }
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        fn split(text: &str, at: char) -> (&str, Option<&str>) {
            text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
        }
        let (rest, snapshot) = split(text, '@');
        let (handle, branch) = split(rest, ':');
        let (after, snapshot) = snapshot
            .and_then(|range| range.split_once(".."))
            .map_or((None, snapshot), |(after, end)| (Some(after), Some(end)));
        let id = |id: &str| {
            id.parse().map(SnapshotId).map_err(|_| {
                error!(
                    InvalidArgument,
                    "`{id}` in `{text}` is not a snapshot id; `history {handle}` lists them"
                )
            })
        };
        Ok(Self {
            handle: handle.parse()?,
            branch: branch.map(str::parse).transpose()?,
            after: after.map(id).transpose()?,
            snapshot: snapshot.map(id).transpose()?,
        })
    }
}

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
