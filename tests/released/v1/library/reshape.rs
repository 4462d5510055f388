//! Column scripts and Spark expressions.

use lakeform::Expression;
use lakeform::prelude::*;

use crate::support::*;

#[test]
fn steps_apply_in_order() -> Result<()> {
    let steps = SchemaTransform::new()
        .add_or_replace("total", "round(Price * qty)")
        .add_if_missing("qty", String::from("0"))
        .add_if_missing("region", Expression::from("'none'"))
        .rename("qty", "units")
        .drop("price");
    let (orders, expected) =
        (df!("price" => [1.25], "qty" => [2])?, df!("units" => [2], "total" => [3.0], "region" => ["none"])?);
    assert_frames_equal(steps.apply(orders.clone()), &expected);
    assert_frames_equal(SchemaTransform::parse(&steps.to_script()?)?.apply(orders.lazy()), &expected);

    let with_polars = SchemaTransform::default().add_or_replace("id", col("id") + lit(1));
    assert_frames_equal(with_polars.apply(with_ids(&[1])), with_ids(&[2]));
    assert_eq!(kind(with_polars.to_script()), Some(ErrorKind::Unsupported));
    assert_eq!(kind(SchemaTransform::parse("add,x")), Some(ErrorKind::InvalidArgument));
    Ok(())
}

#[test]
fn the_macro_takes_a_literal_or_a_file() {
    let literal: SchemaTransform =
        schema_transform!("missing,x,``coalesce(id, 0) * 2``\nrename,x,double\ndrop id");
    let file: SchemaTransform = lakeform::schema_transform!(file = "released/v1/inputs/script.csv");
    for steps in [literal, file] {
        assert_frames_equal(steps.apply(with_ids(&[4])), df!("double" => [8_i64]));
    }
}

#[test]
fn a_reformat_sees_only_its_input() {
    let swap = Reformat::new().column("a", "b").column("b", col("a"));
    assert_frames_equal(swap.apply(df!("a" => [1], "b" => [2]).unwrap()), df!("a" => [2], "b" => [1]));
}

#[test]
fn each_family_of_spark_functions_answers() -> Result<()> {
    let frame = df!("n" => [7], "s" => ["a-b"])?;
    let cases = [
        ("pmod(-n, 4)", "1"),
        ("cast('12' as int) + 1", "13"),
        ("CASE WHEN n BETWEEN 1 AND 9 THEN nvl(null, 'in') END", "in"),
        ("pow(n, 2)", "49.0"),
        ("upper(substring_index(s, '-', 1)) || lpad('x', 2, '0')", "A0x"),
        ("regexp_replace(s, '[a-z]', '#')", "#-#"),
        ("date_format(to_date('2024-02-01'), 'dd/MM/yyyy')", "01/02/2024"),
        ("last_day(make_date(2024, 2, n))", "2024-02-29"),
        ("hour(from_utc_timestamp(to_timestamp('2024-01-01 00:00:00'), 'Asia/Tokyo'))", "9"),
        ("md5('')", "d41d8cd98f00b204e9800998ecf8427e"),
        ("left(sha1(''), 8) || left(sha2('', 256), 8)", "da39a3eee3b0c442"),
        ("base64(s)", "YS1i"),
        ("get_json_object('{\"a\": 5}', '$.a')", "5"),
        ("array_join(transform(split(s, '-'), x -> upper(x)), '+')", "A+B"),
        ("row_number() OVER (ORDER BY n)", "1"),
    ];
    for (text, expected) in cases {
        let expr = spark_expr(&format!("cast({text} as string)"), frame.schema())?;
        assert_frames_equal(frame.clone().lazy().select([expr.alias("x")]), df!("x" => [expected]));
    }
    assert_eq!(kind(spark_expr("absent", frame.schema())), Some(ErrorKind::Schema));
    Ok(())
}
