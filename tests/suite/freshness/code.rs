//! Changes to a transform's body and its parameters.

use lakeform::prelude::*;

use super::{edit, editable};
use crate::support::*;

#[test]
fn an_edit_elsewhere_runs_only_those_that_have_no_fingerprint() {
    const ALL: &str = "whole sizes checked eager versioned opted_out peeks";
    let mut project = editable();
    project.build(ALL);
    std::fs::remove_file(project.path("called")).unwrap();
    edit(&mut project, 0);
    for transform in ["whole", "sizes", "checked", "versioned"] {
        assert_eq!(project.status_of(transform), "fresh: ");
    }
    for (transform, why) in [("eager", "reads"), ("peeks", "reads"), ("opted_out", "`fingerprint = false`")] {
        assert_mentions(&project.status_of(transform), &["stale: the code changed, and", why]);
    }
    assert!(!project.path("called").exists());
    assert_eq!(project.build(ALL).matches("=built").count(), 3);
    assert!(!project.build(ALL).contains("=built"));
}

#[test]
fn a_change_that_only_rows_or_checks_show_is_seen() {
    let mut project = editable();
    project.build("peeks checked");
    edit(&mut project, 8);
    assert_eq!(project.status_of("checked"), "stale: its plan or its checks changed");
    project.run("build peeks checked").failed(1, &["small"]);
    assert_eq!(ids(&project.client(), "c.peeks"), [9, 10, 11]);
}

#[test]
fn every_detail_of_a_plan_is_in_its_fingerprint_and_nothing_else_is() {
    let mut project = editable();
    for number in 0.. {
        edit(&mut project, number);
        let built = project.run("build variant --json");
        if built.stderr.contains("no more variants") {
            return assert!(number > 50);
        }
        assert_eq!(outcomes(&built.json()), "variant=built", "variant {number}: {}", built.stderr);
        edit(&mut project, number);
        assert_eq!(project.status_of("variant"), "fresh: ", "variant {number}");
    }
}

#[test]
fn a_body_that_read_added_in_any_way_never_runs_on_the_same_inputs() {
    const ALL: &str = "new_files new_rows turns_cumulative";
    let mut project = editable();
    project.client().write_files("c.files", [("a", "1"), ("b", "2")], WriteMode::Append).unwrap();
    project.build(ALL);
    assert!(!project.build(&format!("{ALL} --param n=1")).contains("=built"));
    edit(&mut project, 1);
    assert!(!project.build(ALL).contains("=built"));
    assert_mentions(&project.status_of("turns_cumulative"), &["fresh", "old rows were kept"]);
    let outputs = ["c.new_files", "c.new_rows", "c.turned"].map(|output| ids(&project.client(), output));
    assert_eq!(outputs, [vec![2], vec![3], vec![1, 2, 3]]);
}

#[test]
fn a_run_that_was_void_says_nothing_of_other_code_or_parameters() {
    let mut project = editable();
    project.build("may_keep");
    assert_eq!(project.build("may_keep --param keep=1"), "may_keep=fresh");
    assert_mentions(&project.status_of("may_keep --param keep=1"), &["fresh", "old rows were kept"]);
    edit(&mut project, 10);
    assert_eq!(project.build("may_keep --param keep=1"), "may_keep=fresh");
    project.build("may_keep");
    assert_eq!(ids(&project.client(), "c.kept"), [11, 12, 13]);
}

#[test]
fn a_parameter_that_may_be_read_as_a_number_differs_from_the_same_text() {
    let mut project = editable();
    project.variables = vec![("TRANSFORM_PARAMETERS", r#"{"keep": "007"}"#.to_owned())];
    project.build("may_keep");
    assert_mentions(&project.status_of("may_keep --param keep=007"), &["`keep` changed"]);
}

#[test]
fn a_parameter_runs_only_those_that_last_asked_for_it() {
    let mut project = editable();
    project.build("whole asks_for_all asks_later");
    assert_eq!(project.status_of("asks_for_all --param n=1"), "stale: the parameter `n` changed");
    assert_eq!(project.build("whole asks_later --param n=1").matches("=fresh").count(), 2);

    edit(&mut project, 1);
    assert_eq!(project.build("asks_later"), "asks_later=fresh");
    assert_eq!(project.build("asks_later --param n=10"), "asks_later=built");
    assert_eq!(ids(&project.client(), "c.asks_later"), [11, 12, 13]);
    assert_eq!(project.build("asks_later --param n=10 --param other=1"), "asks_later=fresh");
    assert_eq!(project.status_of("asks_later"), "stale: the parameter `n` changed");
}

#[test]
#[cfg(unix)]
fn a_body_can_neither_spoil_the_json_nor_exit_with_success() {
    let mut project = editable();
    let built = project.run("build unruly --json");
    assert_eq!(outcomes(&built.json()), "unruly=built");
    assert_mentions(&built.stderr, &["a word from the body"]);
    edit(&mut project, 1);
    for line in ["build unruly", "build unruly --force", "status unruly"] {
        project.run(line).failed(1, &["told to exit inside `cases::unruly`"]);
    }
}

#[transform(out = Output("t.late"))]
fn leaves_a_thread(out: TransformOutput) -> Result<()> {
    out.write_dataframe(with_ids([1]))?;
    std::thread::spawn(move || while out.write_dataframe(with_ids([2])).is_ok() {});
    Ok(())
}

#[test]
fn a_write_after_the_body_has_returned_fails_the_run() {
    let client = client();
    assert_fails(
        leaves_a_thread::run(&client),
        ErrorKind::InvalidArgument,
        &["before the transform returns"],
    );
    assert_fails(client.read("t.late"), ErrorKind::NotFound, &[]);
}
