//! Delta and Iceberg tables that `deltalake` and PyIceberg write.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use lakeform::prelude::*;
use proptest::prelude::RngExt;

use crate::support::*;

/// Calls `after` with each step, the version that it made, and the rows that the table should then have.
fn change_table(
    project: &Project,
    kind: &str,
    seed: u32,
    steps: &[&str],
    mut after: impl FnMut(&str, &str, DataFrame),
) {
    let mut writer = Command::new(python_tool("python"));
    writer
        .arg(workspace().join("tests/python/other_lakes.py"))
        .arg(kind)
        .arg(project.path("table"))
        .arg(seed.to_string())
        .args(steps);
    let mut writer = writer.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut versions = BufReader::new(writer.stdout.take().unwrap()).lines();
    for (number, step) in steps.iter().enumerate() {
        let version = versions.next().unwrap().unwrap();
        let expected = std::fs::File::open(project.path(&format!("table-{number}.parquet"))).unwrap();
        after(step, &version, ParquetReader::new(expected).finish().unwrap());
        writeln!(writer.stdin.as_ref().unwrap()).unwrap();
    }
    assert!(writer.wait().unwrap().success());
}

#[track_caller]
fn assert_holds(project: &Project, dataset: &str, expected: &DataFrame) {
    assert_same(&sorted(project.client().read(dataset).unwrap(), "id"), expected);
}

#[test]
#[ignore = "needs deltalake and PyIceberg"]
fn each_import_brings_only_the_difference_and_any_version_can_be_read() {
    for kind in ["delta", "iceberg"] {
        for_seeds(1, |random| {
            let project = Project::running(env!("CARGO_BIN_EXE_connected"));
            project.write(
                "lakeform.toml",
                "[connections]\n\"app.db\" = \".\"\n[sources.\"app.rows\"]\nfrom = \"table\"",
            );
            let mut steps = vec!["append", "append"];
            steps.extend((0..4).map(|_| ["append", "delete", "compact"][random.random_range(0..3)]));
            steps.extend(["delete", "compact", "append", "mask", "rename"]);
            let (mut states, mut held) = (Vec::new(), 0);
            change_table(&project, kind, random.random(), &steps, |step, version, expected| {
                let report = project.json("import t.t table");
                assert_holds(&project, "t.t", &expected);
                let change = (
                    report["rows_written"].as_u64().unwrap() as usize,
                    report["rows_removed"].as_u64().unwrap(),
                );
                match step {
                    "append" => assert_eq!(change, (expected.height() - held, 0)),
                    "delete" | "mask" => assert_eq!(change, (0, 3)),
                    "compact" => assert_eq!(report["changed"], false),
                    _ => {}
                }
                assert_eq!(project.json("import t.t table")["changed"], false);
                held = expected.height();
                if states.len() < 2 {
                    project.ok("build added");
                    assert_eq!(ids(&project.client(), "app.added"), integers(&expected, "id"));
                }
                states.push((version.to_owned(), expected));
            });
            for (version, expected) in states[..states.len() - 1].iter().rev().step_by(3) {
                project.ok(&format!("import t.t table --version {version}"));
                assert_holds(&project, "t.t", expected);
            }
            let (version, expected) = &states[1];
            project.ok(&format!(
                "build copy --param table=table --param version={version} --param columns=id,day"
            ));
            assert_holds(&project, "app.copy", &expected.select(["id", "day"]).unwrap());
            project.run("import t.t table --version 999").failed(1, &["999"]);

            // A copy of the folder is read, and not the files that its metadata names.
            std::fs::rename(project.path("table"), project.path("moved #1")).unwrap();
            Finished::of(&mut project.command(&["import", "t.moved", "moved #1"])).succeeded();
            assert_holds(&project, "t.moved", &states.last().unwrap().1);
        });
    }
}

