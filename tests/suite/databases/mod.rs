//! Databases as connections, sources and sinks. Every test here needs the drivers that `.ci/run` installs.

mod cookbook;
mod exports;
mod reading;
mod secrets;
mod since;
mod sinks;
mod sync;

use lakeform::prelude::*;

use crate::support::*;

/// Lines in any order.
fn sorted_lines(text: &str) -> Vec<String> {
    let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
    lines.sort();
    lines
}

/// As the second client prints them.
fn rows_in(project: &Project, dataset: &str, columns: &str) -> Vec<String> {
    let rows = project.client().read(dataset).unwrap().select(columns.split(", ")).unwrap();
    let cell = |value: AnyValue| if value.is_null() { String::new() } else { value.str_value().into_owned() };
    let line = |at| Vec::from_iter(rows.get(at).unwrap().into_iter().map(cell)).join("|") + "\n";
    sorted_lines(&(0..rows.height()).map(line).collect::<String>())
}

fn put(project: &Project, rows: PolarsResult<DataFrame>) {
    project.client().write("app.rows", rows.unwrap(), WriteMode::Replace).unwrap();
}
