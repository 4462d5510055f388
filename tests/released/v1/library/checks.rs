//! Each `Check`, kept and broken.

use lakeform::prelude::*;
use lakeform::{CheckOutcome, CheckReport};

use crate::support::*;

fn every_check() -> [Check; 8] {
    [
        Check::not_null(["id", "code"]),
        Check::unique("id"),
        Check::one_of("code", ["DE", "FR"]),
        Check::range("id", 1..=2),
        Check::pattern("code", "[A-Z]{2}"),
        Check::references("id", "known", ["id"]),
        Check::row_count(..3),
        Check::expr(col("id").lt(lit(9))).named("below nine"),
    ]
}

#[transform_df(
    rows = Input("t.in"),
    known = Input("t.known"),
    out = Output("t.out", checks = every_check().map(Check::warn)),
)]
fn warning(rows: LazyFrame, _known: LazyFrame) -> LazyFrame {
    rows
}

#[transform_df(rows = Input("t.in", checks = [Check::unique("id")]), out = Output("t.strict"))]
fn strict(rows: LazyFrame) -> LazyFrame {
    rows
}

#[test]
fn each_check_counts_the_rows_that_break_it() -> Result<()> {
    let client = Client::temporary()?;
    let found = || -> Result<Vec<(CheckOutcome, u64)>> {
        Ok(warning::run(&client)?.checks.iter().map(|check| (check.outcome, check.failing_rows)).collect())
    };
    append(&client, "t.known", &[1, 2]);
    client.write("t.in", df!("id" => [1_i64, 2], "code" => ["DE", "FR"]), WriteMode::Append)?;
    assert_eq!(found()?, [(CheckOutcome::Passed, 0); 8]);
    assert_eq!(strict::run(&client)?.checks[0].dataset, "t.in");

    client.write("t.in", df!("id" => [2_i64, 9], "code" => [None, Some("x")]), WriteMode::Append)?;
    assert_eq!(found()?, [1, 2, 1, 1, 1, 1, 0, 1].map(|rows| (CheckOutcome::Warned, rows)));
    assert_eq!(kind(strict::run(&client)), Some(ErrorKind::CheckFailed));
    assert_eq!(ids(&client, "t.strict"), [1, 2]);
    Ok(())
}

#[test]
fn a_report_is_read_back_from_json() {
    let written = json!({ "dataset": "t.t", "check": "mine", "outcome": "failed", "failing_rows": 3 });
    let report: CheckReport = serde_json::from_value(written.clone()).unwrap();
    assert_has(&json!(report), written);
    let CheckReport { dataset, check, outcome, failing_rows, .. } = report;
    let fields: (String, String, CheckOutcome, u64) = (dataset, check, outcome, failing_rows);
    assert_eq!(fields, ("t.t".into(), "mine".into(), CheckOutcome::Failed, 3));
    assert_eq!(json!([CheckOutcome::Passed, CheckOutcome::Warned]), json!(["passed", "warned"]));
    assert_eq!(Check::unique("id").named("mine").to_string(), "mine");
}
