//! How a store's way of remembering runs bears on a build.

use super::Checkpoint;
use crate::error::{Result, bail};

/// The provided methods are right for a store that commits a checkpoint with each run.
pub(crate) trait RunRules: Sync {
    /// Whether a commit takes a checkpoint, which is otherwise not worked out.
    fn keeps_checkpoints(&self) -> bool {
        true
    }

    /// Fails if a table cannot remember the deletes that a merge has seen.
    fn require_tombstones(&self) -> Result<()> {
        if !self.keeps_checkpoints() {
            bail!(
                Unsupported,
                "`delete_when` works on a lake only: the platform has no place to remember a delete, so a late row \
                 would undo it; merge without it, and filter the deleted rows downstream"
            );
        }
        Ok(())
    }

    /// Why no transform is ever fresh, if none is.
    fn always_runs_because(&self) -> Option<&'static str> {
        None
    }

    /// What every incremental run goes on from, if the store remembers no run.
    fn assumed_checkpoint(&self, _semantic_version: u32) -> Option<Checkpoint> {
        None
    }

    /// Whether a transform whose input has no data yet may be passed over, and the build succeed.
    fn lets_runs_wait(&self) -> bool {
        true
    }

    /// Fails if a run that commits nothing must not count as a success.
    fn accept_abort(&self) -> Result<()> {
        Ok(())
    }

    /// What a user does to start an incremental transform over.
    fn how_to_start_over(&self, transform: &str) -> String {
        format!("run `build {transform} --full-refresh`, or change `semantic_version`")
    }

    /// What a user does to replace an output that no incremental run left.
    fn how_to_replace_output(&self, transform: &str) -> String {
        format!("run `build {transform} --full-refresh`")
    }

    /// A warning for a transform that has a `transaction_limit`.
    fn caveat_on_transaction_limit(&self) -> Option<&'static str> {
        None
    }

    /// A warning for the full refresh of an incremental transform that has inputs.
    fn caveat_on_full_refresh(&self) -> Option<&'static str> {
        None
    }
}

pub(crate) struct OwnCheckpoints;

impl RunRules for OwnCheckpoints {}
