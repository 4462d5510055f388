//! Lets the `iceberg` crate read a table's files wherever a `Location` can be.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use iceberg::io::{
    FileMetadata, FileRead, FileWrite, InputFile, OutputFile, Storage, StorageConfig, StorageFactory,
};
use iceberg::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::location::{Location, ReadSeek};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TableStorage {
    /// Where the metadata says that the table is, and where it is. A copy names the original's files.
    moved: Option<(String, Location)>,
    is_local: bool,
}

/// Java's writers spell S3 and local paths in several ways.
fn plain(path: &str) -> String {
    match path.split_once(':') {
        Some(("s3a" | "s3n", rest)) => format!("s3:{rest}"),
        Some(("file", rest)) => format!("/{}", rest.trim_start_matches('/')),
        _ => path.to_owned(),
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unexpected, cause.to_string())
}

fn read_only<T>() -> Result<T> {
    Err(Error::new(ErrorKind::FeatureUnsupported, "the table is only read"))
}

impl TableStorage {
    pub fn new(stated: &str, folder: Option<Location>, metadata_file: &Location) -> Self {
        let stated = format!("{}/", plain(stated).trim_end_matches('/'));
        Self { moved: folder.map(|folder| (stated, folder)), is_local: metadata_file.as_local().is_some() }
    }

    pub fn locate(&self, path: &str) -> Result<Location> {
        let path = plain(path);
        let inside =
            self.moved.as_ref().and_then(|(stated, folder)| Some(folder.join(path.strip_prefix(stated)?)));
        match inside.map_or_else(|| Location::parse(path.as_ref()), Ok).map_err(failed)? {
            Location::Local(_) if !self.is_local => {
                Err(failed(format_args!("it is on S3, and names the file {path}, which is not")))
            }
            found => Ok(found),
        }
    }
}

#[typetag::serde(name = "LakeformTableStorage")]
impl StorageFactory for TableStorage {
    fn build(&self, _: &StorageConfig) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
#[typetag::serde(name = "LakeformTableStorage")]
impl Storage for TableStorage {
    async fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.locate(path)?.size().map_err(failed)?.is_some())
    }

    async fn metadata(&self, path: &str) -> Result<FileMetadata> {
        let size = self.locate(path)?.size().map_err(failed)?;
        size.map(|size| FileMetadata { size }).ok_or_else(|| failed(format_args!("there is no file {path}")))
    }

    async fn read(&self, path: &str) -> Result<Bytes> {
        let mut bytes = Vec::new();
        self.locate(path)?.stream().map_err(failed)?.read_to_end(&mut bytes).map_err(failed)?;
        Ok(bytes.into())
    }

    async fn reader(&self, path: &str) -> Result<Box<dyn FileRead>> {
        Ok(Box::new(OpenFile(Mutex::new(self.locate(path)?.open().map_err(failed)?))))
    }

    async fn write(&self, _: &str, _: Bytes) -> Result<()> {
        read_only()
    }

    async fn writer(&self, _: &str) -> Result<Box<dyn FileWrite>> {
        read_only()
    }

    async fn delete(&self, _: &str) -> Result<()> {
        read_only()
    }

    async fn delete_prefix(&self, _: &str) -> Result<()> {
        read_only()
    }

    async fn delete_stream(&self, _: BoxStream<'static, String>) -> Result<()> {
        read_only()
    }

    fn new_input(&self, path: &str) -> Result<InputFile> {
        Ok(InputFile::new(Arc::new(self.clone()), path.to_owned()))
    }

    fn new_output(&self, _: &str) -> Result<OutputFile> {
        read_only()
    }
}

struct OpenFile(Mutex<Box<dyn ReadSeek>>);

#[async_trait]
impl FileRead for OpenFile {
    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let (mut file, mut bytes) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
        let length = range.end.saturating_sub(range.start);
        file.seek(SeekFrom::Start(range.start)).map_err(failed)?;
        match (&mut *file).take(length).read_to_end(&mut bytes).map_err(failed)? as u64 == length {
            true => Ok(bytes.into()),
            false => Err(failed("a file is shorter than the table says")),
        }
    }
}
