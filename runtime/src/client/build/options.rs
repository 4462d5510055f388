//! What a build is asked to do.

use std::num::NonZeroUsize;
use std::time::Duration;

/// The flags of the `build` command, for [`Client::build`](crate::Client::build).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct BuildOptions {
    pub(super) targets: Vec<String>,
    pub(super) excluded: Vec<String>,
    pub(super) only: bool,
    pub(super) force: bool,
    pub(super) full_refresh: bool,
    pub(super) discard_history: bool,
    pub(super) backfill: Option<String>,
    pub(super) take_over: bool,
    pub(super) jobs: usize,
    pub(super) publish: bool,
    pub(super) patience: Duration,
}

impl BuildOptions {
    /// To run every transform that is stale, one at a time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds targets: functions' names or handles, or `tag:NAME`, where `x+` adds what is downstream of `x`.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.targets.extend(targets.into_iter().map(|target| target.as_ref().to_owned()));
        self
    }

    /// Leaves out these transforms, which are named as targets are.
    pub fn exclude(mut self, targets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.excluded.extend(targets.into_iter().map(|target| target.as_ref().to_owned()));
        self
    }

    /// Leaves out the targets' upstream.
    pub fn only(self, only: bool) -> Self {
        Self { only, ..self }
    }

    /// Runs the targets even if they are fresh.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Makes the targets start over and replace their outputs.
    pub fn full_refresh(self, full_refresh: bool) -> Self {
        Self { full_refresh, ..self }
    }

    /// Lets the targets start over, or be backfilled, though their outputs are `protected`.
    pub fn discard_history(self, discard_history: bool) -> Self {
        Self { discard_history, ..self }
    }

    /// Does nothing but recompute the rows of the one target for which `condition`, the text of an SQL `WHERE`, is true.
    /// Its checkpoint stays where it is.
    pub fn backfill(self, condition: &str) -> Self {
        Self { backfill: Some(condition.to_owned()), ..self }
    }

    /// Lets the targets go on from the checkpoints of outputs that another program last wrote.
    pub fn take_over(self, take_over: bool) -> Self {
        Self { take_over, ..self }
    }

    /// Runs up to this many independent transforms at once. 0 counts as 1.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs, ..self }
    }

    /// Afterwards, publishes again the tables that are published.
    pub fn publish(self, publish: bool) -> Self {
        Self { publish, ..self }
    }

    /// Waits up to this long for another build that holds its outputs, and then runs what is still stale.
    pub fn wait(self, at_most: Duration) -> Self {
        Self { patience: at_most, ..self }
    }

    pub(super) fn job_count(&self) -> NonZeroUsize {
        NonZeroUsize::new(self.jobs).unwrap_or(NonZeroUsize::MIN)
    }
}
