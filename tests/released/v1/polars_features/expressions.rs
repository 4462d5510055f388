//! The features that add an expression.

use lakeform::chrono::NaiveDate;
use lakeform::polars::lazy::dsl::business_day_count;
use lakeform::polars::series::ops::NullBehavior;
use lakeform::prelude::*;

fn sample() -> DataFrame {
    let days = [1, 2, 5].map(|day| NaiveDate::from_ymd_opt(2024, 2, day));
    let lists = [[Some(1_i64), Some(2)], [Some(2), Some(2)], [None, Some(3)]];
    df!(
        "n" => [1_i64, 3, 3],
        "gap" => [Some(1.0), None, Some(3.0)],
        "s" => ["a1", "b2", "c3"],
        "day" => days,
        "list" => lists.map(|list| Series::new("".into(), list)),
    )
    .unwrap()
}

/// Each case is a feature, an expression over the sample, and its values as text.
#[track_caller]
fn assert_values<const N: usize>(cases: [(&str, Expr, &str); N]) {
    let values = |expr: Expr| -> PolarsResult<String> {
        let frame = sample().lazy().select([expr.cast(DataType::String).alias("x")]).collect()?;
        Ok(frame.column("x")?.str()?.iter().map(|text| text.unwrap_or("null")).collect::<Vec<_>>().join(" "))
    };
    let judge = |(feature, expr, expected): (&str, Expr, &str)| {
        let found = values(expr).unwrap_or_else(|error| error.to_string());
        (found != expected).then(|| format!("{feature}: {found}, not {expected}"))
    };
    let wrong: Vec<String> = cases.into_iter().filter_map(judge).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn numbers() {
    let (n, float) = (|| col("n"), || col("n").cast(DataType::Float64));
    assert_values([
        ("abs", (-n()).abs(), "1 3 3"),
        ("bitwise", n().bitwise_count_ones(), "1 2 2"),
        ("coalesce", coalesce(&[col("gap"), lit(0.0)]), "1.0 0.0 3.0"),
        ("cov", cov(n(), n(), 1).gt(lit(1.3)), "true"),
        ("cutqcut", n().cut(vec![2.0], Some(["low", "high"]), false, false), "low high high"),
        ("is_between", n().is_between(lit(0), lit(2), ClosedInterval::Both), "true false false"),
        ("is_close", float().is_close(lit(1.01), 0.1, 0.0, false), "true false false"),
        ("is_in", n().is_in(col("list"), false), "true false true"),
        ("log", (float() + lit(1.0)).log(lit(2.0)), "1.0 2.0 2.0"),
        ("moment", n().skew(true).lt(lit(0.0)), "true"),
        ("product", n().product(), "9"),
        ("replace", n().replace(lit(3), lit(4)), "1 4 4"),
        ("round_series", (float() / lit(4.0)).round(0, RoundMode::HalfToEven), "0.0 1.0 1.0"),
        ("row_hash", n().hash(1, 2, 3, 4).n_unique(), "2"),
        ("sign", (n() - lit(2)).sign(), "-1 1 1"),
        ("trigonometry", (float() * lit(0.0)).cos(), "1.0 1.0 1.0"),
    ]);
}

#[test]
fn sequences() {
    let n = || col("n");
    let two_rows = RollingOptionsFixedWindow { window_size: 2, min_periods: 1, ..Default::default() };
    let two_days = RollingOptionsDynamicWindow {
        window_size: Duration::parse("2d"),
        min_periods: 1,
        closed_window: ClosedWindow::Right,
        fn_params: None,
    };
    assert_values([
        ("approx_unique", n().approx_n_unique(), "2"),
        ("arg_where", arg_where(n().gt(lit(1))), "1 2"),
        ("cum_agg", n().cum_sum(false), "1 4 7"),
        ("diff", n().diff(lit(1), NullBehavior::Ignore), "null 2 0"),
        ("ewma", n().ewm_mean(EWMOptions { adjust: false, ..Default::default() }), "1.0 2.0 2.5"),
        ("index_of", n().index_of(lit(3)), "1"),
        ("interpolate", col("gap").interpolate(InterpolationMethod::Linear), "1.0 2.0 3.0"),
        ("is_first_distinct", n().is_first_distinct(), "true true false"),
        ("is_last_distinct", n().is_last_distinct(), "true false true"),
        ("is_unique", n().is_unique(), "true false false"),
        ("mode", n().mode(true), "3"),
        ("pct_change", n().pct_change(lit(1)), "null 2.0 0.0"),
        ("random", n().shuffle(Some(1)).sum(), "7"),
        ("range", int_range(lit(0), lit(3), 1, DataType::Int64), "0 1 2"),
        ("rank", n().rank(RankOptions { method: RankMethod::Dense, descending: false }, None), "1 2 2"),
        ("rle", n().rle_id(), "0 1 1"),
        ("rolling_window", n().rolling_sum(two_rows), "1 4 6"),
        ("rolling_window_by", n().rolling_sum_by(col("day"), two_days), "1 4 3"),
        ("search_sorted", n().search_sorted(lit(2), SearchSortedSide::Left, false), "1"),
        ("top_k", n().top_k(lit(1)), "3"),
        ("unique_counts", n().unique_counts(), "1 2"),
    ]);
}

#[test]
fn text() -> PolarsResult<()> {
    let s = || col("s").str();
    let wanted = lit(Series::new("".into(), ["a", "3"])).implode(true);
    assert_values([
        ("binary_encoding", col("s").cast(DataType::Binary).binary().hex_encode(), "6131 6232 6333"),
        ("concat_str", concat_str([col("s"), col("n")], "-", false), "a1-1 b2-3 c3-3"),
        (
            "extract_groups",
            s().extract_groups("(?<letter>[a-z])")?.struct_().field_by_name("letter"),
            "a b c",
        ),
        ("extract_jsonpath", lit(r#"{"a": 5}"#).str().json_path_match(lit("$.a")), "5"),
        ("find_many", s().contains_any(wanted, false), "true false true"),
        ("regex", s().contains(lit("^[ab]"), true), "true true false"),
        ("string_encoding", s().base64_encode(), "YTE= YjI= YzM="),
        ("string_normalize", lit("ﬁ").str().normalize(UnicodeForm::NFKC), "fi"),
        ("string_pad", s().pad_start(lit(3), '0'), "0a1 0b2 0c3"),
        ("string_reverse", s().reverse(), "1a 2b 3c"),
        ("string_to_integer", s().to_integer(lit(16), None, true), "161 178 195"),
        ("strings", s().to_uppercase(), "A1 B2 C3"),
    ]);
    Ok(())
}

#[test]
fn dates() -> PolarsResult<()> {
    let day = || col("day").dt();
    let midnight = col("day").cast(DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)));
    let tokyo = TimeZone::opt_try_new(Some("Asia/Tokyo"))?.unwrap();
    let weekdays = [true, true, true, true, true, false, false];
    let holidays = lit(Series::new_empty("".into(), &DataType::Date)).implode(true);
    assert_values([
        ("business", business_day_count(col("day").min(), col("day"), weekdays, holidays), "0 1 2"),
        ("month_end", day().month_end().max(), "2024-02-29"),
        ("month_start", day().month_start().max(), "2024-02-01"),
        ("offset_by", day().offset_by(lit("1mo")).max(), "2024-03-05"),
        ("temporal", day().weekday(), "4 5 1"),
        ("timezones", midnight.dt().convert_time_zone(tokyo).dt().hour(), "9 9 9"),
    ]);
    Ok(())
}

#[test]
fn lists() {
    let (list, array) = (|| col("list").list(), || col("list").list().to_array(2).arr());
    let names: [PlSmallStr; 2] = ["a".into(), "b".into()];
    assert_values([
        ("array_count", array().count_matches(lit(2_i64)), "1 2 0"),
        ("array_to_struct", array().to_struct(None).struct_().field_by_index(1), "2 2 3"),
        ("list_count", list().count_matches(lit(2_i64)), "1 2 0"),
        ("list_drop_nulls", list().drop_nulls().list().len(), "2 2 1"),
        ("list_eval", list().eval(element() * lit(2)).list().sum(), "6 8 6"),
        ("list_filter", list().eval(element().filter(element().gt(lit(1)))).list().sum(), "2 4 3"),
        ("list_gather", list().gather(col("list"), true).list().sum(), "2 0 0"),
        ("list_sets", list().set_intersection(col("list")).list().len(), "2 1 2"),
        ("list_to_struct", list().to_struct(names.into()).struct_().field_by_name("b"), "2 2 3"),
        ("repeat_by", col("s").repeat_by(col("n")).list().len(), "1 3 3"),
    ]);
}
