//! A folder of this machine.

use std::path::PathBuf;

use walkdir::WalkDir;

use super::{Depth, FileEntry, Folder};
use crate::error::{About, Error, Result, bail};
use crate::handle::FilePath;

pub(crate) struct LocalFolder(pub PathBuf);

impl LocalFolder {
    /// An unmounted share must not pass for an empty one.
    pub fn require_folder(&self, under: Option<&FilePath>) -> Result<PathBuf> {
        let folder = under.map_or_else(|| Ok(self.0.clone()), |under| under.under(&self.0))?;
        if !folder.is_dir() {
            bail!(
                NotFound,
                "there is no folder at {}; create or mount it, or correct the path",
                folder.display()
            );
        }
        Ok(folder)
    }
}

impl Folder for LocalFolder {
    fn list(&self, under: Option<&FilePath>, depth: Depth) -> Result<Vec<FileEntry>> {
        let folder = self.require_folder(under)?;
        let walk = WalkDir::new(&folder).follow_links(true).min_depth(1);
        let mut entries = Vec::new();
        for found in if depth == Depth::Children { walk.max_depth(1) } else { walk } {
            // Editors leave links to nothing as locks.
            let is_dangling =
                |cause: &walkdir::Error| cause.path().is_some_and(|path| path.is_symlink() && !path.exists());
            if found.as_ref().is_err_and(is_dangling) {
                continue;
            }
            let found = found.map_err(Error::other).at(&folder)?;
            let path = FilePath::relative(&self.0, found.path())?;
            // Sockets and pipes are left out: reading one could block for ever.
            if found.file_type().is_file() {
                entries.push(FileEntry::file(&path, found.metadata().map_err(Error::other)?.len()));
            } else if found.file_type().is_dir() && depth == Depth::Children {
                entries.push(FileEntry { path: path.to_string(), size: 0, is_dir: true });
            }
        }
        entries.sort();
        Ok(entries)
    }

    fn local(&self, path: &FilePath) -> Result<PathBuf> {
        let file = path.under(&self.require_folder(None)?)?;
        if !file.is_file() {
            let hint = if path.as_str().contains(char::REPLACEMENT_CHARACTER) {
                "; if its name is not Unicode, rename it"
            } else {
                ""
            };
            bail!(NotFound, "there is no file `{path}` in {}{hint}", self.0.display());
        }
        Ok(file)
    }
}
