//! The files under `data/`.

use crate::support::*;

#[test]
fn a_file_replaces_its_dataset_when_its_content_changes() {
    let project = Project::new();
    project.write("data/app/users.csv", "id\n1\n");
    project.write("data/app/.users.csv.swp", "");
    assert_mentions(
        &project.ok("status active"),
        &["data/app/users.csv  stale", "active              stale"],
    );
    assert_mentions(&project.ok("build active"), &["data/app/users.csv  imported", "1 imported, 1 built"]);
    project.write("data/app/users.csv", "id\n1\n");
    assert_mentions(&project.ok("build active"), &["Nothing to do: 1 fresh"]);
    project.write("data/app/users.csv", "id\n2\n");
    project.ok("build active");
    assert_eq!(ids(&project.client(), "app.active"), [2]);
}

#[test]
fn a_changed_file_never_overwrites_what_something_else_wrote() {
    let project = Project::new();
    project.write("data/app/users.csv", "id\n1\n");
    project.ok("build active");
    append(&project.client(), "app.users", [5]);
    assert_eq!(project.build("active"), "active=built");

    project.write("data/app/users.csv", "id\n2\n");
    let failed =
        project.run("build active --json").failed(1, &["would replace `app.users`", "--mode replace"]);
    assert_eq!(outcomes(&failed.json()), "active=blocked");
    assert_eq!(ids(&project.client(), "app.users"), [1, 5]);

    project.ok("import app.users data/app/users.csv --mode replace");
    project.write("data/app/users.csv", "id\n3\n");
    project.ok("build active");
    assert_eq!(ids(&project.client(), "app.active"), [3]);
}

#[test]
fn files_that_cannot_be_seeds_are_reported() {
    let project = Project::new();
    project.write("data/app/users.csv", "id\n1\n");
    project.write("data/app/my notes.csv", "id\n1\n");
    assert_mentions(&project.run("build active").stderr, &["my notes.csv is not loaded"]);
    project.write("data/app/active.csv", "id\n1\n");
    project.run("build active").failed(1, &["`app.active` is written by `active`", "active.csv"]);
    project.write("data/app/users.tsv", "id\n1\n");
    project.run("build active").failed(2, &["would both load `app.users`"]);
}
