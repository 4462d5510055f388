//! Where a file lies: on this machine, or on S3.

mod address;
mod ranges;
#[cfg_attr(not(feature = "s3"), path = "without_s3.rs")]
mod s3;
pub(crate) mod web;

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub(crate) use self::address::{Address, FilledAddress};
pub(crate) use self::ranges::Ranges;
use crate::error::{About, Result, bail, error};

pub(crate) trait ReadSeek: Read + Seek + Send {}

impl<T: Read + Seek + Send> ReadSeek for T {}

/// It never holds a credential: each process finds its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Location {
    Local(PathBuf),
    S3(Object),
}

/// An object, or the prefix of some.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Object {
    bucket: String,
    /// With no `/` at either end.
    key: String,
}

/// A file that is there.
pub(crate) struct Found {
    /// From the folder that was listed.
    pub path: String,
    pub bytes: u64,
    pub modified: DateTime<Utc>,
    /// Changes when an object is overwritten.
    pub version: Option<String>,
}

impl Location {
    /// `s3://bucket/key`, or a path.
    pub fn parse(given: &Path) -> Result<Self> {
        let Some(rest) = given.to_str().and_then(|text| text.strip_prefix("s3://")) else {
            return Ok(Self::Local(given.to_owned()));
        };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        // What stands there instead may be a secret, so it is not shown.
        if bucket.is_empty()
            || !bucket.chars().all(|next| next.is_ascii_alphanumeric() || ".-_".contains(next))
        {
            bail!(
                InvalidArgument,
                "write an S3 path as s3://bucket/key; credentials go in the AWS variables"
            );
        }
        Ok(Self::S3(Object { bucket: bucket.to_owned(), key: key.trim_matches('/').to_owned() }))
    }

    pub fn join(&self, relative: &str) -> Self {
        match self {
            Self::Local(folder) => Self::Local(folder.join(relative)),
            Self::S3(prefix) => Self::S3(prefix.join(relative)),
        }
    }

    #[cfg(feature = "iceberg")]
    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Local(path) => Some(Self::Local(std::path::absolute(path).ok()?.parent()?.to_owned())),
            Self::S3(object) => {
                Some(Self::S3(object.with_key(object.key.rsplit_once('/').unwrap_or_default().0)))
            }
        }
    }

    /// What a folder holds. None, if it is no folder.
    pub fn file_names(&self) -> Result<Vec<String>> {
        match self {
            Self::Local(path) if !path.is_dir() => Ok(Vec::new()),
            Self::Local(path) => {
                let names = std::fs::read_dir(path)
                    .at(path)?
                    .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
                names.collect()
            }
            Self::S3(prefix) => Ok(prefix.list()?.into_iter().map(|file| file.path).collect()),
        }
    }

    pub fn as_local(&self) -> Option<&Path> {
        match self {
            Self::Local(path) => Some(path),
            Self::S3(_) => None,
        }
    }

    /// `None` if there is no such file.
    pub fn size(&self) -> Result<Option<u64>> {
        match self {
            Self::Local(path) => match path.metadata() {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
                found => Ok(Some(found?.len())),
            },
            Self::S3(object) => Ok(object.head()?.map(|found| found.bytes)),
        }
    }

    /// Has `write` make a local file, which then appears here whole or not at all.
    pub fn write_whole<T>(&self, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        match self {
            Self::Local(path) => crate::disk::write_whole(path, write),
            Self::S3(object) => {
                let folder = tempfile::Builder::new().prefix("lakeform-").tempdir()?;
                let path = folder.path().join("upload");
                write(&path).and_then(|written| object.upload(&path).map(|()| written))
            }
        }
    }

    #[cfg(feature = "iceberg")]
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_whole(|path| std::fs::write(path, bytes).at(path))
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream()?.read_to_end(&mut bytes).about(self).map(|_| bytes)
    }

    /// A file that is not there counts as removed.
    pub fn remove(&self) -> Result<()> {
        match self {
            Self::Local(path) => crate::disk::remove_if_present(path),
            Self::S3(object) => object.remove(),
        }
    }

    pub fn open(&self) -> Result<Box<dyn ReadSeek>> {
        match self {
            Self::Local(path) => Ok(Box::new(File::open(path).at(path)?)),
            Self::S3(object) => object.open(1 << 20),
        }
    }

    /// For reading from start to end.
    pub fn stream(&self) -> Result<Box<dyn ReadSeek>> {
        match self {
            Self::Local(_) => self.open(),
            Self::S3(object) => object.open(16 << 20),
        }
    }
}

impl Object {
    pub fn join(&self, relative: &str) -> Self {
        Self {
            bucket: self.bucket.clone(),
            key: format!("{}/{relative}", self.key).trim_matches('/').to_owned(),
        }
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { bucket: self.bucket.clone(), key: key.to_owned() }
    }

    fn open(&self, block_bytes: u64) -> Result<Box<dyn ReadSeek>> {
        let Found { bytes, version, .. } =
            self.head()?.ok_or_else(|| error!(NotFound, "there is no object {self}"))?;
        let object = self.clone();
        Ok(Box::new(Ranges::new(bytes, Vec::new(), move |start| {
            object.read(start..bytes.min(start + block_bytes), version.clone())
        })))
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(f),
            Self::S3(object) => object.fmt(f),
        }
    }
}
