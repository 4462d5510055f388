//! A view: some rows or files of a dataset, read when and how the body asks.

mod chunks;
#[cfg(feature = "arrow")]
mod record_batches;
mod rows;
mod shape;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use polars::prelude::*;

pub use self::chunks::{Batches, Chunks};
#[cfg(feature = "arrow")]
pub use self::record_batches::RecordBatches;
pub use self::shape::IntoSchema;
use super::{Binding, FileSystem, RunState, Slice};
use crate::disk::Digest;
use crate::error::{About, Error, Result, bail, error};
use crate::handle::Handle;
use crate::schema::require_columns;
use crate::sealed::Sealed;
use crate::store::{CHANGE_TYPE, Contents};
use crate::{disk, engine};

const DEFAULT_CHUNK_ROWS: NonZeroUsize = NonZeroUsize::new(50_000).unwrap();

/// Some rows or files of a dataset, fixed when the run started.
///
/// Making or narrowing a view reads nothing and cannot fail; a mistake is reported by the read.
#[derive(Clone)]
pub struct TransformInput {
    dataset: Handle,
    slice: Slice,
    contents: Result<Arc<dyn Contents>>,
    /// `None` outside a run.
    run: Option<Arc<RunState>>,
    columns: Vec<String>,
    order_by: Vec<String>,
    chunk_rows: NonZeroUsize,
    empty_schema: Option<Schema>,
}

impl TransformInput {
    pub(crate) fn new(
        dataset: Handle,
        slice: Slice,
        contents: Result<Arc<dyn Contents>>,
        run: Option<&Arc<RunState>>,
    ) -> Self {
        let (columns, order_by) = Default::default();
        Self {
            dataset,
            slice,
            contents,
            run: run.cloned(),
            columns,
            order_by,
            chunk_rows: DEFAULT_CHUNK_ROWS,
            empty_schema: None,
        }
    }

    pub(crate) fn with_options_of(self, binding: &Binding) -> Self {
        Self {
            columns: owned(binding.columns),
            order_by: owned(binding.order_by),
            chunk_rows: binding.chunk_size.unwrap_or(DEFAULT_CHUNK_ROWS),
            ..self
        }
    }

    /// Another part of the same dataset, with the same options.
    pub(super) fn of_slice(&self, slice: Slice, contents: Result<Arc<dyn Contents>>) -> Self {
        let mut view = Self { slice, contents, ..self.clone() };
        if slice == Slice::Changes && !view.columns.is_empty() {
            view.columns.push(CHANGE_TYPE.to_owned());
        }
        view
    }

    fn refusing(&self, error: Error) -> Self {
        Self { contents: self.contents.clone().and(Err(error)), ..self.clone() }
    }

    /// A view of these columns only, in this order. The others are never read.
    #[must_use]
    pub fn columns(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let columns = owned(names);
        match columns.iter().find(|name| !self.columns.is_empty() && !self.columns.contains(name)) {
            Some(outside) => {
                self.refusing(error!(Schema, "`{outside}` is not among this view's `columns`; add it there"))
            }
            None if columns.is_empty() => {
                self.refusing(error!(InvalidArgument, "`columns` needs at least one name"))
            }
            None => Self { columns, ..self.clone() },
        }
    }

    /// A view whose rows ascend by these columns, with nulls last and ties in their stored order.
    #[must_use]
    pub fn order_by(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { order_by: owned(names), ..self.clone() }
    }

    /// A view that streams this many rows at a time. The default is 50,000.
    #[must_use]
    pub fn chunk_size(&self, rows: usize) -> Self {
        match NonZeroUsize::new(rows) {
            Some(chunk_rows) => Self { chunk_rows, ..self.clone() },
            None => self.refusing(error!(InvalidArgument, "a chunk or batch has at least one row")),
        }
    }

    /// A view with these columns for as long as it has none of its own, as for the `previous()` of
    /// an output in a first run.
    #[must_use]
    pub fn schema(&self, schema: impl IntoSchema) -> Self {
        match schema.into_schema(Sealed) {
            Ok(schema) => Self { empty_schema: Some(schema), ..self.clone() },
            Err(error) => self.refusing(error),
        }
    }

    /// A plan that reads the view. Filters and selections on it skip data in the files.
    pub fn lazy(&self) -> Result<LazyFrame> {
        self.read(|contents| {
            let mut plan = crate::plan::unshared(self.unordered(contents)?);
            if !self.order_by.is_empty() {
                let options = SortMultipleOptions::new().with_nulls_last(true).with_maintain_order(true);
                plan = plan.sort_by_exprs(engine::columns(&self.order_by), options);
            }
            Ok(if self.columns.is_empty() { plan } else { plan.select(engine::columns(&self.columns)) })
        })
    }

    /// All the rows, in memory.
    pub fn dataframe(&self) -> Result<DataFrame> {
        let plan = self.lazy()?;
        self.read(|_| engine::collect(plan))
    }

