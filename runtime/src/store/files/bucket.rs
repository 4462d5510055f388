//! The objects under a prefix on S3.

use std::path::PathBuf;

use super::{Depth, Downloads, FileEntry, Folder, entries_under};
use crate::error::Result;
use crate::handle::FilePath;
use crate::location::{Found, Location, Object, ReadSeek};

pub(super) struct BucketFolder {
    pub prefix: Object,
    pub downloads: Downloads,
}

impl Folder for BucketFolder {
    fn list(&self, under: Option<&FilePath>, depth: Depth) -> Result<Vec<FileEntry>> {
        let folder = under.map_or("", FilePath::as_str);
        let entry =
            |file: &Found| Ok(FileEntry::file(&format!("./{folder}/{}", file.path).parse()?, file.bytes));
        let files = self.prefix.join(folder).list()?.iter().map(entry).collect::<Result<Vec<_>>>()?;
        Ok(entries_under(files.into_iter(), under, depth))
    }

    fn local(&self, path: &FilePath) -> Result<PathBuf> {
        self.downloads.fetch(&Location::S3(self.prefix.join(path.as_str())))
    }

    fn open(&self, path: &FilePath) -> Result<Box<dyn ReadSeek>> {
        Location::S3(self.prefix.join(path.as_str())).open()
    }
}
