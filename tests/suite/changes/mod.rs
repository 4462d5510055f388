//! Updates and deletes: the feed, the ways to write them, how they are stored, and their erasure.

mod backfill;
mod erasure;
mod feed;
mod generated_events;
pub mod merge;
mod platform;
mod storage;
pub mod writing;

use lakeform::prelude::*;

use crate::support::*;

/// With the fixture `changes.rs`.
fn project() -> Project {
    Project::running(env!("CARGO_BIN_EXE_changes"))
}

/// Runs a command line whose last argument has spaces.
fn run_with(project: &Project, line: &str, last: &str) -> Finished {
    Finished::of(&mut project.command(&line.split(' ').chain([last]).collect::<Vec<_>>()))
}

fn pairs(rows: &[(i64, i64)]) -> DataFrame {
    let (ids, values): (Vec<i64>, Vec<i64>) = rows.iter().copied().unzip();
    df!("id" => ids, "v" => values).unwrap()
}

/// Each row as its values with commas between, sorted.
fn lines(frame: &DataFrame) -> Vec<String> {
    let line = |at| {
        frame
            .get(at)
            .unwrap()
            .iter()
            .map(|value| value.str_value().into_owned())
            .collect::<Vec<_>>()
            .join(",")
    };
    let mut lines: Vec<String> = (0..frame.height()).map(line).collect();
    lines.sort();
    lines
}

#[track_caller]
fn assert_lines(client: &Client, dataset: &str, expected: &[&str]) {
    assert_eq!(lines(&client.read(dataset).unwrap()), expected);
}

fn head(project: &Project, dataset: &str) -> i64 {
    project.json(&format!("history {dataset}"))["snapshots"][0]["snapshot"].as_i64().unwrap()
}
