//! One call of a body: what generated code takes its arguments from, and what it hands back.
#![allow(missing_docs)]

use polars::prelude::LazyFrame;

use super::{
    Frames, IncrementalInput, Payload, SharedDraft, Slice, TransformConnection, TransformContext,
    TransformModel, TransformOutput,
};
use crate::error::{Error, Result, bail, error};
use crate::plan::Opacity;

pub struct Call {
    pub(crate) context: TransformContext,
    /// In the order of the descriptor's bindings.
    pub(crate) bound: Vec<Bound>,
    pub(crate) purpose: CallPurpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallPurpose {
    Run,
    /// The inputs are placeholders, and nothing is executed.
    Fingerprint,
}

/// An input that a body took as a plan.
#[derive(Clone)]
pub(crate) struct LazyInput {
    /// Among the descriptor's bindings.
    pub position: usize,
    pub slice: Slice,
    pub plan: LazyFrame,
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
    Model(Box<TransformModel>),
    Connection(Box<TransformConnection>),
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

    /// For an argument through which the body does more than its plans show. If only those are wanted, the
    /// body is not called.
    pub(super) fn forgo_fingerprint(&self, why: Opacity) -> Result<()> {
        self.context.run.notes().returned.get_or_insert(Err(why));
        if self.purpose == CallPurpose::Fingerprint {
            bail!(Unsupported, "it has no fingerprint, since {why}");
        }
        Ok(())
    }

    pub(crate) fn note_returned(&self, frames: &Frames) {
        let plan = |payload: &Payload| match payload {
            Payload::Nothing => Ok(None),
            Payload::Plan(plan) => Ok(Some(LazyFrame::clone(plan))),
            Payload::Chunks(_) => Err(Opacity::ReadsRows),
        };
        self.context.run.notes().returned.get_or_insert_with(|| frames.iter().map(plan).collect());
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
