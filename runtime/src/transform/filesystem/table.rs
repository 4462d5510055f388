//! A file read as rows, the way `import` reads it.

use polars::prelude::{DataFrame, IntoLazy, Schema};
use tempfile::TempDir;

use super::FileSystem;
use crate::engine::{self, Stream};
use crate::error::{About, Result};
use crate::formats::{Destination, Frames, Progress, ReadOptions, Reader, SourceFile};

impl FileSystem {
    /// A CSV, JSON, Excel, Parquet or Arrow file as one frame, read by the rules of `import`.
    pub fn read_table(&self, path: impl AsRef<str>, options: &ReadOptions) -> Result<DataFrame> {
        let chunks: Vec<DataFrame> = self.read_table_chunks(path, options)?.collect::<Result<_>>()?;
        engine::collect(engine::chain(chunks.into_iter().map(IntoLazy::lazy).collect(), &Schema::default())?)
    }

    /// The same in bounded memory, for `write_dataframes`. The types come from the whole file.
    pub fn read_table_chunks(&self, path: impl AsRef<str>, options: &ReadOptions) -> Result<TableChunks> {
        self.with(|folder| {
            let source =
                SourceFile { name: path.as_ref().to_owned(), path: folder.local(&path.as_ref().parse()?)? };
            let scratch = tempfile::Builder::new().prefix("lakeform-").tempdir()?;
            let run = &self.run;
            let reader = Reader {
                options: &options.clone().or(ReadOptions::new().folder_columns(false)),
                destination: &Destination::default(),
                scratch: scratch.path(),
                progress: Progress::default(),
                warn: &|warning| run.iter().for_each(|run| run.warn(warning.clone())),
            };
            let (frames, _) = reader.read(&[source])?;
            Ok(TableChunks { frames, stream: None, files: self.clone(), _scratch: scratch })
        })
    }
}

/// A file's rows, a chunk at a time. An error among them fails the run.
pub struct TableChunks {
    frames: Frames,
    /// Of a file that has its own types, with its columns until a first chunk has shown them.
    stream: Option<(Stream, Option<DataFrame>)>,
    files: FileSystem,
    _scratch: TempDir,
}

impl TableChunks {
    fn advance(&mut self) -> Result<Option<DataFrame>> {
        loop {
            if let Some((stream, empty)) = &mut self.stream
                && let Some(chunk) = stream.next().transpose()?.or(empty.take())
            {
                return Ok(Some(chunk));
            }
            let Some(plan) = self.frames.next().transpose()? else {
                return Ok(None);
            };
            if let Some(chunk) = engine::in_memory(&plan) {
                return Ok(Some(chunk));
            }
            let empty = DataFrame::empty_with_schema(&*engine::schema_of(&plan)?);
            self.stream = Some((Stream::start(plan)?, Some(empty)));
        }
    }
}

impl Iterator for TableChunks {
    type Item = Result<DataFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        let chunk = self.advance().in_dataset(&self.files.owner);
        match &self.files.run {
            Some(run) => run.fatal(chunk).transpose(),
            None => chunk.transpose(),
        }
    }
}

impl std::fmt::Debug for TableChunks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "TableChunks({})", self.files.owner)
    }
}
