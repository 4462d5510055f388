//! Operating a lake, through the fixture pipeline: `app.events` is split into `app.even` and `app.odd`,
//! and `app.counts` comes from `app.even`.

mod branches;
mod damage;
mod diff;
mod names;
mod page;
mod publish;
#[cfg(unix)]
mod read_only;
mod rollback;
mod trim;
mod upkeep;

use std::ops::Range;

use crate::support::*;

/// Loads each batch, and builds after each.
fn built(batches: impl IntoIterator<Item = Range<i64>>) -> Project {
    let project = Project::new();
    for batch in batches {
        append(&project.client(), "app.events", batch);
        project.ok("build count");
    }
    project
}

/// The ids in both outputs of `split`.
fn split_ids(project: &Project) -> Vec<i64> {
    let client = project.client();
    let mut all = [ids(&client, "app.even"), ids(&client, "app.odd")].concat();
    all.sort_unstable();
    all
}

fn head(project: &Project, dataset: &str) -> i64 {
    project.json(&format!("history {dataset}"))["snapshots"][0]["snapshot"].as_i64().unwrap()
}

fn range(ids: Range<i64>) -> Vec<i64> {
    ids.collect()
}

/// Runs a command with `--dry-run`, and checks that it changed nothing.
#[track_caller]
fn dry_run(project: &Project, line: &str) -> String {
    let state =
        || (project.ok("ls"), project.ok("branch"), project.ok("history app.events"), project.data_files());
    let (before, said) = (state(), project.ok(&format!("{line} --dry-run")));
    assert_eq!(state(), before);
    assert_mentions(&said, &["dry run"]);
    said
}
