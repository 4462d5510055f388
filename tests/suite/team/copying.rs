//! `move`, `backup` and `restore`.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::*;

/// A lake in a folder, with a row in every table of its catalog.
fn with_a_past(team: &Team) -> Project {
    let machine = team.machine();
    machine.write("lakeform.toml", "");
    machine.write("data/app/users.csv", "id\n1\n2\n");
    load(&machine, 0..4);
    machine.ok("build count follow");
    load(&machine, 4..6);
    for line in [
        "build count",
        "import p.keyed 0.csv --mode upsert --keys id",
        "delete p.keyed --where id=1",
        "import p.files data --files",
        "import p.gone 0.csv",
        "drop p.gone",
        "import p.keyed 4.csv --mode upsert --branch trial",
        "publish p.keyed",
    ] {
        machine.ok(line);
    }
    machine
}

fn all_about(machine: &Project) -> Vec<Value> {
    let lines = [
        "ls",
        "history",
        "history app.even",
        "history p.keyed",
        "branch list",
        "status",
        "audit",
        "show p.keyed:trial",
        "show p.files",
    ];
    lines.map(|line| machine.json(line)).into()
}

fn point(machine: &Project, lake: &str) {
    machine.write("lakeform.toml", format!("lake = '{lake}'"));
}

#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn a_lake_moves_there_and_back_and_goes_on() {
    let team = Team::on_s3();
    let (machine, url) = (with_a_past(&team), team.url());
    let (before, files) = (all_about(&machine), machine.data_files().len());
    machine.run(&format!("move {url}")).failed(2, &["--storage"]);
    let neighbour = Project::bare();
    point(&neighbour, machine.path(".lakeform").to_str().unwrap());
    let served = Served::of(neighbour, &[]);
    machine
        .run(&format!("move {url} --storage {}", team.storage()))
        .failed(3, &["another program is using the lake"]);
    drop(served);
    assert_eq!(machine.json(&format!("move {url} --storage {}", team.storage()))["files"], files);
    for line in ["ls", "vacuum", "build", "move elsewhere"] {
        machine.run(line).failed(1, &["was moved to postgresql://127.0.0.1"]);
    }
    point(&machine, &url);
    assert_eq!(all_about(&machine), before);
    load(&machine, 0..4);
    load(&machine, 6..8);
    assert_eq!(machine.json("build split")["runs"][0]["inputs"][0]["rows_read"], 2);
    assert!(machine.ok("publish").starts_with("s3://lake/team/"));
    machine.ok("drop p.gone --undo");
    machine.ok("vacuum --older-than 0s");

    let before = all_about(&machine);
    machine.run("move .lakeform").failed(1, &["not empty"]);
    assert_eq!(machine.json("move back")["files"], 0);
    let left = crate::storage::objects(team.bucket.as_ref().unwrap(), "team");
    assert!(!format!("{left:?}").contains("published"), "{left:?}");
    machine.run("vacuum").failed(1, &["was moved to", "back"]);
    point(&machine, "back");
    assert_eq!(all_about(&machine), before);
    machine.run(&format!("move {url}")).failed(1, &["already is a lake"]);
    load(&machine, 8..10);
    machine.ok("build split");
    assert_built(&machine, 10);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_move_that_is_cut_short_leaves_at_most_one_lake_and_can_be_finished() {
    let team = Team::start();
    for round in 0..12 {
        let (machine, url) = (team.machine(), format!("{}?schema=s{round}", team.url()));
        point(&machine, ".lakeform");
        load(&machine, 0..4);
        machine.ok("build split");
        let (line, started) = (format!("move {url} --storage {}", team.storage()), std::time::Instant::now());
        machine.ok("backup rehearsal");
        machine.ok(&format!("--lake rehearsal {}", line.replace("schema=s", "schema=r")));
        let mut moving = start(&machine, &line);
        std::thread::sleep(started.elapsed() * round / 14);
        moving.kill().and_then(|()| moving.wait()).unwrap();
        let usable =
            [".lakeform", &url].map(|lake| machine.run(&format!("--lake {lake} ls")).code == Some(0));
        assert_ne!(usable, [true, true]);
        let again = machine.run(&line);
        assert!(again.code == Some(0) || again.stderr.contains("was moved to"), "{again:?}");
        point(&machine, &url);
        assert_built(&machine, 4);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lake_of_the_first_format_moves() {
    let team = Team::start();
    let mut machine = Project::of_format(1);
    machine.variables = team.machine().variables[..1].to_vec();
    let before = [machine.json("ls"), machine.json("history")];
    machine.ok(&format!("move {} --storage {}", team.url(), team.storage()));
    point(&machine, &team.url());
    assert_eq!([machine.json("ls"), machine.json("history")], before);
    machine.ok("audit");
}

fn back_up_while_others_work(worker: &Project, saver: &Project) {
    let is_done = &AtomicBool::new(false);
    load(worker, 0..2);
    worker.ok("build split");
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for start in (2..).step_by(2).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                load(worker, start..start + 2);
                _ = ["build split", "compact app.events app.even", "vacuum --older-than 0s"]
                    .map(|line| worker.ok(line));
            }
        });
        let backups =
            scope.spawn(|| (0..12).for_each(|at| _ = saver.ok(&format!("backup backups/{at}")))).join();
        is_done.store(true, Ordering::Relaxed);
        backups.unwrap();
    });
    for at in 0..12 {
        let restored = Project::bare();
        restored.ok(&format!("restore {}", saver.path(&format!("backups/{at}")).display()));
        restored.ok("audit");
        restored.ok("build split");
        assert_built(&restored, ids_in(&restored, "app.events").len() as i64);
    }
}

