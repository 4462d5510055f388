//! `checks = [..]` on inputs and outputs.

use lakeform::CheckOutcome;
use lakeform::prelude::*;

use crate::support::*;

#[transform_df(
    orders = Input("t.orders", checks = [Check::row_count(1..)]),
    customers = Input("t.customers"),
    clean = Output("t.clean", checks = [
        Check::not_null(["id", "status"]),
        Check::unique("id"),
        Check::one_of("status", ["open", "paid"]),
        Check::range("amount", 0.0..100.0),
        Check::pattern("code", "[A-Z]{2}|none"),
        Check::references("customer", "customers", "id"),
        Check::expr(col("amount").neq(lit(13))).named("lucky").warn(),
        Check::expr(col("amount").sum().lt(lit(150))).named("total"),
    ]),
    copy = Output("t.copy"),
)]
fn clean(orders: LazyFrame, _customers: LazyFrame) -> clean::Outputs<LazyFrame> {
    clean::Outputs { clean: orders.clone(), copy: orders }
}

fn good_orders() -> LazyFrame {
    let orders = df!(
        "id" => [1, 2, 3], "status" => ["open", "paid", "paid"], "amount" => [Some(0.0), Some(99.5), None],
        "code" => [Some("FR"), Some("none"), None], "customer" => [Some(7), Some(8), None],
    );
    orders.unwrap().lazy()
}

fn run_on(client: &Client, orders: LazyFrame) -> Result<RunReport> {
    overwrite(client, "t.customers", [7, 8]);
    client.write("t.orders", orders, WriteMode::Replace)?;
    clean::run(client)
}

fn with_first(column: &str, value: Expr) -> LazyFrame {
    good_orders().with_column(when(col("id").eq(lit(1))).then(value).otherwise(col(column)).alias(column))
}

#[test]
pub fn each_rule_catches_its_fault_and_nothing_is_committed() -> Result<()> {
    let client = client();
    let faults = [
        (with_first("status", lit(NULL)), "`not_null(id, status)` is broken by 1 row"),
        (with_first("id", lit(3)), "`unique(id)` is broken by 2 rows"),
        (with_first("status", lit("lost")), "`one_of(status)` is broken by 1 row"),
        (with_first("amount", lit(-0.5)), "-0.5"),
        (with_first("amount", lit(f64::NAN)), "`range(amount, 0.0..100.0)`"),
        (with_first("code", lit("FRA")), "`pattern(code, [A-Z]{2}|none)`"),
        (with_first("customer", lit(9)), "`references(customer -> customers: id)`"),
        (with_first("amount", lit(60.0)), "`total` is false for the table"),
        (good_orders().limit(0), "`t.orders`: the check `row_count(1..)` is broken: the table has 0 rows"),
    ];
    for (orders, phrase) in faults {
        let error = run_on(&client, orders).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::CheckFailed, "{error}");
        assert_mentions(&error.to_string(), &[phrase]);
    }
    assert_fails(client.read("t.copy"), ErrorKind::NotFound, &[]);
    Ok(())
}

#[test]
pub fn nulls_and_bounds_pass_and_a_warning_commits() -> Result<()> {
    let client = client();
    let report = run_on(&client, good_orders())?;
    assert_eq!(report.checks.iter().filter(|check| check.outcome == CheckOutcome::Passed).count(), 9);
    let report = run_on(&client, with_first("amount", lit(13.0)))?;
    let warned: Vec<_> = report.checks.iter().filter(|check| check.outcome != CheckOutcome::Passed).collect();
    assert_eq!((warned.len(), warned[0].check.as_str(), warned[0].failing_rows), (1, "lucky", 1));
    assert_mentions(&report.warnings[0], &["`t.clean`: the check `lucky` is broken by 1 row", "13.0"]);
    assert!(report.outputs[0].changed);
    Ok(())
}

#[test]
fn all_failures_come_at_once() {
    let orders = with_first("code", lit("x")).with_column(lit("lost").alias("status"));
    assert_fails(
        run_on(&client(), orders),
        ErrorKind::CheckFailed,
        &["`one_of(status)` is broken by 3 rows", "`pattern("],
    );
}

fn growing_checks() -> Vec<Check> {
    vec![
        Check::unique("id"),
        Check::row_count(..=4),
        Check::range("id", 0..).warn(),
        Check::references("id", "t.known", "id").warn(),
    ]
}

#[incremental]
#[transform_df(
    events = Input("t.events", checks = [Check::range("id", 0..).warn()]),
    known = Input("t.known"),
    seen = Output("t.seen", checks = growing_checks()),
)]
fn grow(Added(events): Added<LazyFrame>, _known: LazyFrame) -> LazyFrame {
    events
}

#[test]
fn table_rules_span_runs_and_row_rules_read_only_new_rows() -> Result<()> {
    let client = client();
    let failing =
        || Ok::<Vec<u64>, Error>(grow::run(&client)?.checks.iter().map(|check| check.failing_rows).collect());
    append(&client, "t.known", [-1, 1, 2, 3]);
    append(&client, "t.events", [-1, 1]);
    assert_eq!(failing()?, [1, 0, 0, 1, 0]);
    append(&client, "t.events", [2]);
    assert_eq!(failing()?, [0, 0, 0, 0, 0]);
    overwrite(&client, "t.known", [3]);
    assert_eq!(failing()?, [0, 0, 0, 0, 3], "old rows lost their match");
    append(&client, "t.events", [1, 3]);
    assert_fails(
        grow::run(&client),
        ErrorKind::CheckFailed,
        &["`unique(id)` is broken by 2 rows", "the table has 5 rows"],
    );
    assert_eq!(ids(&client, "t.seen"), [-1, 1, 2]);
    Ok(())
}

#[transform_df(
    rows = Input("t.changes"),
    latest = Output("t.latest", mode = upsert, keys = ["id"], checks = [Check::unique("email"), Check::row_count(2..=2)]),
)]
fn merge(rows: LazyFrame) -> LazyFrame {
    rows
}

#[test]
pub fn an_upsert_is_judged_without_the_rows_that_it_replaces() -> Result<()> {
    let client = client();
    let attempt =
        |rows| client.write("t.changes", rows, WriteMode::Replace).and_then(|_| merge::run(&client));
    attempt(df!("id" => [1, 2], "email" => ["a", "b"]))?;
    attempt(df!("id" => [1], "email" => ["a"]))?;
    assert_fails(attempt(df!("id" => [1], "email" => ["b"])), ErrorKind::CheckFailed, &["`unique(email)`"]);
    Ok(())
}
