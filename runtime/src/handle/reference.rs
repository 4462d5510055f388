//! A dataset on one branch, or at one point of its history.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Branch, Handle};
use crate::error::{Error, Result, error};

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
