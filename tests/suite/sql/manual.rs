//! What docs/sql.md says, and the values that once came out wrong.

use lakeform::prelude::*;

use super::{answer, value_of};
use crate::support::*;

/// The cells of the first table under a heading.
fn table_under(heading: &str) -> Vec<Vec<&'static str>> {
    let (_, section) = include_str!("../../../docs/sql.md").split_once(heading).unwrap();
    let rows =
        section.lines().skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|'));
    rows.skip(2).map(|row| row.trim_matches(['|', ' ']).split(" | ").collect()).collect()
}

#[test]
fn each_choice_is_as_its_example_says() {
    let choices = table_under("## Choices");
    assert!(choices.len() > 20);
    for row in choices {
        assert_eq!(value_of(row[1].trim_matches('`')), row[2].trim_matches('`'), "{}", row[0]);
    }
}

#[test]
fn each_listed_function_is_known() {
    let rows = table_under("## Functions");
    let names: Vec<&str> = rows.iter().flat_map(|row| row[1].split('`').skip(1).step_by(2)).collect();
    assert!(names.len() > 250);
    for name in names.into_iter().filter(|name| !name.contains([' ', '.'])) {
        let problem =
            answer(&format!("SELECT {name}()")).err().map(|error| error.to_string()).unwrap_or_default();
        assert!(
            !problem.contains("is not supported") || ["position", "extract"].contains(&name),
            "{name}: {problem}"
        );
    }
    assert_fails(answer("SELECT uper('a')"), ErrorKind::Query, &["`uper` is not supported", "`upper`"]);
}

#[test]
fn a_refusal_names_the_form_and_its_place() {
    let refusals: [(&str, &[&str]); 14] = [
        ("SELECT n,\n  random() FROM t", &["line 2, column 3", "`random`"]),
        ("SELECT n FROM t TABLESAMPLE (10 PERCENT)", &["line 1, column 15", "TABLESAMPLE"]),
        (
            "WITH RECURSIVE r AS (SELECT 1 UNION SELECT * FROM r) SELECT * FROM r",
            &["column 51", "WITH RECURSIVE r"],
        ),
        ("SELECT word, count(*) FROM t GROUP BY n", &["`word` must be in `GROUP BY`"]),
        ("SELECT n FROM t WHERE sum(n) > 1", &["column 23", "an aggregate cannot be used in `WHERE`"]),
        ("SELECT n FROM t WHERE rank() OVER () = 1", &["a window function cannot be used in `WHERE`"]),
        ("SELECT n FROM t a, t b", &["`n` is ambiguous; write `a.n` or `b.n`"]),
        ("SELECT (SELECT sum(a.n)) FROM t a", &["only the outer query's columns"]),
        ("SELECT lower(n) FROM t", &["column 8", "`lower`: it needs text where it was given int"]),
        ("SELECT INTERVAL '1' MONTH", &["months"]),
        ("SELECT n = 1 XOR n = 2 FROM t", &["in brackets"]),
        ("SELECT json_extract_string(word, '$.a[-1]') FROM t", &["the path `$.a[-1]`"]),
        ("SELECT sum(n) OVER (ORDER BY n RANGE ~1 PRECEDING) FROM t", &["not negative"]),
        ("SELECT 1 UNION SELECT 1, 2", &["1 column and another 2"]),
    ];
    for (query, phrases) in refusals {
        assert_fails(answer(query), ErrorKind::Query, phrases);
    }
    assert_fails(answer("SELECT wrod FROM t"), ErrorKind::Schema, &["column 8", "did you mean `word`"]);
}

#[test]
fn what_does_not_fit_is_an_error() {
    let widest = "99999999999999999999999999999999999999::DECIMAL(38, 0)";
    for (query, phrase) in [
        ("SELECT n * 2147483647 FROM t", "overflows int"),
        ("SELECT sum(n + 2147483640) FROM t", "overflows int; cast it to bigint"),
        (&format!("SELECT sum({widest}) FROM t"), "overflow"),
        ("SELECT pow(n, 40) FROM t", "overflows"),
        ("SELECT DATE '2024-01-01' + INTERVAL (n * 1000000) YEAR FROM t", "out of the supported range"),
        ("SELECT lpad(word, 2000000000, 'x') FROM t", "256 MiB"),
        ("SELECT (SELECT n FROM t)", "several rows"),
    ] {
        assert_mentions(&answer(query).unwrap_err().to_string(), &[phrase]);
    }
}

