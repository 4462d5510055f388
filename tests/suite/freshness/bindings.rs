//! Changes to a transform's attributes. The functions here are the fixture's, as they were before.

use lakeform::prelude::*;

use super::editable;
use crate::support::*;

#[transform_df(left = Input("c.y"), right = Input("c.x"), out = Output("c.left"))]
fn takes_left(left: LazyFrame, _right: LazyFrame) -> LazyFrame {
    left
}

#[incremental]
#[transform_df(left = Input("c.y"), right = Input("c.x"), out = Output("c.left_log"))]
fn logs_left(Added(left): Added<LazyFrame>, _right: LazyFrame) -> LazyFrame {
    left
}

#[transform_df(rows = Input("c.x"), small = Output("c.large"), large = Output("c.small"))]
fn sizes(rows: LazyFrame) -> sizes::Outputs<LazyFrame> {
    sizes::Outputs { small: rows.clone(), large: rows.with_column(col("id") + lit(100)) }
}

#[incremental]
#[transform_df(rows = Input("c.x"), out = Output("c.whole"))]
fn whole(rows: LazyFrame) -> LazyFrame {
    rows
}

#[incremental]
#[transform_df(rows = Input("c.x"), out = Output("c.shared"))]
fn theirs(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[transform_df(rows = Input("c.x"), out = Output("c.versioned"), code_version = 0)]
fn versioned(rows: DataFrame) -> DataFrame {
    rows.clear()
}

mod with_two_inputs {
    use lakeform::prelude::*;

    #[incremental]
    #[transform_df(rows = Input("c.x"), other = Input("c.y"), out = Output("c.shared"))]
    pub fn ours(Added(rows): Added<LazyFrame>, _other: LazyFrame) -> LazyFrame {
        rows
    }
}

fn swap(project: &Project, one: &str, other: &str) {
    for (from, to) in [(one, "c.spare"), (other, one), ("c.spare", other)] {
        project.ok(&format!("rename {from} {to}"));
    }
}

#[test]
fn swapped_inputs_run_again_or_are_refused() {
    let (in_code, by_rename) = (editable(), editable());
    takes_left::run(&in_code.client()).unwrap();
    logs_left::run(&in_code.client()).unwrap();
    by_rename.build("takes_left logs_left");
    swap(&by_rename, "c.x", "c.y");
    for (project, left) in [(in_code, vec![1, 2, 3]), (by_rename, vec![7])] {
        assert_eq!(project.status_of("takes_left"), "stale: the datasets of `left`, `right` were swapped");
        assert_mentions(&project.status_of("logs_left"), &["refused", "were swapped"]);
        project.run("build takes_left logs_left").failed(1, &["were swapped", "logs_left --full-refresh"]);
        project.build("logs_left --full-refresh");
        assert_eq!(
            ["c.left", "c.left_log"].map(|output| ids(&project.client(), output)),
            [left.clone(), left]
        );
    }
}

#[test]
fn swapped_outputs_run_again() {
    let project = editable();
    let require_rebuilt = |transforms: &str| {
        assert!(!project.build(transforms).contains("fresh"));
        assert_eq!(ids(&project.client(), "c.large"), [101, 102, 103]);
    };
    sizes::run(&project.client()).unwrap();
    require_rebuilt("sizes");
    swap(&project, "c.small", "c.large");
    require_rebuilt("sizes");
    project.build("whole");
    swap(&project, "c.whole", "c.large");
    require_rebuilt("sizes whole");
    assert_eq!(ids(&project.client(), "c.whole"), [1, 2, 3]);
}

#[test]
fn a_transform_that_is_no_longer_incremental_replaces() {
    let project = editable();
    (0..2).for_each(|_| drop(whole::run(&project.client()).unwrap()));
    assert_eq!(ids(&project.client(), "c.whole"), [1, 1, 2, 2, 3, 3]);
    assert_eq!(project.status_of("whole"), "stale: it is no longer incremental");
    project.build("whole");
    assert_eq!(ids(&project.client(), "c.whole"), [1, 2, 3]);
}

#[test]
fn another_program_is_refused_until_it_takes_over() {
    let project = editable();
    theirs::run(&project.client()).unwrap();
    append(&project.client(), "c.x", [4]);
    for line in ["build ours", "build ours --force", "build ours --full-refresh"] {
        project
            .run(line)
            .failed(1, &["suite::freshness::bindings::theirs", "editable::cases::ours", "--take-over"]);
    }
    assert_eq!(project.build("ours --take-over"), "ours=built");
    assert_eq!(ids(&project.client(), "c.shared"), [1, 2, 3, 4]);
    assert_eq!(project.build("ours"), "ours=fresh");
    assert_fails(theirs::run(&project.client()), ErrorKind::Conflict, &["editable::cases::ours"]);
}

#[test]
fn another_code_version_runs_again() {
    let project = editable();
    versioned::run(&project.client()).unwrap();
    assert_eq!(project.status_of("versioned"), "stale: `code_version` went from 0 to 1");
    project.build("versioned");
    assert_eq!(ids(&project.client(), "c.versioned"), [1, 2, 3]);
}

#[test]
fn an_input_that_was_removed_holds_back_no_vacuum() {
    let project = editable();
    with_two_inputs::ours::run(&project.client()).unwrap();
    overwrite(&project.client(), "c.y", [8]);
    assert_eq!(project.json("vacuum --older-than 0s")["held"][0]["dataset"], "c.y");
    assert_eq!(project.build("ours"), "ours=fresh");
    let vacuumed = project.json("vacuum --older-than 0s");
    assert_eq!((&vacuumed["held"], &vacuumed["files"]), (&serde_json::json!([]), &1.into()));
}

#[test]
fn a_cumulative_output_is_never_mixed_with_a_neighbour_s_rows() {
    let project = editable();
    project.build("ours logs_left whole");
    swap(&project, "c.shared", "c.left_log");
    project.run("build ours").failed(1, &["`c.shared` was last written by", "logs_left"]);
    project.build("ours --full-refresh");
    project.run("build logs_left").failed(1, &["`c.left_log` was last written by", "--take-over"]);
    project.build("logs_left --take-over");
    assert_eq!(project.build("logs_left"), "logs_left=fresh");

    swap(&project, "c.shared", "c.whole");
    project.run("build whole").failed(1, &["would be lost"]);
}

#[test]
fn a_body_that_proves_cumulative_adds_nothing_to_a_neighbour_s_rows() {
    for (transform, output) in [("may_keep --param keep=1", "c.kept"), ("new_rows", "c.new_rows")] {
        let project = editable();
        project.build(&format!("turns_cumulative {transform}"));
        swap(&project, "c.turned", output);
        project.run(&format!("build {transform}")).failed(1, &["was last written by", "--take-over"]);
        assert_eq!(ids(&project.client(), output), [1, 2, 3]);
        project.build(&format!("{transform} --full-refresh"));
    }
}
