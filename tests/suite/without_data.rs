//! The commands `check`, `schema` and `verify`.

use lakeform::prelude::*;

use crate::support::*;

fn project() -> Project {
    let project = Project::running(env!("CARGO_BIN_EXE_flawed"));
    project.write("data/s/raw.csv", "id,name,price\n1,mug,2.5\n2,mug,3\n3,pot,4\n");
    project
}

fn with_flaws(project: &Project, flaws: &str, line: &str) -> Finished {
    Finished::of(project.command(&line.split(' ').collect::<Vec<_>>()).env("FLAWS", flaws))
}

fn schema_file(project: &Project) -> String {
    std::fs::read_to_string(project.path("lakeform.schema")).unwrap()
}

#[test]
fn check_passes_sound_code_lists_the_rest_and_writes_nothing() {
    let project = project();
    let finished = project.run("check");
    assert_eq!(finished.stderr, "");
    let listed = [
        "it fails on empty input: panicked",
        "a `#[transform]` may have side effects",
        "the columns of `s.opaque` are not known",
        "5 sound, 0 failed, 3 not checked",
    ];
    assert_mentions(&finished.succeeded(), &listed);
    assert_eq!(files_under(&project.path("")), [project.path("data/s/raw.csv")]);
}

#[test]
fn check_reports_every_mistake_with_its_place_and_the_near_name() {
    let project = project();
    let phrases = ["`large` (tests/fixtures/flawed.rs:21)", "amuont", "amount", "`labels` (", "i64"];
    let finished = with_flaws(&project, "column type", "check").failed(1, &phrases);
    assert_mentions(&finished.stderr.to_lowercase(), &["did you mean"]);
    assert_mentions(&finished.stdout, &["2 failed"]);
    with_flaws(&project, "check", "check").failed(1, &["`prepare`", "`idd`", "did you mean `id`?"]);
    assert_mentions(&with_flaws(&project, "type", "check --skip labels").succeeded(), &["`--skip` names it"]);
}

#[test]
fn the_schema_file_serves_check_where_there_is_no_lake_and_no_data() {
    let project = project();
    project.run("schema --check").failed(1, &["lakeform.schema is missing"]);
    project.ok("build");
    project.ok("schema");
    assert_mentions(&schema_file(&project), &["\ns.first\n  id: i64\n  amount: f64\n\ns.labels\n"]);

    let bare = Project::running(env!("CARGO_BIN_EXE_flawed"));
    bare.write("lakeform.schema", format!("\u{feff}{}", schema_file(&project).replace('\n', "\r\n")));
    assert_mentions(&bare.ok("check"), &["6 sound, 0 failed, 2 not checked"]);
    with_flaws(&bare, "column", "check").failed(1, &["amuont"]);
    bare.ok("schema --check");

    project.write("data/s/raw.csv", "id,name,price,note\n1,mug,2.5,x\n");
    project.run("schema --check").failed(1, &["out of date for `s.raw`"]);
    bare.write("lakeform.schema", "s.raw\n  id i64\n");
    bare.run("check").failed(1, &["lakeform.schema: line 2"]);
}

#[test]
fn every_type_and_name_survives_the_schema_file() -> Result<()> {
    let project = project();
    let zone = TimeZone::opt_try_new(Some("America/New_York"))?;
    let inner = vec![Field::new("a: \"b\",\n]".into(), DataType::Array(Box::new(DataType::Float32), 3))];
    let types = [
        ("#", DataType::Datetime(TimeUnit::Nanoseconds, zone)),
        (" é \\", DataType::List(Box::new(DataType::Struct(inner)))),
        ("d", DataType::Decimal(10, 2)),
        ("e", DataType::from_frozen_categories(FrozenCategories::new(["a b", ""])?)),
    ];
    let schema: Schema = types.into_iter().map(|(name, dtype)| Field::new(name.into(), dtype)).collect();
    project.client().write("odd.types", DataFrame::empty_with_schema(&schema), WriteMode::Replace)?;
    project.ok("schema");
    let lines = [
        r##""#": datetime[ns, America/New_York]"##,
        r#"" é \\": list[struct["a: \"b\",\u{a}]": array[f32, 3]]]"#,
        r#"e: enum["a b", ""]"#,
    ];
    assert_mentions(&schema_file(&project), &lines);
    project.ok("schema --check");
    Ok(())
}

#[test]
fn schema_reads_the_platform_too() -> Result<()> {
    let (served, project) = (Served::new(), project());
    served.lake().write(
        "s.raw",
        df!("id" => [1i32], "name" => ["x"], "price" => [1.0]),
        WriteMode::Replace,
    )?;
    let variables = [("GWENLAKE_BASE_URL", served.url.as_str()), ("GWENLAKE_API_KEY", TOKEN)];
    Finished::of(project.command(&["schema", "--platform"]).envs(variables)).succeeded();
    assert_mentions(&schema_file(&project), &["s.raw\n  id: i32", "s.sales\n  id: i32"]);
    Ok(())
}

#[test]
fn verify_needs_no_lake_and_never_changes_one() {
    let project = project();
    assert_mentions(&project.ok("verify --seed 7"), &["names      equal", "`--seed 7`"]);
    assert!(!project.path(".lakeform").exists());
    project.ok("build");
    let before = (project.data_files(), project.ok("history"));
    with_flaws(&project, "batch", "verify --seed 7")
        .failed(1, &["`s.names`", "mug", "seed 7", "rows 2 to 2"]);
    assert_mentions(&with_flaws(&project, "batch", "verify --ignore s.names").succeeded(), &["skipped"]);
    project.run("verify --ignore s.name").failed(2, &["did you mean `s.names`?"]);
    assert_eq!((project.data_files(), project.ok("history")), before);
}

#[test]
fn check_results_are_in_the_build_log() {
    let project = project();
    project.ok("build prepare");
    project.write("data/s/raw.csv", "id,name,price\n0,mug,2.5\n");
    project.run("build prepare").failed(1, &["`range(id, 1..)` is broken by 1 row"]);
    assert_mentions(&project.ok("history"), &["1 failed", "1 passed"]);
    assert_eq!(project.json("history")["runs"][0]["checks"][0]["failing_rows"], 1);
}
