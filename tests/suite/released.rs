//! A lake that a release wrote opens, whole, in every later one.
//!
//! `fixtures/lakes` has one for each released format, and they never change. To add one, run
//! `a_lake_of_today_is_whole` with `LAKEFORM_KEEP_LAKE` naming its folder.

use lakeform::prelude::*;

use crate::schema::every_type;
use crate::support::*;

#[train(model = Output("kept.model"))]
fn fit(model: TransformModel) -> Result<[(&'static str, f64); 1]> {
    std::fs::write(model.path().join("weights.txt"), "1 2 3")?;
    Ok([("rmse", 0.25)])
}

const EVENTS: &str = "id\n0\n1\n2\n";
const SEED: &str = "id\n7\n";

fn keyed_rows() -> DataFrame {
    let kinds: Vec<_> = (0..200).map(|id| [Some("a"), Some("a text of some length"), None][id % 3]).collect();
    df!("kind" => kinds).unwrap()
}

fn fill(project: &Project) -> Result<()> {
    let client = project.client();
    project.ok("import app.events events.csv");
    project.build("count");
    append(&client, "app.events", 3..5);
    append(&client, "app.events", [99]);
    project.ok("rollback app.events");
    project.ok("compact app.events");

    client.upsert("app.users", df!("id" => [1, 2], "v" => [10, 20]), ["id"])?;
    client.upsert("app.users", df!("id" => [2i64], "v" => [21], "note" => ["new"]), ["id"])?;
    client.write("kept.types", every_type(), WriteMode::Replace)?;
    client.write("kept.keyed", keyed_rows(), WriteMode::Replace)?;
    client.write_files("kept.files", [("é/a.txt", "hello")], WriteMode::Replace)?;
    fit::run(&client)?;
    append(&client.on_branch("dev")?, "kept.branched", [5]);
    append(&client, "kept.dropped", [6]);
    project.ok("drop kept.dropped");
    Ok(())
}

fn assert_whole(project: &Project) -> Result<()> {
    let client = project.client();
    project.ok("audit");
    assert_same(&client.read("kept.types")?, &every_type());
    assert_same(&client.read("kept.keyed")?, &keyed_rows());
    assert_eq!(client.view("kept.files")?.filesystem().read("é/a.txt")?, b"hello");
    assert_eq!(client.view("kept.model")?.filesystem().read("weights.txt")?, b"1 2 3");
    assert_mentions(&project.ok("show kept.model"), &["rmse", "0.25"]);
    assert_mentions(&project.ok("history"), &["split", "count"]);
    assert_same_rows(
        client.read("app.users"),
        df!("id" => [1i64, 2], "v" => [10, 21], "note" => [None, Some("new")]),
    );
    let again = df!("id" => [1i64], "v" => [0], "note" => ["twice"]);
    assert_fails(client.write("app.users", again, WriteMode::Append), ErrorKind::InvalidData, &["id"]);

    // The past, and the memory of what was loaded.
    let history = project.json("history app.events");
    let undone = &history["snapshots"][2]["snapshot"];
    assert_eq!(ids(&client, &format!("app.events@{undone}")), [0, 1, 2, 3, 4, 99]);
    assert_mentions(&project.run("import app.events events.csv --mode append").stderr, &["is skipped"]);
    project.ok("drop kept.dropped --undo");
    project.ok("branch promote dev");
    assert_eq!([ids(&client, "kept.dropped"), ids(&client, "kept.branched")], [[6], [5]]);

    // The checkpoint lies before a rollback and a compaction.
    let built = project.json("build split");
    assert_eq!(built["runs"][0]["inputs"][0]["rows_read"], 2);
    assert_eq!([ids(&client, "app.even"), ids(&client, "app.odd")], [vec![0, 2, 4], vec![1, 3]]);
    assert_eq!(project.json("history kept.seeded")["snapshots"].as_array().map(Vec::len), Some(1));
    project.ok("vacuum --older-than 0s");
    assert_eq!(project.json("audit")["files"], project.data_files().len());
    Ok(())
}

/// What format 1 could not hold: deletes, a tombstone, a history, hidden state and a renamed column.
fn fill_with_changes(project: &mut Project) {
    project.program = env!("CARGO_BIN_EXE_changes").into();
    let events = [
        "1,a@b,pro,1,I\n2,c@d,pro,2,I\n3,e@f,pro,3,I\n4,g@h,pro,4,I\n5,i@j,pro,5,I",
        "1,a@c,pro,6,U\n2,,,7,D",
    ];
    events.into_iter().for_each(|rows| capture(project, rows));
    project.ok("build totals");
    project.write("sizes.csv", "id,size\n1,5\n2,6\n3,7\n4,8\n5,9\n");
    project.ok("import kept.altered sizes.csv");
    project.ok("alter kept.altered size --rename length");
    project.ok("delete kept.altered --where id=2");
    project.program = PIPELINE.into();
}

fn capture(project: &Project, events: &str) {
    project.write("crm.csv", format!("id,email,plan,at,op\n{events}\n"));
    project.ok("import crm.events crm.csv --mode append");
    project.ok("build customers+");
}

fn assert_changes_go_on(project: &mut Project) {
    project.program = env!("CARGO_BIN_EXE_changes").into();
    assert_eq!(project.sql("SELECT length FROM 'kept.altered' ORDER BY id"), "length\n5\n7\n8\n9\n");

    // The late event is older than the delete that the tombstone remembers.
    capture(project, "2,late@d,pro,5,U\n3,e@f,free,8,U");
    assert_eq!(ids(&project.client(), "crm.now"), [1, 3, 4, 5]);
    assert_eq!(ids(&project.client(), "crm.paying"), [1, 4, 5]);
    let versions = project.sql("SELECT id, valid_from, valid_to FROM 'crm.past' WHERE id < 3 ORDER BY ALL");
    assert_eq!(versions, "id,valid_from,valid_to\n1,1,6\n1,6,\n2,2,5\n2,5,7\n");

    // Another version of Lakeform runs it in full, and the same version goes on from its state.
    project.ok("delete app.users --where id=1");
    project.ok("build totals");
    assert_eq!(project.sql("SELECT id, v FROM 'app.totals'"), "id,v\n2,21\n");
}

/// Without the names of whoever made it, and of their machine.
fn keep(project: &Project, folder: &std::path::Path) {
    copy_folder(&project.path(".lakeform/datasets"), &folder.join("datasets"));
    let catalog = rusqlite::Connection::open(project.path(".lakeform/catalog.sqlite")).unwrap();
    catalog
        .execute("UPDATE runs SET record = json_replace(record, '$.user', NULL, '$.host', NULL)", [])
        .unwrap();
    catalog.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    std::fs::copy(project.path(".lakeform/catalog.sqlite"), folder.join("catalog.sqlite")).unwrap();
}

fn with_sources(project: Project) -> Project {
    project.write("events.csv", EVENTS);
    project.write("data/kept/seeded.csv", SEED);
    project
}

#[test]
fn a_lake_of_today_is_whole() -> Result<()> {
    let mut project = with_sources(Project::new());
    fill(&project)?;
    fill_with_changes(&mut project);
    if let Some(folder) = std::env::var_os("LAKEFORM_KEEP_LAKE") {
        keep(&project, &workspace().join(folder));
    }
    assert_whole(&project)?;
    assert_changes_go_on(&mut project);
    assert_eq!(project.json("history")["runs"][0]["reason"], "`app.users` changed; maintained");
    Ok(())
}

#[test]
fn a_lake_of_format_2_is_whole() -> Result<()> {
    let mut project = with_sources(Project::of_format(2));
    assert_whole(&project)?;
    assert_changes_go_on(&mut project);
    Ok(())
}

#[test]
fn a_lake_of_format_1_is_whole() -> Result<()> {
    assert_whole(&with_sources(Project::of_format(1)))
}
