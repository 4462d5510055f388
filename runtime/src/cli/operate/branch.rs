//! `branch`.

use lakeform_syntax::suggest::quoted;
use serde_json::json;

use crate::cli::args::BranchAction;
use crate::cli::look::time;
use crate::cli::output::Output;
use crate::error::Result;
use crate::handle::{Branch, Handle};
use crate::lake::Lake;
use crate::text::Table;

pub(super) fn run(action: Option<BranchAction>, lake: &Lake, out: &mut Output) -> Result<()> {
    let listed =
        |datasets: &[Handle]| if datasets.is_empty() { "nothing".to_owned() } else { quoted(datasets) };
    match action.unwrap_or(BranchAction::List) {
        BranchAction::List => list(lake, out),
        BranchAction::Create { name } => {
            lake.create_branch(&name)?;
            out.result(
                || json!({ "created": name }),
                || format!("Created `{name}`; use it with `--branch {name}`"),
            )
        }
        BranchAction::Promote { name, dry_run } => {
            let datasets = lake.promote(&name, dry_run.into())?;
            let text = format!("The trunk takes {} from `{name}`, and the branch ends", listed(&datasets));
            dry_run.report(out, json!({ "promoted": name, "datasets": datasets }), text)
        }
        BranchAction::Delete { name, dry_run } => {
            let datasets = lake.delete_branch(&name, dry_run.into())?;
            let text = format!("`{name}` is deleted, with what it wrote: {}", listed(&datasets));
            dry_run.report(out, json!({ "deleted": name, "datasets": datasets }), text)
        }
    }
}

fn list(lake: &Lake, out: &mut Output) -> Result<()> {
    let branches = lake.branches()?;
    let mut table = Table::new(["BRANCH", "CREATED (UTC)", "WROTE", "ALSO CHANGED ON THE TRUNK"]);
    table.row([Branch::TRUNK]);
    for branch in &branches {
        let [wrote, conflicts] = [&branch.datasets, &branch.conflicts]
            .map(|all| all.iter().map(Handle::as_str).collect::<Vec<_>>().join(", "));
        table.row([branch.name.to_string(), time(branch.created_at), wrote, conflicts]);
    }
    out.result(|| json!({ "branches": branches }), || table)
}
