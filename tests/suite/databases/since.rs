//! Pulling only new rows: each is delivered once, whatever ties, slow transactions, failures and rollbacks there are.

use proptest::prelude::RngExt;

use super::*;

const SOURCES: &str = r#"
[sources."app.rows"]
from = "app.db"
table = "t"
since = "Changed At"
overlap = "2s"

[parameters]
since = "Changed At"
seconds = 2
"#;

/// A time that counts halves of seconds, and so has ties, with a microsecond that a coarser mark would lose.
fn time(halves: i64) -> String {
    format!("'2026-01-01 00:{:02}:{:02}.{:06}'", halves / 120, halves / 2 % 60, halves % 2 * 500_000 + 1)
}

#[test]
#[ignore = "needs the databases"]
fn every_row_within_the_overlap_is_delivered_once() {
    for db in Connected::to_each() {
        db.configure(SOURCES);
        for_seeds(1, |random| {
            let _ = std::fs::remove_dir_all(db.path(".lakeform"));
            db.sql("DROP TABLE IF EXISTS t; CREATE TABLE t (id bigint, v bigint, \"Changed At\" timestamp)");
            let mut latest = 4;
            for step in 0..12 {
                let mut row = || {
                    latest += random.random_range(0..2);
                    let value = ["NULL", "1"][random.random_range(0..2)];
                    format!(
                        "({}, {value}, {})",
                        random.random_range(0..2),
                        time(latest - random.random_range(0..=4))
                    )
                };
                if step % 4 != 0 {
                    db.sql(&format!("INSERT INTO t VALUES {}, {}, {}", row(), row(), row()));
                }
                match random.random_range(0..6) {
                    0 => _ = db.project.run("build log --param fails=true").failed(1, &["it gave up"]),
                    1 if step > 2 => {
                        for dataset in ["app.log", "app.rows"] {
                            let earlier = &db.json(&format!("history {dataset}"))["snapshots"][1]["snapshot"];
                            db.project.run(&format!("rollback {dataset} --to {earlier}"));
                        }
                    }
                    2 if step > 2 => _ = (db.ok("compact app.log app.rows"), db.ok("vacuum --older-than 0s")),
                    _ => {}
                }
                db.ok("build log app.rows");
                let expected = sorted_lines(&db.sql("SELECT id, v FROM t"));
                assert_eq!(
                    (&rows_in(&db, "app.log", "id, v"), &rows_in(&db, "app.rows", "id, v")),
                    (&expected, &expected),
                    "{}",
                    db.url
                );
            }
            let snapshots = || ["app.log", "app.rows"].map(|dataset| db.json(&format!("history {dataset}")));
            let before = snapshots();
            db.ok("build log app.rows");
            assert_eq!(snapshots(), before, "a pull that finds nothing makes no snapshot");
        });
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_rows_from_the_mark_on_are_fetched_and_the_far_future_is_no_mark() {
    let db = Connected::to_postgres();
    db.sql("CREATE TABLE t (id bigint, at timestamptz, price numeric(5,2)); INSERT INTO t VALUES (1, '2026-01-01', 1), (2, '2026-01-02', 1), (3, '9999-01-01', 1)");
    db.configure("[parameters]\nsince = \"at\"\ncolumns = \"id,price\"\n[sources.\"app.rows\"]\nfrom = \"app.db\"\ntable = \"t\"\nsince = \"at\"");
    db.ok("build log notes added");
    // Reading it would be an error.
    db.sql("UPDATE t SET price = 'NaN' WHERE id = 1; INSERT INTO t VALUES (4, '2026-01-03', 1)");
    db.ok("build log notes added");
    for dataset in ["app.log", "app.added"] {
        assert_eq!(ids(&db.client(), dataset), [1, 2, 3, 4]);
    }
    assert_eq!(db.client().read("app.log").unwrap().get_column_names(), ["id", "price"]);
    let notes = db.client().view("app.notes").unwrap().filesystem();
    let mut counts =
        Vec::from_iter(notes.glob("**").unwrap().iter().map(|note| notes.read(&note.path).unwrap()));
    counts.sort();
    assert_eq!(counts, [b"1", b"3"]);

    for (value, phrase) in [("NULL", "`at` is null"), ("'infinity'", "infinity")] {
        db.sql(&format!("DELETE FROM t WHERE id = 5; INSERT INTO t VALUES (5, {value}, 1)"));
        ["log", "added"]
            .iter()
            .for_each(|target| _ = db.project.run(&format!("build {target}")).failed(1, &[phrase]));
    }
}

#[test]
#[ignore = "needs SQLite's driver"]
fn a_pull_that_could_double_or_lose_rows_is_refused() {
    let db = Connected::to_sqlite();
    db.sql("CREATE TABLE t (id INT, n INT, at TEXT); INSERT INTO t VALUES (1, 10, '2026-01-01T10:00:00Z'), (2, 20, '2026-01-01 09:00')");
    db.ok("build log");
    let build = |line: &str| db.project.run(&format!("build {}", line.replace(' ', " --param ")));
    build("log since=n").failed(1, &["no earlier run read", "--full-refresh"]);
    db.ok("build log --param since=n --full-refresh");
    build("log since=id").failed(1, &["no earlier run read"]);
    build("log since=n columns=id").failed(1, &["the last run read `at` too"]);
    build("log since=n seconds=5").failed(1, &["give `overlap` a number"]);
    db.run(&["build", "log", "--param", "since=n", "--backfill", "id > 1"])
        .failed(1, &["a backfill cannot read `since`"]);
    build("copy since=n").failed(1, &["#[incremental]"]);
    build("states since=n").failed(1, &["ends each key"]);

    // Neither a wider overlap nor a new column brings a row again.
    db.sql("ALTER TABLE t ADD extra DEFAULT 1; INSERT INTO t VALUES (3, 20, '2026-01-01 11:30+01:00', 1)");
    (0..2).for_each(|_| _ = build("log since=n steps=100").succeeded());
    assert_eq!(ids(&db.client(), "app.log"), [1, 2, 3]);

    db.ok("build log --param since=at --full-refresh");
    db.sql("INSERT INTO t (id, at) VALUES (4, '2026-01-01 05:31:00-05:00'), (5, '2026-01-01T10:29:59')");
    build("log since=at").succeeded();
    assert_eq!(ids(&db.client(), "app.log"), [1, 2, 3, 4], "times are compared as instants, and not as text");
}

#[test]
#[ignore = "needs the databases"]
fn comparing_keys_or_whole_rows_sees_deletes() {
    let since = "keys = [\"id\"]\nsince = \"n\"\ndeletes = true";
    for (db, options) in
        [(Connected::to_postgres(), since), (Connected::to_sqlite(), since), (Connected::to_sqlite(), "")]
    {
        db.configure(&format!(
            "[parameters]\nsince = \"n\"\n[sources.\"app.rows\"]\nfrom = \"app.db\"\ntable = \"t\"\n{options}"
        ));
        db.sql("CREATE TABLE t (id int PRIMARY KEY, n bigint)");
        for_seeds(1, |random| {
            let first: i64 = db.sql("SELECT coalesce(max(n), 0) + 100 FROM t").trim().parse().unwrap();
            for step in first..first + 8 {
                let [gone, one, other] = [0..9, 0..5, 5..9].map(|ids| random.random_range(ids));
                db.sql(&format!("DELETE FROM t WHERE id IN ({gone}, {one}, {other}); INSERT INTO t VALUES ({one}, {step}), ({other}, {step})"));
                let build = db.json("build mirror app.rows");
                assert_eq!(build["imports"][0]["output"]["rows_written"], 2, "{build}");
                for dataset in ["app.mirror", "app.rows"] {
                    assert_eq!(rows_in(&db, dataset, "id, n"), sorted_lines(&db.sql("SELECT id, n FROM t")));
                }
            }
        });
    }
}

#[test]
#[ignore = "needs SQLite's driver"]
fn a_source_s_mark_survives_a_new_column_and_a_stranger_s_rows_but_not_another_query() {
    let db = Connected::to_sqlite();
    let declare = |what: &str| {
        db.configure(&format!(
            "[sources.\"app.rows\"]\nfrom = \"app.db\"\n{what}\nsince = \"id\"\noverlap = 100"
        ))
    };
    declare("table = \"t\"");
    db.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2)");
    append(&db.client(), "app.rows", [7]);
    db.project.run("build app.rows").failed(1, &["something else has written", "drop app.rows"]);
    db.ok("drop app.rows");
    db.ok("build app.rows");
    append(&db.client(), "app.rows", [1_000_000]);
    for statement in
        ["ALTER TABLE t ADD c INT DEFAULT 0; INSERT INTO t (id) VALUES (3)", "INSERT INTO t (id) VALUES (4)"]
    {
        db.sql(statement);
        db.ok("build app.rows");
    }
    assert_eq!(ids(&db.client(), "app.rows"), [1, 2, 3, 4, 1_000_000]);
    declare("query = \"SELECT id, c + 1 AS c FROM t\"");
    db.project.run("build app.rows").failed(1, &["another table or query"]);
}
