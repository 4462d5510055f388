//! A column of a random query changes only if one of the columns that its lineage names does.

use std::collections::BTreeSet;
use std::process::Command;

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use serde_json::Value;

use super::random_plans::{COLUMNS, Generator};
use crate::support::*;

const INPUTS: [&str; 3] = ["l.a", "l.b", "l.c"];

#[transform_df(a = Input("l.a"), b = Input("l.b"), c = Input("l.c"), out = Output("l.out"))]
fn traced(a: LazyFrame, b: LazyFrame, c: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
    Ok(Generator::new(ctx.parameter("seed")?, vec![a, b, c], &ctx).outputs().0.plan)
}

fn random_column(random: &mut TestRng, (name, dtype): (&str, DataType)) -> Column {
    Column::new(name.into(), Vec::from_iter((0..12).map(|_| random.random_range(0..5i64))))
        .cast(&dtype)
        .unwrap()
}

/// Its values, in no order and without the last digits of a sum.
fn bag(rows: &DataFrame, name: &str) -> Vec<String> {
    let value = |value: AnyValue| {
        if let AnyValue::Float64(number) = value { format!("{number:.6}") } else { value.to_string() }
    };
    let mut values = Vec::from_iter(rows[name].as_materialized_series().rechunk().iter().map(value));
    values.sort();
    values
}

/// The events' settings are variables, so it runs in a process of its own.
#[test]
fn what_lineage_does_not_name_has_no_effect() {
    let Some(events) = std::env::var_os("OPENLINEAGE__TRANSPORT__LOG_FILE_PATH") else {
        let (home, mut suite) = (Project::bare(), Command::new(std::env::current_exe().unwrap()));
        suite
            .args(["--nocapture", "what_lineage_does_not_name_has_no_effect"])
            .env("OPENLINEAGE__TRANSPORT__LOG_FILE_PATH", home.path("events"));
        suite
            .envs([("OPENLINEAGE__TRANSPORT__TYPE", "file"), ("OPENLINEAGE__TRANSPORT__APPEND", "true")])
            .env("HOME", home.path(""));
        return assert_mentions(&Finished::of(&mut suite).succeeded(), &["1 passed"]);
    };
    let (mut seeds, mut known, mut named) = (0u64.., 0, 0);
    for_seeds(25, |random| {
        let project = Project::bare();
        let client = project.client().with_parameter("seed", seeds.next().unwrap()).unwrap();
        let run = |inputs: &[Vec<Column>; 3]| {
            for (dataset, columns) in INPUTS.iter().zip(inputs) {
                client
                    .write(dataset, DataFrame::new(12, columns.clone()).unwrap(), WriteMode::Replace)
                    .unwrap();
            }
            traced::run(&client).and_then(|_| client.read("l.out")).unwrap()
        };
        let inputs = INPUTS.map(|_| Vec::from(COLUMNS.map(|column| random_column(random, column))));
        let before = run(&inputs);
        let event: Value =
            serde_json::from_str(std::fs::read_to_string(&events).unwrap().lines().last().unwrap()).unwrap();
        let lineage = &event["outputs"][0]["facets"]["columnLineage"];
        for (name, column) in lineage["fields"].as_object().unwrap() {
            let fields = [&column["inputFields"], &lineage["dataset"]]
                .into_iter()
                .flat_map(|fields| fields.as_array().unwrap());
            let sources = BTreeSet::from_iter(
                fields.map(|field| (field["name"].as_str().unwrap(), field["field"].as_str().unwrap())),
            );
            let mut others = inputs.clone();
            for (dataset, columns) in INPUTS.into_iter().zip(&mut others) {
                for (values, column) in columns
                    .iter_mut()
                    .zip(COLUMNS)
                    .filter(|(_, (name, _))| !sources.contains(&(dataset, name)))
                {
                    *values = random_column(random, column);
                }
            }
            assert_eq!(bag(&run(&others), name), bag(&before, name), "`{name}` has more than {sources:?}");
            (known, named) = (known + 1, named + sources.len());
        }
        std::fs::remove_file(&events).unwrap();
    });
    let columns = seeds.next().unwrap() as usize * COLUMNS.len();
    assert!(
        known * 10 >= columns * 9 && named < known * 6,
        "{known} of {columns} columns are known, with {named} sources"
    );
}
