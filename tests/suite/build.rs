//! `build` and `status`: the graph, targets, freshness, failures and the claim on outputs.

use std::process::Stdio;
use std::time::Duration;

use lakeform::prelude::*;

use crate::support::*;

const APP: &str = "app.events+ app.users+";

fn fed() -> Project {
    let project = Project::new();
    append(&project.client(), "app.events", 0..40);
    append(&project.client(), "app.users", [1, 2]);
    project
}

#[test]
fn a_build_runs_what_is_stale_in_order_and_then_nothing() {
    let project = fed();
    assert_mentions(&project.ok(&format!("build {APP} --dry-run")), &["split   stale  never built"]);
    assert_eq!(project.build(APP), "split=built count=built active=built follow=built");
    assert_eq!(project.build(APP), "split=fresh count=fresh active=fresh follow=fresh");

    append(&project.client(), "app.events", [41]);
    let status = project.ok(&format!("status {APP}"));
    assert_mentions(
        &status,
        &[
            "split   stale    `app.events` changed",
            "count   pending  it runs if `app.even` changes",
            "active  fresh",
        ],
    );
    assert_eq!(project.build(APP), "split=built count=fresh active=fresh follow=fresh", "no even row came");
}

#[test]
fn the_summary_is_on_stdout_and_plain_progress_on_stderr() {
    let finished = fed().run("build count");
    assert_mentions(&finished.stderr, &["running split (never built)\n", "built split in "]);
    assert!(!finished.stderr.contains(['\u{1b}', '\r']));
    assert_mentions(
        &finished.succeeded(),
        &["split  built   never built  app.even 20 rows, app.odd 20 rows", "2 built in "],
    );
}

#[test]
fn targets_are_names_or_handles_with_their_upstream() {
    let project = fed();
    project.run("build count --only").failed(1, &["no dataset `app.even`"]);
    assert_eq!(project.build("app.counts"), "split=built count=built");
    assert_eq!(project.build("count --only"), "count=fresh");
    assert_eq!(project.build("count --force"), "split=fresh count=built");
    assert_eq!(project.build("pipeline::active+"), "active=built follow=built");
    project.run("build cuont").failed(2, &["did you mean `count`?"]);
    project.run("build app.cuonts").failed(2, &["did you mean `app.counts`?"]);
    assert_mentions(&project.ok("status extra::from_library"), &["extra::from_library  refused"]);
}

#[test]
fn full_refresh_applies_to_the_named_targets_only() {
    let project = fed();
    project.build(APP);
    overwrite(&project.client(), "app.users", [3]);
    let refused = project
        .run("build follow --json")
        .failed(1, &["`app.active`", "was replaced", "build follow --full-refresh"]);
    assert_eq!(outcomes(&refused.json()), "active=built follow=failed");
    assert_eq!(project.build("follow --full-refresh"), "active=fresh follow=built");
    assert_eq!(ids(&project.client(), "app.seen"), [3]);
}

#[test]
fn a_forced_run_that_gives_the_same_rows_makes_no_snapshot() {
    let project = fed();
    project.build(APP);
    let history = project.json("history app.counts");
    assert_eq!(project.build("count --force"), "split=fresh count=built");
    assert_eq!(project.json("history app.counts"), history);
}

#[test]
fn a_change_of_parameters_reruns_only_their_readers() {
    let project = fed();
    project.build(APP);
    assert_eq!(
        project.build(&format!("{APP} --param min_id=1")),
        "split=fresh count=fresh active=built follow=fresh"
    );
    assert_eq!(project.build("active --param min_id=1"), "active=fresh");
    assert_eq!(project.build("active --param min_id=2"), "active=built");
    assert_eq!(ids(&project.client(), "app.active"), [2]);
}

#[test]
fn an_output_that_something_else_wrote_is_stale() {
    let project = fed();
    project.build("active");
    project.write("stray.csv", "id\n7\n");
    assert_mentions(
        &project.run("import app.active stray.csv --mode append").stderr,
        &["is the output of `active`"],
    );
    assert_mentions(&project.ok("build active"), &["`app.active` was written by something else"]);
    assert_eq!(ids(&project.client(), "app.active"), [1, 2]);
}

