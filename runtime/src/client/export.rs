//! A dataset into files.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::Client;
use crate::disk;
use crate::error::{About, Result, bail};
use crate::formats::{self, FileName, Formulas};
use crate::location::Location;
use crate::reshape::apply_script;
use crate::store::{DatasetKind, Depth, Folder, LocalFolder};

pub(crate) struct Export<'a> {
    pub dataset: &'a str,
    /// Whether `dataset` is a range whose change feed is wanted.
    pub is_feed: bool,
    /// A column script to pass the rows through.
    pub script: Option<&'a Path>,
    pub formulas: Formulas,
    pub warn: &'a dyn Fn(String),
}

impl Client {
    /// Writes the rows to `out` as a file with this extension holds them. A failure to read writes nothing.
    pub(crate) fn export_to(&self, export: &Export, extension: &str, out: &mut dyn Write) -> Result<()> {
        let scratch = self.store().scratch()?;
        let staged = scratch.path().join(format!("rows.{extension}"));
        self.export_here(export, &staged)?;
        std::io::copy(&mut File::open(&staged).at(&staged)?, out)?;
        Ok(out.flush()?)
    }

    /// Writes a table to a file, or a file dataset or model to a folder. Returns its kind, and how
    /// many rows or files it had.
    pub(crate) fn export(&self, export: &Export, path: &Path) -> Result<(DatasetKind, u64)> {
        let Location::S3(target) = Location::parse(path)? else {
            return self.export_here(export, path);
        };
        target.require_support()?;
        let scratch = self.store().scratch()?;
        let name = target
            .key()
            .rsplit('/')
            .next()
            .filter(|name| !matches!(*name, "" | "." | ".."))
            .unwrap_or("files");
        let staged = scratch.path().join(name);
        let exported = self.export_here(export, &staged)?;
        if staged.is_file() {
            return target.upload(&staged).map(|()| exported);
        }
        if !target.list()?.is_empty() {
            bail!(InvalidArgument, "{target} is in the way; export files to a new prefix");
        }
        for file in LocalFolder(staged.clone()).list(None, Depth::AllFiles)? {
            target.join(&file.path).upload(&staged.join(&file.path))?;
        }
        Ok(exported)
    }

    fn export_here(&self, export: &Export, path: &Path) -> Result<(DatasetKind, u64)> {
        let Export { dataset, is_feed, script, formulas, warn } = *export;
        let view = if is_feed { self.changes(dataset)? } else { self.view(dataset)? };
        if let Some(script) = script {
            return Ok((
                DatasetKind::Table,
                formats::write_file(apply_script(script, view.lazy()?)?, path, formulas, warn)?,
            ));
        }
        let contents = view.contents()?;
        if contents.kind() == DatasetKind::Table || (FileName::parse(path).is_ok() && !path.is_dir()) {
            return Ok((DatasetKind::Table, formats::write_file(view.lazy()?, path, formulas, warn)?));
        }
        if path.exists() && !std::fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
            bail!(InvalidArgument, "{} is in the way; export files to a new or empty folder", path.display());
        }
        let count = disk::write_whole(path, |partial| contents.folder()?.copy_to(partial));
        Ok((contents.kind(), count.about(format_args!("`{dataset}`"))?))
    }
}
