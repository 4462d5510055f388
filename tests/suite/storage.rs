//! Data files, connections, imports and exports on S3.

use std::process::Command;

use crate::support::*;

fn on(bucket: &Bucket) -> Project {
    let mut project = Project::new();
    project.variables = bucket.variables();
    project.write(
        "lakeform.toml",
        "storage = 's3://lake/pipelines'\n[connections]\n'extra.share' = 's3://lake/in'\n",
    );
    project
}

/// The objects under a prefix, through a connection.
pub fn objects(bucket: &Bucket, prefix: &str) -> Vec<String> {
    let project = on(bucket);
    project.write("lakeform.toml", format!("[connections]\n'extra.share' = 's3://lake/{prefix}'\n"));
    project.ok("build listing");
    project.sql("SELECT path FROM 'extra.listing'").lines().skip(1).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs SeaweedFS"]
fn the_conformance_suite_passes_on_s3() {
    let (bucket, home) = (Bucket::start(), Project::new());
    let more = [
        "schema::every_type_comes_back_the_same",
        "model_based::any_history_ends_in_a_full_recompute_or_a_named_refusal",
    ];
    let tests = [crate::platform::conformance::TESTS, &more].concat();
    let mut suite = Command::new(std::env::current_exe().unwrap());
    suite
        .arg("--exact")
        .args(&tests)
        .env_clear()
        .envs(bucket.variables())
        .env("PROPTEST_CASES", "12")
        .env("POLARS_TEMP_DIR", home.path("polars"));
    suite.env("LAKEFORM_STORAGE", "s3://lake/suite").env("LAKEFORM_TEST_CATALOGS", home.path(""));
    assert_mentions(&Finished::of(&mut suite).succeeded(), &[&format!("{} passed", tests.len())]);
    assert!(objects(&bucket, "suite").len() > tests.len());
    assert!(
        files_under(&home.path(""))
            .iter()
            .all(|file| file.extension().is_none_or(|extension| extension != "parquet"))
    );
}

#[test]
#[ignore = "needs SeaweedFS"]
fn rows_on_s3_are_merged_deleted_and_erased() {
    let bucket = Bucket::start();
    let project = on(&bucket);
    for rows in ["1,1,U\n2,1,U\n3,1,U\n4,1,U\n5,2,D", "2,2,U\n3,2,D\n5,1,U"] {
        project.write("in.csv", format!("id,at,op\n{rows}\n"));
        project.ok("import p.t in.csv --mode merge --keys id --sequence-by at --delete-when op='D'");
    }
    project.ok("delete p.t --where id=4");
    let changes =
        "id,at,op,_change_type\n2,1,U,update_preimage\n3,1,U,delete\n4,1,U,delete\n2,2,U,update_postimage\n";
    assert_eq!(project.ok("export p.t@1..3 - --changes"), changes);
    assert_eq!(project.json("vacuum --older-than 0s")["erased_rows"], 3);
    assert_eq!(project.sql("SELECT id FROM 'p.t' WHERE id > 0"), "id\n1\n2\n");
    assert_eq!(project.json("audit")["files"], objects(&bucket, "pipelines").len());
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_lake_on_s3_is_operated_like_any_other() {
    let bucket = Bucket::start();
    let (project, neighbour) = (on(&bucket), on(&bucket));
    for (batch, lake) in [("1\n2", &project), ("3\n4", &project), ("9", &neighbour), ("900", &project)] {
        lake.write("in.csv", format!("id\n{batch}\n"));
        lake.ok("import app.events in.csv --mode append");
        lake.ok("build split");
    }
    // The lake remembers where its files are.
    project.write("lakeform.toml", "");
    for line in [
        "rollback app.events --downstream",
        "compact app.events",
        "build split --force",
        "publish app.events",
        "vacuum --older-than 0s",
    ] {
        project.ok(line);
    }
    assert_eq!(project.sql("SELECT id FROM 'app.even'"), "id\n2\n4\n");
    let kept = [&project, &neighbour].map(|lake| lake.json("audit")["files"].as_u64().unwrap() as usize);
    assert_eq!((kept, objects(&bucket, "pipelines").len(), project.data_files().len()), ([5, 2], 7, 0));

    let catalog = rusqlite::Connection::open(project.path(".lakeform/catalog.sqlite")).unwrap();
    catalog.execute("UPDATE files SET path = path || '.lost'", []).unwrap();
    project.run("show app.even").failed(1, &["`app.even`", "s3://lake/pipelines/", "is missing"]);
    project.write("lakeform.toml", "storage = 's3://lake/other'");
    project.run("ls").failed(2, &["keeps its data files at s3://lake/pipelines"]);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn files_go_to_s3_and_come_back() {
    let bucket = Bucket::start();
    let mut project = on(&bucket);
    for (month, ids) in [("01", "1\n2"), ("02", "3")] {
        project.write("in.csv", format!("id\n{ids}\n"));
        project.ok("import p.month in.csv --mode replace");
        project.ok(&format!("export p.month s3://lake/in/2026/{month}.csv.gz"));
    }
    for (path, rows) in [("in/2026/02.csv.gz", "1 row"), ("in/", "3 rows"), ("in/*/01.*", "2 rows")] {
        assert_mentions(&project.ok(&format!("import p.t s3://lake/{path} --mode replace")), &[rows]);
    }
    project.run("import p.t s3://lake/inn --mode replace").failed(1, &["no file of rows"]);
    project.run("import p.t s3://absent/in --mode replace").failed(1, &["s3://absent/in"]);

    // Large enough to be sent in parts.
    let large: Vec<u8> = (0..17u32 << 20).map(|at| (at % 251) as u8).collect();
    project.write("folder/é #1?/large.bin", &large);
    project.write("folder/empty", "");
    for line in [
        "import p.f folder --files",
        "export p.f s3://lake/out",
        "import p.g s3://lake/out --files",
        "export p.g back",
    ] {
        assert_mentions(&project.ok(line), &["2 files"]);
    }
    assert!(std::fs::read(project.path("back/é #1?/large.bin")).unwrap() == large);
    assert_eq!(objects(&bucket, "out"), ["empty", "é #1?/large.bin"]);
    project.run("export p.f s3://lake/out").failed(2, &["in the way"]);

    project.variables.push(("AWS_SECRET_ACCESS_KEY", format!("not-{SECRET_KEY}")));
    for line in ["import p.t s3://lake/in --mode replace", "show p.t", "build listing"] {
        assert!(!project.run(line).failed(1, &["error"]).stderr.contains(SECRET_KEY));
    }
}
