//! Copies a real input into a scratch lake, a slice at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use polars::prelude::*;

use crate::error::Result;
use crate::handle::{FilePath, Handle};
use crate::plan::RowOrder;
use crate::schema::TableSchema;
use crate::store::{
    Base, Change, Commit, Contents, DatasetKind, Depth, FilesChange, LocalFile, Store, TableChange, Update,
    write_parts,
};
use crate::{disk, engine};

pub(super) struct ReplayedInput {
    pub handle: Handle,
    pub contents: Arc<dyn Contents>,
    /// `None` for a table.
    files: Option<Vec<FilePath>>,
    /// In rows, or in files.
    pub length: u64,
}

impl ReplayedInput {
    pub fn new(handle: Handle, contents: Arc<dyn Contents>) -> Result<Self> {
        if contents.kind() == DatasetKind::Table {
            return Ok(Self { handle, length: contents.count()?, contents, files: None });
        }
        let listed = contents.folder()?.list(None, Depth::AllFiles)?;
        let files: Vec<FilePath> = listed.iter().map(|file| file.path.parse()).collect::<Result<_>>()?;
        Ok(Self { handle, contents, length: files.len() as u64, files: Some(files) })
    }

    pub fn files(&self) -> Option<&[FilePath]> {
        self.files.as_deref()
    }

    pub fn keys(&self) -> Vec<String> {
        self.contents.recorded_schema().map(|schema| schema.keys.clone()).unwrap_or_default()
    }

    pub fn noun(&self) -> &'static str {
        if self.files.is_some() { "files" } else { "rows" }
    }

    /// Rows that repeat an earlier row's value in a column that is almost a key. A cut before one
    /// shows a per-batch `unique`, which a random cut seldom does when the repeats are few and close.
    pub fn rare_repeats(&self) -> Result<Vec<u64>> {
        const ROW: &str = "\0lakeform row";
        const COLUMNS: usize = 3;
        let Some(schema) = self.contents.schema().ok().flatten().filter(|_| self.files.is_none()) else {
            return Ok(Vec::new());
        };
        let mut repeats = Vec::new();
        for (name, _) in schema.iter().filter(|(_, dtype)| !dtype.is_nested() && !dtype.is_null()) {
            let rows = self.contents.scan(&[])?.select([engine::column(name)]).with_row_index(ROW, None);
            let row = || engine::column(ROW).cast(DataType::UInt64);
            let repeated = rows.filter(engine::column(name).is_first_distinct().not());
            let found =
                engine::collect(repeated.select([
                    row().len().cast(DataType::UInt64).alias("count"),
                    row().min().alias("first"),
                ]))?;
            repeats.extend(found.column("count")?.u64()?.get(0).zip(found.column("first")?.u64()?.get(0)));
        }
        repeats.sort_unstable();
        Ok(repeats.into_iter().take(COLUMNS).map(|(_, first)| first).collect())
    }

    pub fn feed(&self, store: &dyn Store, slice: Range<u64>) -> Result<()> {
        let scratch = store.scratch()?;
        let change = match &self.files {
            None => {
                let schema =
                    Arc::new(TableSchema::new(&self.contents.schema()?.unwrap_or_default(), &[], None)?);
                let length = IdxSize::try_from(slice.end - slice.start).unwrap_or(IdxSize::MAX);
                let parts = write_parts(
                    self.contents.scan(&[])?.slice(slice.start as i64, length),
                    &schema,
                    scratch.path(),
                )?;
                let base = Base::KeepExcept(Default::default());
                Change::Table(Box::new(TableChange {
                    schema,
                    base,
                    parts,
                    order: RowOrder::Fixed,
                    tombstones: Vec::new(),
                }))
            }
            Some(names) => {
                let names = &names[slice.start as usize..slice.end as usize];
                self.files_change(names, Base::KeepExcept(BTreeSet::new()), scratch.path())?
            }
        };
        self.commit(store, change)
    }

    pub fn files_change(
        &self,
        names: &[FilePath],
        base: Base<BTreeSet<FilePath>>,
        scratch: &Path,
    ) -> Result<Change> {
        let (folder, mut files) = (self.contents.folder()?, BTreeMap::new());
        for name in names {
            let path = scratch.join(disk::unique_name());
            files.insert(name.clone(), LocalFile { bytes: disk::copy(&folder.local(name)?, &path)?, path });
        }
        Ok(Change::Files(FilesChange { base, files, model: self.contents.model_card() }))
    }

    pub fn commit(&self, store: &dyn Store, change: Change) -> Result<()> {
        let expected = store.pin(std::slice::from_ref(&self.handle), &[])?.pop().flatten();
        let update = Update::new(self.handle.clone(), expected, Some(change));
        store.commit(Commit::by("verify", update)).map(drop)
    }

    /// A folder of Parquet parts has no columns until its first file, so no real run sees it empty.
    pub fn may_start_empty(&self) -> bool {
        self.files.is_none() || self.contents.schema().is_err()
    }
}
