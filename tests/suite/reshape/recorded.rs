//! Every answer that was recorded from Spark, in value and type.

use std::fs::{self, File};

use lakeform::polars::prelude::{AnyValue, DataType, ParquetReader, SerReader, Series};
use lakeform::prelude::*;
use serde_json::{Value, json};

use crate::support::workspace;

pub fn input() -> DataFrame {
    let file = File::open(workspace().join("tests/fixtures/spark/input.parquet")).unwrap();
    ParquetReader::new(file).finish().unwrap()
}

fn cases(file: &str) -> Vec<Value> {
    let text = fs::read_to_string(workspace().join("tests/fixtures/spark").join(file)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn spark_type(dtype: &DataType) -> String {
    match dtype {
        DataType::Null => "void".into(),
        DataType::Boolean => "boolean".into(),
        DataType::Int8 => "tinyint".into(),
        DataType::Int16 => "smallint".into(),
        DataType::Int32 => "int".into(),
        DataType::Int64 => "bigint".into(),
        DataType::Float32 => "float".into(),
        DataType::Float64 => "double".into(),
        DataType::String => "string".into(),
        DataType::Datetime(_, Some(_)) => "timestamp".into(),
        DataType::Datetime(_, None) => "timestamp_ntz".into(),
        DataType::Decimal(precision, scale) => format!("decimal({precision},{scale})"),
        DataType::List(item) => format!("array<{}>", spark_type(item)),
        DataType::Struct(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|field| format!("{}:{}", field.name, spark_type(&field.dtype))).collect();
            format!("struct<{}>", fields.join(","))
        }
        other => other.to_string(),
    }
}

/// A column in the notation of the recordings.
fn values(column: &Series) -> Vec<Value> {
    let column = column.rechunk();
    let fields = column.struct_().map(|structs| structs.fields_as_series()).unwrap_or_default();
    let fields: Vec<_> = fields.iter().map(|field| (field.name().to_string(), values(field))).collect();
    let float = |number: f64| match number {
        f64::INFINITY => json!("Infinity"),
        f64::NEG_INFINITY => json!("-Infinity"),
        _ if number.is_nan() => json!("NaN"),
        _ => json!(number),
    };
    let value = |row: usize| match column.get(row).unwrap() {
        AnyValue::Null => Value::Null,
        AnyValue::Boolean(flag) => json!(flag),
        AnyValue::String(text) => json!(text),
        AnyValue::Binary(bytes) => json!(bytes),
        AnyValue::Float32(number) => float(number.into()),
        AnyValue::Float64(number) => float(number),
        AnyValue::List(items) => json!(values(&items)),
        AnyValue::Struct(..) => fields.iter().map(|(name, all)| (name.clone(), all[row].clone())).collect(),
        AnyValue::Decimal(unscaled, _, scale) => {
            let digits = format!("{:0>1$}", unscaled.unsigned_abs(), scale + 1);
            let (whole, fraction) = digits.split_at(digits.len() - scale);
            let sign = if unscaled < 0 { "-" } else { "" };
            json!(format!("{sign}{whole}.{fraction}").trim_end_matches('.'))
        }
        AnyValue::Datetime(micros, _, zone) => {
            let day = AnyValue::Date(micros.div_euclid(86_400_000_000) as i32);
            let (seconds, micros) =
                (micros.rem_euclid(86_400_000_000) / 1_000_000, micros.rem_euclid(1_000_000));
            let zone = if zone.is_some() { "Z" } else { "" };
            json!(format!(
                "{day}T{:02}:{:02}:{:02}.{micros:06}{zone}",
                seconds / 3600,
                seconds / 60 % 60,
                seconds % 60
            ))
        }
        day @ AnyValue::Date(_) => json!(day.to_string()),
        integer => json!(integer.extract::<i64>().unwrap()),
    };
    (0..column.len()).map(value).collect()
}

/// Java and Rust may round a logarithm or a power to neighbouring doubles.
fn is_same(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len()
                && found.iter().zip(expected).all(|(one, other)| is_same(one, other))
        }
        _ if found.is_f64() && expected.is_f64() => {
            found.as_f64().unwrap().to_bits().abs_diff(expected.as_f64().unwrap().to_bits()) <= 1
        }
        _ => found == expected,
    }
}

fn run(steps: Result<SchemaTransform>, input: &DataFrame) -> Result<DataFrame> {
    Ok(steps?.apply(input.clone())?.collect()?)
}

fn assert_expressions_match(file: &str, at_least: usize) {
    let (input, cases) = (input(), cases(file));
    assert!(cases.len() >= at_least);
    let difference = |case: &Value| {
        let text = case["expr"].as_str().unwrap();
        let result = run(Ok(SchemaTransform::new().add_or_replace("result", text)), &input);
        match (result, &case["error"]) {
            (Err(error), _) if error.to_string().contains("panic") => Some(format!("PANIC {text}: {error}")),
            (Err(error), _)
                if case["refused"].as_str().is_some_and(|name| error.to_string().contains(name)) =>
            {
                None
            }
            (Err(error), Value::Null) => Some(format!("REFUSED {text}: {error}")),
            (Err(_), _) => None,
            (Ok(frame), error) => {
                let column = frame["result"].as_materialized_series();
                let (dtype, found) = (spark_type(column.dtype()), json!(values(column)));
                (case["type"] != dtype || !is_same(&found, &case["values"])).then(|| {
                    let expected = if error.is_null() { &case["values"] } else { error };
                    format!("WRONG {text}\n  ours  {dtype} {found}\n  Spark {} {expected}", case["type"])
                })
            }
        }
    };
    let differences: Vec<String> = cases.iter().filter_map(difference).collect();
    assert!(
        differences.is_empty(),
        "{}\n{} of {} differ",
        differences.join("\n"),
        differences.len(),
        cases.len()
    );
}

#[test]
fn the_sample_expressions_match_spark() {
    assert_expressions_match("expressions.jsonl", 242);
}

#[test]
fn the_further_expressions_match_spark() {
    assert_expressions_match("further.jsonl", 300);
}

#[test]
fn the_sample_scripts_match_spark() {
    let (input, cases) = (input(), cases("scripts.jsonl"));
    assert_eq!(cases.len(), 15);
    for case in cases {
        let script = case["script"].as_str().unwrap();
        let result = run(SchemaTransform::parse(script), &input);
        if !case["error"].is_null() {
            assert!(result.is_err(), "{script}");
            continue;
        }
        let frame = result.unwrap();
        let names: Vec<_> = frame.schema().iter_names().map(ToString::to_string).collect();
        let types: Vec<_> = frame.schema().iter_values().map(spark_type).collect();
        assert_eq!((&json!(names), &json!(types)), (&case["columns"], &case["types"]), "{script}");
        let columns: Vec<_> =
            names.iter().map(|name| values(frame[name.as_str()].as_materialized_series())).collect();
        let rows = (0..frame.height())
            .map(|row| columns.iter().map(|column| column[row].clone()).collect::<Value>());
        assert_eq!(rows.collect::<Value>(), case["rows"], "{script}");

        let rewritten = SchemaTransform::parse(script).unwrap().to_script().unwrap();
        assert!(
            run(SchemaTransform::parse(&rewritten), &input).unwrap().equals_missing(&frame),
            "{rewritten}"
        );
    }
}
