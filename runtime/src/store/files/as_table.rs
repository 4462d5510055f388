//! A set of files as a dataset, whose Parquet files also read as one table.

use std::path::PathBuf;
use std::sync::Arc;

use polars::prelude::{LazyFrame, Schema, SchemaRef};

use super::{Depth, Folder};
use crate::engine;
use crate::error::{About, Result, bail};
use crate::schema::{conform, widen};
use crate::store::{Contents, DatasetKind};

pub(crate) struct FolderContents(pub Arc<dyn Folder>);

impl FolderContents {
    /// Hidden files are left out, since macOS adds a `._` twin that is not Parquet.
    pub fn is_part(path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        name.to_ascii_lowercase().ends_with(".parquet") && !name.starts_with('.')
    }

    /// Each Parquet file's name and place.
    fn parquet_files(&self) -> Result<Vec<(String, PathBuf)>> {
        let mut files = self.0.list(None, Depth::AllFiles)?;
        let had_files = !files.is_empty();
        files.retain(|file| Self::is_part(&file.path));
        if had_files && files.is_empty() {
            bail!(
                InvalidArgument,
                "it holds files, and none is Parquet, so it has no rows; read it with `filesystem()`"
            );
        }
        files.into_iter().map(|file| Ok((file.path.clone(), self.0.local(&file.path.parse()?)?))).collect()
    }

    /// The schema that holds all the files, and each file with its own.
    fn schemas(&self) -> Result<(Schema, Vec<(LazyFrame, SchemaRef)>)> {
        let mut common = Schema::default();
        let mut files = Vec::new();
        for (name, path) in self.parquet_files()? {
            let (plan, own) = engine::scan_foreign_parquet(&path).about(format_args!("`{name}`"))?;
            common = widen(&common, &own).about(format_args!("`{name}`"))?;
            files.push((plan, own));
        }
        Ok((common, files))
    }
}

impl Contents for FolderContents {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Files
    }

    fn schema(&self) -> Result<Option<Schema>> {
        Ok(Some(self.schemas()?.0).filter(|schema| !schema.is_empty()))
    }

    fn scan(&self, _: &[String]) -> Result<LazyFrame> {
        let (common, files) = self.schemas()?;
        engine::chain(files.into_iter().map(|(plan, own)| conform(plan, &own, &common)).collect(), &common)
    }

    fn count(&self) -> Result<u64> {
        let files = self.parquet_files()?;
        files.iter().map(|(name, path)| engine::footer_rows(path).about(format_args!("`{name}`"))).sum()
    }

    fn is_empty(&self) -> Result<bool> {
        Ok(self.0.list(None, Depth::AllFiles)?.is_empty())
    }

    fn folder(&self) -> Result<Arc<dyn Folder>> {
        Ok(self.0.clone())
    }
}
