//! `key=value` folders, and the folders of table formats.

use lakeform::prelude::*;

use crate::support::*;

#[test]
fn folders_give_columns_to_a_new_table_and_to_one_that_has_them() -> Result<()> {
    let project = Project::new();
    project.write("in/day=2024-01-31/shop=a%2Fb/part.csv", "n\n1\n");
    project.write("in/day=2024-02-01/shop=__HIVE_DEFAULT_PARTITION__/part.csv", "n\n1\n");
    assert_mentions(&project.run("import t.t in").stderr, &["`day` from its folder"]);
    project.write("in/DAY=2024-02-02/shop=007/part.jsonl", r#"{"n":1}"#);
    project.write("in/day=2024-02-03/shop=folder/part.csv", "n,shop\n2,own\n");
    project.ok("import t.t in --mode append");
    let rows = "n,day,shop\n1,2024-01-31,a/b\n1,2024-02-01,\n1,2024-02-02,007\n2,2024-02-03,own\n";
    assert_eq!(project.ok("export t.t -"), rows);
    assert_eq!(project.client().read("t.t")?.dtypes(), [DataType::Int64, DataType::Date, DataType::String]);
    project.write("in/day=soon/part.csv", "n\n3\n");
    project.run("import t.t in --mode append").failed(1, &["day=soon", "column `day`"]);
    Ok(())
}

#[test]
fn another_table_gains_them_only_on_request() {
    let project = Project::new();
    project.write("in/year=2024/part.csv", "id\n2\n");
    append(&project.client(), "t.t", [1]);
    assert_mentions(&project.run("import t.t in --mode append").stderr, &["`year`", "--folder-columns yes"]);
    assert_eq!(project.ok("export t.t -"), "id\n1\n2\n");
    project.write("again/year=2025/part.csv", "id\n2\n");
    assert_mentions(&project.run("import t.t again --mode append").stderr, &["is skipped"]);
    project.ok("import t.t in --mode replace --folder-columns yes");
    assert_eq!(project.ok("export t.t -"), "id,year\n2,2024\n");
    for year in ["007", "00"] {
        project.write(&format!("padded/year={year}/part.csv"), "id\n2\n");
    }
    project.ok("import t.t padded --mode append");
    assert_eq!(project.ok("export t.t -"), "id,year\n2,2024\n2,0\n2,7\n");
    assert!(!project.run("import t.new in --folder-columns no").stderr.contains("year`"));
    assert_eq!(project.ok("export t.new -"), "id\n2\n");
}

#[test]
fn a_transform_reads_folder_columns_only_on_request() -> Result<()> {
    let read = |options| super::read_table("year=2024/in.csv", "id\n1\n", &options);
    assert_same(&read(ReadOptions::new())?, &with_ids([1]));
    assert_same(&read(ReadOptions::new().folder_columns(true))?, &df!("id" => [1i64], "year" => [2024i64])?);
    Ok(())
}

#[test]
fn no_part_of_an_iceberg_or_delta_table_is_read_as_loose_files() {
    let project = Project::new();
    for file in ["ice/data/day=1/a.csv", "delta/day=1/a.csv", "plain/data/a.csv", "plain/metadata/notes.csv"]
    {
        project.write(file, "id\n1\n");
    }
    project.write("ice/metadata/00001-ab.metadata.json", "{}");
    project.write("delta/_delta_log/0.json", "{}");
    for path in ["ice/data", "ice/data/day=1", "ice/data/*/*.csv", "ice/*/*/*.csv"] {
        project.run(&format!("import t.t {path}")).failed(1, &["an Iceberg table", "deleted rows"]);
    }
    for path in [".", "delta/day=1"] {
        project.run(&format!("import t.t {path}")).failed(1, &["a Delta table"]);
    }
    project.ok("import t.t plain/data");
}
