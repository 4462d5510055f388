//! `rollback`.

use lakeform_syntax::suggest::quoted;
use serde_json::json;

use crate::cli::args::RollbackArguments;
use crate::cli::output::{Output, warn};
use crate::error::Result;
use crate::handle::SnapshotId;
use crate::lake::{Lake, Reach, Rollback};
use crate::text::{self, Table};
use crate::transform::{Binding, Descriptor, Role};

pub(super) fn run(arguments: &RollbackArguments, lake: &Lake, out: &mut Output) -> Result<()> {
    let RollbackArguments { handle, to, downstream, discard_history, dry_run } = arguments;
    let reach = if *downstream { Reach::Downstream } else { Reach::Siblings };
    // A rollback works in a program whose graph is broken.
    let outputs = Descriptor::all().flat_map(|transform| transform.with_role(Role::Output));
    let protected = outputs.filter(|output| output.is_protected && !discard_history).map(Binding::handle);
    let done = lake.rollback(handle, to.map(SnapshotId), reach, &protected.collect(), (*dry_run).into())?;
    let Rollback { restored, affected } = &done;

    let mut table = Table::new(["DATASET", "FROM SNAPSHOT", "BACK TO", "HOLDS"]);
    for dataset in restored {
        let [from, to] =
            [dataset.from, dataset.to].map(|id| id.map_or("nothing".to_owned(), |id| id.to_string()));
        let holds = match (dataset.rows_before, dataset.rows) {
            _ if dataset.from == dataset.to => "the same; only its checkpoint goes back".to_owned(),
            (0, 0) => {
                format!("{}, from {}", text::count(dataset.files, "file"), text::number(dataset.files_before))
            }
            (before, after) => format!("{}, from {}", text::count(after, "row"), text::number(before)),
        };
        table.row([dataset.dataset.to_string(), from, to, holds]);
    }
    if !affected.is_empty() {
        let remedy = if dry_run.dry_run {
            "`--downstream`".to_owned()
        } else {
            let head = lake.history(handle, 1)?.pop().map(|head| head.id.to_string()).unwrap_or_default();
            let branch = Some(lake.branch())
                .filter(|branch| !branch.is_trunk())
                .map(|branch| format!(" --branch {branch}"));
            format!("`rollback {handle} --to {head} --downstream{}`", branch.unwrap_or_default())
        };
        warn(format_args!(
            "the undone rows went into {}; {remedy} takes them out there too",
            quoted(affected)
        ));
    }
    let text =
        if restored.is_empty() { format!("`{handle}` already holds that data") } else { table.to_string() };
    dry_run.report(out, json!(done), text)
}
