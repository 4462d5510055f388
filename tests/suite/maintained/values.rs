//! The values that are easy to get wrong when rows are taken out.

use super::*;

fn query(rows: LazyFrame, ctx: &TransformContext) -> Result<LazyFrame> {
    let x = || col("x");
    Ok(match ctx.parameter::<String>("query")?.as_str() {
        "totals" => rows.select([
            x().sum().alias("sum"),
            x().mean().alias("mean"),
            x().min().alias("min"),
            x().max(),
            len(),
        ]),
        "extremes" => rows.select([x().min().alias("min"), x().max(), x().count().alias("count")]),
        "divided" => rows.select([
            x() / lit(49.0),
            (x() % lit(49.0)).alias("rest"),
            x().floor_div(lit(49.0)).alias("whole"),
        ]),
        "hours" => rows.select([x().true_div(lit(lakeform::polars::prelude::Scalar::new_duration(
            3_600_000,
            TimeUnit::Milliseconds,
        )))]),
        "one quotient" => rows.select([x().sum().floor_div(lit(49.0))]),
        "key twice" => rows.group_by([x()]).agg([len()]).with_column(x().alias("again")),
        sql => ctx.sql(sql, [("t", rows)])?,
    })
}

#[incremental(auto)]
#[transform_df(rows = Input("v.rows"), out = Output("v.maintained"))]
fn by_changes(rows: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
    query(rows, &ctx)
}

#[transform_df(rows = Input("v.rows"), out = Output("v.whole"))]
fn all_at_once(rows: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
    query(rows, &ctx)
}

/// Takes the values out one at a time, from the first until `left` remain, and compares exactly after each.
fn take_out(query: &str, values: Series, left: usize) {
    let client = Client::temporary().unwrap().with_parameter("query", query).unwrap();
    let count = values.len();
    let rows = with_ids(0..count as i64).hstack(&[values.with_name("x".into()).into()]).unwrap();
    client.write("v.rows", rows, WriteMode::Append).unwrap();
    by_changes::run(&client).unwrap();
    for id in 0..count - left {
        client.delete_where("v.rows", col("id").eq(lit(id as i64))).unwrap();
        assert_eq!(assert_maintained(by_changes::run(&client)).warnings, [""; 0]);
        all_at_once::run(&client).unwrap();
        assert_same(&client.read("v.maintained").unwrap(), &client.read("v.whole").unwrap());
    }
}

fn series<T, P: ?Sized>(values: T) -> Series
where
    Series: NamedFrom<T, P>,
{
    Series::new("x".into(), values)
}

#[test]
fn a_sum_forgets_a_huge_or_infinite_value_that_left() {
    let values = [Some(f64::NAN), Some(f64::INFINITY), Some(1e20), Some(0.5), Some(0.25), None];
    take_out("totals", series(values), 0);
}

#[test]
fn totals_keep_their_types_and_wrap_as_a_full_run_does() {
    take_out("totals", series([i32::MAX, i32::MAX, 5, -7]), 0);
    take_out("totals", series([u32::MAX, 1 << 31, 1]), 0);
    take_out("totals", series([1u64 << 63, 1 << 63, 1 << 62]), 0);
    take_out("totals", series([true, false, true]), 0);
    for dtype in [DataType::Int8, DataType::Float32, DataType::Decimal(10, 2)] {
        take_out("totals", series([100, 100, 2, -4]).cast(&dtype).unwrap(), 1);
    }
}

#[test]
fn an_extreme_that_leaves_is_found_again() {
    take_out("extremes", series([Some("a"), Some("z"), Some("z"), Some(""), None]), 0);
    take_out("extremes", series([9, 1, 5]).cast(&DataType::Date).unwrap(), 0);
    take_out("extremes", series([1.0, f64::NAN, 2.0, f64::NAN]), 0);
}

/// Polars divides one value otherwise than several.
#[test]
fn a_row_that_leaves_alone_is_computed_as_it_was_among_others() {
    take_out("divided", series([49.0, 98.0, 5.0, 3.0, 1.0]), 2);
}

#[test]
fn sql_sums_wide_decimals_and_whole_numbers() {
    let values = series([i64::MAX / 2, 7, 3]);
    take_out("SELECT sum(x) AS total, avg(x) AS mean, count(*) AS n FROM t", values.clone(), 0);
    take_out("SELECT sum(x::DECIMAL(38, 4)) AS total FROM t", values, 0);
}

#[test]
fn durations_and_single_rows_are_divided_as_a_full_run_does() {
    let hours = series([1i64, 2, 3, 4].map(|hours| hours * 3_600_000_000));
    take_out("hours", hours.cast(&DataType::Duration(TimeUnit::Microseconds)).unwrap(), 2);
    take_out("one quotient", series([1.0, 48.0, 1.0]), 2);
}

#[test]
fn a_key_may_be_in_the_output_twice() {
    take_out("key twice", series([7, 7, 7]), 0);
}

#[test]
fn values_that_cancel_leave_no_trace_of_those_that_left() {
    take_out("SELECT sum(x) = 0 AS is_settled FROM t", series([0.1, 0.2, 5.0, -5.0]), 2);
}

#[test]
fn a_group_has_the_zero_that_its_rows_have() {
    take_out("SELECT 1 / x AS inverse, count(*) AS n FROM t GROUP BY x", series([0.0, -0.0]), 1);
}

#[test]
fn no_row_meets_a_scalar_of_another_run() -> Result<()> {
    let query = "SELECT CAST(x - (SELECT min(x) FROM t) AS UINTEGER) AS above FROM t";
    let client = Client::temporary()?.with_parameter("query", query)?;
    client.write("v.rows", df!("x" => [10, 20]), WriteMode::Append)?;
    by_changes::run(&client)?;
    client.write("v.rows", df!("x" => [5]), WriteMode::Append)?;
    assert_maintained(by_changes::run(&client));
    assert_eq!(integers(&sorted(client.read("v.maintained")?, "above"), "above"), [0, 5, 15]);
    Ok(())
}
