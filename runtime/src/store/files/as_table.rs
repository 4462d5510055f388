//! A set of files as a dataset, whose Parquet files also read as one table.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use polars::prelude::{LazyFrame, Schema};

use super::{Depth, Folder};
use crate::engine::{self, ForeignParquet};
use crate::error::{About, Result, bail};
use crate::schema::{conform, conform_frame, widen};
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

    /// The schema that holds all the files, and each file with its name.
    fn opened(&self) -> Result<(Schema, Vec<(String, ForeignParquet)>)> {
        let mut files = Vec::new();
        for (name, path) in self.parquet_files()? {
            let name = format!("`{name}`");
            files.push((name.clone(), ForeignParquet::open(&path).about(name)?));
        }
        let far: HashSet<String> = files.iter().flat_map(|(_, file)| file.columns_with_far_years()).collect();
        let mut common = Schema::default();
        for (name, file) in &mut files {
            file.use_microseconds(|column| far.contains(column)).about(&name)?;
            common = widen(&common, file.schema()).about(&name)?;
        }
        Ok((common, files))
    }
}

impl Contents for FolderContents {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Files
    }

    fn schema(&self) -> Result<Option<Schema>> {
        Ok(Some(self.opened()?.0).filter(|schema| !schema.is_empty()))
    }

    fn scan(&self, _: &[String]) -> Result<LazyFrame> {
        let (common, files) = self.opened()?;
        let scan = |(name, file): &(String, ForeignParquet)| {
            Result::<_>::Ok(file.scan().about(name)?.map(|plan| conform(plan, file.schema(), &common)))
        };
        let scans: Vec<_> = files.iter().map(|file| Ok((scan(file)?, file))).collect::<Result<_>>()?;
        let mut plans = Vec::new();
        for run in scans.chunk_by(|one, next| one.0.is_none() && next.0.is_none()) {
            let batches = run.iter().flat_map(|(_, (name, file))| {
                let batches = file.batches().unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
                let common = &common;
                batches.map(move |batch| batch.and_then(|batch| conform_frame(&batch, common)).about(name))
            });
            plans.push(run[0].0.clone().map_or_else(|| engine::scan_copied(batches, &common), Ok)?);
        }
        engine::chain(plans, &common)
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
