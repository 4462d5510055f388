//! Real processes that import, build, compact and vacuum at once, some of them killed.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;

const BATCH: i64 = 10;

/// Whether the command succeeded. It may be killed, or find its outputs busy, and may fail in no other way.
fn attempt(project: &Project, line: &str, random: &mut TestRng) -> bool {
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    if random.random_bool(0.4) {
        std::thread::sleep(Duration::from_millis(random.random_range(0..400)));
        child.kill().unwrap();
    }
    let ended = child.wait_with_output().unwrap();
    assert!(
        matches!(ended.status.code(), None | Some(0 | 3)),
        "{line}: {}",
        String::from_utf8_lossy(&ended.stderr)
    );
    ended.status.success()
}

#[test]
fn eight_processes_lose_and_double_nothing() {
    const BATCHES_EACH: i64 = 12;
    let (project, is_loaded) = (&Project::new(), &AtomicBool::new(false));
    append(&project.client(), "app.events", 0..2 * BATCH);
    project.ok("build count");
    let random = |seed: u8| TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    std::thread::scope(|scope| {
        let lines = [
            "build count",
            "build count",
            "compact app.events app.even",
            "vacuum --older-than 0s",
            "export app.even even.csv",
        ];
        for (line, seed) in lines.into_iter().zip(10..) {
            scope.spawn(move || {
                let mut random = random(seed);
                while !is_loaded.load(Ordering::Relaxed) {
                    attempt(project, line, &mut random);
                }
            });
        }
        let load = |loader: u8| {
            scope.spawn(move || {
                let mut random = random(loader);
                for batch in (0..BATCHES_EACH).map(|round| 2 + round * 3 + i64::from(loader)) {
                    let rows: String =
                        (batch * BATCH..(batch + 1) * BATCH).map(|id| format!("{id}\n")).collect();
                    project.write(&format!("{batch}.csv"), format!("id\n{rows}"));
                    // A killed import may have committed, and trying again must not double it.
                    while !attempt(
                        project,
                        &format!("import app.events {batch}.csv --mode append"),
                        &mut random,
                    ) {}
                }
            })
        };
        let loaded = [0, 1, 2].map(load).map(|loader| loader.join());
        is_loaded.store(true, Ordering::Relaxed);
        assert!(loaded.iter().all(Result::is_ok));
    });

    project.ok("build count");
    project.ok("vacuum --older-than 0s");
    let (client, all): (_, Vec<i64>) = (project.client(), (0..(2 + 3 * BATCHES_EACH) * BATCH).collect());
    let (even, odd) = all.iter().partition(|id| *id % 2 == 0);
    assert_eq!(["app.events", "app.even", "app.odd"].map(|dataset| ids(&client, dataset)), [all, even, odd]);
    assert_eq!(project.json("audit")["files"], project.data_files().len());
}

#[test]
fn fifty_clients_of_one_server_lose_and_double_nothing() {
    const CLIENTS: i64 = 50;
    let (served, rounds) = (&Served::new(), if is_thorough() { 20 } else { 2 });
    append(&served.client(), "p.t", [-1]);
    std::thread::scope(|scope| {
        for number in 0..CLIENTS {
            scope.spawn(move || {
                let client = served.client();
                for id in number * rounds..(number + 1) * rounds {
                    append(&client, "p.t", [id]);
                    assert_eq!(ids(&client, "p.t").iter().filter(|found| **found == id).count(), 1);
                }
            });
        }
        for line in ["compact p.t", "vacuum --older-than 0s"].repeat(5) {
            served.project.ok(line);
        }
    });
    assert_eq!(ids(&served.lake(), "p.t"), (-1..CLIENTS * rounds).collect::<Vec<_>>());
}
