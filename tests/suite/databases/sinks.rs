//! `[sources]` and `[sinks]` in a build, in `status` and in the lineage.

use super::*;

const SETTINGS: &str = r#"
[sources."app.rows"]
from = "app.db"
table = "t"

[sinks."app.added"]
to = "app.db"
table = "out"
"#;

fn declared() -> Connected {
    let db = Connected::to_sqlite();
    db.configure(SETTINGS);
    db.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)");
    db
}

#[test]
#[ignore = "needs SQLite's driver"]
fn a_failed_sink_keeps_the_commits_shows_in_status_and_catches_up() {
    let db = declared();
    let state = || db.json("status added")["sinks"][0].clone();
    assert_eq!(state()["state"], "waiting");
    assert_mentions(
        &db.ok("build added"),
        &["t of app.db", "out of app.db: 1 row written", "1 imported, 1 built, 1 synced"],
    );
    assert_mentions(&db.ok("build added"), &["Nothing to do"]);
    assert_mentions(&db.ok("status added"), &["pull app.rows", "sync app.added", "pending"]);

    db.sql("INSERT INTO t VALUES (2); ALTER TABLE out ADD odd");
    let failed = db.project.run("build added --json").failed(1, &["the sink of `app.added`", "`odd`"]).json();
    assert_eq!(failed["syncs"][0]["outcome"], "failed");
    assert_eq!((ids(&db.client(), "app.added"), &state()["state"]), (vec![1, 2], &"stale".into()));
    assert_mentions(&db.ok("status added"), &["its last run failed", "`odd`"]);

    db.sql("ALTER TABLE out DROP odd");
    let sync = &db.json("build added")["syncs"][0];
    assert_eq!((&sync["rows_written"], &sync["is_incremental"]), (&1.into(), &true.into()));
    assert_eq!(db.sql("SELECT id FROM out ORDER BY id"), "1\n2\n");
    assert!(state()["last_error"].is_null());
    assert_mentions(&db.ok("history"), &["sync app.added", "its changes went to out of app.db"]);
}

#[test]
#[ignore = "needs SQLite's driver"]
fn only_a_build_of_the_trunk_syncs_and_never_over_a_stranger_s_rows() {
    let db = declared();
    db.sql("CREATE TABLE out (id INT); INSERT INTO out VALUES (9)");
    for line in [
        "build added --branch try",
        "check added",
        "verify added --branch try",
        "build added --dry-run",
        "build copy",
    ] {
        db.ok(line);
    }
    db.project.run("build added").failed(1, &["rows that no sync of this dataset put there"]);
    assert_eq!(db.sql("SELECT id FROM out"), "9\n");
    db.ok("export app.added app.db --table out --mode sync");
    db.ok("build added");
    assert_eq!(db.sql("SELECT id FROM out"), "1\n");

    db.project
        .run("build added --lake elsewhere")
        .failed(1, &["rows that no sync of this dataset put there"]);

    db.sql("DROP TABLE t");
    assert_eq!(
        outcomes(
            &db.project
                .run("build added --json")
                .failed(1, &["the source of `app.rows`", "no such table"])
                .json()
        ),
        "added=blocked"
    );
}

#[test]
fn mistakes_in_the_settings_are_named() {
    let project = Project::running(env!("CARGO_BIN_EXE_connected"));
    let source = |options: &str| format!("[sources.\"app.rows\"]\nfrom = \"sqlite://a.db\"\n{options}");
    let sink = |dataset: &str| format!("[sinks.\"{dataset}\"]\nto = \"sqlite://a.db\"\ntable = \"t\"\n");
    for (settings, phrase) in [
        (source("tabel = \"t\""), "did you mean `table`"),
        (source(""), "which `table` or `query`"),
        (source("table = \"t\"\noverlap = 5"), "go with `since`"),
        (source("table = \"t\"\nsince = \"n\"\ndeletes = true"), "add `keys"),
        (source("table = \"t\"\nmode = \"append\""), "append all its rows again"),
        (source("table = \"a.b.c\""), "SCHEMA.TABLE"),
        (source("").replace("app.rows", "app.added"), "also comes from"),
        (sink("app.log").replace("sqlite://a.db", "host=db password=x"), "must be a connection's name"),
        (source("table = \"t\"").replace("sqlite://a.db", "host=db password=x"), "…"),
        (sink("app.addded"), "did you mean `app.added`"),
        (sink("app.log") + &sink("app.copy"), "both be synced"),
    ] {
        project.write("lakeform.toml", settings);
        let refused = project.run("build added");
        assert_ne!(refused.code, Some(0));
        assert_mentions(&refused.stderr, &[phrase]);
    }
}

#[test]
fn the_graph_shows_sources_and_sinks() {
    let project = Project::running(env!("CARGO_BIN_EXE_connected"));
    project.write("lakeform.toml", SETTINGS);
    assert_mentions(
        &project.ok("graph added"),
        &["source t of app.db\n  writes app.rows", "sink out of app.db\n  reads  app.added"],
    );
    assert_mentions(
        &project.ok("graph added --format mermaid"),
        &["i0>\"t of app.db\"] --> d0", "d1 --> s0>\"out of app.db\"]"],
    );
    assert_eq!(project.json("graph added")["sinks"][0]["to"], "out of app.db");
    assert!(!project.ok("graph copy").contains("sink"));
}

#[test]
#[ignore = "needs Chromium and SQLite's driver"]
fn the_page_shows_sources_and_sinks() {
    let db = declared();
    db.ok("build added");
    let served = Served::of(db.project, &[]);
    let view =
        |place: &str| rendered(&format!("{}#token={TOKEN}&{place}", served.url.trim_end_matches("api/v1")));
    assert_mentions(&view("find=added"), &["t of app.db ↗", "out of app.db ↗"]);
    assert_mentions(&view("view=datasets"), &["pulled from t of app.db"]);
    assert_mentions(&view("view=builds"), &["sync app.added", "all its rows went to out of app.db"]);
}
