//! Whatever fails or is killed, and whenever, each row is there exactly once and the next command just works.
//!
//! These are short and seeded. `LAKEFORM_FAULTS=all` makes them try every step, and kill 1,000 times.

mod kills;
mod limits;
#[cfg(target_os = "linux")]
mod steps;
mod together;

use lakeform::prelude::*;

use crate::support::*;

/// Each can be repeated, so that trying again is right whether or not the first try was committed.
const BUILD: &str = "build split";
const IMPORT: &str = "import app.events events.csv --mode append";
const UPSERT: &str = "import app.users users.csv --mode upsert --keys id";
const MERGE: &str = "import app.latest users.csv --mode merge --keys id --sequence-by v --delete-when id%3=2";
const DELETE: &str = "delete app.users --where id%2=1";
const COMPACT: &str = "compact app.events app.users";
const VACUUM: &str = "vacuum --older-than 0s";

pub fn is_thorough() -> bool {
    std::env::var("LAKEFORM_FAULTS").is_ok_and(|value| value == "all")
}

/// What the lake holds, read from a copy so that the next command is the first to open what a fault left.
fn contents(project: &Project) -> [Vec<i64>; 6] {
    let copy = Project::bare();
    copy_folder(&project.path(".lakeform"), &copy.path(".lakeform"));
    let client = if shared_catalogs().is_some() { project.client() } else { copy.client() };
    [
        ("app.events", "id"),
        ("app.even", "id"),
        ("app.odd", "id"),
        ("app.users", "v"),
        ("app.latest", "v"),
        ("app.totals", "v"),
    ]
    .map(|(dataset, column)| match client.read(dataset) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        rows => integers(&sorted(rows.unwrap(), "id"), column),
    })
}

/// Writes the files that the next `IMPORT`, `UPSERT` and `MERGE` load.
fn write_batch(project: &Project, number: i64) {
    let ids = number * 4..(number + 1) * 4;
    project.write("events.csv", format!("id\n{}", ids.map(|id| format!("{id}\n")).collect::<String>()));
    project.write("users.csv", format!("id,v\n0,{number}\n{},1\n{},2\n", 2 * number + 1, 2 * number + 2));
}

/// Finishes all that is pending, and checks that nothing is left over.
fn assert_sound(project: &Project) {
    project.ok(BUILD);
    project.ok(VACUUM);
    let [events, even, odd, ..] = contents(project);
    assert!(events.iter().copied().eq(0..events.len() as i64), "{events:?}");
    assert_eq!((even, odd), events.iter().partition(|id| *id % 2 == 0));
    assert_eq!(project.json("audit")["files"], project.data_files().len());
    assert_eq!(
        files_under(&project.path(".lakeform/live")).len(),
        if shared_catalogs().is_some() { 0 } else { 2 },
        "only the gate and the vacuum's lock are left"
    );
}

fn copy_of(original: &Project) -> Project {
    let mut copy = Project::bare();
    copy_folder(&original.path(""), &copy.path(""));
    if shared_catalogs().is_none() {
        return copy;
    }
    let backup = copy.path("backup");
    Finished::of(original.command(&["backup"]).arg(&backup)).succeeded();
    copy.share_lake_from(&backup);
    copy
}
