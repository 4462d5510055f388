//! Writing rows.

use polars::prelude::{Expr, LazyFrame};

use super::draft::ChunkWriter;
use super::{OutputFileSystem, Payload, SharedDraft, Writable};
use crate::engine;
use crate::error::Result;

/// What a run's rows do to the rows that an output already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriteMode {
    /// They take their place.
    Replace,
    /// They are added.
    Append,
    /// They take the place of the rows with the same keys, and the others are added.
    Upsert,
}

/// An output of a transform. Nothing written to it is visible until the run succeeds.
///
/// A failed write fails the run, even if the body ignores the error.
#[derive(Clone)]
pub struct TransformOutput {
    pub(crate) draft: SharedDraft,
}

impl TransformOutput {
    /// Chooses the mode, before the first write.
    pub fn set_mode(&self, mode: WriteMode) -> Result<()> {
        self.draft.require_plain("set_mode")?;
        self.draft.edit(|draft| draft.set_mode(mode))
    }

    /// Writes a frame, and runs its plan before it returns. A run replaces at most once: its later
    /// writes add to its first.
    pub fn write_dataframe(&self, frame: impl Writable) -> Result<()> {
        match self.draft.run().fatal(frame.into_payload())? {
            Payload::Nothing => Ok(()),
            Payload::Plan(plan) => SharedDraft::write_together([(&self.draft, *plan)]),
            Payload::Chunks(chunks) => self.write_dataframes(chunks),
        }
    }

    /// Writes a stream of frames, or of `Result`s of them, in bounded memory.
    /// In replace mode, a stream with no frames empties the output.
    pub fn write_dataframes(&self, frames: impl IntoIterator<Item = impl Writable>) -> Result<()> {
        self.draft.edit(|draft| draft.begin().map(drop))?;
        let mut chunks = ChunkWriter::new(&self.draft);
        for frame in frames {
            let chunk = match self.draft.run().fatal(frame.into_payload())? {
                Payload::Nothing => continue,
                Payload::Plan(plan) if engine::reads_no_file(&plan) => {
                    engine::in_memory(&plan).map_or_else(|| self.draft.report(engine::collect(*plan)), Ok)?
                }
                large => {
                    chunks.finish()?;
                    self.write_dataframe(large)?;
                    continue;
                }
            };
            chunks.push(&chunk)?;
        }
        chunks.finish()
    }

    /// Swaps the rows for which `predicate` is true for `frame`, and keeps the others whatever the
    /// mode. A row of `frame` outside the predicate is an error, and an empty frame deletes.
    pub fn replace_where(&self, predicate: Expr, frame: impl Writable) -> Result<()> {
        self.plan_of(frame)?.map_or(Ok(()), |frame| self.draft.replace_where(predicate, frame))
    }

    /// Removes the rows that have the keys of `frame`, and keeps the others whatever the mode. The output needs `keys`.
    /// A key that it does not have is passed over, and so are the frame's other columns.
    pub fn delete_keys(&self, frame: impl Writable) -> Result<()> {
        self.plan_of(frame)?.map_or(Ok(()), |frame| self.draft.delete_keys(frame))
    }

    /// Applies a frame with a column `_change_type`, such as an input's [`changes`](crate::IncrementalInput::changes),
    /// and keeps the other rows whatever the mode.
    ///
    /// The `delete` and `update_preimage` rows go first, and then the `insert` and `update_postimage` ones are written.
    /// With `keys`, rows go by key and are upserted. Without, each takes out one equal row, which must be there.
    pub fn apply_changes(&self, frame: impl Writable) -> Result<()> {
        self.plan_of(frame)?.map_or(Ok(()), |frame| self.draft.apply_changes(frame))
    }

    fn plan_of(&self, frame: impl Writable) -> Result<Option<LazyFrame>> {
        self.draft.run().fatal(frame.into_payload().and_then(Payload::into_plan))
    }

    /// The output as a file dataset. In replace mode it starts empty.
    pub fn filesystem(&self) -> OutputFileSystem {
        OutputFileSystem::new(self.draft.clone())
    }
}

impl std::fmt::Debug for TransformOutput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "TransformOutput({})", self.draft.handle())
    }
}