#[test]
fn a_backup_is_of_one_instant_and_refuses_damage() {
    let project = Project::bare();
    back_up_while_others_work(&project, &project);
    project.run("backup backups/0").failed(1, &["not empty"]);
    project.run("restore backups/0").failed(1, &["not empty"]);
    let file = &project.data_files()[0];
    std::fs::write(file, vec![0; file.metadata().unwrap().len() as usize]).unwrap();
    project.run("backup damaged").failed(1, &["does not hold the bytes that were written"]);
    assert!(!project.path("damaged").exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shared_lake_is_backed_up_and_restored() {
    let team = Team::start();
    let (worker, saver) = (team.machine(), team.machine());
    back_up_while_others_work(&worker, &saver);
    saver.ok("backup last");
    saver.run("restore last").failed(1, &["already is a lake"]);
    let before = [worker.json("ls"), worker.json("history"), worker.json("audit")];
    team.server.sql("DROP SCHEMA lakeform CASCADE");
    std::fs::remove_dir_all(team.storage()).and_then(|()| std::fs::create_dir(team.storage())).unwrap();
    saver.ok("restore last");
    assert_eq!([worker.json("ls"), worker.json("history"), worker.json("audit")], before);
    assert_eq!(worker.build("split"), "split=fresh");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_move_that_cannot_finish_is_undone_and_never_goes_to_a_second_place() {
    let team = Team::start();
    let (relay, mut machine) = (Relay::to(team.server.port), team.machine());
    point(&machine, ".lakeform");
    load(&machine, 0..4);
    let line = format!(
        "move postgresql://etl:${{DB_PASSWORD}}@127.0.0.1:{} --storage {}",
        relay.port,
        team.storage()
    );
    team.server.sql("CREATE DATABASE other");
    machine.variables.push(("PGDATABASE", "postgres".to_owned()));
    relay.cut_commit(Cut::Before, 0);
    machine.run(&line).failed(1, &["stays disabled"]);
    Finished::of(machine.command(&Vec::from_iter(line.split(' '))).env("PGDATABASE", "other"))
        .failed(3, &["is being moved to", "/postgres?schema=lakeform"]);
    machine.ok(&format!("{line} --undo"));
    assert_eq!((ids_in(&machine, "app.events").len(), files_under(team.storage().as_ref()).len()), (4, 0));

    relay.cut_commit(Cut::After, 0);
    machine.run(&line).failed(1, &["stays disabled"]);
    machine.run(&format!("{line} --undo")).failed(1, &["has already reached"]);
    machine.ok(&line);
    assert_eq!(ids_in(&team.machine(), "app.events").len(), 4);
}

#[test]
fn a_place_that_only_looks_like_a_folder_is_refused() {
    let project = Project::bare();
    load(&project, 0..2);
    project.run("move s3://bucket/lake").failed(2, &["only a lake's `storage` can be on S3"]);
    for place in ["etl:secret@db/analytics", "postgresql//etl:secret@db/x"] {
        let refusal = project.run(&format!("--lake {place} build")).failed(2, &["postgresql://"]);
        assert!(!refusal.stderr.contains("secret"), "{refusal:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tables_that_a_vacuum_could_not_write_afresh_are_named_until_it_does() {
    let team = Team::start();
    let machine = team.machine();
    load(&machine, 0..4);
    machine.ok("delete app.events --where id=1");
    let mut reader = team.server.psql().stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    std::io::Write::write_all(reader.stdin.as_mut().unwrap(), b"BEGIN; SELECT FROM lakeform.files;\n")
        .unwrap();
    let locks = "SELECT count(*) FROM pg_locks WHERE relation = 'lakeform.files'::regclass";
    wait_until("it reads", || team.server.sql(locks).trim() == "1");
    let names_tables = || machine.ok("vacuum --older-than 0s --json").contains("database_tables");
    assert!(names_tables() && names_tables());
    reader.wait().unwrap();
    assert!(!names_tables());
}
