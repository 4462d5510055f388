//! A lake of an older format: reading leaves it as it is, and the first write migrates it.

use std::fs::{self, File};

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rusqlite::Connection;

use crate::support::*;

const KEPT_COPY: &str = ".lakeform/catalog.format-1.sqlite";

fn catalog(project: &Project) -> Connection {
    Connection::open(project.path(".lakeform/catalog.sqlite")).unwrap()
}

fn format_of(catalog: &Connection) -> i64 {
    catalog.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

fn rows(catalog: &Connection, query: &str) -> Vec<String> {
    let mut statement = catalog.prepare(query).unwrap();
    let width = statement.column_count();
    let show = |row: &rusqlite::Row| {
        Ok(format!("{:?}", (0..width).map(|at| row.get_unwrap(at)).collect::<Vec<rusqlite::types::Value>>()))
    };
    statement.query_map([], show).unwrap().map(Result::unwrap).collect()
}

fn every_row(catalog: &Connection) -> Vec<String> {
    let mut tables =
        catalog.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name").unwrap();
    let tables = tables.query_map([], |row| row.get::<_, String>(0)).unwrap();
    tables.flat_map(|table| rows(catalog, &format!("SELECT * FROM {}", table.unwrap()))).collect()
}

fn take_back_to_format_1(project: &Project) {
    let steps =
        "UPDATE snapshots SET operation = 'compact' WHERE operation IN ('rekey', 'reorder', 'repair');
                 UPDATE snapshots SET operation = 'delete' WHERE operation = 'replace_where';
                 ALTER TABLE snapshots DROP COLUMN ordering;
                 ALTER TABLE imports DROP COLUMN name;
                 DROP INDEX files_by_deletes;
                 ALTER TABLE files DROP COLUMN deletes;
                 DELETE FROM files WHERE role = 'deletes';
                 ALTER TABLE files DROP COLUMN role;
                 UPDATE files SET statistics = NULL;
                 ALTER TABLE checkpoints DROP COLUMN author;
                 ALTER TABLE checkpoints DROP COLUMN bindings;
                 UPDATE checkpoints SET parameters = '0', code = json_object('stamp', '', 'digest', '0');
                 PRAGMA user_version = 1";
    catalog(project).execute_batch(steps).unwrap();
}

/// What a process of the first release has for as long as the lake is open.
fn lease_of_the_first_release(project: &Project) -> File {
    project.write(".lakeform/live/lease-000000000000/lock", "");
    let lock = File::open(project.path(".lakeform/live/lease-000000000000/lock")).unwrap();
    lock.lock().unwrap();
    lock
}

#[test]
fn reading_and_dry_runs_leave_the_catalog_byte_for_byte() {
    let project = Project::of_format(1);
    let bytes = || fs::read(project.path(".lakeform/catalog.sqlite")).unwrap();
    let before = bytes();
    let reads = [
        "ls",
        "show app.events",
        "history",
        "history app.events",
        "status",
        "check count",
        "branch",
        "audit",
        "diff app.events",
        "export app.events out.csv",
        "verify split",
        "build --dry-run",
    ];
    let changes = [
        "rollback app.events",
        "compact app.events",
        "vacuum --older-than 0s",
        "drop app.users",
        "rename app.users app.people",
        "branch promote dev",
        "branch delete dev",
    ];
    for line in reads.map(str::to_owned).into_iter().chain(changes.map(|line| format!("{line} --dry-run"))) {
        project.ok(&line);
        assert!(bytes() == before && !project.path(KEPT_COPY).exists(), "`{line}` wrote");
    }
    assert_eq!(ids(&project.client(), "app.events"), [0, 1, 2, 3, 4]);
    for refused in
        ["drop app.typo", "rename app.users app.events", "branch create dev", "import app.new absent.csv"]
    {
        assert_ne!(project.run(refused).code, Some(0));
    }
    assert!(bytes() == before);
}

#[test]
fn every_kind_of_write_migrates_and_keeps_the_old_catalog() {
    let old_rows = every_row(&catalog(&Project::of_format(1)));
    for line in [
        "build split",
        "import t.new new.csv",
        "rollback app.events",
        "vacuum",
        "drop app.users",
        "drop kept.dropped --undo",
        "rename app.users app.people",
        "branch create other",
        "branch promote dev",
    ] {
        let project = Project::of_format(1);
        project.write("new.csv", "id\n1\n");
        project.ok(line);
        let kept = Connection::open(project.path(KEPT_COPY)).unwrap();
        assert_eq!([format_of(&catalog(&project)), format_of(&kept)], [2, 1], "{line}");
        assert_eq!(every_row(&kept), old_rows, "{line}");
    }
}

#[test]
fn choosing_the_storage_of_an_empty_lake_is_no_reason_to_migrate() {
    let mut project = Project::new();
    project.client();
    take_back_to_format_1(&project);
    project.variables.push(("LAKEFORM_STORAGE", "s3://bucket/lake".to_owned()));
    project.ok("ls");
    assert_eq!(
        (format_of(&catalog(&project)), rows(&catalog(&project), "SELECT * FROM storage").len()),
        (1, 1)
    );
}

#[test]
fn a_migrated_catalog_has_the_tables_of_a_new_one() {
    let (old, new) = (Project::of_format(1), Project::new());
    let shape = |project: &Project| {
        append(&project.client(), "t.t", [1]);
        ["table_xinfo", "index_list", "foreign_key_list", "index_xinfo"].map(|pragma| {
            let query = format!(
                "SELECT own.name, part.* FROM sqlite_schema AS own, pragma_{pragma}(own.name) AS part"
            );
            let mut found = rows(&catalog(project), &query);
            found.sort();
            found
        })
    };
    assert_eq!(shape(&old), shape(&new));
}

#[test]
fn an_older_program_that_has_the_lake_open_stops_writes_and_not_reads() {
    let project = Project::of_format(1);
    let (older, client) = (lease_of_the_first_release(&project), project.client());
    project.run("build split").failed(3, &["from format 1 to 2", "older `lakeform`"]);
    assert_fails(
        client.write("t.t", with_ids([1]), WriteMode::Append),
        ErrorKind::Busy,
        &["older `lakeform`"],
    );
    assert_eq!(format_of(&catalog(&project)), 1);
    assert_eq!(project.data_files().len(), Project::of_format(1).data_files().len());

    // What that program commits is seen at once.
    catalog(&project)
        .execute("UPDATE datasets SET handle = 'app.moved' WHERE handle = 'app.events'", [])
        .unwrap();
    assert_eq!(ids(&client, "app.moved"), [0, 1, 2, 3, 4]);
    older.unlock().unwrap();
    append(&client, "app.moved", [5]);
    assert_eq!(ids(&project.client(), "app.moved"), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn writers_that_meet_migrate_once_and_an_open_reader_follows() {
    let project = Project::of_format(1);
    let (old_rows, reader) = (every_row(&catalog(&project)), project.client());
    assert_eq!(ids(&reader, "app.events"), [0, 1, 2, 3, 4]);
    std::thread::scope(|scope| {
        for id in 0..6 {
            project.write(&format!("{id}.csv"), format!("id\n{id}\n"));
            let project = &project;
            scope.spawn(move || project.ok(&format!("import t.t{id} {id}.csv")));
        }
    });
    (0..6).for_each(|id| assert_eq!(ids(&reader, &format!("t.t{id}")), [id]));
    assert_eq!(every_row(&Connection::open(project.path(KEPT_COPY)).unwrap()), old_rows);
    append(&reader, "t.t0", [9]);
    assert_eq!(ids(&project.client(), "t.t0"), [0, 9]);
}

/// The same rows, written in a way that leaves a snapshot of this name.
fn rearrange(project: &Project, ids: &mut Vec<i64>, how: &str) {
    let (client, rows) = (
        project.client(),
        with_ids(ids.clone()).with_column(Column::new("other".into(), &*ids)).unwrap().clone(),
    );
    let is_keyed_by_id = || project.json("show t.t")["keys"][0] == "id";
    match how {
        "rekey" => {
            drop(client.upsert("t.t", rows.clear(), [if is_keyed_by_id() { "other" } else { "id" }]).unwrap())
        }
        "reorder" => {
            ids.reverse();
            let options = SortMultipleOptions::new().with_order_descending(ids[0] > ids[1]);
            client.write("t.t", rows.lazy().sort(["id"], options), WriteMode::Replace).unwrap();
        }
        "repair" => {
            project.data_files().iter().for_each(|file| fs::write(file, "damaged").unwrap());
            client.write("t.t", rows, WriteMode::Replace).unwrap();
        }
        _ => unreachable!(),
    }
}

#[test]
fn what_format_1_called_a_compact_gets_the_name_that_it_would_get_today() {
    let seeds = std::env::var("LAKEFORM_SEEDS").map_or(3, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut dice = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let (project, mut ids, mut expected) = (Project::new(), vec![1, 2, 3], vec!["create"]);
        project.client().write("t.t", df!("id" => &ids, "other" => &ids), WriteMode::Replace).unwrap();
        for _ in 0..8 {
            expected.insert(0, ["rekey", "reorder", "repair"][dice.random_range(0..3)]);
            rearrange(&project, &mut ids, expected[0]);
        }
        project.client().write("t.t", df!("id" => [7i64], "other" => [7i64]), WriteMode::Append).unwrap();
        project.ok("compact t.t");
        expected.splice(0..0, ["compact", "append"]);

        let names = |key: &str| {
            let history = project.json("history t.t");
            history["snapshots"]
                .as_array()
                .unwrap()
                .iter()
                .map(|entry| entry[key].as_str().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(names("exact_operation"), expected, "seed {seed}");
        assert!(names("operation")[2..10].iter().all(|name| name == "compact"));

        take_back_to_format_1(&project);
        assert_eq!(names("exact_operation"), expected, "seed {seed}, before it is migrated");
        project.ok("branch create other");
        assert_eq!(names("exact_operation"), expected, "seed {seed}");
    }
}

#[transform(out = Output("t.days"))]
fn swaps_a_day(out: TransformOutput, ctx: TransformContext) -> Result<()> {
    out.replace_where(col("id").lt(lit(10)), with_ids(ctx.parameter::<Vec<i64>>("ids")?))
}

#[test]
fn a_replace_where_is_no_delete_in_either_format() {
    let project = Project::new();
    for ids in [&[1][..], &[2], &[]] {
        swaps_a_day::run(&project.client().with_parameter("ids", ids).unwrap()).unwrap();
    }
    for _ in 0..2 {
        let history = project.json("history t.days");
        assert_eq!([0, 1].map(|at| &history["snapshots"][at]["operation"]), ["delete", "replace_where"]);
        take_back_to_format_1(&project);
        project.ok("branch create other");
        project.ok("branch delete other");
    }
}

#[test]
fn an_upgrade_neither_empties_nor_doubles_an_output() {
    const ALL: &str = "new_rows logs_left ours whole";
    let project = Project::running(EDITABLE);
    ["c.x", "c.y"].iter().for_each(|source| append(&project.client(), source, [1, 2]));
    project.build(ALL);
    take_back_to_format_1(&project);
    // The first release did not notice that `count` reads `added`.
    catalog(&project).execute("UPDATE checkpoints SET is_cumulative = NULL", []).unwrap();
    let outputs =
        || ["c.new_rows", "c.left_log", "c.shared", "c.whole"].map(|output| ids(&project.client(), output));
    let before = outputs();
    assert_eq!(project.build(&format!("{ALL} --param n=1")).matches("=fresh").count(), 3);
    assert_eq!(outputs(), before);

    // Their bindings were adopted, so a swap is seen from now on.
    for (from, to) in [("c.x", "c.spare"), ("c.y", "c.x"), ("c.spare", "c.y")] {
        project.ok(&format!("rename {from} {to}"));
    }
    assert_mentions(&project.status_of("logs_left"), &["refused", "swapped"]);
}
