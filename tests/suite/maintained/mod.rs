//! `#[incremental(auto)]`.

mod column_lineage;
mod commands;
mod large;
mod paths;
mod random_histories;
mod random_plans;
mod values;

use lakeform::prelude::*;

use crate::support::*;

fn pairs(rows: impl IntoIterator<Item = (i64, i64)>) -> DataFrame {
    let (ids, values): (Vec<i64>, Vec<i64>) = rows.into_iter().unzip();
    df!("id" => ids, "v" => values).unwrap()
}

fn pairs_of(client: &Client, dataset: &str) -> Vec<(i64, i64)> {
    let rows = client.read(dataset).unwrap();
    let mut pairs: Vec<_> = integers(&rows, "id").into_iter().zip(integers(&rows, "v")).collect();
    pairs.sort_unstable();
    pairs
}

#[track_caller]
fn assert_maintained(report: Result<RunReport>) -> RunReport {
    let report = report.unwrap();
    assert!(report.is_incremental && report.reason.ends_with("; maintained"), "{}", report.reason);
    report
}

#[track_caller]
fn assert_in_full(report: Result<RunReport>, phrases: &[&str]) {
    let report = report.unwrap();
    assert!(!report.is_incremental, "{}", report.reason);
    assert_mentions(&report.reason, phrases);
}
