//! The place of the data files.

use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use walkdir::WalkDir;

use super::catalog::files::FileRecord;
use super::prepare::NewFile;
use crate::digest::Digest;
use crate::disk;
use crate::error::{About, Error, Result};
use crate::store::DatasetId;

pub(super) const DATASETS_FOLDER: &str = "datasets";

pub(super) struct DataFiles {
    pub root: PathBuf,
}

/// How closely a file is compared with its record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scrutiny {
    Size,
    Content,
}

/// A file that is there, whether or not the catalog has it.
pub(super) struct Found {
    pub path: String,
    pub bytes: u64,
    pub modified: DateTime<Utc>,
}

impl Found {
    /// The token of the lease that wrote it. `None` for a file that is not ours.
    pub fn writer(&self) -> Option<&str> {
        let (token, rest) = self.path.rsplit('/').next()?.split_once('-')?;
        let unique = rest.strip_suffix(".parquet").unwrap_or(rest);
        (unique.len() == 32 && unique.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(token)
    }
}

impl DataFiles {
    pub fn path_of(&self, file: &str) -> PathBuf {
        self.root.join(file)
    }

    /// Syncs staged files, moves them to their final names, and syncs those names.
    pub fn take_in(&self, dataset: &DatasetId, writer: &str, files: &mut [NewFile]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let relative = format!("{DATASETS_FOLDER}/{}", dataset.0);
        for file in files.iter_mut() {
            let extension = if file.record.schema.is_some() { ".parquet" } else { "" };
            file.record.path = format!("{relative}/{writer}-{}{extension}", disk::unique_name());
        }
        let folder = self.root.join(&relative);
        // An empty folder may be one that a killed process made and never synced.
        if !fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
            fs::create_dir_all(&folder).at(&folder)?;
            disk::sync_folder(disk::parent(&folder))?;
        }
        for file in files {
            disk::sync_file(&file.staged)?;
            fs::rename(&file.staged, self.path_of(&file.record.path)).at(&folder)?;
        }
        disk::sync_folder(&folder)
    }

    /// What is wrong with a file, worded to follow its path.
    pub fn damage(&self, file: &FileRecord, scrutiny: Scrutiny) -> Option<String> {
        let path = self.path_of(&file.path);
        match path.metadata().map(|found| found.len()) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Some("is missing".to_owned()),
            Err(cause) => Some(format!("cannot be read ({cause})")),
            Ok(bytes) if bytes != file.bytes => {
                Some(format!("has {bytes} bytes where {} were written", file.bytes))
            }
            Ok(_) if scrutiny == Scrutiny::Size => None,
            Ok(_) => match Digest::of_file(&path) {
                Ok(digest) => {
                    (digest != file.digest).then(|| "does not hold the bytes that were written".to_owned())
                }
                Err(cause) => Some(format!("cannot be read ({cause})")),
            },
        }
    }

    pub fn list(&self) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for entry in WalkDir::new(self.root.join(DATASETS_FOLDER)).min_depth(2).max_depth(2) {
            let (entry, metadata) = match entry
                .and_then(|entry| entry.metadata().map(|metadata| (entry, metadata)))
            {
                // Another vacuum took it.
                Err(cause)
                    if cause.io_error().is_some_and(|cause| cause.kind() == std::io::ErrorKind::NotFound) =>
                {
                    continue;
                }
                other => other.map_err(Error::other)?,
            };
            let parts = entry.path().strip_prefix(&self.root).unwrap_or(Path::new("")).iter();
            let path = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            if metadata.is_file() {
                found.push(Found { path, bytes: metadata.len(), modified: metadata.modified()?.into() });
            }
        }
        Ok(found)
    }

    pub fn remove(&self, file: &str) -> Result<()> {
        disk::remove_if_present(&self.path_of(file))
    }

    /// Only safe while no other process can be committing.
    pub fn remove_empty_folders(&self) {
        for entry in fs::read_dir(self.root.join(DATASETS_FOLDER)).into_iter().flatten().flatten() {
            // It fails for a folder that holds anything.
            let _ = fs::remove_dir(entry.path());
        }
    }
}
