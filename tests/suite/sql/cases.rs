//! Queries with DuckDB's recorded rows. `t.sales` is `fixtures/sql/tables/sales.parquet`.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lakeform::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::*;

const TABLES: [&str; 5] = ["t.c", "t.o", "t.sales", "t.shops", "t.stamps"];

/// One without rows must be refused.
#[derive(Deserialize)]
struct Case {
    sql: String,
    #[serde(default)]
    ordered: bool,
    rows: Option<Vec<Vec<Value>>>,
}

/// As the cases have it: dates and times are text, durations are days, and decimals are numbers.
fn recorded(value: AnyValue) -> Value {
    match value {
        AnyValue::Null => Value::Null,
        AnyValue::Boolean(value) => json!(value),
        AnyValue::Duration(count, unit) => {
            let per_second = match unit {
                TimeUnit::Milliseconds => 1e3,
                TimeUnit::Microseconds => 1e6,
                TimeUnit::Nanoseconds => 1e9,
            };
            json!(count as f64 / per_second / 86_400.0)
        }
        AnyValue::Decimal(digits, _, scale) => json!(digits as f64 / 10_f64.powi(scale as i32)),
        number if number.dtype().is_primitive_numeric() => json!(number.extract::<f64>()),
        other => json!(other.str_value()),
    }
}

fn comparable(rows: &[Vec<Value>], ordered: bool) -> Vec<Vec<String>> {
    let text = |value: &Value| match value.as_f64() {
        Some(number) => format!("{:.9e}", number + 0.0),
        // A date plus months stays a date here, where DuckDB gives its midnight.
        None => value.to_string().replace(" 00:00:00\"", "\""),
    };
    let mut rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(text).collect()).collect();
    if !ordered {
        rows.sort();
    }
    rows
}

fn rows_of(frame: &DataFrame) -> Vec<Vec<Value>> {
    let row = |at| frame.columns().iter().map(|column| recorded(column.get(at).unwrap())).collect();
    (0..frame.height()).map(row).collect()
}

#[test]
fn every_case_has_its_recorded_rows_or_is_refused() -> Result<()> {
    #[transform(
        c = Input("t.c"), o = Input("t.o"), sales = Input("t.sales"), shops = Input("t.shops"),
        stamps = Input("t.stamps"), out = Output("t.faults"),
    )]
    fn ask(
        ctx: TransformContext,
        c: TransformInput,
        o: TransformInput,
        sales: TransformInput,
        shops: TransformInput,
        stamps: TransformInput,
        out: TransformOutput,
    ) -> Result<()> {
        let (views, mut faults) = ([c, o, sales, shops, stamps], Vec::new());
        for line in include_str!("../../fixtures/sql/cases.jsonl").lines() {
            let Case { sql, ordered, rows } = serde_json::from_str(line).unwrap();
            let answer = || -> Result<_> {
                let plan = ctx.sql(&sql, TABLES.into_iter().zip(&views))?;
                Ok(comparable(
                    &rows_of(&plan.collect_with_engine(Engine::Streaming)?.unwrap_single()),
                    ordered,
                ))
            };
            let Ok(found) = catch_unwind(AssertUnwindSafe(answer)) else {
                faults.push(format!("{sql}\n  panicked"));
                continue;
            };
            let expected = rows.map(|rows| comparable(&rows, ordered));
            if found.as_ref().ok() != expected.as_ref() {
                faults.push(format!("{sql}\n  found {found:?}\n  expected {expected:?}"));
            }
        }
        out.write_dataframe(df!("fault" => faults)?)
    }

    let client = client();
    for table in TABLES {
        let file =
            File::open(workspace().join(format!("tests/fixtures/sql/tables/{}.parquet", &table[2..])))?;
        client.write(table, ParquetReader::new(file).finish()?, WriteMode::Replace)?;
    }
    ask::run(&client)?;
    let faults = client.read("t.faults")?;
    let faults: Vec<&str> = faults.column("fault")?.str()?.iter().flatten().collect();
    assert!(faults.is_empty(), "{}\n{} cases failed", faults.join("\n"), faults.len());
    Ok(())
}
