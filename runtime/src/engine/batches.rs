//! A plan's rows, a batch at a time.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use polars::prelude::*;

use crate::error::{Result, caught};

/// Rows that come from outside Polars, and can be read once. Each frame has the columns of `schema`.
pub(crate) struct FrameStream {
    pub schema: Schema,
    pub frames: Box<dyn Iterator<Item = Result<DataFrame>> + Send>,
}

impl FrameStream {
    /// So that even a stream with no rows shows its columns.
    pub fn with_columns_first(self) -> impl Iterator<Item = Result<DataFrame>> + Send {
        std::iter::once(Ok(DataFrame::empty_with_schema(&self.schema))).chain(self.frames)
    }
}

/// Runs a plan on a thread that is joined at the end, so that a panic in the query is an error.
/// Polars' own `collect_batches` would make it look like the end of the data.
pub(crate) struct Stream {
    batches: Option<Receiver<DataFrame>>,
    query: Option<JoinHandle<Result<()>>>,
}

impl Stream {
    /// The batches come in order, at the size that the engine produces them.
    pub fn start(plan: LazyFrame) -> Result<Self> {
        let (sender, batches) = sync_channel(1);
        // Returning true stops the query, which is right once nobody listens.
        let deliver = PlanCallback::new(move |batch: DataFrame| Ok(sender.send(batch).is_err()));
        let sink = plan.sink_batches(deliver, true, None)?;
        let thread =
            std::thread::Builder::new().name("lakeform-stream".into()).stack_size(super::STACK_BYTES);
        let query = thread.spawn(move || super::run(sink).map(drop))?;
        Ok(Self { batches: Some(batches), query: Some(query) })
    }

    fn finish(&mut self) -> Result<()> {
        self.batches = None;
        match self.query.take() {
            Some(query) => caught(query.join()),
            None => Ok(()),
        }
    }
}

impl Iterator for Stream {
    type Item = Result<DataFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.batches.as_ref()?.iter().find(|batch| batch.height() > 0) {
            Some(batch) => Some(Ok(batch)),
            None => self.finish().err().map(Err),
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // The rows that were not asked for cannot fail their reader.
        let _ = self.finish();
    }
}

/// Batches of exactly `rows` rows, but for the last. It ends after an error.
pub(crate) struct Rechunked<I> {
    source: Option<I>,
    rows: usize,
    held: Option<DataFrame>,
}

impl<I: Iterator<Item = Result<DataFrame>>> Rechunked<I> {
    pub fn new(source: I, rows: usize) -> Self {
        Self { source: Some(source), rows, held: None }
    }

    fn fill(&mut self) -> Result<Option<DataFrame>> {
        let mut held = self.held.take();
        while held.as_ref().is_none_or(|held| held.height() < self.rows) {
            let Some(batch) = self.source.as_mut().and_then(Iterator::next).transpose()? else {
                self.source = None;
                held.iter_mut().for_each(|last| _ = last.rechunk_mut());
                return Ok(held.filter(|last| last.height() > 0));
            };
            match &mut held {
                Some(held) => _ = held.vstack_mut_owned(batch)?,
                None => held = Some(batch),
            }
        }
        Ok(held.map(|held| {
            let (mut batch, rest) = held.split_at(self.rows as i64);
            self.held = Some(rest);
            // One chunk, so that a caller can borrow a column as a slice.
            batch.rechunk_mut();
            batch
        }))
    }
}

impl<I: Iterator<Item = Result<DataFrame>>> Iterator for Rechunked<I> {
    type Item = Result<DataFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        self.fill().inspect_err(|_| self.source = None).transpose()
    }
}
