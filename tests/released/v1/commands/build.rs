//! `build` and `status`.

use std::time::{Duration, Instant};

use crate::support::*;

/// `name=word` for each transform, sorted.
fn words(list: &Value, key: &str) -> String {
    let word = |item: &Value| {
        let name = item["transform"].as_str().unwrap().rsplit("::").next().unwrap();
        format!("{name}={}", item[key].as_str().unwrap())
    };
    let mut words: Vec<String> = list.as_array().unwrap().iter().map(word).collect();
    words.sort();
    words.join(" ")
}

#[track_caller]
fn outcomes(project: &Project, line: &str) -> String {
    words(&project.json(line)["runs"], "outcome")
}

#[track_caller]
fn states(project: &Project, line: &str) -> String {
    words(&project.json(line)["transforms"], "state")
}

#[test]
fn no_command_builds_everything() {
    let project = Project::shop();
    project.ok("");
    assert_eq!(project.rows("SELECT * FROM 'shop.totals' ORDER BY country"), "DE,160 FR,20");
    assert_eq!(project.rows("SELECT weight, epochs FROM 'ml.forecast'"), "12,3");
    assert_eq!(project.json("show ops.copies")["files"], 2);
    assert!(outcomes(&project, "--force -j 2").contains("totals=built"));
}

#[test]
fn a_build_reports_its_imports_and_runs() {
    let built = Project::shop().json("build validate");
    let output = |dataset, rows| {
        json!({
            "dataset": dataset, "rows_written": rows, "files_written": 0, "changed": true, "appended": false,
        })
    };
    let run = json!({
        "transform": "released_pipeline::shop::validate", "outcome": "built", "reason": TEXT,
        "is_incremental": false, "seconds": NUMBER, "warnings": [TEXT],
        "inputs": [{ "dataset": "shop.orders", "rows_read": 4 }],
        "outputs": [output("shop.valid", 3), output("shop.rejected", 1)],
        "checks": [{ "dataset": "shop.valid", "check": "small", "outcome": "warned", "failing_rows": 1 }],
    });
    let import = json!({ "outcome": "imported", "output": output("shop.orders", 4) });
    assert_has(&built, json!({ "build": TEXT, "seconds": NUMBER, "imports": [import], "runs": [run] }));
}

#[test]
fn targets_and_flags_choose_what_runs() {
    let project = Project::shop();
    assert_eq!(outcomes(&project, "build shop::totals"), "totals=built validate=built");
    assert_eq!(outcomes(&project, "build shop.totals --jobs 2"), "totals=fresh validate=fresh");
    assert_eq!(outcomes(&project, "build totals --force"), "totals=built validate=fresh");
    assert_eq!(outcomes(&project, "build totals --only --param factor=2"), "totals=built");
    assert_eq!(project.rows("SELECT sum(total) FROM 'shop.totals'"), "360");

    project.ok("import shop.orders more.csv --mode append");
    let read = |line| project.json(line)["runs"][0]["inputs"][0]["rows_read"].clone();
    assert_eq!(read("build validate"), 1);
    assert_eq!(read("build validate --full-refresh"), 5);
    assert_eq!(outcomes(&project, "build validate+ --branch dev"), "totals=built validate=fresh");
    assert_eq!(project.rows("SELECT sum(total) FROM 'shop.totals:dev'"), "187");
    assert_eq!(project.rows("SELECT sum(total) FROM 'shop.totals'"), "360");
}

