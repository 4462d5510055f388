//! One call of a body: what generated code takes its arguments from, and gives its result to.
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

    /// `frames` has one entry for each output, in order.
    pub fn write_returned(&self, frames: Frames) -> Result<()> {
        if self.context.run.notes().is_aborted {
            return Ok(());
        }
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

    pub fn record_metrics(&self, metrics: serde_json::Map<String, serde_json::Value>) -> Result<()> {
        self.context.run.notes().metrics = metrics;
        Ok(())
    }
}

fn mismatch() -> Error {
    error!(Unsupported, "`lakeform` and `lakeform-macros` disagree; update both to one version")
}