#[test]
#[ignore = "needs deltalake and PyIceberg"]
fn only_the_files_that_differ_are_read_unless_the_copy_or_the_past_is_gone() {
    for kind in ["delta", "iceberg"] {
        let (project, mut step) = (Project::new(), 0);
        let data_files = || {
            Vec::from_iter(
                files_under(&project.path("table"))
                    .into_iter()
                    .filter(|file| file.to_string_lossy().contains("region=")),
            )
        };
        let hide = |files: &[std::path::PathBuf], from: &str, to: &str| {
            files
                .iter()
                .for_each(|file| _ = std::fs::rename(file.with_extension(from), file.with_extension(to)));
        };
        let mut known = Vec::new();
        change_table(
            &project,
            kind,
            1,
            &["append", "append", "append", "compact", "append"],
            |_, _, expected| {
                step += 1;
                match step {
                    2 => hide(&known, "parquet", "hidden"),
                    3 => _ = project.client().delete_where("t.t", col("id").lt(lit(2))).unwrap(),
                    // As the owner's vacuum would.
                    4 if kind == "iceberg" => hide(&known, "parquet", "hidden"),
                    5 => _ = project.ok("rollback t.t --to 1"),
                    _ => {}
                }
                project.ok("import t.t table --mode replace");
                assert_holds(&project, "t.t", &expected);
                hide(&known, "hidden", "parquet");
                known = data_files();
            },
        );
    }
}

#[test]
#[ignore = "needs deltalake"]
fn columns_that_are_stored_under_other_names() {
    let project = Project::new();
    change_table(&project, "mapped", 1, &["append", "append"], |_, _, expected| {
        project.ok("import t.t table");
        assert_holds(&project, "t.t", &expected);
    });
}

#[test]
#[ignore = "needs deltalake and PyIceberg"]
fn what_is_not_understood_is_refused_by_name() {
    let project = Project::new();
    change_table(&project, "delta", 1, &["append", "unknown"], |_, _, _| {});
    project.run("import t.t table").failed(1, &["timeTravelToMars"]);

    let (project, mut last) = (Project::new(), DataFrame::empty());
    change_table(&project, "iceberg", 1, &["append"], |_, _, expected| last = expected);
    let files = files_under(&project.path("table/metadata"));
    let latest = files.iter().rfind(|file| file.to_string_lossy().ends_with(".metadata.json")).unwrap();
    let text = std::fs::read_to_string(latest).unwrap();
    project.write(
        "table/metadata/00002-rival.metadata.json",
        text.replace("\"format-version\":2", "\"format-version\":4"),
    );
    project.run("import t.t table").failed(1, &["could be any of", "00002-rival"]);
    project.run("import t.t table/metadata/00002-rival.metadata.json").failed(1, &["format version 4"]);
    project.ok(&format!("import t.t {}", latest.display()));
    assert_holds(&project, "t.t", &last);
}

#[test]
#[ignore = "needs PyIceberg"]
fn a_file_whose_columns_would_be_mixed_up_is_refused() {
    for (steps, phrase) in [
        (["append", "rename_field"], "inside column `point`"),
        (["append", "add_nested_file"], "`point` is nested"),
        (["add_file", "rename"], "`price` has since been renamed"),
    ] {
        let project = Project::new();
        change_table(&project, "iceberg", 1, &steps, |step, _, expected| {
            if step == steps[0] {
                project.ok("import t.t table");
                assert_holds(&project, "t.t", &expected);
            } else {
                project.run("import t.t table").failed(1, &[phrase]);
            }
        });
    }
}

#[test]
fn a_published_table_comes_back_without_its_deleted_rows() {
    let project = Project::new();
    append(&project.client(), "t.own", 0..200_000);
    for divisor in [70_001, 3] {
        project.client().delete_where("t.own", (col("id") % lit(divisor)).eq(lit(1))).unwrap();
        project.ok("publish t.own");
        project.ok("import t.back .lakeform/published/t.own");
        assert_eq!(ids(&project.client(), "t.back"), ids(&project.client(), "t.own"));
    }
}

#[test]
#[ignore = "needs SeaweedFS, deltalake and PyIceberg"]
fn tables_on_s3() {
    let bucket = Bucket::start();
    for kind in ["delta", "iceberg"] {
        let (mut project, mut last) = (Project::new(), DataFrame::empty());
        project.variables = bucket.variables();
        change_table(&project, kind, 2, &["append", "delete", "mask"], |_, _, expected| last = expected);
        project.ok("import t.files table --files");
        project.ok(&format!("export t.files s3://lake/{kind}"));
        std::fs::remove_dir_all(project.path("table")).unwrap();
        project.ok(&format!("import t.t s3://lake/{kind}"));
        assert_holds(&project, "t.t", &last);
    }
}
