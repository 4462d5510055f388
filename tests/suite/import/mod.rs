//! Files in and out.

mod cases;
mod csv;
mod dialects;
mod exports;
mod folders;
mod foreign;
mod formats;
mod loading;
mod other_lakes;
mod properties;
mod real_data;
mod saved;
mod urls;
mod workbooks;

use std::io::Write;

use lakeform::prelude::*;

use crate::support::*;

#[track_caller]
fn import(content: impl AsRef<[u8]>) -> DataFrame {
    import_as("in.csv", content, "").0
}

/// The table, and what was said about it.
#[track_caller]
fn import_as(name: &str, content: impl AsRef<[u8]>, options: &str) -> (DataFrame, String) {
    let project = Project::new();
    project.write(name, content);
    let finished = project.run(&format!("import t.t {name} {options}"));
    let said = finished.stderr.clone();
    finished.succeeded();
    (project.client().read("t.t").unwrap(), said)
}

#[track_caller]
fn assert_refused(name: &str, content: impl AsRef<[u8]>, phrases: &[&str]) {
    let project = Project::new();
    project.write(name, content);
    project.run(&format!("import t.t {name}")).failed(1, phrases);
    assert_fails(project.client().read("t.t"), ErrorKind::NotFound, &[]);
}

/// Reads bytes through the public reader, with no process.
fn read_table(name: &str, content: impl AsRef<[u8]>, options: &ReadOptions) -> Result<DataFrame> {
    let client = Client::temporary()?;
    client.write_files("t.files", [(name, content)], WriteMode::Replace)?;
    client.view("t.files")?.filesystem().read_table(name, options)
}

/// Runs a script of `tests/python` in the project's folder, and returns what it printed.
#[track_caller]
fn python(project: &Project, script: &str, arguments: &[&str]) -> String {
    let mut command = std::process::Command::new(python_tool("python"));
    command.arg(workspace().join("tests/python").join(script)).args(arguments);
    Finished::of(command.current_dir(project.path(""))).succeeded()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}
