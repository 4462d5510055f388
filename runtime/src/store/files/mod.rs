//! Named files: those of a file dataset, a model or a connection.

mod as_table;
mod bucket;
mod downloads;
mod list;
mod local;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

pub(crate) use self::as_table::FolderContents;
use self::bucket::BucketFolder;
pub(crate) use self::downloads::Downloads;
pub(crate) use self::list::{FileList, KeptFile, LocalFile, no_such_file};
pub(crate) use self::local::LocalFolder;
use crate::disk;
use crate::error::{About, Result, error};
use crate::handle::FilePath;
use crate::location::Location;
pub(crate) use crate::location::ReadSeek;
use std::sync::Arc;

/// A file or folder in a listing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[non_exhaustive]
pub struct FileEntry {
    /// The path from the root, with `/` between its parts and none at either end.
    pub path: String,
    /// The size in bytes; zero for a folder.
    pub size: u64,
    /// Whether this is a folder.
    pub is_dir: bool,
}

impl FileEntry {
    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn retain_matching(entries: &mut Vec<Self>, pattern: &str) -> Result<()> {
        let glob = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build();
        let matcher =
            glob.and_then(|glob| GlobSet::new([glob])).map_err(|cause| error!(InvalidArgument, "{cause}"))?;
        entries.retain(|entry| matcher.is_match(&entry.path));
        Ok(())
    }

    pub(crate) fn file(path: &FilePath, size: u64) -> Self {
        Self { path: path.to_string(), size, is_dir: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// The files and folders directly inside.
    Children,
    /// The files at any depth, and no folders.
    AllFiles,
}

pub(crate) trait Folder: Send + Sync {
    /// What lies under a folder, or under the root, sorted by path.
    fn list(&self, under: Option<&FilePath>, depth: Depth) -> Result<Vec<FileEntry>>;

    /// A file on this machine with the bytes of `path`. It must not be changed.
    fn local(&self, path: &FilePath) -> Result<PathBuf>;

    /// Opens a file without reading it.
    fn open(&self, path: &FilePath) -> Result<Box<dyn ReadSeek>> {
        Ok(Box::new(std::fs::File::open(self.local(path)?).about(format_args!("`{path}`"))?))
    }

    /// Copies every file into a local folder, and returns how many there were.
    fn copy_to(&self, root: &Path) -> Result<u64> {
        std::fs::create_dir_all(root).at(root)?;
        let files = self.list(None, Depth::AllFiles)?;
        for file in &files {
            let path: FilePath = file.path.parse()?;
            let target = path.under(root)?;
            std::fs::create_dir_all(disk::parent(&target)).at(&target)?;
            disk::copy(&self.local(&path)?, &target)?;
        }
        Ok(files.len() as u64)
    }
}

/// A folder that others write. What is downloaded from it lies under `scratch`.
pub(crate) fn folder_at(location: &Location, scratch: &Path) -> Result<Arc<dyn Folder>> {
    Ok(match location {
        Location::Local(path) => {
            let folder = LocalFolder(path.clone());
            folder.require_folder(None)?;
            Arc::new(folder)
        }
        Location::S3(prefix) => {
            prefix.require_support()?;
            Arc::new(BucketFolder { prefix: prefix.clone(), downloads: Downloads::under(scratch) })
        }
    })
}

/// A listing of `files`, whose folders exist only as parts of their paths.
pub(crate) fn entries_under(
    files: impl Iterator<Item = FileEntry>,
    under: Option<&FilePath>,
    depth: Depth,
) -> Vec<FileEntry> {
    let prefix = under.map(|folder| format!("{folder}/")).unwrap_or_default();
    let entries: BTreeSet<FileEntry> = files
        .filter_map(|file| match (file.path.strip_prefix(&prefix)?.split_once('/'), depth) {
            (Some((folder, _)), Depth::Children) => {
                Some(FileEntry { path: format!("{prefix}{folder}"), size: 0, is_dir: true })
            }
            _ => Some(file),
        })
        .collect();
    entries.into_iter().collect()
}
