//! A fixed set of rows or files, which is what a view reads.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use polars::prelude::{DataFrame, IdxSize, IntoLazy, LazyFrame, Schema};
use serde::{Deserialize, Serialize};

use super::{Described, FileList, Folder, ModelCard, ModelPlace, Part, PendingParts, scan_parts, total_rows};
use crate::disk::Digest;
use crate::engine::{FrameStream, Vicinity};
use crate::error::{Error, Result, error};
use crate::handle::SnapshotId;
use crate::schema::TableSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DatasetKind {
    Table,
    Files,
    Model,
}

impl DatasetKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Files => "files",
            Self::Model => "model",
        }
    }
}

/// Reading it twice gives the same answer. Nothing is read until it is asked for.
pub(crate) trait Contents: Send + Sync {
    fn kind(&self) -> DatasetKind;

    /// The columns, or `None` if nothing has ever given it any.
    fn schema(&self) -> Result<Option<Schema>>;

    /// The rows, with at least the `wanted` columns; none wanted means all.
    fn scan(&self, wanted: &[String]) -> Result<LazyFrame>;

    /// As `scan`, but rows outside `near` may be left out.
    fn scan_near(&self, wanted: &[String], _near: &Vicinity) -> Result<LazyFrame> {
        self.scan(wanted)
    }

    /// The deletes that a merge or a history has seen.
    fn tombstones(&self) -> Result<Vec<Part>> {
        Ok(Vec::new())
    }

    /// The files in which a maintained transform keeps the results of its plan's steps.
    fn hidden_state(&self) -> Result<Vec<Part>> {
        Ok(Vec::new())
    }

    /// The first rows, fetched without the others.
    fn head(&self, rows: u32) -> Result<LazyFrame> {
        Ok(self.scan(&[])?.limit(rows as IdxSize))
    }

    /// The number of rows, without reading them where the store knows it.
    fn count(&self) -> Result<u64>;

    /// Whether a table has no rows, or a file dataset no files.
    fn is_empty(&self) -> Result<bool> {
        Ok(self.count()? == 0)
    }

    fn folder(&self) -> Result<Arc<dyn Folder>> {
        Err(not_a_folder())
    }

    /// Equal only for equal data, in any process. `None` if the store cannot promise that.
    fn identity(&self) -> Result<Option<Digest>> {
        Ok(None)
    }

    /// The lake's snapshots that it keeps from expiring.
    fn snapshots(&self) -> Option<RangeInclusive<SnapshotId>> {
        None
    }

    /// Its files, for a process that has no catalog.
    fn describe(&self) -> Result<Described> {
        Err(error!(Unsupported, "only a lake's datasets can be read by another process"))
    }

    /// The field ids and keys that the store keeps for a table.
    fn recorded_schema(&self) -> Option<Arc<TableSchema>> {
        None
    }

    /// Whether its first rows were kept in Iceberg's nearest types, so that later rows must follow.
    fn has_only_iceberg_types(&self) -> bool {
        false
    }

    fn model_card(&self) -> Option<ModelCard> {
        None
    }

    fn model_place(&self) -> Option<ModelPlace> {
        None
    }
}

pub(crate) fn not_a_folder() -> Error {
    error!(
        InvalidArgument,
        "it is a table, which has rows and no files; read it with `lazy()` or `dataframe()`"
    )
}

/// No rows and no files, with the columns of `like` if there is one.
#[derive(Default)]
pub(crate) struct Nothing {
    pub like: Option<Arc<dyn Contents>>,
}

impl Contents for Nothing {
    fn kind(&self) -> DatasetKind {
        self.like.as_ref().map_or(DatasetKind::Table, |like| like.kind())
    }

    fn schema(&self) -> Result<Option<Schema>> {
        self.like.as_ref().map_or(Ok(None), |like| like.schema())
    }

    fn scan(&self, _: &[String]) -> Result<LazyFrame> {
        Ok(DataFrame::empty_with_schema(&self.schema()?.unwrap_or_default()).lazy())
    }

    fn count(&self) -> Result<u64> {
        Ok(0)
    }

    fn folder(&self) -> Result<Arc<dyn Folder>> {
        Ok(Arc::new(FileList::default()))
    }

    fn describe(&self) -> Result<Described> {
        let Some(like) = &self.like else {
            return Ok(Described::Nothing { like: None });
        };
        Ok(match like.recorded_schema() {
            Some(schema) => {
                Described::Table { schema: TableSchema::clone(&schema), parts: Default::default() }
            }
            None => Described::Nothing { like: Some(Box::new(like.describe()?)) },
        })
    }
}

/// The rows of a plan over files that do not change.
pub(crate) struct Table {
    pub plan: LazyFrame,
    pub schema: Schema,
    pub rows: Option<u64>,
}

impl Table {
    pub fn of(plan: LazyFrame) -> Result<Self> {
        Ok(Self { schema: Schema::clone(&*crate::engine::schema_of(&plan)?), plan, rows: None })
    }

    pub fn empty(schema: Schema) -> Self {
        Self { plan: DataFrame::empty_with_schema(&schema).lazy(), schema, rows: Some(0) }
    }

    /// Writes the rows to files under `scratch`, so that they can be read many times.
    pub fn spooled(FrameStream { schema, mut frames }: FrameStream, scratch: &Path) -> Result<Self> {
        let recorded = Arc::new(TableSchema::new(&schema, &[], None)?);
        let pending = PendingParts::new(recorded.clone(), scratch)?;
        frames.try_for_each(|rows| pending.push(&rows?))?;
        let parts = pending.written()?;
        Ok(Self { plan: scan_parts(&parts, &recorded)?, schema, rows: Some(total_rows(&parts)) })
    }
}

impl Contents for Table {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Table
    }

    fn schema(&self) -> Result<Option<Schema>> {
        Ok(Some(self.schema.clone()))
    }

    fn scan(&self, _: &[String]) -> Result<LazyFrame> {
        Ok(self.plan.clone())
    }

    fn count(&self) -> Result<u64> {
        self.rows.map_or_else(|| crate::engine::count(self.plan.clone()), Ok)
    }
}

/// A table that any read fails on.
pub(crate) struct Unreadable(pub Error);

impl Contents for Unreadable {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Table
    }

    fn schema(&self) -> Result<Option<Schema>> {
        Err(self.0.clone())
    }

    fn scan(&self, _: &[String]) -> Result<LazyFrame> {
        Err(self.0.clone())
    }

    fn count(&self) -> Result<u64> {
        Err(self.0.clone())
    }
}
