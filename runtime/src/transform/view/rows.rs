//! A view's rows as structs.

use std::sync::Arc;

use polars::prelude::DataFrame;

use super::TransformInput;
use crate::error::{About, Result};
use crate::row::{self, Contract, Row, Rows, Slab, already_made};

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
        let (chunks, view, mut rows_before) = (view.iter_dataframes(), Arc::new(view), 0);
        Ok(Rows::of_slabs(chunks.flat_map(move |chunk| {
            let cut = |chunk: DataFrame| {
                rows_before += chunk.height();
                view.report(row::slabs::<R>(&chunk, rows_before - chunk.height()))
            };
            let reported = |slab: Slab<R>| {
                let view = view.clone();
                Box::new(move || view.report(slab())) as Slab<R>
            };
            match chunk.and_then(cut) {
                Ok(slabs) => slabs.map(reported).collect(),
                Err(error) => vec![already_made(Err(error))],
            }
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
