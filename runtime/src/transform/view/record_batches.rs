//! Rows in and out as Arrow's record batches.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use polars::prelude::{DataFrame, Schema};

use super::{Chunks, IntoSchema, TransformInput};
use crate::engine;
use crate::error::Result;
use crate::sealed::Sealed;
use crate::transform::{Payload, Writable};

impl TransformInput {
    /// The rows as an [`arrow::array::RecordBatchReader`], [`chunk_size`](Self::chunk_size) at a time.
    pub fn record_batches(&self) -> Result<RecordBatches> {
        let empty = DataFrame::empty_with_schema(&*engine::schema_of(&self.lazy()?)?);
        Ok(RecordBatches {
            schema: self.read(|_| engine::to_record_batch(&empty))?.schema(),
            chunks: self.iter_dataframes(),
        })
    }
}

/// The reader of [`TransformInput::record_batches`].
#[must_use]
pub struct RecordBatches {
    schema: SchemaRef,
    chunks: Chunks,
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

impl IntoSchema for arrow::datatypes::Schema {
    fn into_schema(self, _: Sealed) -> Result<Schema> {
        engine::from_record_batch(&RecordBatch::new_empty(Arc::new(self)))?.into_schema(Sealed)
    }
}

#[diagnostic::do_not_recommend]
impl Writable for RecordBatch {
    fn into_payload(self) -> Result<Payload> {
        engine::from_record_batch(&self).into_payload()
    }
}
