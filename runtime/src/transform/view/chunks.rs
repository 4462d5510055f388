//! A view's rows as a stream.

use std::iter::FusedIterator;

use polars::prelude::DataFrame;

use super::TransformInput;
use crate::engine::{Rechunked, Sorted, Stream};
use crate::error::Result;

type ChunkStream = Box<dyn Iterator<Item = Result<DataFrame>> + Send>;

/// The iterator of [`TransformInput::iter_dataframes`]. An empty view gives no chunk.
#[must_use]
pub struct Chunks {
    pub(super) view: TransformInput,
    /// Started by the first call to `next`.
    source: Option<ChunkStream>,
}

impl Chunks {
    pub(super) fn new(view: TransformInput) -> Self {
        Self { view, source: None }
    }

    fn start(view: &TransformInput) -> Result<ChunkStream> {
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
