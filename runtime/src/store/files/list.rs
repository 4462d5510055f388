//! Named files whose bytes lie in local files of other names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lakeform_syntax::suggest::did_you_mean;

use super::{Depth, FileEntry, Folder, entries_under};
use crate::error::{Error, Result, bail, error};
use crate::handle::FilePath;

#[derive(Clone)]
pub(crate) struct LocalFile {
    pub path: PathBuf,
    pub bytes: u64,
}

impl LocalFile {
    /// Fails unless the file at `path` is there and as long as it was when written.
    pub fn require_intact(path: &Path, bytes: u64) -> Result<()> {
        let problem = match path.metadata() {
            Ok(found) if found.len() == bytes => return Ok(()),
            Ok(found) => format!("has {} bytes where {bytes} were written", found.len()),
            Err(cause) => format!("cannot be read ({cause})"),
        };
        bail!(
            Damaged,
            "its file {} {problem}; restore the file from a backup, or replace the dataset",
            path.display()
        )
    }
}

#[derive(Default)]
pub(crate) struct FileList {
    pub files: BTreeMap<FilePath, LocalFile>,
    /// Keeps the files from being removed.
    pub _keeper: Option<Arc<dyn Send + Sync>>,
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
        let Some(file) = self.files.get(path) else {
            return Err(no_such_file(path, self.files.keys()));
        };
        LocalFile::require_intact(&file.path, file.bytes)?;
        Ok(file.path.clone())
    }
}

pub(crate) fn no_such_file<'a>(path: &FilePath, known: impl Iterator<Item = &'a FilePath>) -> Error {
    error!(
        NotFound,
        "there is no file `{path}`{}",
        did_you_mean(path.as_str(), known.take(1000).map(FilePath::as_str))
    )
}
