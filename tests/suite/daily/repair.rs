//! Finding a bad load or a slip of the hand, and mending it.

use super::*;

#[test]
fn the_history_names_the_files_of_each_load() {
    let project = project();
    for day in 1..=4 {
        project.write(&format!("week/{day}.csv"), format!("id\n{day}\n"));
    }
    project.ok("import t.rows week");
    project.ok("import t.rows orders.csv week/1.csv --mode append");
    project.ok("compact t.rows");
    let history = project.json("history t.rows");
    let files = Vec::from_iter(list(&history["snapshots"]).iter().map(|entry| entry["imported"].clone()));
    let week = json!(["week/1.csv", "week/2.csv", "week/3.csv", "week/4.csv"]);
    assert_eq!(files, [json!([]), json!(["orders.csv"]), week]);
    assert_mentions(&project.ok("history t.rows"), &["import orders.csv", "import week/1.csv and 3 more"]);
}

#[test]
fn a_rollback_does_not_spread_to_a_protected_history_unasked() {
    let project = Project::running(env!("CARGO_BIN_EXE_changes"));
    for email in ["a@b", "bad@b"] {
        project.write("users.csv", format!("id,email\n1,{email}\n"));
        project.ok("import app.users users.csv --mode replace");
        project.ok("build remember");
    }
    let counts = || ["app.users", "app.seen"].map(|dataset| project.json(&format!("history {dataset}")));
    let before = counts();
    for flag in ["--dry-run", ""] {
        let refused = project.run(&format!("rollback app.users --downstream {flag}"));
        refused.failed(1, &["`app.seen` is protected", "--discard-history"]);
    }
    assert_eq!(counts(), before);

    let versions = || project.sql("SELECT email FROM 'app.seen' ORDER BY valid_from");
    project.ok("rollback app.users");
    project.ok("build remember");
    assert_eq!(versions(), "email\na@b\nbad@b\na@b\n");
    project.ok("rollback app.seen");
    project.ok("rollback app.users --to 1 --downstream --discard-history");
    assert_eq!(versions(), "email\na@b\n");
}

#[test]
fn a_misspelt_parameter_is_warned_of_even_if_nothing_runs() {
    let project = Project::running(env!("CARGO_BIN_EXE_changes"));
    project.write("data/app/users.csv", "id,v\n1,5\n");
    assert_eq!(project.json("build totals --param other=v")["warnings"], json!([]));
    let build = project.json("build totals --param keys=v");
    assert_eq!(outcomes(&build), "totals=fresh");
    assert_mentions(&build["warnings"].to_string(), &["`keys`; did you mean `key`?"]);
    assert_eq!(project.json("build totals --param key=id")["warnings"], json!([]));
}

#[test]
fn check_says_what_to_do_about_a_source_that_is_not_loaded_yet() {
    let project = Project::new();
    project.write("data/app/event.csv", "id\n1\n");
    project.run("check split").failed(1, &["did you mean `app.event`? If its name is right, import it"]);
}

#[test]
fn check_does_not_take_a_missing_source_for_what_is_built_from_it() {
    let project = Project::new();
    append(&project.client(), "app.even", [2]);
    let report = project.ok("check split");
    assert_mentions(&report, &["the columns of `app.events` are not known"]);
    assert!(!report.contains("did you mean"), "{report}");
}