#[test]
fn a_failure_or_panic_stops_only_what_depends_on_it() {
    for (how, message) in [("fail", "the body gave up"), ("panic", "panicked: the body tripped")] {
        let project = fed();
        let mut build = project.command(&["build", "app.events+", "app.users+", "--json"]);
        let failed =
            Finished::of(build.env("FIXTURE", how)).failed(1, &["`split` (", "pipeline.rs:", message]);
        assert_eq!(outcomes(&failed.json()), "split=failed count=blocked active=built follow=built");
        assert_fails(project.client().read("app.even"), ErrorKind::NotFound, &[]);
        assert_mentions(&project.ok("status split"), &["its last run failed", message]);
        assert_mentions(
            &project.ok("history"),
            &["pipeline::split   failed", message, "pipeline::active  built"],
        );
        assert_eq!(project.build(APP), "split=built count=built active=fresh follow=fresh");
    }
}

#[test]
fn a_reader_of_an_output_with_no_data_yet_waits() {
    let project = Project::new();
    append(&project.client(), "extra.source", [1]);
    assert_eq!(project.build("after_silent"), "silent=built after_silent=waiting");
    assert_eq!(project.build("after_silent"), "silent=fresh after_silent=waiting");
}

#[test]
fn a_second_build_of_the_same_outputs_is_refused_and_names_the_holder() {
    let project = fed();
    let mut first = project
        .command(&["build", "split"])
        .env("FIXTURE", "hold")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !project.path("holding").exists() {
        assert_eq!(first.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(5));
    }
    project.write("more.csv", "id\n40\n");
    let refused = [project.run("build count"), project.run("import app.odd more.csv --mode append")];
    let allowed = ["build active", "import app.events more.csv --mode append", "status", "ls"]
        .map(|line| project.run(line));
    project.write("release", "");
    assert!(first.wait().unwrap().success());

    for finished in refused {
        finished.failed(3, &["is being built by", &format!("process {}", first.id()), "build."]);
    }
    allowed.into_iter().for_each(|finished| drop(finished.succeeded()));
    assert_eq!(project.build("split"), "split=built");
    assert_eq!(ids(&project.client(), "app.even"), (0..=40).step_by(2).collect::<Vec<_>>());
}

#[test]
fn a_cycle_and_two_producers_are_named_before_anything_is_touched() {
    let project = Project::running(env!("CARGO_BIN_EXE_tangled"));
    let phrases = [
        "cycle: `hen` (",
        "-> farm.hens -> `egg` (",
        "-> farm.eggs -> `hen`",
        "`farm.flour` is written by `first_writer` (",
        "and by `second_writer` (",
    ];
    let failed = project.run("").failed(1, &phrases);
    assert!(!failed.stderr.contains("omelette"), "it is only downstream of the cycle");
    assert!(!project.path(".lakeform").exists());
}

#[test]
fn a_rerun_that_would_empty_or_double_an_output_is_not_made() {
    let project = Project::new();
    append(&project.client(), "extra.source", [1]);
    project.build("latest_batch swap_then_write");
    assert_eq!(
        project.build("latest_batch swap_then_write --param any=1"),
        "latest_batch=fresh swap_then_write=fresh"
    );
}

#[test]
fn status_foresees_a_rewrite_and_a_source_cannot_be_refreshed() {
    let project = fed();
    project.build("split");
    overwrite(&project.client(), "app.events", [2]);
    assert_mentions(&project.ok("status split"), &["`app.events` was replaced", "--full-refresh"]);
    project.run("build app.events --full-refresh").failed(2, &["`app.events+`"]);
}

#[test]
fn with_several_jobs_independent_transforms_pass_one_that_waits() {
    let project = fed();
    let mut build = project.command(&["build", "count", "follow", "--jobs", "2", "--json"]);
    let waiting = std::thread::scope(|scope| {
        let build = scope.spawn(|| Finished::of(build.env("FIXTURE", "hold")));
        while project.client().read("app.seen").is_err() && !build.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        project.write("release", "");
        build.join().unwrap()
    });
    assert_eq!(outcomes(&waiting.json()), "active=built follow=built split=built count=built");

    append(&project.client(), "app.events", 100..102);
    let failed = Finished::of(build.env("FIXTURE", "panic")).failed(1, &["the body tripped"]);
    assert_mentions(&outcomes(&failed.json()), &["split=failed", "count=blocked", "follow=fresh"]);
}
