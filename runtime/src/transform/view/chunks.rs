//! A view's rows as a stream.

use std::iter::FusedIterator;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use polars::prelude::DataFrame;

use super::TransformInput;
use crate::engine::{self, Rechunked, Sorted, Stream};
use crate::error::Result;

type Source = Box<dyn Iterator<Item = Result<DataFrame>> + Send>;

/// The iterator of [`TransformInput::iter_dataframes`]. An empty view gives no chunk.
#[must_use]
pub struct Chunks {
    view: TransformInput,
    /// Started by the first call to `next`.
    source: Option<Source>,
}

impl Chunks {
    pub(super) fn new(view: TransformInput) -> Self {
        Self { view, source: None }
    }

    fn start(view: &TransformInput) -> Result<Source> {
        let rows = view.chunk_rows.get();
        let stream = Stream::start(view.unordered(&view.contents.clone()?)?)?;
        if view.order_by.is_empty() {
            return Ok(Box::new(Rechunked::new(stream, rows)));
        }
        let scratch = view.run.as_ref().map_or_else(std::env::temp_dir, |run| run.scratch().to_owned());
        let columns = view.columns.clone();
        let narrow =
            move |chunk: DataFrame| Ok(if columns.is_empty() { chunk } else { chunk.select(&columns)? });
        let sorted = Sorted::new(stream, &view.order_by, rows, &scratch)?;
        Ok(Box::new(Rechunked::new(sorted.map(move |chunk| narrow(chunk?)), rows)))
    }
}

impl Iterator for Chunks {
    type Item = Result<DataFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        let start = || Self::start(&self.view).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
        let chunk = self.source.get_or_insert_with(start).next()?;
        Some(self.view.report(chunk))
    }
}

impl FusedIterator for Chunks {}

/// What [`TransformInput::batches`] returns. Each walk reads the same rows in the same order.
#[derive(Clone, Debug)]
#[must_use]
pub struct Batches(pub(super) TransformInput);

impl Batches {
    /// One walk over the batches.
    pub fn iter(&self) -> Chunks {
        self.0.iter_dataframes()
    }
}

impl IntoIterator for &Batches {
    type Item = Result<DataFrame>;
    type IntoIter = Chunks;

    fn into_iter(self) -> Chunks {
        self.iter()
    }
}

impl IntoIterator for Batches {
    type Item = Result<DataFrame>;
    type IntoIter = Chunks;

    fn into_iter(self) -> Chunks {
        self.iter()
    }
}

/// The reader of [`TransformInput::record_batches`].
#[must_use]
pub struct RecordBatches {
    pub(super) schema: SchemaRef,
    pub(super) chunks: Chunks,
}

impl Iterator for RecordBatches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch =
            self.chunks.next()?.and_then(|chunk| self.chunks.view.report(engine::to_record_batch(&chunk)));
        Some(batch.map_err(|error| ArrowError::ExternalError(Box::new(error))))
    }
}

impl RecordBatchReader for RecordBatches {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}
