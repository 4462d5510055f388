//! SQL's answers, against DuckDB's.

mod cases;
mod manual;
mod models;
mod plans;

use std::path::Path;
use std::process::Command;
use std::sync::{LazyLock, OnceLock};

use lakeform::prelude::*;

use crate::support::*;

const QUERIES: &str = env!("CARGO_BIN_EXE_queries");

/// A context outlives its run, so one serves every test.
static CONTEXT: LazyLock<TransformContext> = LazyLock::new(|| {
    static KEPT: OnceLock<TransformContext> = OnceLock::new();
    #[transform_df(out = Output("t.unused"))]
    fn keep(ctx: TransformContext) -> DataFrame {
        KEPT.get_or_init(|| ctx);
        with_ids([1])
    }
    keep::run(&client()).unwrap();
    KEPT.get().unwrap().clone()
});

/// Over a table `t` of three rows.
fn answer(query: &str) -> Result<DataFrame> {
    let plan = CONTEXT.sql(query, [("t", df!("n" => [1, 2, 3], "word" => ["1", "b", "c"])?)])?;
    Ok(plan.collect_with_engine(Engine::Streaming)?.unwrap_single())
}

fn value_of(expression: &str) -> String {
    let rows =
        answer(&format!("SELECT {expression}")).unwrap_or_else(|error| panic!("{expression}: {error}"));
    rows.columns()[0].get(0).unwrap().str_value().into_owned()
}

fn script(python: &str, name: &str) -> Command {
    let mut command = Command::new(python_tool(python));
    command.arg(workspace().join("tests/python/sql").join(name));
    command
}

fn write_tpch(folder: &Path) {
    Finished::of(script("../duckdb-iceberg/bin/python", "write_tpch.py").arg(folder).arg("0.01")).succeeded();
}

#[test]
#[ignore = "needs Python"]
fn generated_queries_give_duckdbs_answers() {
    Finished::of(script("python", "compare.py").args(["--program", QUERIES, "--count", "600"])).succeeded();
}

#[test]
#[ignore = "needs Python"]
fn what_the_release_answered_keeps_its_names_types_and_rows() {
    let arguments = ["--program", QUERIES, "--released", "--count", "600"];
    Finished::of(script("python", "compare.py").args(arguments)).succeeded();
}

#[test]
#[ignore = "needs Python"]
fn the_queries_of_tpch_give_duckdbs_answers() {
    let folder = tempfile::tempdir().unwrap();
    write_tpch(folder.path());
    Finished::of(script("python", "check_tpch.py").arg(QUERIES).arg(folder.path())).succeeded();
}

#[test]
fn like_agrees_with_a_plain_matcher_on_every_short_pattern() -> Result<()> {
    fn fits(text: &[u8], pattern: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'%', rest @ ..] => (0..=text.len()).any(|skipped| fits(&text[skipped..], rest)),
            [first, rest @ ..] => {
                text.first().is_some_and(|own| [*own, b'_'].contains(first)) && fits(&text[1..], rest)
            }
        }
    }
    fn words(letters: &str, longest: usize) -> Vec<String> {
        let shorter = if longest == 0 { Vec::new() } else { words(letters, longest - 1) };
        let longer = shorter.iter().flat_map(|word| letters.chars().map(move |last| format!("{word}{last}")));
        longer.chain([String::new()]).collect()
    }
    let (texts, patterns) = (words(".*\n", 3), words("%_.*", 4));
    let values = Vec::from_iter(texts.iter().map(|text| format!("('{text}')"))).join(", ");
    for patterns in patterns.chunks(50) {
        let tests = patterns.iter().enumerate().map(|(at, pattern)| format!("t LIKE '{pattern}' AS p{at}"));
        let rows =
            answer(&format!("SELECT {} FROM (VALUES {values}) AS v(t)", Vec::from_iter(tests).join(", ")))?;
        for (found, pattern) in rows.columns().iter().zip(patterns) {
            let expected = texts.iter().map(|text| Some(fits(text.as_bytes(), pattern.as_bytes())));
            assert_eq!(Vec::from_iter(found.bool()?.iter()), Vec::from_iter(expected), "{pattern}");
        }
    }
    Ok(())
}
