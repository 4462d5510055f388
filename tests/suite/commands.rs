//! The commands that look at a lake, and move data in and out of it.

use std::process::Stdio;

use lakeform::prelude::*;
use serde_json::json;

use crate::support::*;

fn with_people() -> Project {
    let project = Project::new();
    let people = df!("id" => [1i64, 2, 3], "name" => [Some("a,\"b\"\nc"), Some(""), None], "score" => [0.1 + 0.2, f64::NAN, 2.0]);
    project.client().write("crm.people", people, WriteMode::Replace).unwrap();
    project
}

#[test]
fn graph_needs_no_lake_and_has_three_forms() {
    let project = Project::new();
    let text = "split (incremental)\n  reads  app.events\n  writes app.even\n  writes app.odd\ncount\n  reads  app.even\n  writes app.counts\n";
    assert_eq!(project.ok("graph count"), text);
    assert_mentions(
        &project.ok("graph count --format mermaid"),
        &["flowchart LR\n", "d1[(\"app.even\")]", "t0 --> d1", "d1 --> t1"],
    );
    assert_eq!(project.json("graph count")["transforms"][0]["outputs"], json!(["app.even", "app.odd"]));
    assert_eq!(project.ok("graph --format json"), project.ok("graph --json"));
    project.ok("status");
    project.run("ls").failed(1, &["there is no lake at"]);
    assert!(!project.path(".lakeform").exists());
}

#[test]
fn ls_show_and_history_describe_a_dataset() {
    let project = with_people();
    append(&project.client(), "crm.people", [4]);
    assert_mentions(&project.ok("ls"), &["crm.people  table     4      2"]);
    assert_mentions(
        &project.ok("show crm.people -n 1"),
        &["4 rows, 3 columns", "i64  str", "a,\"b\"\\nc  0.30000000000000004"],
    );
    assert_eq!(project.json("show crm.people@1")["rows"], 3);
    assert_eq!(project.json("show crm.people")["sample"][3], json!({ "id": 4, "name": null, "score": null }));
    let history = project.json("history crm.people");
    let steps: Vec<_> = history["snapshots"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| (step["operation"].clone(), step["rows"].clone()))
        .collect();
    assert_eq!(steps, [(json!("append"), json!(4)), (json!("create"), json!(3))]);
    for command in ["show crm.peple", "history crm.peple", "export crm.peple out.csv"] {
        project.run(command).failed(1, &["did you mean `crm.people`?"]);
    }
    project.run("show crm.people@9").failed(1, &["no snapshot 9"]);
    assert_eq!(
        project.run("show people --json").failed(2, &["not a handle"]).json()["error"]["kind"],
        "InvalidArgument"
    );
}

#[test]
fn sql_reads_datasets_and_nothing_else() {
    let project = with_people();
    append(&project.client(), "crm.people", [4]);
    let query = "WITH old AS (SELECT id FROM 'crm.people@1') SELECT sum(p.id) AS total FROM 'crm.people:main' p JOIN old USING (id)";
    assert_eq!(project.sql(query), "total\n6\n");
    let run = |query: &str| Finished::of(&mut project.command(&["sql", query, "--format", "json"]));
    assert_eq!(
        run("SELECT id FROM 'crm.people' WHERE id > 2 ORDER BY id").json(),
        json!([{ "id": 3 }, { "id": 4 }])
    );
    assert_eq!(run("SELECT id FROM 'crm.people' WHERE id > 9").json(), json!([]));

    project.write("secret.csv", "a\n1\n");
    run("SELECT * FROM 'crm.people' WHERE id IN (SELECT a FROM read_csv('secret.csv'))")
        .failed(2, &["not files"]);
    run("DROP TABLE 'crm.people'").failed(2, &["single SELECT"]);
    run("SELECT 1; SELECT 2").failed(2, &["single SELECT"]);
    run("SELECT * FROM crm.people").failed(2, &["FROM 'crm.people'"]);
    run("SELECT * FROM 'crm.peeple'").failed(1, &["did you mean `crm.people`?"]);
    run(&format!("SELECT 1{}", "+1".repeat(20_000))).failed(2, &["nests at most 500"]);
    run(&format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000))).failed(2, &["fewer than 50 deep"]);
}

#[test]
fn what_is_exported_imports_as_the_same_table() {
    let project = with_people();
    let client = project.client();
    for (number, file) in ["out/p.parquet", "p.csv", "p.CSV.gz", "p.tsv"].into_iter().enumerate() {
        assert_mentions(&project.ok(&format!("export crm.people {file}")), &["3 rows"]);
        project.ok(&format!("import back.t{number} {file}"));
        assert_same(&client.read(&format!("back.t{number}")).unwrap(), &client.read("crm.people").unwrap());
    }
    project.run("export crm.people p.xyz").failed(2, &[".csv", ".parquet"]);
}

