//! Reading the files of a file dataset or a connection.

mod table;
mod write;

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

pub use self::table::TableChunks;
pub use self::write::{FileWriter, OutputFileSystem};
use super::RunState;
use crate::error::{About, Result};
use crate::handle::{FilePath, Handle};
use crate::store::{Depth, FileEntry, Folder, ReadSeek};

/// Files to read. Paths are relative, with `/` between their parts; one that leaves the root is an error.
#[derive(Clone)]
pub struct FileSystem {
    owner: Handle,
    folder: Result<Arc<dyn Folder>>,
    /// Gets the warnings and failures of `read_table`.
    run: Option<Arc<RunState>>,
}

impl FileSystem {
    pub(crate) fn new(owner: Handle, folder: Result<Arc<dyn Folder>>) -> Self {
        Self { owner, folder, run: None }
    }

    pub(crate) fn in_run(self, run: Option<&Arc<RunState>>) -> Self {
        Self { run: run.cloned(), ..self }
    }

    fn with<T>(&self, work: impl FnOnce(&dyn Folder) -> Result<T>) -> Result<T> {
        self.folder.clone().and_then(|folder| work(&*folder)).in_dataset(&self.owner)
    }

    /// The files and folders directly inside `path`, sorted. `""` is the root.
    pub fn ls(&self, path: impl AsRef<str>) -> Result<Vec<FileEntry>> {
        self.with(|folder| folder.list(FilePath::folder(path.as_ref())?.as_ref(), Depth::Children))
    }

    /// The files whose whole path matches, sorted. `*` and `?` stop at a `/`, and `**` crosses it,
    /// so `**/*.png` is every PNG and `**` is every file.
    pub fn glob(&self, pattern: impl AsRef<str>) -> Result<Vec<FileEntry>> {
        self.with(|folder| {
            let pattern: FilePath = pattern.as_ref().parse()?;
            let mut files = folder.list(None, Depth::AllFiles)?;
            FileEntry::retain_matching(&mut files, pattern.as_str())?;
            Ok(files)
        })
    }

    /// All the bytes of a file.
    pub fn read(&self, path: impl AsRef<str>) -> Result<Vec<u8>> {
        let (mut file, mut bytes) = (self.open(&path)?, Vec::new());
        self.with(|_| file.read_to_end(&mut bytes).about(format_args!("`{}`", path.as_ref())))?;
        Ok(bytes)
    }

    /// Opens a file to stream or seek in. Only the bytes asked for are read.
    pub fn open(&self, path: impl AsRef<str>) -> Result<FileReader> {
        self.with(|folder| Ok(FileReader(BufReader::new(folder.open(&path.as_ref().parse()?)?))))
    }
}

impl std::fmt::Debug for FileSystem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "FileSystem({})", self.owner)
    }
}

/// An open file, buffered and seekable.
pub struct FileReader(BufReader<Box<dyn ReadSeek>>);

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl BufRead for FileReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.0.consume(amount);
    }
}

impl Seek for FileReader {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}
