//! A lake whose catalog is in PostgreSQL, used from several machines that have no folder in common.

mod access;
mod chaos;
mod conformance;
mod copying;
mod fencing;
mod round_trips;

use std::process::{Child, Stdio};

use crate::support::*;

struct Team {
    server: Postgres,
    /// Its folder `storage` is the one that every machine mounts, unless there is a bucket.
    home: Project,
    bucket: Option<Bucket>,
}

impl Team {
    fn start() -> Self {
        let home = Project::bare();
        std::fs::create_dir(home.path("storage")).unwrap();
        Self { server: Postgres::start(), home, bucket: None }
    }

    fn on_s3() -> Self {
        Self { bucket: Some(Bucket::start()), ..Self::start() }
    }

    fn storage(&self) -> String {
        self.bucket
            .as_ref()
            .map_or_else(|| self.home.path("storage").display().to_string(), |_| "s3://lake/team".to_owned())
    }

    fn url(&self) -> String {
        Postgres::url_at(self.server.port)
    }

    fn machine(&self) -> Project {
        self.machine_with(&self.url())
    }

    fn machine_with(&self, lake: &str) -> Project {
        let mut machine = Project::bare();
        machine.write("lakeform.toml", format!("lake = '{lake}'\nstorage = '{}'\n", self.storage()));
        std::fs::create_dir(machine.path("tmp")).unwrap();
        machine.variables =
            vec![("DB_PASSWORD", PASSWORD.to_owned()), ("TMPDIR", machine.path("tmp").display().to_string())];
        machine.variables.extend(self.bucket.iter().flat_map(Bucket::variables));
        machine
    }
}

fn import_line(machine: &Project, ids: std::ops::Range<i64>) -> String {
    let file = format!("{}.csv", ids.start);
    machine.write(&file, format!("id\n{}", ids.map(|id| format!("{id}\n")).collect::<String>()));
    format!("import app.events {file} --mode append")
}

#[track_caller]
fn load(machine: &Project, ids: std::ops::Range<i64>) {
    machine.ok(&import_line(machine, ids));
}

#[track_caller]
fn ids_in(machine: &Project, dataset: &str) -> Vec<i64> {
    machine
        .sql(&format!("SELECT id FROM '{dataset}' ORDER BY id"))
        .lines()
        .skip(1)
        .map(|id| id.parse().unwrap())
        .collect()
}

/// Each of these events is there once, and has been built once.
#[track_caller]
fn assert_built(machine: &Project, count: i64) {
    let (even, odd) = (0..count).partition(|id| id % 2 == 0);
    assert_eq!(
        ["app.events", "app.even", "app.odd"].map(|dataset| ids_in(machine, dataset)),
        [Vec::from_iter(0..count), even, odd]
    );
}

fn start(machine: &Project, line: &str) -> Child {
    machine
        .command(&line.split(' ').collect::<Vec<_>>())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// A build of `split` that stays in its body until it is released.
fn held_build(machine: &Project) -> Child {
    let mut command = machine.command(&["build", "split"]);
    let child = command.env("FIXTURE", "hold").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the body runs", || machine.path("holding").exists());
    child
}

fn release(machine: &Project, build: Child) -> Finished {
    machine.write("release", "");
    Finished::of_child(build)
}
