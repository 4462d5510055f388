use std::process::{Child, Stdio};

use lakeform::prelude::*;

use super::cluster::{Cluster, spark_variables};
use super::events;
use crate::support::*;

const OUTPUTS: [&str; 5] = ["s.named", "s.totals", "s.doubled", "s.typed_copy", "s.summary"];

fn load(project: &Project, dataset: &str, rows: DataFrame) {
    let staging = Client::temporary().unwrap();
    staging.write(dataset, rows, WriteMode::Replace).unwrap();
    staging.view(dataset).unwrap().to_parquet(project.path("in.parquet")).unwrap();
    project.ok(&format!("import {dataset} in.parquet --mode append"));
}

fn loaded(variables: Vec<(&'static str, String)>) -> Project {
    let mut project = Project::running(env!("CARGO_BIN_EXE_spread"));
    project.variables = [spark_variables(), variables].concat();
    [0..3000, 3000..3001, 3001..10_000]
        .into_iter()
        .for_each(|batch| load(&project, "s.events", events(batch)));
    load(&project, "s.names", df!("user" => [0i64, 8], "name" => ["most", "eight"]).unwrap());
    project
}

fn with_every_type() -> Project {
    let project = loaded(Vec::new());
    let typed = crate::schema::every_type().with_row_index("id".into(), None).unwrap().lazy();
    let key = when(col("id").gt(lit(0))).then(col("id")).otherwise(lit(NULL)).alias("key");
    project.client().write("s.typed", typed.with_column(key), WriteMode::Replace).unwrap();
    project
}

fn on_spark(master: &str) -> String {
    let settings = [
        "ui.enabled=false",
        "driver.host=127.0.0.1",
        "executor.memory=600m",
        "scheduler.minRegisteredResourcesRatio=1",
        "cores.max=2",
        "lakeform.test=a-secret\\é",
    ];
    format!("--spark {master} {}", settings.map(|setting| format!("--spark-conf spark.{setting}")).join(" "))
}

#[track_caller]
fn assert_same_outputs(spread: &Project, whole: &Project, outputs: &[&str]) {
    for output in outputs {
        let [found, expected] =
            [spread, whole].map(|project| sorted(project.client().read(output).unwrap(), "id"));
        assert_same(&found, &expected);
    }
}

/// Starts a build, and returns it with the process of the task that has written its rows and now waits.
fn held_build(project: &Project, flags: &str) -> (Child, String) {
    let mark = project.path("held");
    let _ = std::fs::remove_file(&mark);
    let line = format!("build by_rows {flags} --param trouble=hold --param mark={}", mark.display());
    let mut build =
        project.command(&line.split(' ').collect::<Vec<_>>()).stdout(Stdio::null()).spawn().unwrap();
    wait_until("a task waits", || mark.exists() || build.try_wait().unwrap().is_some());
    (build, std::fs::read_to_string(mark).unwrap())
}

/// The process's name and its parent, unless it has ended.
fn process(id: &str) -> Option<(String, String)> {
    let status = std::fs::read_to_string(format!("/proc/{id}/status"))
        .ok()
        .filter(|status| !status.contains("(zombie)"))?;
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().to_owned();
    Some((field("Name:"), field("PPid:")))
}

#[test]
#[ignore = "needs Spark"]
fn a_cluster_gives_the_rows_of_one_machine_whatever_is_killed() {
    let (cluster, spread, whole) = (Cluster::start(&[]), with_every_type(), with_every_type());
    let flags = on_spark(&cluster.master);
    for project in [&spread, &whole] {
        project.client().delete_where("s.events", (col("id") % lit(7)).eq(lit(3))).unwrap();
        project.client().delete_where("s.names", col("user").eq(lit(8))).unwrap();
    }
    let ran = spread.run(&format!("build {flags}"));
    assert_mentions(
        &ran.stderr,
        &[&format!("running by_user on Spark at {}", cluster.master), "running in_place ("],
    );
    ran.succeeded();
    whole.ok("build");
    assert_same_outputs(&spread, &whole, &OUTPUTS);
    assert_eq!(cluster.busy_workers(), 2);
    // Only its tasks have asked for a parameter.
    assert_mentions(&spread.status_of("by_rows --param other=1"), &["fresh"]);
    assert_mentions(&spread.status_of("by_rows --param trouble=none"), &["the parameter `trouble` changed"]);

    [&spread, &whole].into_iter().for_each(|project| load(project, "s.events", events(10_000..10_500)));
    let run = &spread.json(&format!("build added_rows {flags}"))["runs"][0];
    assert_eq!((&run["is_incremental"], &run["inputs"][0]["rows_read"]), (&true.into(), &500.into()));

    let history = spread.ok("history s.named");
    let (mut coordinator, task) = held_build(&spread, &flags);
    let command_lines = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    let command_lines: Vec<String> =
        command_lines.map(|line| String::from_utf8_lossy(&line).into_owned()).collect();
    let mut submits = command_lines.iter().filter(|line| line.contains("SparkSubmit")).peekable();
    assert!(submits.peek().is_some() && submits.all(|line| !line.contains("a-secret")));
    coordinator.kill().unwrap();
    coordinator.wait().unwrap();
    wait_until("the task has ended too", || process(&task).is_none());
    assert_eq!(spread.ok("history s.named"), history);

    let (mut coordinator, mut executor) = held_build(&spread, &flags);
    while let Some((_, parent)) = process(&executor).filter(|(name, _)| name != "java") {
        executor = parent;
    }
    kill(&executor);
    assert!(coordinator.wait().unwrap().success());
    whole.ok("build by_rows added_rows");
    assert_same_outputs(&spread, &whole, &OUTPUTS);
    assert_eq!(spread.json("audit")["files"], spread.data_files().len());
}

#[test]
#[ignore = "needs Spark and SeaweedFS"]
fn workers_read_and_write_s3_with_their_own_credentials() {
    let bucket = Bucket::start();
    let cluster = Cluster::start(&bucket.variables());
    let on_s3 = [bucket.variables(), vec![("LAKEFORM_STORAGE", "s3://lake/spark".to_owned())]].concat();
    let (spread, whole) = (loaded(on_s3), loaded(Vec::new()));
    spread.ok(&format!("build by_rows by_user {}", on_spark(&cluster.master)));
    whole.ok("build by_rows by_user");
    for query in ["SELECT * FROM 's.named' ORDER BY id", "SELECT * FROM 's.totals' ORDER BY id"] {
        assert!(spread.sql(query) == whole.sql(query));
    }
    assert_mentions(&spread.ok("audit"), &["no problem"]);
    assert_eq!(
        (spread.data_files().len(), &spread.json("vacuum --older-than 0s")["orphans"]),
        (0, &0.into())
    );
    let mut logs =
        files_under(&cluster.home.path("")).into_iter().filter_map(|file| std::fs::read_to_string(file).ok());
    assert!(!logs.any(|log| log.contains(SECRET_KEY)));
}

#[test]
#[ignore = "needs Spark"]
fn a_worker_s_failure_reads_as_on_one_machine_and_commits_nothing() {
    let (project, flags) = (loaded(Vec::new()), on_spark("local[2]"));
    let error_of = |flags: &str| {
        project.run(&format!("build by_rows --json {flags}")).failed(1, &[]).json()["runs"][0]["error"]
            .clone()
    };
    for trouble in ["fail", "panic"].map(|trouble| format!("--param trouble={trouble}")) {
        assert_eq!(error_of(&format!("{flags} {trouble}")), error_of(&trouble));
    }
    let message = |extra: &str| error_of(&format!("{flags} {extra}"))["message"].as_str().unwrap().to_owned();
    assert_mentions(&message("--param trouble=crash"), &["by_rows", "ended on a worker with status -6"]);
    assert_mentions(&message(&format!("--spark-program {PIPELINE}")), &["another program"]);

    // Only the coordinator sees that two tasks wrote one key.
    load(&project, "s.events", events(1..2));
    assert_eq!(error_of(&flags), error_of(""));
    assert_fails(project.client().read("s.named"), ErrorKind::NotFound, &[]);
}

#[test]
#[ignore = "needs Python"]
fn a_missing_spark_is_named() {
    for (variable, value, phrase) in [
        ("PYSPARK_DRIVER_PYTHON", "/no/python".to_owned(), "Spark needs Python"),
        (
            "PYSPARK_DRIVER_PYTHON",
            python_tool("../duckdb-iceberg/bin/python").display().to_string(),
            "has no `pyspark`",
        ),
        ("JAVA_HOME", "/no/java".to_owned(), "Spark needs Java"),
    ] {
        loaded(vec![(variable, value)])
            .run(&format!("build by_rows {}", on_spark("local[2]")))
            .failed(1, &[phrase]);
    }
}

#[test]
#[ignore = "needs Spark"]
fn the_manual_s_command_runs() {
    let (project, lesson) = (loaded(Vec::new()), blocks_of("docs/spark.md"));
    let line = lesson.iter().find_map(|block| block.text.split_once("cargo run --release -- ")).unwrap().1;
    let line = line.replace("--spark spark://HOST:7077", &format!("by_rows {}", on_spark("local[2]")));
    let ran = project.run(&line);
    assert_mentions(&ran.stderr, &["running by_rows on Spark"]);
    ran.succeeded();
}