#[test]
fn status_says_what_would_run() {
    let project = Project::shop();
    let step = json!({ "transform": TEXT, "state": "stale", "reason": TEXT, "last_error": null });
    let expected =
        json!({ "imports": ["shop.orders"], "transforms": [step], "orphans": [], "compactions_due": [] });
    assert_has(&project.json("status validate"), expected.clone());
    assert_has(&project.json("build validate --dry-run"), expected);
    assert!(!project.path(".lakeform").exists());

    project.ok("build totals");
    assert_eq!(states(&project, "status totals"), "totals=fresh validate=fresh");
    assert_eq!(states(&project, "status totals --only --param factor=2"), "totals=stale");
    project.ok("import shop.orders more.csv --mode append");
    assert_eq!(states(&project, "status totals"), "totals=pending validate=stale");
    assert_eq!(project.running(OWN_MAIN).json("status")["orphans"].as_array().map(Vec::len), Some(3));

    project.load("shop.valid", "id,country,amount\n9,DE,1\n", "--mode append");
    assert_eq!(states(&project, "status validate"), "validate=refused");
}

#[test]
fn a_failure_exits_with_1_and_blocks_its_readers() {
    let project = Project::shop();
    let failed = project.json_exiting(1, "build gate+ --param gate=fail");
    assert_eq!(words(&failed["runs"], "outcome"), "after_gate=blocked gate=failed");
    assert_has(&failed["runs"][0], json!({ "reason": TEXT, "error": { "kind": "Other", "message": TEXT } }));
    assert_has(&project.json("status gate")["transforms"], json!([{ "last_error": TEXT }]));
    assert_eq!(outcomes(&project, "build gate+ --param gate=abort"), "after_gate=waiting gate=aborted");
    project.ok("build gate --param gate=silent");
    assert_eq!(states(&project, "status after_gate --only"), "after_gate=waiting");

    project.write("data/shop/orders.csv", "id,country,amount\n1,\"open\n");
    let import = json!({
        "outcome": "failed", "dataset": "shop.orders", "error": { "kind": "InvalidData", "message": TEXT },
    });
    assert_has(&project.json_exiting(1, "build validate")["imports"], json!([import]));
}

#[test]
fn bad_usage_exits_with_2() {
    let project = Project::shop();
    for line in ["no-such-command", "build --no-such-flag", "build --jobs 0", "ls --env dev"] {
        project.exits(2, line);
    }
    let error = |kind| json!({ "error": { "kind": kind, "message": TEXT } });
    assert_has(&project.json_exiting(2, "build --create-outputs"), error("InvalidArgument"));
    assert_has(&project.json_exiting(1, "ls"), error("NotFound"));
    for line in ["--help", "-h", "help", "help build", "build --help", "branch help"] {
        assert!(!project.ok(line).is_empty());
    }
}

#[test]
fn a_second_build_of_an_output_exits_with_3() {
    let project = Project::shop();
    let (mut first, started) = (project.start("build gate --param gate=wait"), Instant::now());
    while !project.path("waiting").exists() {
        assert!(started.elapsed() < Duration::from_secs(120), "the first build did not start");
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(project.json_exiting(3, "build gate")["error"]["kind"], "Busy");
    std::fs::remove_file(project.path("waiting")).unwrap();
    assert!(first.0.wait().unwrap().success());
}

#[test]
fn the_spark_flags_are_accepted() {
    let project = Project::shop().with("PYSPARK_PYTHON", "./absent-python");
    let flags = "--spark local[2] --spark-conf a=1 --spark-conf b=2 --spark-tasks 4 --spark-program pipeline";
    assert_eq!(outcomes(&project, &format!("build batches {flags}")), "batches=built");

    // A transform with a split asks for the driver, and the error names the program that it looked for.
    let error = |project: &Project| project.json_exiting(1, "build validate --spark local[2]").to_string();
    assert!(error(&project).contains("absent-python"));
    assert!(error(&project.with("PYSPARK_DRIVER_PYTHON", "./absent-driver")).contains("absent-driver"));
}

#[test]
fn a_program_s_own_main_has_the_same_commands() {
    let project = Project::shop().running(OWN_MAIN);
    assert_eq!(outcomes(&project, ""), "scale=built");
    assert_eq!(project.rows("SELECT amount FROM 'shop.scaled'"), "175");
    project.exits(2, "no-such-command");
}
