//! Writes a stream of frames. Neighbours with the same columns share their files.

use polars::prelude::{DataFrame, Schema, SchemaRef};

use super::{OpenWrite, SharedDraft};
use crate::error::Result;
use crate::plan::RowOrder;
use crate::schema::conform_frame;
use crate::store::PendingParts;

pub(crate) struct ChunkWriter<'a> {
    output: &'a SharedDraft,
    open: Option<Open>,
}

struct Open {
    given: SchemaRef,
    declared: Option<Schema>,
    parts: PendingParts,
    _write: OpenWrite,
}

impl<'a> ChunkWriter<'a> {
    pub fn new(output: &'a SharedDraft) -> Self {
        Self { output, open: None }
    }

    pub fn push(&mut self, chunk: &DataFrame) -> Result<()> {
        if self.open.as_ref().is_some_and(|open| open.given != *chunk.schema()) {
            self.finish()?;
        }
        let open = match &mut self.open {
            Some(open) => open,
            none => {
                let given = chunk.schema().clone();
                let (parts, declared) =
                    self.output.edit(|draft| draft.begin()?.open_parts(&given, RowOrder::Fixed))?;
                none.insert(Open { given, declared, parts, _write: self.output.open_write() })
            }
        };
        self.output.report(match &open.declared {
            Some(declared) => conform_frame(chunk, declared).and_then(|chunk| open.parts.push(&chunk)),
            None => open.parts.push(chunk),
        })
    }

    /// Returns once all that was pushed is written.
    pub fn finish(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), |open| self.output.add(open.parts))
    }
}
