//! The same rows in another order.

use lakeform::prelude::*;

use super::editable;
use crate::support::*;

fn score(project: &Project, scores: [i64; 3]) {
    project
        .client()
        .write("c.scores", df!("id" => [1i64, 2, 3], "score" => scores), WriteMode::Replace)
        .unwrap();
}

#[test]
fn a_new_order_reaches_readers_and_cumulative_ones_go_on() {
    let project = editable();
    score(&project, [10, 20, 30]);
    project.build("ranked+");
    score(&project, [30, 20, 10]);
    project.build("ranked");
    assert_eq!(project.status_of("top"), "stale: the order of `c.ranked` changed");
    assert_mentions(&project.build("ranked+"), &["top=built", "seen=fresh"]);
    assert_eq!(ids(&project.client(), "c.top"), [3]);

    append(&project.client(), "c.ranked", [4]);
    assert_eq!(project.build("seen --only"), "seen=built");
    assert_eq!(ids(&project.client(), "c.seen"), [1, 2, 3, 4]);
}

#[test]
fn an_import_keeps_its_order_and_a_rollback_undoes_it() {
    let project = editable();
    for (rows, first) in [("id\n1\n2\n", 1), ("id\n2\n1\n", 2)] {
        project.write("rows.csv", rows);
        project.ok("import c.ranked rows.csv --mode replace");
        assert_eq!(project.build("top --only"), "top=built");
        assert_eq!(ids(&project.client(), "c.top"), [first]);
    }
    project.ok("rollback c.ranked");
    assert_eq!(ids_in_order(&project.client(), "c.ranked"), [1, 2]);
    assert_eq!(project.build("top --only"), "top=built");
    assert_eq!(ids(&project.client(), "c.top"), [1]);
}

#[test]
fn an_output_that_something_else_reordered_is_built_again() {
    let project = editable();
    project.build("whole");
    overwrite(&project.client(), "c.whole", [3, 2, 1]);
    assert_eq!(project.build("whole"), "whole=built");
    assert_eq!(ids_in_order(&project.client(), "c.whole"), [1, 2, 3]);
}

#[test]
fn only_an_order_that_polars_leaves_open_counts_as_unchanged() {
    let client = client();
    let write = |rows: LazyFrame| client.write("t.t", rows, WriteMode::Replace).unwrap().changed;
    let grouped = |ids: [i64; 3]| with_ids(ids).lazy().group_by([col("id")]).agg([len()]);
    assert!(write(grouped([1, 2, 3])));
    assert!(!write(grouped([3, 1, 2]).filter(col("id").gt(lit(0)))));
    write(grouped([1, 2, 3]).sort(["id"], SortMultipleOptions::new()));
    assert!(write(with_ids([3, 1, 2]).lazy().group_by_stable([col("id")]).agg([len()])));
    assert_eq!(ids_in_order(&client, "t.t"), [3, 1, 2]);
}

#[test]
fn the_sign_of_a_zero_is_a_change_however_deep() {
    let zero = || col("zero");
    let nestings =
        [zero(), zero().implode(true), as_struct(vec![zero()]), as_struct(vec![zero()]).implode(true)];
    for (nested, dtype) in
        nestings.iter().flat_map(|nested| [(nested, DataType::Float32), (nested, DataType::Float64)])
    {
        let client = client();
        let changes = [0.0, -0.0, -0.0].map(|zero: f64| {
            let rows =
                df!("zero" => [zero]).unwrap().lazy().cast_all(dtype.clone(), true).select([nested.clone()]);
            client.write("t.t", rows, WriteMode::Replace).unwrap().changed
        });
        assert_eq!(changes, [true, true, false], "{nested} of {dtype}");
    }
}

#[test]
fn a_rollback_takes_back_what_rested_on_an_order() {
    let project = editable();
    for scores in [[10, 20, 30], [30, 20, 10]] {
        score(&project, scores);
        project.build("top");
    }
    project.ok("rollback c.scores --downstream");
    assert_eq!(ids(&project.client(), "c.top"), [1]);
    assert_eq!(project.build("top"), "ranked=fresh top=fresh");
}
