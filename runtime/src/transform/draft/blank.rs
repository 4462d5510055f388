//! An output that its run has not written.

use std::sync::Arc;

use super::{DraftTarget, Finished, ModeChoice, OldContent, StartingPoint, WrittenDraft};
use crate::error::Result;
use crate::store::{Contents, Nothing};
use crate::transform::WriteMode;

#[derive(Clone)]
pub(crate) struct BlankDraft {
    pub(super) target: DraftTarget,
    pub(super) mode: ModeChoice<WriteMode>,
}

impl BlankDraft {
    pub(super) fn first_write(self, old: OldContent) -> WrittenDraft {
        WrittenDraft {
            target: self.target,
            mode: self.mode,
            old,
            last_write: 0,
            rows: Default::default(),
            files: None,
        }
    }

    pub(super) fn current(&self) -> Arc<dyn Contents> {
        self.target.previous().unwrap_or_else(|| Arc::new(Nothing::default()))
    }

    pub(super) fn finish(self) -> Result<Finished> {
        match self.target.starts_from {
            StartingPoint::Nothing => self.first_write(OldContent::Goes).finish(),
            StartingPoint::OldContent => Ok(Finished {
                update: self.target.into_update(None, 0),
                rows: 0,
                files: 0,
                net_mode: self.mode,
            }),
        }
    }
}