#[test]
fn what_is_easily_got_wrong_is_right() {
    for (expression, expected) in [
        ("0.06 + 0.01 = 0.07", "true"),
        ("(SELECT count(*) FROM t WHERE n / 10 = 0.3)", "1"),
        ("(SELECT count(*) FROM t WHERE n IS DISTINCT FROM 1 AND word = '1')", "0"),
        ("(SELECT count(*) FROM t, (SELECT max(n) FROM t))", "3"),
        ("(SELECT count(s) FROM (SELECT CASE WHEN n > 1 THEN {'a': n} END AS s FROM t), t)", "6"),
        ("(SELECT count(*) FROM (SELECT n FROM t ORDER BY n LIMIT 2000000000))", "3"),
        ("(SELECT max(x) FROM (VALUES ('NaN'::DOUBLE), (1)) v(x))", "NaN"),
        ("(SELECT avg(x) FROM (VALUES (9223372036854775807), (3), (-9223372036854775807)) v(x))", "1.0"),
        ("(SELECT last(n ORDER BY word) FILTER (WHERE n < 3) FROM t GROUP BY true)", "2"),
        ("(SELECT sum(word::INT) FROM (SELECT * FROM t WHERE n = 1) WHERE word::INT > 0)", "1"),
        ("(SELECT sum(CASE WHEN n = 1 THEN word::INT END) FROM t)", "1"),
        ("floor(log10(1000))", "3.0"),
        ("-7 // 2", "-3"),
        ("60 * 60 * 24 * 365 * 1000", "31536000000"),
        ("(SELECT count(b) FROM (SELECT b FROM (SELECT n AS a, n AS b FROM t) GROUP BY ROLLUP (a, b)))", "3"),
        ("(SELECT count(*) FROM t GROUP BY (n > 1 AND n < 3) HAVING n > 1 AND n < 3)", "1"),
        ("(SELECT count(*) FROM (VALUES (NULL::BOOL), (true)) v(f) WHERE (f AND NOT f) IS NULL)", "1"),
        (
            "(WITH c AS (SELECT * FROM t WHERE TRY_CAST(word AS INT) IS NOT NULL) SELECT n FROM c WHERE word::INT > 0)",
            "1",
        ),
        (
            "(SELECT (SELECT max(t.word::INT + n) FROM t u) FROM t JOIN (SELECT '1' AS one) ON word = one)",
            "4",
        ),
        (
            "(SELECT last_value(nullif(n, 3) IGNORE NULLS) OVER (ORDER BY n) FROM t ORDER BY n DESC LIMIT 1)",
            "2",
        ),
        (
            "(SELECT quantile_disc(a.n * 5 + b.n, 0.28) FROM (VALUES (0), (1), (2), (3), (4)) a(n), (VALUES (1), (2), (3), (4), (5)) b(n))",
            "7.0",
        ),
        ("(SELECT round(avg(n), 2) FROM (SELECT 2 AS two, n FROM t) GROUP BY 1 + 1)", "2.0"),
        ("ceil(9.5) + round(99.99, 1)", "110.0"),
        ("1_000 * (1 + 0.5) ^ 2", "2250.0"),
        ("pow(10, 10)", "10000000000"),
        ("'Q' || 1 + 2", "Q3"),
        (r#"'{"k": "v"}' ->> 'k' = 'v'"#, "true"),
        ("({'a': 1, 'b': 2}::STRUCT<b INT, a INT>).b", "2"),
        ("strftime(TIME '10:11', '%Y %H')", "1970 10"),
        ("hour(TIME '23:59:59') + minute(TIME '23:59:59') + second(TIME '23:59:59')", "141"),
    ] {
        assert_eq!(value_of(expression), expected, "{expression}");
    }
}

#[test]
fn a_query_that_doubles_at_each_step_is_refused_at_once() {
    let tables: Vec<String> =
        (1..40).map(|at| format!("t{at} AS (FROM t{0} UNION ALL FROM t{0})", at - 1)).collect();
    let query = format!("WITH t0 AS (FROM t), {} FROM t39", tables.join(", "));
    assert_fails(answer(&query), ErrorKind::InvalidArgument, &["2000 times"]);
    let aliases: Vec<String> = (1..40).map(|at| format!("a{0} + a{0} AS a{at}", at - 1)).collect();
    let query = format!("SELECT n AS a0, {} FROM t", aliases.join(", "));
    assert_fails(answer(&query), ErrorKind::InvalidArgument, &["200000 parts"]);
}

#[test]
fn a_sum_of_sums_is_shown_in_64_bits() {
    let rows = answer("SELECT sum(s) FROM (SELECT sum(n::BIGINT) AS s FROM t)").unwrap();
    assert_eq!(rows.dtypes(), [DataType::Int64]);
}
