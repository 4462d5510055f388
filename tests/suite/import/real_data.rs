//! Files that other programs wrote.

use std::process::Command;

use crate::support::*;

#[test]
#[ignore = "needs ../shared"]
fn the_flights_files_get_their_types_with_no_options() {
    let files = [
        ("airlines.csv", 16, "str str"),
        ("airports.csv", 1458, "str str f64 f64 i64 i64 str str"),
        ("planes.csv", 3322, "str i64 str str str i64 i64 i64 str"),
        ("weather.csv", 26_115, "str i64 i64 i64 i64 f64 f64 f64 i64 f64 f64 f64 f64 f64 datetime[μs, UTC]"),
        (
            "flights.csv.gz",
            336_776,
            "i64 i64 i64 i64 i64 i64 i64 i64 i64 str i64 str str str i64 i64 i64 i64 datetime[μs, UTC]",
        ),
    ];
    let project = Project::new();
    for (name, rows, types) in files {
        project.ok(&format!(
            "import t.t {} --mode replace",
            workspace().join("../shared/data/nycflights13").join(name).display()
        ));
        let frame = project.client().read("t.t").unwrap();
        let found: Vec<String> = frame.dtypes().iter().map(ToString::to_string).collect();
        assert_eq!((frame.height(), found.join(" ").as_str()), (rows, types), "{name}");
    }
}

#[test]
#[ignore = "needs ../shared and Python"]
fn parquet_comes_back_with_the_values_that_pyarrow_reads() {
    let files = files_under(&workspace().join("../shared/data/parquet"));
    assert!(!files.is_empty());
    for file in files {
        let project = Project::new();
        project.ok(&format!("import t.t {}", file.display()));
        project.ok("export t.t out.parquet");
        let script = workspace().join("tests/python/same_values.py");
        Finished::of(Command::new(python_tool("python")).args([script, file, project.path("out.parquet")]))
            .succeeded();
    }
}
