//! Importers, builders and vacuums on machines of their own, killed at random, while connections break and the server restarts.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;

/// All that a command may say when it fails here.
const EXCUSES: [&str; 7] = [
    "is being built",
    "lost its lease",
    "lease on the lake was lost",
    "PostgreSQL cannot be reached",
    "PostgreSQL ended the connection",
    "connection to PostgreSQL failed",
    "the connection broke during a commit",
];

struct Worker<'a> {
    machine: Project,
    random: TestRng,
    /// How long its last whole command took.
    usual: Duration,
    kills: &'a AtomicUsize,
}

impl Worker<'_> {
    /// Whether the command was acknowledged.
    fn attempt(&mut self, line: &str) -> bool {
        let (mut child, started) = (start(&self.machine, line), Instant::now());
        let is_doomed = self.random.random_bool(0.7);
        if is_doomed {
            std::thread::sleep(self.usual.mul_f64(self.random.random_range(0.1..1.0)));
            child.kill().unwrap();
        }
        let finished = Finished::of_child(child);
        match finished.code {
            None => _ = self.kills.fetch_add(1, Ordering::Relaxed),
            Some(0) if !is_doomed => self.usual = started.elapsed().min(Duration::from_secs(2)),
            Some(0) => {}
            // One that has lost its lease may find its files vacuumed before it finds out.
            Some(_) => {
                assert!(EXCUSES.iter().any(|excuse| finished.stderr.contains(excuse)), "{line}: {finished:?}")
            }
        }
        finished.code == Some(0)
    }
}

fn no_row_is_lost_or_doubled(is_pooled: bool) {
    let wanted = if crate::faults::is_thorough() { 500 } else { 40 };
    let mut team = Team::on_s3();
    let bouncer = is_pooled.then(|| PgBouncer::before(&team.server));
    let relay = Relay::to(bouncer.as_ref().map_or(team.server.port, |bouncer| bouncer.port));
    let (kills, next, is_done) = (&AtomicUsize::new(0), &AtomicI64::new(4), &AtomicBool::new(false));
    let random = |seed: u8| TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let lines = [
        None,
        None,
        Some("build split"),
        Some("build count"),
        Some("compact app.events app.even"),
        Some("vacuum --older-than 0s"),
    ];
    let workers = Vec::from_iter(lines.into_iter().zip(0..).map(|(line, seed)| {
        let machine = team.machine_with(&(Postgres::url_at(relay.port) + "?lease=10s"));
        (line, Worker { machine, random: random(seed), usual: Duration::from_millis(500), kills })
    }));
    let judge = team.machine();
    load(&judge, 0..4);
    judge.ok("build count");
    let (mut restarts, mut cuts) = (0, 0);
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(workers.into_iter().map(|(line, mut worker)| {
            scope.spawn(move || {
                while !is_done.load(Ordering::Relaxed) {
                    if let Some(line) = line {
                        worker.attempt(line);
                        continue;
                    }
                    // One that was not acknowledged may have landed, and trying again must not double it.
                    let first = next.fetch_add(4, Ordering::Relaxed);
                    let line = import_line(&worker.machine, first..first + 4);
                    while !worker.attempt(&line) {}
                }
            })
        }));
        let mut random = random(99);
        while kills.load(Ordering::Relaxed) < wanted && !threads.iter().any(|thread| thread.is_finished()) {
            std::thread::sleep(Duration::from_millis(random.random_range(500..2500)));
            match (restarts + cuts) % 8 {
                2 => {
                    team.server.stop();
                    team.server.resume();
                    restarts += 1;
                    continue;
                }
                5 => relay.cut_every_connection(),
                _ => relay.cut_commit(
                    [Cut::Before, Cut::During, Cut::After][random.random_range(0..3)],
                    random.random_range(0..3),
                ),
            }
            cuts += 1;
        }
        is_done.store(true, Ordering::Relaxed);
    });
    let rows = next.load(Ordering::Relaxed);
    println!("{kills:?} kills, {restarts} restarts, {cuts} cuts ordered, {rows} rows");
    judge.ok("build count --wait");
    judge.ok("vacuum --older-than 0s");
    assert_built(&judge, rows);
    assert_eq!(ids_in(&judge, "app.counts"), ids_in(&judge, "app.even"));
    assert_eq!(
        judge.json("audit")["files"],
        crate::storage::objects(team.bucket.as_ref().unwrap(), "team").len()
    );
}

#[test]
#[ignore = "needs PostgreSQL and SeaweedFS"]
fn straight_to_the_server() {
    no_row_is_lost_or_doubled(false);
}

#[test]
#[ignore = "needs PostgreSQL, PgBouncer and SeaweedFS"]
fn behind_a_pooler() {
    no_row_is_lost_or_doubled(true);
}
