//! What a query's plan must be like, whatever its rows.

use lakeform::prelude::*;

use super::{CONTEXT, answer};
use crate::support::*;

/// Over `big`, `mid` and `tiny`, which are in a lake.
fn explained(query: &'static str) -> String {
    let client = client();
    for (name, rows) in [("big", 1000), ("mid", 100), ("tiny", 2)] {
        let columns = ["key", "other", "unread"]
            .map(|column| Column::new(format!("{name}_{column}").into(), Vec::from_iter(0..rows)));
        client
            .write(
                &format!("t.{name}"),
                DataFrame::new_infer_height(columns.into()).unwrap(),
                WriteMode::Append,
            )
            .unwrap();
    }

    #[transform(big = Input("t.big"), mid = Input("t.mid"), tiny = Input("t.tiny"), out = Output("t.plan"))]
    fn explain(
        ctx: TransformContext,
        big: TransformInput,
        mid: TransformInput,
        tiny: TransformInput,
        out: TransformOutput,
    ) -> Result<()> {
        let plan =
            ctx.sql(&ctx.parameter::<String>("query")?, [("big", big), ("mid", mid), ("tiny", tiny)])?;
        out.write_dataframe(df!("plan" => [plan.explain(true)?])?)
    }
    explain::run(&client.with_parameter("query", query).unwrap()).unwrap();
    client.read("t.plan").unwrap().column("plan").unwrap().str().unwrap().get(0).unwrap().to_owned()
}

#[test]
fn filters_and_selections_reach_the_scans() {
    let plan = explained(
        "WITH b AS (SELECT * FROM big) SELECT big_key FROM b LEFT JOIN mid ON big_key = mid_key AND mid_other < 5 \
         WHERE big_other BETWEEN 7 AND 3 + 6",
    );
    assert_eq!(plan.matches("PROJECT 2/3 COLUMNS").count(), 2, "{plan}");
    let selections: Vec<&str> = plan.lines().filter(|line| line.contains("SELECTION")).collect();
    assert_mentions(&selections.join("\n"), &["big_other", "9", "mid_other"]);
}

#[test]
fn the_join_that_keeps_fewest_rows_comes_first_and_none_is_a_cross_join() {
    let plan =
        explained("SELECT count(*) FROM big, tiny, mid WHERE big_key = mid_key AND mid_other = tiny_key");
    assert!(!plan.contains("CROSS") && !plan.contains("NESTED LOOP"), "{plan}");
    let outermost = plan.lines().find(|line| line.contains("LEFT PLAN ON")).unwrap();
    assert!(outermost.contains("big_key"), "{plan}");
}

#[test]
fn the_present_is_the_builds() {
    let (answer, now) = (answer("SELECT now() AS at").unwrap(), CONTEXT.now());
    assert_eq!(
        answer.column("at").unwrap().datetime().unwrap().physical().get(0),
        Some(now.timestamp_micros())
    );
}

#[test]
fn many_subqueries_and_outer_joins_do_not_double_the_plan() {
    let each = |part: &dyn Fn(usize) -> String| (1..=20).map(part).collect::<String>();
    let counts = each(&|at| format!(" + (SELECT count(*) FROM t u WHERE u.n = t.n AND u.n < {at})"));
    let tests = each(&|at| format!(" + (n + {at} IN (SELECT n FROM t))::INT"));
    let joins =
        each(&|at| format!(" LEFT JOIN t t{at} ON t{at}.n % 2 = t{0}.n % 2 AND t{at}.n >= t{0}.n", at - 1));
    for (query, expected) in [
        (format!("SELECT 0{counts} AS x FROM t WHERE word = 'b'"), 18),
        (format!("SELECT 0{tests} AS x FROM t WHERE n = 1"), 2),
        (format!("SELECT count(t20.n) AS x FROM t t0{joins}"), 23),
    ] {
        assert_eq!(integers(&answer(&query).unwrap(), "x"), [expected], "{query}");
    }
}

#[test]
fn a_literal_compared_with_a_constant_column_keeps_every_row() {
    for (operator, holds) in COMPARISONS {
        for literal in 1..=3 {
            let query = format!(
                "SELECT CASE WHEN {literal} {operator} two THEN 1 ELSE 0 END IN (1, 5) AS x \
                 FROM (SELECT n, 2 AS two FROM t)"
            );
            assert_same(&answer(&query).unwrap(), &df!("x" => [holds(&literal, &2); 3]).unwrap());
        }
    }
}
