//! A view's rows as structs.

use polars::prelude::DataFrame;

use super::TransformInput;
use crate::error::{About, Result};
use crate::row::{self, Contract, Row};

/// A stream of rows, in memory that does not grow with the table. It can be a parameter, and it can
/// be returned or written.
///
/// An error in reading is the last item, and fails the run even if the body ignores it.
#[must_use]
pub struct Rows<R>(Box<dyn Iterator<Item = Result<R>> + Send>);

impl<R: 'static> Rows<R> {
    /// A stream of these rows. Writing it stops at the first error.
    pub fn new(rows: impl IntoIterator<Item = Result<R>, IntoIter: Send + 'static>) -> Self {
        Self(Box::new(rows.into_iter()))
    }

    /// Turns each row into another, and passes errors on.
    pub fn map_rows<T: 'static>(self, mut convert: impl FnMut(R) -> T + Send + 'static) -> Rows<T> {
        Rows::new(self.map(move |row| row.map(&mut convert)))
    }

    /// Keeps some rows, and passes errors on.
    pub fn filter_rows(self, mut keep: impl FnMut(&R) -> bool + Send + 'static) -> Self {
        Self::new(self.filter(move |row| row.as_ref().map_or(true, &mut keep)))
    }
}

impl<R: Row> Rows<R> {
    /// At least one frame, so that no rows still have their columns.
    pub(crate) fn into_chunks(mut self) -> impl Iterator<Item = Result<DataFrame>> {
        const CHUNK_ROWS: usize = 4 << 10;
        let mut has_ended = false;
        std::iter::from_fn(move || {
            (!has_ended).then(|| {
                let rows: Result<Vec<R>> = self.by_ref().take(CHUNK_ROWS).collect();
                has_ended = !rows.as_ref().is_ok_and(|rows| rows.len() == CHUNK_ROWS);
                R::to_frame(&rows?)
            })
        })
    }
}

impl<R> Iterator for Rows<R> {
    type Item = Result<R>;

    fn next(&mut self) -> Option<Result<R>> {
        self.0.next()
    }
}

impl<R> std::fmt::Debug for Rows<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rows").finish_non_exhaustive()
    }
}

impl TransformInput {
    /// All the rows, in memory. Only the columns of `R` are read.
    pub fn rows<R: Row>(&self) -> Result<Vec<R>> {
        let frame = self.narrowed_to::<R>()?.dataframe()?;
        self.read(|_| row::read(&frame, 0))
    }

    /// The rows one by one, read [`chunk_size`](Self::chunk_size) at a time. Columns that do not fit
    /// `R` are an error at once.
    pub fn iter_rows<R: Row>(&self) -> Result<Rows<R>> {
        let view = self.narrowed_to::<R>()?;
        let (mut chunks, mut rows_before) = (view.iter_dataframes(), 0);
        let mut slabs = None;
        let mut next_slab = move || loop {
            if let Some(slab) = slabs.as_mut().and_then(Iterator::next) {
                return Some(view.report(slab));
            }
            let read = |chunk: DataFrame| {
                rows_before += chunk.height();
                view.report(row::slabs::<R>(&chunk, rows_before - chunk.height()))
            };
            match chunks.next()?.and_then(read) {
                Ok(next) => slabs = Some(next),
                Err(error) => return Some(Err(error)),
            }
        };
        let (mut ready, mut has_failed) = (Vec::new().into_iter(), false);
        Ok(Rows::new(std::iter::from_fn(move || {
            while ready.len() == 0 && !has_failed {
                match next_slab()? {
                    Ok(rows) => ready = rows.into_iter(),
                    Err(error) => {
                        has_failed = true;
                        return Some(Err(error));
                    }
                }
            }
            ready.next().map(Ok)
        })))
    }

    fn narrowed_to<R: Row>(&self) -> Result<Self> {
        let contract = Contract::of::<R>();
        if let Some(stored) = self.read(|contents| contents.schema())? {
            contract.require_readable(&stored).in_dataset(&self.dataset)?;
        }
        let mut empty_schema = self.empty_schema.clone().unwrap_or_default();
        empty_schema.merge(contract.schema());
        Ok(self.schema(empty_schema).columns(contract.columns()))
    }
}
