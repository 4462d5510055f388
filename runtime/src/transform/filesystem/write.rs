//! Writing the files of a file dataset.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::Deref;
use std::sync::Arc;

use super::FileSystem;
use crate::error::{About, Result};
use crate::handle::FilePath;
use crate::transform::SharedDraft;
use crate::transform::draft::OpenWrite;

/// The files of an output, with the run's writes so far. They are committed with the run's tables.
///
/// It reads as a [`FileSystem`] does.
#[derive(Clone)]
pub struct OutputFileSystem {
    draft: SharedDraft,
    reader: FileSystem,
}

impl OutputFileSystem {
    pub(crate) fn new(draft: SharedDraft) -> Self {
        Self { reader: FileSystem::new(draft.handle().clone(), Ok(Arc::new(draft.clone()))), draft }
    }

    /// Writes a whole file, in place of any of that name.
    pub fn write(&self, path: impl AsRef<str>, bytes: impl AsRef<[u8]>) -> Result<()> {
        let mut file = self.create(path)?;
        file.write_all(bytes.as_ref())?;
        Ok(file.flush()?)
    }

    /// Starts a file to stream into, in place of any of that name. It is complete when dropped.
    pub fn create(&self, path: impl AsRef<str>) -> Result<FileWriter> {
        self.draft
            .edit(|draft| {
                let path: FilePath = path.as_ref().parse()?;
                let staged = draft.create_file(path.clone())?;
                Ok((File::create(&staged).at(&staged)?, path))
            })
            .map(|(file, path)| FileWriter {
                file: BufWriter::new(file),
                path,
                draft: self.draft.clone(),
                _open: self.draft.open_write(),
            })
    }

    /// Removes a file. It is an error if there is none.
    pub fn delete(&self, path: impl AsRef<str>) -> Result<()> {
        self.draft
            .try_edit(|draft| draft.delete_file(path.as_ref().parse()?))?
            .in_dataset(self.draft.handle())
    }

    /// Removes every file, including those that this run wrote.
    pub fn clear(&self) -> Result<()> {
        self.draft.edit(|draft| draft.clear_files())
    }
}

impl Deref for OutputFileSystem {
    type Target = FileSystem;

    fn deref(&self) -> &FileSystem {
        &self.reader
    }
}

impl std::fmt::Debug for OutputFileSystem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "OutputFileSystem({})", self.draft.handle())
    }
}

/// A file being written, buffered and seekable. A failed write fails the run, even one that happens
/// as the file is dropped.
pub struct FileWriter {
    file: BufWriter<File>,
    path: FilePath,
    draft: SharedDraft,
    _open: OpenWrite,
}

impl FileWriter {
    fn report<T>(&self, result: io::Result<T>) -> io::Result<T> {
        match result {
            Err(cause) if cause.kind() != io::ErrorKind::Interrupted => {
                let kind = cause.kind();
                self.draft
                    .report(Err(cause).about(format_args!("`{}`", self.path)))
                    .map_err(|error| io::Error::new(kind, error))
            }
            other => other,
        }
    }
}

impl Write for FileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.file.write(bytes);
        self.report(result)
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.file.flush();
        self.report(result)
    }
}

impl Seek for FileWriter {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.flush()?;
        self.file.seek(position)
    }
}

impl Drop for FileWriter {
    fn drop(&mut self) {
        // `flush` has already told the run of any error.
        let _ = self.flush();
    }
}
