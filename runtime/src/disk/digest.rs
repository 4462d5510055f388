//! Tells whether a file's content is what it was.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{About, Result};

/// The first 128 bits of the BLAKE3 hash, in hexadecimal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Digest(pub String);

impl Digest {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self::from(blake3::hash(bytes))
    }

    pub fn of_file(path: &Path) -> Result<Self> {
        Self::of_stream(File::open(path).at(path)?).at(path)
    }

    pub fn of_stream(stream: impl io::Read) -> Result<Self> {
        Ok(Self::from(blake3::Hasher::new().update_reader(stream)?.finalize()))
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.to_hex()[..32].to_owned())
    }
}

/// A digest, with the file's size and times so that an untouched file need not be read again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    stamp: String,
    pub digest: Digest,
}

impl From<Digest> for Fingerprint {
    fn from(digest: Digest) -> Self {
        Self { stamp: String::new(), digest }
    }
}

impl Fingerprint {
    pub fn of(path: &Path, earlier: Option<&Self>) -> Result<Self> {
        Self::salted(path, earlier, None)
    }

    /// Changes with `salt` as it does with the file.
    pub fn salted(path: &Path, earlier: Option<&Self>, salt: Option<&str>) -> Result<Self> {
        let stamp = stamp(&path.metadata().at(path)?) + salt.unwrap_or_default();
        if let Some(earlier) = earlier.filter(|earlier| earlier.stamp == stamp) {
            return Ok(earlier.clone());
        }
        let digest = Digest::of_file(path)?;
        Ok(Self {
            stamp,
            digest: salt
                .map(|salt| Digest::of_bytes([&digest.0, salt].concat().as_bytes()))
                .unwrap_or(digest),
        })
    }
}

/// The change time cannot be set by a tool, so it catches a copy that keeps size and date.
#[cfg(unix)]
fn stamp(file: &Metadata) -> String {
    use std::os::unix::fs::MetadataExt;
    format!("{}-{}-{}.{}", file.len(), file.ino(), file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
fn stamp(file: &Metadata) -> String {
    format!("{}-{:?}-{:?}", file.len(), file.modified().ok(), file.created().ok())
}
