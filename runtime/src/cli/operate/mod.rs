//! The commands that operate a lake.

mod branch;
mod diff;
mod names;
mod rollback;
mod upkeep;
mod vacuum;

use serde_json::Value;

use super::Exit;
use super::args::{DryRun, Operation};
use super::output::Output;
use crate::client::Client;
use crate::error::Result;
use crate::lake::{Erasure, Scrutiny, Vacuum};

pub(super) fn run(operation: Operation, client: &Client, out: &mut Output) -> Result<Exit> {
    let lake = client.lake()?;
    match operation {
        Operation::Rollback(arguments) => rollback::run(&arguments, lake, out),
        Operation::Branch { action } => branch::run(action, lake, out),
        Operation::Diff(arguments) => {
            diff::run(&arguments, client, out).map_err(|error| client.store().diagnose(error))
        }
        Operation::Rename { from, to, dry_run } => names::rename(&from, &to, dry_run, lake, out),
        Operation::Drop { handle, undo: false, dry_run } => names::drop(&handle, dry_run, lake, out),
        Operation::Drop { handle, undo: true, dry_run } => names::recover(&handle, dry_run, lake, out),
        Operation::Compact { handles, sort_by, dry_run } => {
            upkeep::compact(handles, &sort_by, dry_run, lake, out)
        }
        Operation::Vacuum { older_than, trim_history, no_erase, dry_run } => {
            let erasure = if no_erase { Erasure::Leave } else { Erasure::Erase };
            vacuum::run(Vacuum { age: older_than, history_age: trim_history, erasure }, dry_run, lake, out)
        }
        Operation::Audit { quick } => {
            return upkeep::audit(if quick { Scrutiny::Size } else { Scrutiny::Content }, lake, out);
        }
        Operation::Publish { handles, withdraw: false, .. } => upkeep::publish(handles, lake, out),
        Operation::Publish { handles, withdraw: true, dry_run } => {
            upkeep::withdraw(&handles, DryRun { dry_run }, lake, out)
        }
    }?;
    Ok(Exit::Done)
}

impl DryRun {
    /// Prints what was done, or would be.
    pub(super) fn report(
        self,
        out: &mut Output,
        mut json: Value,
        text: impl std::fmt::Display,
    ) -> Result<()> {
        json["dry_run"] = self.dry_run.into();
        out.result(
            || json,
            || {
                format!(
                    "{text}{}",
                    if self.dry_run { "\nThis was a dry run: nothing was changed" } else { "" }
                )
            },
        )
    }
}