#[test]
fn a_failed_export_leaves_the_old_file() {
    let project = Project::new();
    project
        .client()
        .write("t.nested", with_ids([1]).lazy().select([col("id").implode(true)]), WriteMode::Replace)
        .unwrap();
    project.write("out/old.csv", "kept");
    project.run("export t.nested out/old.csv").failed(1, &["CSV cannot hold the column `id`"]);
    assert_eq!(files_under(&project.path("out")).len(), 1);
    assert_eq!(std::fs::read_to_string(project.path("out/old.csv")).unwrap(), "kept");
}

#[test]
fn importing_into_a_dataset_that_exists_needs_a_mode() {
    let project = Project::new();
    project.write("a.csv", "id\n1\n");
    project.write("b.csv", "id\n2\n");
    assert_eq!(project.ok("import t.t a.csv"), "t.t 1 row\n");
    project.run("import t.t b.csv").failed(2, &["`t.t` exists", "--mode append"]);
    assert_eq!(project.ok("import t.t b.csv --mode append"), "t.t +1 row\n");
    project.write("bad.parquet", "PAR1 not really PAR1");
    project.run("import t.t a.csv bad.parquet --mode replace").failed(1, &["bad.parquet"]);
    project.run("import t.t absent.csv --mode replace").failed(1, &["absent.csv"]);
    assert_eq!(ids(&project.client(), "t.t"), [1, 2]);
    assert_mentions(&project.run("import app.evnets a.csv").stderr, &["did you mean `app.events`?"]);
}

#[test]
fn the_lake_is_chosen_by_flag_then_variable_then_file() {
    let project = Project::new();
    project.write("a.csv", "id\n1\n");
    project.write("lakeform.toml", "\u{feff}lake = \"from-file\"\r\n");
    let import = |extra: &[&str], variable: &str| {
        Finished::of(project.command(&["import", "t.t", "a.csv"]).args(extra).env("LAKEFORM_LAKE", variable))
            .succeeded();
        ["from-flag", "from-variable", "from-file"].map(|lake| project.path(lake).exists())
    };
    assert_eq!(import(&["--lake", "from-flag"], "from-variable"), [true, false, false]);
    assert_eq!(import(&[], "from-variable"), [true, true, false]);
    assert_eq!(import(&[], ""), [true, true, true]);
    project.write("lakeform.toml", "\nlaek = \"x\"\n");
    project.run("ls").failed(2, &["lakeform.toml: line 2", "did you mean `lake`?"]);
}

#[test]
fn no_command_means_build_and_bad_usage_exits_with_two() {
    let project = Project::new();
    assert_mentions(&project.ok("--dry-run"), &["split"]);
    project.run("biuld").failed(2, &["build"]);
    project.run("ls --nope").failed(2, &["--nope"]);
    assert_mentions(&project.ok("--help"), &["import", "--lake"]);
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let project = Project::new();
    append(&project.client(), "t.t", 0..200_000);
    let mut command = project.command(&["sql", "SELECT * FROM 't.t'", "--format", "csv"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr).as_ref()), (Some(0), ""));
}

/// In other processes, where no frame of this one keeps the categories' numbers alive.
#[test]
fn a_change_of_only_a_category_or_the_sign_of_zero_is_a_change() -> Result<()> {
    let project = Project::new();
    for (state, zero, mode) in [
        ("open", 0.0, "replace"),
        ("closed", 0.0, "replace"),
        ("open", 0.0, "upsert"),
        ("open", -0.0, "replace"),
    ] {
        let rows = df!("id" => [1], "state" => [state], "zero" => [zero])?.lazy();
        let mut rows =
            rows.with_column(col("state").cast(DataType::from_categories(Categories::global()))).collect()?;
        ParquetWriter::new(std::fs::File::create(project.path("in.parquet"))?).finish(&mut rows)?;
        project.ok(&format!("import t.t in.parquet --keys id --mode {mode}"));
        assert_eq!(project.sql("SELECT state, zero FROM 't.t'"), format!("state,zero\n{state},{zero:?}\n"));
    }
    Ok(())
}

#[test]
#[cfg(debug_assertions)]
fn an_unoptimised_program_says_so_once_it_has_worked_for_long() {
    use std::io::{BufRead, BufReader};

    let project = Project::new();
    append(&project.client(), "app.events", [1]);
    assert!(!project.run("build split").stderr.contains("hint"));
    let mut command = project.command(&["build", "split", "--force"]);
    command.env("FIXTURE", "toil").stdout(std::process::Stdio::null()).stderr(std::process::Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    // The build says that it still runs each minute, so this ends even with no hint.
    let hint = lines.by_ref().take(5).find(|line| line.starts_with("hint"));
    project.write("release", "");
    assert_mentions(&hint.unwrap(), &["unoptimised", "--release"]);
    assert!(lines.all(|line| !line.starts_with("hint")) && child.wait().unwrap().success());
}
