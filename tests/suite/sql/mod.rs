//! SQL's answers, against DuckDB's.

mod cases;
mod models;

use std::path::Path;
use std::process::Command;

use crate::support::*;

const QUERIES: &str = env!("CARGO_BIN_EXE_queries");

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