    /// The rows, [`chunk_size`](Self::chunk_size) at a time, in memory that does not grow with the table.
    ///
    /// An error is the last item, and fails the run even if the body ignores it.
    pub fn iter_dataframes(&self) -> Chunks {
        Chunks::new(self.clone())
    }

    /// Batches of `rows` rows that can be walked any number of times, such as once per epoch.
    pub fn batches(&self, rows: usize) -> Batches {
        Batches(self.chunk_size(rows))
    }

    #[cfg(not(feature = "arrow"))]
    #[doc(hidden)]
    #[deprecated = "it is switched off; in Cargo.toml, add \"arrow\" to the `features` of `lakeform`"]
    pub fn record_batches(&self) {}

    /// The number of rows, without reading them.
    pub fn count(&self) -> Result<u64> {
        self.read(|contents| contents.count())
    }

    /// Whether there are no rows or, in a file dataset, no files. Nothing is read.
    pub fn is_empty(&self) -> Result<bool> {
        self.read(|contents| contents.is_empty())
    }

    /// Writes the view to a local Parquet file, whole or not at all, and returns its row count.
    /// A file that an earlier call wrote from the same data and options is kept.
    pub fn to_parquet(&self, path: impl AsRef<Path>) -> Result<u64> {
        const SOURCE_KEY: &str = "lakeform.source";
        let (path, plan) = (path.as_ref(), self.lazy()?);
        self.read(|contents| {
            let source = contents.identity()?.map(|Digest(data)| {
                Digest::of_bytes(
                    serde_json::json!([data, self.columns, self.order_by]).to_string().as_bytes(),
                )
                .0
            });
            if source.is_none() || engine::footer_note(path, SOURCE_KEY) != source {
                let note =
                    source.map(|source| KeyValueMetadata::from_static(vec![(SOURCE_KEY.to_owned(), source)]));
                let options = ParquetWriteOptions { key_value_metadata: note, ..Default::default() };
                disk::write_whole(path, |partial| engine::write_parquet(plan, partial, options))?;
            }
            engine::footer_rows(path)
        })
    }

    /// The files of a file dataset.
    pub fn filesystem(&self) -> FileSystem {
        self.note_read();
        FileSystem::new(self.dataset.clone(), self.contents.clone().and_then(|contents| contents.folder()))
            .in_run(self.run.as_ref())
    }

    pub(crate) fn contents(&self) -> Result<Arc<dyn Contents>> {
        self.read(|contents| Ok(contents.clone()))
    }

    /// Names the dataset in a stream's error, and makes it fail the run.
    fn report<T>(&self, result: Result<T>) -> Result<T> {
        let result = result.in_dataset(&self.dataset);
        match &self.run {
            Some(run) => run.fatal(result),
            None => result,
        }
    }

    fn read<T>(&self, read: impl FnOnce(&Arc<dyn Contents>) -> Result<T>) -> Result<T> {
        self.note_read();
        self.contents.clone().and_then(|contents| read(&contents)).in_dataset(&self.dataset)
    }

    fn note_read(&self) {
        if let Some(run) = self.run.as_ref().filter(|_| self.slice != Slice::Whole) {
            let mut notes = run.notes();
            notes.has_read_past = true;
            notes.views_read.insert((self.dataset.clone(), self.slice));
        }
    }

    pub(super) fn slice(&self) -> Slice {
        self.slice
    }

    /// The rows in their stored order, with the columns to select and those to order by.
    fn unordered(&self, contents: &Arc<dyn Contents>) -> Result<LazyFrame> {
        let mut wanted = self.columns.clone();
        if let Some(twice) = (1..wanted.len()).find(|&at| wanted[..at].contains(&wanted[at])) {
            bail!(InvalidArgument, "`columns` names `{}` twice; keep one", wanted[twice]);
        }
        wanted.extend(self.order_by.iter().filter(|name| !self.columns.contains(name)).cloned());

        let stored = contents.schema()?;
        let has_own_columns = stored.is_some();
        let schema = stored.or_else(|| self.empty_schema.clone()).unwrap_or_else(|| {
            if let Some(run) = &self.run {
                run.notes().read_without_columns = Some(self.dataset.clone());
            }
            wanted.iter().map(|name| Field::new(name.into(), DataType::Null)).collect()
        });
        require_columns(&schema, &self.columns, "columns")?;
        require_columns(&schema, &self.order_by, "order_by")?;
        if self.columns.is_empty() {
            wanted.clear();
        }
        let plan = if has_own_columns {
            contents.scan(&wanted)?
        } else {
            DataFrame::empty_with_schema(&schema).lazy()
        };
        if let Some(run) = &self.run {
            let rows = if self.slice == Slice::Output { 0 } else { contents.count()? };
            let mut notes = run.notes();
            if notes.rows_read.insert((self.dataset.clone(), self.slice), rows).is_none() {
                notes.view_sizes.push((schema, rows));
            }
        }
        Ok(if wanted.is_empty() { plan } else { plan.select(engine::columns(&wanted)) })
    }
}

fn owned(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect()
}

impl std::fmt::Debug for TransformInput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "TransformInput({})", self.dataset)
    }
}
