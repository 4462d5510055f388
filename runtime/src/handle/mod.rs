//! Checked names: of datasets, of branches, and of the files inside a dataset.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub(crate) use self::path::FilePath;
pub(crate) use self::reference::{Reference, SnapshotId};
use crate::error::{Error, Result, bail};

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

// Below the macro, which `path` uses.
mod path;
mod reference;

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
