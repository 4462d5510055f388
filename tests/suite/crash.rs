//! A build that dies or fails at any point leaves each row exactly once, and nothing to clean up.

use std::time::Instant;

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::*;

/// The ids in both outputs of `split`, after checking that they come from the same run.
fn committed(project: &Project) -> Vec<i64> {
    let client = project.client();
    let [even, odd] = ["app.even", "app.odd"].map(|output| match client.read(output) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        rows => integers(&rows.unwrap(), "id"),
    });
    assert_eq!(even.len(), odd.len(), "one output was committed without the other");
    let mut all = [even, odd].concat();
    all.sort_unstable();
    all
}

fn assert_next_build_completes(project: &Project, rows: i64) {
    project.ok("build split");
    assert_eq!(files_under(&project.path(".lakeform/live")).len(), 1, "only the gate is left");
    assert_eq!(committed(project), (0..rows).collect::<Vec<_>>());
}

/// Builds with a fault at the first call that changes the disk, then the second, and so on to the last.
#[cfg(target_os = "linux")]
fn at_every_step(earlier_rows: i64, fails: bool) {
    let start = Project::new();
    let shim = start.path("fault.so");
    let source = workspace().join("tests/fixtures/fault.c");
    Finished::of(
        std::process::Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&shim, &source]).arg("-ldl"),
    )
    .succeeded();
    if earlier_rows > 0 {
        append(&start.client(), "app.events", 0..earlier_rows);
        start.ok("build split");
    }
    let rows = earlier_rows + 4;
    append(&start.client(), "app.events", earlier_rows..rows);

    let (mut before_commit, mut after_commit) = (0, 0);
    for step in 1.. {
        let project = Project::new();
        copy_folder(&start.path(".lakeform"), &project.path(".lakeform"));
        let mut build = project.command(&["build", "split"]);
        build
            .env("LD_PRELOAD", &shim)
            .env("FAULT_AT", step.to_string())
            .envs(fails.then_some(("FAULT_FAILS", "1")));
        let finished = Finished::of(&mut build);
        if !project.path("faulted").exists() {
            finished.succeeded();
            break;
        }
        assert!(!finished.stderr.contains("panicked"), "step {step}: {}", finished.stderr);
        // A copy, so that the next build is the first to open what the fault left.
        let inspected = Project::new();
        copy_folder(&project.path(".lakeform"), &inspected.path(".lakeform"));
        match committed(&inspected).len() as i64 {
            found if found == rows => after_commit += 1,
            found if found == earlier_rows && finished.code != Some(0) => before_commit += 1,
            found => panic!("step {step} left {found} rows: {finished:?}"),
        }
        assert_next_build_completes(&project, rows);
    }
    println!("{before_commit} faults before the commit, {after_commit} after");
    assert!(before_commit >= 20 && after_commit >= 3, "the faults must fall on both sides of the commit");
}

#[test]
#[cfg(target_os = "linux")]
fn killed_at_every_step_of_a_first_commit() {
    at_every_step(0, false);
}

#[test]
#[cfg(target_os = "linux")]
fn killed_at_every_step_of_an_incremental_commit() {
    at_every_step(4, false);
}

#[test]
#[cfg(target_os = "linux")]
fn an_io_error_at_every_step_of_a_commit() {
    at_every_step(4, true);
}

#[test]
fn killed_at_random_moments() {
    const BATCH: i64 = 2000;
    let (project, mut random) = (Project::new(), TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]));
    append(&project.client(), "app.events", 0..BATCH);
    project.ok("build split");
    append(&project.client(), "app.events", BATCH..2 * BATCH);
    let started = Instant::now();
    project.ok("build split");
    let whole_build = started.elapsed();

    const ROUNDS: i64 = 42;
    for round in 2..ROUNDS {
        append(&project.client(), "app.events", round * BATCH..(round + 1) * BATCH);
        let quiet = std::process::Stdio::null;
        let mut build = project.command(&["build", "split"]).stdout(quiet()).stderr(quiet()).spawn().unwrap();
        std::thread::sleep(whole_build.mul_f64(random.random_range(0.0..1.3)));
        build.kill().unwrap();
        build.wait().unwrap();
        let found = committed(&project);
        assert!(
            found.iter().copied().eq(0..found.len() as i64) && found.len() as i64 % BATCH == 0,
            "round {round}"
        );
    }
    assert_next_build_completes(&project, ROUNDS * BATCH);
}
