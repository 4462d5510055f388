//! Gathers a stream's small chunks, so that they do not each become a file, and writes one gathering
//! while the body makes the next.

use std::thread::{Scope, ScopedJoinHandle};

use polars::prelude::DataFrame;

use super::TransformOutput;
use crate::engine;
use crate::error::{Result, caught};

const GATHERED_BYTES: usize = 32 << 20;
/// Each chunk has its own small buffers, so their number is bounded too.
const GATHERED_CHUNKS: usize = 1024;

pub(super) struct Gatherer<'scope, 'env> {
    output: &'env TransformOutput,
    scope: &'scope Scope<'scope, 'env>,
    gathered: Option<DataFrame>,
    /// One at a time, which keeps the order of the rows.
    writing: Option<ScopedJoinHandle<'scope, Result<()>>>,
}

impl<'scope, 'env> Gatherer<'scope, 'env> {
    pub fn new(output: &'env TransformOutput, scope: &'scope Scope<'scope, 'env>) -> Self {
        Self { output, scope, gathered: None, writing: None }
    }

    pub fn push(&mut self, chunk: DataFrame) -> Result<()> {
        let all = match &mut self.gathered {
            Some(earlier) if earlier.schema() == chunk.schema() => {
                self.output.draft.report(earlier.vstack_mut_owned(chunk).map_err(Into::into))?
            }
            _ => {
                self.start_writing()?;
                self.gathered.insert(chunk)
            }
        };
        if all.estimated_size() >= GATHERED_BYTES || all.first_col_n_chunks() >= GATHERED_CHUNKS {
            self.start_writing()?;
        }
        Ok(())
    }

    /// Returns once all that was pushed is written.
    pub fn finish(&mut self) -> Result<()> {
        self.wait()?;
        self.output.write_dataframe(self.gathered.take())
    }

    fn start_writing(&mut self) -> Result<()> {
        if let Some(rows) = self.gathered.take() {
            self.wait()?;
            let output = self.output;
            self.writing =
                Some(output.draft.report(engine::spawn_in(self.scope, "lakeform-write", move || {
                    output.write_dataframe(rows)
                }))?);
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.writing.take().map_or(Ok(()), |thread| caught(thread.join()))
    }
}
