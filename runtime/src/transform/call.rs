//! One call of a body: what generated code takes its arguments from, and what it hands back.
#![allow(missing_docs)]

use super::{
    Frames, IncrementalInput, Payload, SharedDraft, TransformConnection, TransformContext, TransformModel,
    TransformOutput,
};
use crate::error::{Error, Result, error};

pub struct Call {
    pub(crate) context: TransformContext,
    /// In the order of the descriptor's bindings.
    pub(crate) bound: Vec<Bound>,
}

/// A body's result. No plan in it has been executed.
#[must_use]
pub enum Returned {
    Nothing,
    /// One for each output, in order.
    Frames(Frames),
    Metrics(serde_json::Map<String, serde_json::Value>),
}

pub(crate) enum Bound {
    Input(Box<IncrementalInput>),
    Output(SharedDraft),
    Model(TransformModel),
    Connection(TransformConnection),
}

impl Call {
    pub(crate) fn outputs(&self) -> impl Iterator<Item = &SharedDraft> {
        self.bound.iter().filter_map(|bound| match bound {
            Bound::Output(draft) => Some(draft),
            _ => None,
        })
    }

    pub(crate) fn take<T>(&self, position: usize, pick: impl FnOnce(&Bound) -> Option<T>) -> Result<T> {
        self.bound.get(position).and_then(pick).ok_or_else(mismatch)
    }

    /// The inputs are bound, and the body is about to start.
    pub fn announce(&self, step: &str) {
        self.context.run.build.announce(step);
    }

    /// Executes the plans that a body handed back, as one query.
    pub(crate) fn write_frames(&self, frames: Frames) -> Result<()> {
        self.announce("Write outputs");
        let mut plans = Vec::new();
        for (draft, payload) in self.outputs().zip(frames) {
            match payload {
                Payload::Plan(plan) => plans.push((draft, *plan)),
                other => TransformOutput { draft: draft.clone() }.write_dataframe(other)?,
            }
        }
        SharedDraft::write_together(plans)
    }
}

fn mismatch() -> Error {
    error!(Unsupported, "`lakeform` and `lakeform-macros` disagree; update both to one version")
}
