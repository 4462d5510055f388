//! A fault at each call that changes the disk, one after the other.

use super::*;

/// As `fault.c` names them: a kill, one failed write or sync, and a disk that stays full.
const FAULTS: [&str; 3] = ["kill", "error", "full"];

/// A lake where each command has something to do.
fn pending_work(is_first: bool) -> Project {
    let project = Project::new();
    for batch in 0..3 {
        write_batch(&project, batch);
        let lines =
            if is_first { &[IMPORT][..] } else { &[BUILD, IMPORT, UPSERT, MERGE][usize::from(batch == 0)..] };
        lines.iter().for_each(|line| _ = project.ok(line));
    }
    write_batch(&project, 3);
    project
}

/// The format and the snapshots of the copy that a migration keeps.
fn old_catalog(project: &Project) -> Option<(i64, i64)> {
    let path = Some(project.path(".lakeform/catalog.format-1.sqlite")).filter(|path| path.exists())?;
    let query = "SELECT user_version, (SELECT count(*) FROM snapshots) FROM pragma_user_version";
    Some(rusqlite::Connection::open(path).unwrap().query_row(query, [], |row| row.try_into()).unwrap())
}

fn at_each_step(start: &Project, line: &str, stride: usize) {
    let (tools, source) = (Project::new(), workspace().join("tests/fixtures/fault.c"));
    let shim = tools.path("fault.so");
    Finished::of(
        std::process::Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&shim, &source]).arg("-ldl"),
    )
    .succeeded();
    let copy = || {
        let mut copy = copy_of(start);
        copy.program.clone_from(&start.program);
        copy
    };
    let (before, finished) = (contents(start), copy());
    finished.ok(line);
    let after = contents(&finished);

    let (mut failures, mut faults) = (0, 0);
    for (offset, fault) in FAULTS.into_iter().enumerate() {
        let (first, stride) = if is_thorough() { (1, 1) } else { (1 + offset, stride) };
        for step in (first..).step_by(stride) {
            let mut project = copy();
            let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
            let ended = Finished::of(
                command.env("LD_PRELOAD", &shim).env("FAULT_AT", step.to_string()).env("FAULT", fault),
            );
            if !project.path("faulted").exists() {
                ended.succeeded();
                break;
            }
            let (found, is_acknowledged) = (contents(&project), ended.code == Some(0));
            assert!(!ended.stderr.contains("panicked"), "{fault} at step {step}: {}", ended.stderr);
            assert!(
                found == after || (found == before && !is_acknowledged),
                "{fault} at step {step} left {found:?}: {ended:?}"
            );
            (failures, faults) = (failures + usize::from(!is_acknowledged), faults + 1);
            project.ok(line);
            assert_eq!(contents(&project), after, "{fault} at step {step}");
            assert_eq!(old_catalog(&project), old_catalog(&finished), "{fault} at step {step}");
            project.program = PIPELINE.into();
            assert_sound(&project);
        }
    }
    println!("{line}: {faults} faults, of which {failures} failed it");
    assert!(failures >= 5, "the faults must stop the command");
}

#[test]
fn in_a_first_build() {
    at_each_step(&pending_work(true), BUILD, 7);
}

#[test]
fn in_an_incremental_build() {
    at_each_step(&pending_work(false), BUILD, 3);
}

/// It changes rows and hidden state.
#[test]
fn in_a_maintained_build() {
    let mut project = pending_work(false);
    project.program = env!("CARGO_BIN_EXE_changes").into();
    ["build totals", UPSERT, DELETE].into_iter().for_each(|line| _ = project.ok(line));
    assert_eq!(project.status_of("totals"), "stale: `app.users` changed; maintained");
    at_each_step(&project, "build totals", 7);
}

#[test]
fn in_an_import_and_an_upsert() {
    [IMPORT, UPSERT].into_iter().for_each(|line| at_each_step(&pending_work(false), line, 7));
}

#[test]
fn in_a_merge_and_a_delete() {
    [MERGE, DELETE].into_iter().for_each(|line| at_each_step(&pending_work(false), line, 7));
}

/// The vacuum has deleted rows to erase.
#[test]
fn in_a_vacuum_and_a_rollback() {
    let rollback = "rollback app.events --to 1 --downstream";
    [VACUUM, rollback].into_iter().for_each(|line| at_each_step(&pending_work(false), line, 7));
}

/// One of these steps removes a claim, which the compaction then takes again.
#[test]
fn at_every_step_of_a_compaction() {
    at_each_step(&pending_work(false), "compact app.events", 1);
    at_each_step(&pending_work(false), "compact app.users --sort-by v", 7);
}

#[test]
fn in_a_migration() {
    at_each_step(&Project::of_format(1), BUILD, 7);
}
