use std::process::Stdio;

use lakeform::prelude::*;

use super::*;

const VACUUM: &str = "vacuum --older-than 0s";

#[test]
fn compaction_keeps_the_order_and_a_lagging_reader_s_added() {
    let project = built([0..2, 2..4]);
    let client = project.client();
    (4..60).rev().for_each(|id| append(&client, "app.events", [id]));
    let before = client.read("app.events").unwrap();
    assert_mentions(&project.ok("status"), &["58 files where 1 would do", "compact app.events"]);
    dry_run(&project, "compact");
    assert_mentions(&project.ok("compact"), &["app.events: 58 files to 1"]);
    assert_same(&client.read("app.events").unwrap(), &before);

    assert_mentions(&project.ok(VACUUM), &["of `app.events` is kept for the checkpoint of `app.even`"]);
    append(&client, "app.events", 60..62);
    assert_eq!(project.json("build split")["runs"][0]["inputs"][0]["rows_read"], 58);
    assert_eq!(split_ids(&project), range(0..62));
    let vacuumed = project.json(VACUUM);
    assert_eq!((&vacuumed["files"], &vacuumed["held"]), (&58.into(), &serde_json::json!([])));

    project.ok("build count");
    project.ok("compact app.even app.events");
    assert_eq!(project.build("count"), "split=fresh count=fresh");
}

#[test]
fn a_large_file_is_left_where_it_is() {
    let project = Project::new();
    let client = project.client();
    let end = 4 + (1 << 20);
    [0..2, 2..4, 4..end, end..end + 1, end + 1..end + 2]
        .into_iter()
        .for_each(|batch| append(&client, "p.t", batch));
    let done = &project.json("compact p.t")["compactions"][0];
    assert_eq!([&done["files"], &done["rewritten_files"]], [3, 4]);
    assert!(integers(&client.read("p.t").unwrap(), "id") == range(0..end + 2));
    assert_mentions(&project.ok("compact p.t"), &["nothing to merge"]);
}

#[test]
fn a_vacuum_takes_only_what_has_been_out_of_use_for_long_enough() {
    let project = built([0..2, 2..4]);
    let client = project.client();
    overwrite(&client, "p.t", [1]);
    let old = head(&project, "p.t");
    let catalog = rusqlite::Connection::open(project.path(".lakeform/catalog.sqlite")).unwrap();
    catalog.execute("UPDATE snapshots SET created_at = 0", []).unwrap();
    overwrite(&client, "p.t", [2]);
    assert_eq!(project.json("vacuum")["expired_snapshots"], 0);
    assert_mentions(&dry_run(&project, VACUUM), &["2 files removed"]);
    assert_eq!(ids(&client, &format!("p.t@{old}")), [1]);

    assert_mentions(&project.ok(VACUUM), &["2 files removed"]);
    project.run(&format!("show p.t@{old}")).failed(1, &["has expired"]);
    project.run("rollback p.t").failed(1, &["a vacuum has expired"]);
    assert_mentions(&project.ok("history p.t"), &["create (expired)"]);
    project.run("vacuum --older-than 7").failed(2, &["7d"]);
}

#[test]
fn a_vacuum_removes_a_dead_writer_s_files_and_nobody_else_s() {
    let project = built([0..2, 2..4]);
    let file = &project.data_files()[0];
    let orphan = file.with_file_name(format!("dead-{}.parquet", "0".repeat(32)));
    let stranger = file.with_file_name("notes.txt");
    [&orphan, &stranger].into_iter().for_each(|path| std::fs::write(path, "x").unwrap());
    assert_eq!(
        (&project.json("vacuum")["orphans"], &project.json(VACUUM)["orphans"]),
        (&0.into(), &1.into())
    );
    assert!(!orphan.exists() && stranger.exists());
}

#[test]
fn a_plan_keeps_its_files_for_as_long_as_its_client_lives() -> Result<()> {
    let project = Project::new();
    let client = project.client();
    overwrite(&client, "p.t", [1]);
    let plan = client.view("p.t")?.lazy()?;
    overwrite(&client, "p.t", [2]);
    assert_mentions(&project.ok(VACUUM), &["0 files removed", "a running process"]);
    assert_eq!(integers(&plan.collect()?, "id"), [1]);
    drop(client);
    assert_eq!(project.json(VACUUM)["files"], 1);
    Ok(())
}

#[test]
fn a_running_build_keeps_its_input_and_its_outputs() {
    let project = built([0..2, 2..4]);
    append(&project.client(), "app.events", 4..6);
    let mut build = project.command(&["build", "split"]);
    let build = build.env("FIXTURE", "hold").stdout(Stdio::null()).stderr(Stdio::null());
    let mut build = build.spawn().unwrap();
    while !project.path("holding").exists() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    project.ok("compact app.events");
    overwrite(&project.client(), "app.events", [900]);
    project.ok(VACUUM);
    for line in ["compact app.even", "rollback app.odd", "drop app.odd", "rename app.odd app.other"] {
        project.run(line).failed(3, &["is being built"]);
    }
    project.write("release", "");
    assert!(build.wait().unwrap().success());
    assert_eq!(split_ids(&project), range(0..6));
}

#[test]
fn a_server_does_not_keep_what_it_once_read() {
    let served = Served::new();
    overwrite(&served.lake(), "p.t", [1]);
    assert_eq!(ids(&served.client(), "p.t"), [1]);
    overwrite(&served.lake(), "p.t", [2]);
    assert_eq!(served.project.json(VACUUM)["files"], 1);
}
