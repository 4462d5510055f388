//! An output while it is being written. Each stage is a type:
//!
//! 1. [`BlankDraft`]: nothing is written, and the mode can still be chosen.
//! 2. [`WrittenDraft`]: the first write has fixed the mode and what becomes of the old content.
//! 3. [`Finished`]: the keys hold, and only a commit can take it.

mod blank;
mod chunks;
mod exchange;
mod files;
mod keys;
mod merge;
mod quarantine;
mod removing;
mod rows;
mod share;
mod shared;
mod target;
mod written;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::blank::BlankDraft;
pub(super) use self::chunks::ChunkWriter;
pub(crate) use self::merge::{MergeRule, Sequence};
pub(crate) use self::share::Share;
pub(crate) use self::shared::{OpenWrite, SharedDraft};
pub(crate) use self::target::{DraftTarget, Keys, StartingPoint};
use self::written::{OldContent, WrittenDraft};
use super::WriteMode;
use crate::error::{Result, bail};
use crate::store::{Contents, Update};

/// A body's handles do not know which stage their output is in, so this does.
#[expect(clippy::large_enum_variant, reason = "there is one for each output, already on the heap")]
pub(crate) enum Draft {
    Blank(BlankDraft),
    Written(WrittenDraft),
}

/// A mode that the bindings gave, or that the body put in its place.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum ModeChoice<T> {
    Declared(T),
    ByBody(T),
}

impl<T: Copy> ModeChoice<T> {
    fn get(self) -> T {
        let (Self::Declared(value) | Self::ByBody(value)) = self;
        value
    }

    pub fn is_chosen_by_body(self) -> bool {
        matches!(self, Self::ByBody(_))
    }
}

impl ModeChoice<WriteMode> {
    pub fn appends(self) -> bool {
        self.get() == WriteMode::Append
    }
}

/// What a draft asks the store to do, with what the runner reports about it.
#[must_use]
pub(crate) struct Finished {
    pub update: Update,
    pub rows: u64,
    pub files: u64,
    /// The mode that its writes amount to.
    pub net_mode: ModeChoice<WriteMode>,
}

impl Draft {
    fn target(&self) -> &DraftTarget {
        match self {
            Self::Blank(draft) => &draft.target,
            Self::Written(draft) => &draft.target,
        }
    }

    fn mode(&self) -> ModeChoice<WriteMode> {
        match self {
            Self::Blank(draft) => draft.mode,
            Self::Written(draft) => draft.mode,
        }
    }

    pub fn set_mode(&mut self, mode: WriteMode) -> Result<()> {
        match self {
            Self::Blank(draft) => draft.mode = ModeChoice::ByBody(mode),
            Self::Written(draft) => draft.confirm_mode(mode)?,
        }
        Ok(())
    }

    /// Counts as a write of rows.
    pub fn begin(&mut self) -> Result<&mut WrittenDraft> {
        self.begin_with(OldContent::under(self.mode().get()))
    }

    fn begin_with(&mut self, old: OldContent) -> Result<&mut WrittenDraft> {
        if self.mode().get() == WriteMode::Upsert && self.target().keys.names().is_empty() {
            bail!(
                InvalidArgument,
                "an upsert matches rows by key; give the output `keys = [..]`, or the import `--keys`"
            );
        }
        Ok(self.write(old))
    }

    /// Counts as a write. `old` matters only to the first.
    fn write(&mut self, old: OldContent) -> &mut WrittenDraft {
        let draft = self.as_written(old);
        draft.note_write();
        draft
    }

    /// For the second step of a write that has begun.
    fn begun(&mut self) -> &mut WrittenDraft {
        self.as_written(OldContent::under(self.mode().get()))
    }

    fn as_written(&mut self, old: OldContent) -> &mut WrittenDraft {
        match self {
            Self::Written(draft) => draft,
            Self::Blank(draft) => {
                *self = Self::Written(draft.clone().first_write(old));
                self.as_written(old)
            }
        }
    }

    /// What the dataset would hold if the run were committed now.
    fn current(&self) -> Result<Arc<dyn Contents>> {
        match self {
            Self::Blank(draft) => Ok(draft.current()),
            Self::Written(draft) => draft.current(),
        }
    }

    fn finish(self) -> Result<Finished> {
        match self {
            Self::Blank(draft) => draft.finish(),
            Self::Written(draft) => draft.finish(),
        }
    }
}
