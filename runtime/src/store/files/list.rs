//! Named files whose bytes lie in files of other names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lakeform_syntax::suggest::did_you_mean;

use serde::{Deserialize, Serialize};

use super::{Depth, Downloads, FileEntry, Folder, entries_under};
use crate::error::{Error, Result, error};
use crate::handle::FilePath;
use crate::location::{Location, ReadSeek};

#[derive(Clone)]
pub(crate) struct LocalFile {
    pub path: PathBuf,
    pub bytes: u64,
}

/// A file that a store keeps.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeptFile {
    pub location: Location,
    pub bytes: u64,
}

impl KeptFile {
    /// What is wrong unless it is there and as long as it was when written, worded to follow its path.
    pub fn damage(&self) -> Result<Option<String>> {
        Ok(match self.location.size() {
            Ok(Some(found)) if found == self.bytes => None,
            Ok(Some(found)) => Some(format!("has {found} bytes where {} were written", self.bytes)),
            Ok(None) => Some("is missing".to_owned()),
            Err(cause) => Some(self.unreadable(cause)?),
        })
    }

    /// A failed request says nothing of an object, so it stays an error of its own.
    pub fn unreadable(&self, cause: Error) -> Result<String> {
        match self.location {
            Location::Local(_) => Ok(format!("cannot be read ({cause})")),
            Location::S3(_) => Err(cause),
        }
    }

    pub fn require_intact(&self) -> Result<()> {
        self.damage()?.map_or(Ok(()), |problem| Err(Self::damaged(&self.location, &problem)))
    }

    pub fn damaged(file: impl std::fmt::Display, problem: &str) -> Error {
        error!(Damaged, "its file {file} {problem}; restore the file from a backup, or replace the dataset")
    }
}

pub(crate) struct FileList {
    pub files: BTreeMap<FilePath, KeptFile>,
    pub downloads: Arc<Downloads>,
    /// Keeps the files from being removed.
    pub _keeper: Option<Arc<dyn Send + Sync>>,
}

impl Default for FileList {
    fn default() -> Self {
        Self { files: BTreeMap::new(), downloads: Arc::new(Downloads::under(Path::new(""))), _keeper: None }
    }
}

impl FileList {
    fn intact(&self, path: &FilePath) -> Result<&Location> {
        let file = self.files.get(path).ok_or_else(|| no_such_file(path, self.files.keys()))?;
        file.require_intact().map(|()| &file.location)
    }
}

impl Folder for FileList {
    fn list(&self, under: Option<&FilePath>, depth: Depth) -> Result<Vec<FileEntry>> {
        Ok(entries_under(
            self.files.iter().map(|(path, file)| FileEntry::file(path, file.bytes)),
            under,
            depth,
        ))
    }

    fn local(&self, path: &FilePath) -> Result<PathBuf> {
        self.downloads.fetch(self.intact(path)?)
    }

    fn open(&self, path: &FilePath) -> Result<Box<dyn ReadSeek>> {
        self.intact(path)?.open()
    }
}

pub(crate) fn no_such_file<'a>(path: &FilePath, known: impl Iterator<Item = &'a FilePath>) -> Error {
    error!(
        NotFound,
        "there is no file `{path}`{}",
        did_you_mean(path.as_str(), known.take(1000).map(FilePath::as_str))
    )
}
