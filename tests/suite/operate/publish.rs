use std::path::Path;
use std::process::Command;

use lakeform::prelude::*;

use super::*;

fn publish(project: &Project, table: &str) -> String {
    project.ok(&format!("publish {table}")).trim().to_owned()
}

#[test]
fn publishing_copies_no_data_and_a_vacuum_respects_it() {
    let project = built([0..2, 2..4]);
    project.ok("vacuum --older-than 0s");
    let (files, first) = (project.data_files(), publish(&project, "app.counts"));
    assert_eq!((project.data_files(), publish(&project, "")), (files, first.clone()));

    append(&project.client(), "app.events", 4..6);
    project.ok("build count");
    assert_mentions(
        &project.ok("vacuum --older-than 0s"),
        &["0 files removed", "the Iceberg metadata of `app.counts`"],
    );
    assert_mentions(&project.run("build count --publish").stderr, &["v2.metadata.json"]);
    assert_eq!(project.json("vacuum")["files"], 0);
    assert!(Path::new(&first).exists());
    assert_eq!(project.json("vacuum --older-than 0s")["files"], 1);
    assert!(!Path::new(&first).exists());

    dry_run(&project, "publish app.counts --withdraw");
    project.ok("publish app.counts --withdraw");
    project.ok("vacuum --older-than 0s");
    assert!(!project.path(".lakeform/published/app.counts").exists());
}

#[test]
fn each_version_follows_the_last_and_says_what_changed() {
    let project = Project::new();
    let (client, mut versions) = (project.client(), Vec::new());
    let mut record = |operation: &str| {
        let metadata: serde_json::Value =
            serde_json::from_slice(&std::fs::read(publish(&project, "p.t")).unwrap()).unwrap();
        let snapshot = &metadata["snapshots"][0];
        assert_eq!(snapshot["summary"]["operation"], operation);
        assert_eq!(
            snapshot["parent-snapshot-id"],
            versions.last().cloned().unwrap_or(serde_json::Value::Null)
        );
        versions.push(snapshot["snapshot-id"].clone());
        assert_eq!([&snapshot["sequence-number"], &metadata["last-sequence-number"]], [versions.len(); 2]);
        assert!(
            [&metadata["location"], &snapshot["manifest-list"]]
                .iter()
                .all(|path| path.as_str().unwrap().starts_with("file:///"))
        );
    };
    for ids in [[1], [2]] {
        append(&client, "p.t", ids);
        record("append");
    }
    project.ok("compact p.t");
    record("replace");
    client.delete_where("p.t", col("id").eq(lit(1))).unwrap();
    record("delete");
    project.ok("compact p.t");
    record("replace");
    overwrite(&client, "p.t", [3]);
    record("overwrite");
    overwrite(&client, "p.t", []);
    record("delete");
}

#[test]
fn what_iceberg_cannot_hold_is_refused_by_column() -> Result<()> {
    let project = Project::new();
    let client = project.client();
    let cast = |dtype, name| col("id").cast(dtype).alias(name);
    let odd = [cast(DataType::Datetime(TimeUnit::Nanoseconds, None), "at"), cast(DataType::Int128, "huge")];
    client.write("p.t", with_ids([1]).lazy().with_columns(odd), WriteMode::Replace)?;
    project.run("publish p.t").failed(1, &["`p.t`", "column `at`", "microseconds", "column `huge`"]);

    client.write("p.wide", df!("n" => [1i32])?, WriteMode::Append)?;
    client.write("p.wide", df!("n" => [0.5f64])?, WriteMode::Append)?;
    project.run("publish p.wide").failed(1, &["column `n`", "`compact`"]);
    project.ok("compact p.wide");
    assert!(Path::new(&publish(&project, "p.wide")).exists());
    Ok(())
}

fn rows(ids: Range<i64>, note: &str) -> LazyFrame {
    let id = || col("id");
    let maybe = |value: Expr| when((id() % lit(3)).eq(lit(2))).then(lit(NULL)).otherwise(value);
    let moment = |unit, zone| (id() * lit(1_000_003)).cast(DataType::Datetime(unit, zone));
    with_ids(ids).lazy().with_columns([
        maybe(lit(note) + id().cast(DataType::String)).alias("note"),
        (id() - lit(5)).cast(DataType::Decimal(9, 2)).alias("price"),
        (id() - lit(5)).cast(DataType::Decimal(18, 4)).alias("total"),
        (id() * lit(-7)).cast(DataType::Decimal(38, 10)).alias("exact"),
        when(id().eq(lit(1))).then(lit(f64::NAN)).otherwise(id() * lit(0.5)).alias("ratio"),
        len().alias("count"),
        id().cast(DataType::UInt64).alias("unsigned"),
        id().cast(DataType::Int8).alias("tiny"),
        id().gt(lit(2)).alias("flag"),
        id().cast(DataType::Date).alias("day"),
        moment(TimeUnit::Microseconds, TimeZone::opt_try_new(Some("Asia/Kathmandu")).unwrap()).alias("at"),
        moment(TimeUnit::Milliseconds, None).alias("local"),
        maybe(concat_list([id(), id() + lit(1)]).unwrap()).alias("pair"),
        maybe(as_struct(vec![id().alias("x"), concat_list([lit(note)]).unwrap().alias("tags")]))
            .alias("nested"),
    ])
}

#[test]
#[ignore = "needs Python"]
fn pyiceberg_polars_and_duckdb_read_each_state() -> Result<()> {
    let project = Project::new();
    let (client, mut states) = (project.client(), Vec::new());
    let mut record = || {
        let expected = format!("{}.parquet", states.len() / 2);
        project.ok(&format!("export p.t {expected}"));
        states.extend([publish(&project, "p.t"), expected]);
    };
    client.upsert("p.t", rows(0..4, "é"), ["id"])?;
    record();
    client.write("p.t", rows(4..8, "b"), WriteMode::Append)?;
    record();
    client.write("p.t", rows(6..10, "upserted"), WriteMode::Upsert)?;
    record();
    client.delete_where("p.t", col("id").eq(lit(1)).or(col("id").eq(lit(4))).or(col("id").eq(lit(9))))?;
    record();
    client.write("p.t", rows(10..12, "c").with_column(lit("new").alias("extra")), WriteMode::Append)?;
    record();
    client.write("p.t", rows(12..14, "e").select([col("id"), col("day")]), WriteMode::Append)?;
    record();
    project.ok("compact p.t");
    record();
    client.write(
        "p.t",
        rows(20..23, "d").with_column(col("ratio").cast(DataType::String)),
        WriteMode::Replace,
    )?;
    record();
    client.write("p.t", rows(0..1, "").limit(0), WriteMode::Replace)?;
    record();

    let script = workspace().join("tests/python/read_iceberg.py");
    // DuckDB's Iceberg extension is on PyPI for an older DuckDB only, which has an environment of its own.
    let old_duckdb = python_tool("../duckdb-iceberg/bin/python");
    for (python, reader) in
        [(python_tool("python"), "pyiceberg"), (python_tool("python"), "polars"), (old_duckdb, "duckdb")]
    {
        let said = Finished::of(
            Command::new(python).arg(&script).arg(reader).args(&states).current_dir(project.path("")),
        )
        .succeeded();
        assert_eq!(said.trim(), "9 tables agree");
    }
    Ok(())
}
