//! The commands that no lesson or recipe runs. Only what a page leaves open, such as a host or a key, is filled in.

use std::process::Command;

use super::pages;
use crate::support::*;

/// A shell in which `cargo run` starts the project's program.
fn run_as_written(project: &Project, script: &str) -> Finished {
    let cargo = r#"cargo() { while [ $# -gt 0 ] && [ "$1" != -- ]; do shift; done; [ $# = 0 ] || shift; "$PROGRAM" "$@"; }"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{cargo}\n{script}")]).current_dir(project.path(""));
    Finished::of(
        shell
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", project.path(""))
            .env("PROGRAM", &project.program)
            .envs(project.variables.clone()),
    )
}

fn shell_blocks(page: &str) -> String {
    blocks_of(page).into_iter().filter(|block| block.language == "sh").map(|block| block.text).collect()
}

fn shop() -> Project {
    let project = Project::running(env!("CARGO_BIN_EXE_example-shop"));
    for place in ["", "examples/shop"] {
        copy_folder(&workspace().join("examples/shop"), &project.path(place));
    }
    project
}

#[test]
fn the_tour_and_the_commands_for_developing_run_on_the_example() {
    let tour = blocks_of("README.md").into_iter().find(|block| block.lead.contains("A tour")).unwrap().text;
    let (before_serving, _) = tour.split_once("cargo run -- serve").unwrap();
    assert_mentions(&run_as_written(&shop(), before_serving).succeeded(), &["Nothing to do"]);
    assert_mentions(
        &run_as_written(&shop(), &shell_blocks("docs/developing.md")).succeeded(),
        &["Nothing was committed"],
    );
}

#[test]
fn the_commands_for_changes_and_erasure_run() {
    let project = Project::running(env!("CARGO_BIN_EXE_changes"));
    for day in 1..=15 {
        project.write("monday.csv", format!("id,at,op\n1,{day},U\n"));
        project.ok("import crm.now monday.csv --mode append");
    }
    let script = shell_blocks("docs/changes.md");
    let (export, rest) = script.split_once('\n').unwrap();
    run_as_written(&project, export).succeeded();
    assert_eq!(std::fs::read_to_string(project.path("changes.csv")).unwrap().lines().count(), 4);

    let project = Project::running(env!("CARGO_BIN_EXE_changes"));
    project.write("monday.csv", "id,at,op\n1,1,U\n2,1,D\n");
    project.write("data/shop/sales.csv", "id,day,amount\n1,2026-03-02,5\n2,2026-03-09,5\n");
    project.write("users.csv", "email\nada@example.com\nbo@example.com\n");
    project.ok("import crm.users users.csv");
    project.ok("build tax");
    run_as_written(&project, &format!("{rest}{}", shell_blocks("docs/erasure.md"))).succeeded();
    assert_eq!(project.sql("SELECT id, email FROM 'crm.now', 'crm.users'"), "id,email\n1,bo@example.com\n");
}

#[test]
fn the_import_says_what_the_page_shows() {
    let project = Project::new();
    for (file, rows) in [("a", 6000), ("b", 6000), ("c", 6204)] {
        let row = |id| [format!("{file}{id};31/01/2026;1,5;caf").as_bytes(), b"\xe9\n"].concat();
        let rows = Vec::from_iter((0..rows).flat_map(row));
        project.write(&format!("exports/{file}.csv"), [b"id;day;price;item\n".as_slice(), &rows].concat());
    }
    project.write("first.csv", "id,day,price,item\nz,2026-01-01,2.5,tea\n");
    project.ok("import shop.orders first.csv");
    let lesson = blocks_of("docs/import.md").remove(0).text;
    let (command, shown) = lesson.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
    let printed = run_as_written(&project, &format!("{command} 2>&1")).succeeded();
    assert_mentions(&printed, &Vec::from_iter(shown.lines()));
}

#[test]
fn the_example_s_columns_are_altered() {
    let project = shop();
    project.ok("build");
    run_as_written(&project, &shell_blocks("docs/operating.md")).succeeded();
    let orders = project.client().read("shop.orders").unwrap().select(["item", "quantity"]).unwrap();
    assert_eq!(format!("{:?}", orders.dtypes()), "[String, Int32]");
}

#[test]
fn the_server_starts_and_stands_in_for_the_platform() {
    for page in ["docs/serve.md", "docs/web-page.md"] {
        assert_eq!(shell_blocks(page).lines().next(), Some("cargo run -- serve"));
    }
    let (served, mut project) = (Served::of(shop(), &[]), shop());
    served.project.ok("build");
    project.variables = vec![("GWENLAKE_BASE_URL", served.url.clone())];
    let printed =
        run_as_written(&project, &shell_blocks("docs/platform.md").replace("sk-...", TOKEN)).succeeded();
    assert_mentions(&printed, &["shop.orders", "built"]);
}

#[test]
fn a_file_comes_from_a_url() {
    let server = Proxy::to("", |_| Some(Reply::new(200, "text/csv", "id\n7\n")));
    let mut project = Project::new();
    project.variables = vec![("RATES_KEY", "hush".to_owned())];
    let script = shell_blocks("docs/sources.md");
    let line = script.lines().find(|line| line.contains("https://example.com")).unwrap();
    run_as_written(&project, &line.replace("https://example.com", &server.origin)).succeeded();
    assert_eq!(server.take()[0].target, "/rates.csv?key=hush");
    assert_eq!(ids(&project.client(), "ref.rates"), [7]);
}

#[test]
#[ignore = "needs deltalake, PyIceberg and an S3 server"]
fn tables_come_from_other_lakes() {
    let (bucket, mut project) = (Bucket::start(), Project::new());
    project.variables = bucket.variables();
    project.write("warehouse/go on", "\n\n");
    for (kind, folder) in [("delta", "warehouse/orders"), ("iceberg", "items")] {
        let mut writer = Command::new(python_tool("python"));
        writer.arg(workspace().join("tests/python/other_lakes.py")).arg(kind).arg(project.path(folder));
        let lines = std::fs::File::open(project.path("warehouse/go on")).unwrap();
        Finished::of(writer.args(["1", "append", "append"]).stdin(lines)).succeeded();
    }
    project.ok("import t.files items --files");
    project.ok("export t.files s3://lake/items");
    let files = files_under(&project.path("items/metadata"));
    let latest =
        files.iter().filter(|file| file.to_string_lossy().ends_with(".metadata.json")).max().unwrap();
    let script = shell_blocks("docs/sources.md")
        .replace("--version 41", "--version 0")
        .replace("s3://bucket/", "s3://lake/")
        .replace("00007-1f3a.metadata.json", latest.file_name().unwrap().to_str().unwrap());
    run_as_written(&project, &Vec::from_iter(script.lines().take(3)).join("\n")).succeeded();
    for (dataset, expected) in [("shop.orders", "warehouse/orders-0"), ("shop.items", "items-1")] {
        project.ok(&format!("import t.expected {expected}.parquet --mode replace"));
        assert_eq!(ids(&project.client(), dataset), ids(&project.client(), "t.expected"));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rows_go_from_postgres_and_back() {
    let mut db = Connected::to_postgres();
    db.project.program = env!("CARGO_BIN_EXE_example-cookbook-postgres").into();
    db.project.variables.push(("PGPASSWORD", PASSWORD.to_owned()));
    copy_folder(&workspace().join("examples/cookbook/postgres"), &db.path(""));
    let url = db.url.replace(":${DB_PASSWORD}", "");
    let script = shell_blocks("docs/databases.md").replace("postgresql://localhost/erp", &url);
    assert_mentions(&run_as_written(&db, &script).succeeded(), &["its changes", "7.25", "0 rows written"]);
}

/// No page is left out of this. With `--help` after it, a command is parsed and not run.
#[test]
fn each_command_has_the_flags_that_the_manual_gives_it() {
    let (project, mut count) = (Project::new(), 0);
    for block in
        pages().into_iter().flat_map(blocks_of).filter(|block| ["sh", "console"].contains(&&*block.language))
    {
        let lines = block.text.lines().map(|line| line.trim_start_matches("$ "));
        for line in lines.filter(|line| line.starts_with("cargo run") && line.contains(" -- ")) {
            let command = line.split(" #").next().unwrap().split(" > ").next().unwrap();
            assert_mentions(&run_as_written(&project, &format!("{command} --help")).succeeded(), &["Usage"]);
            count += 1;
        }
    }
    assert!(count > 50 && !project.path(".lakeform").exists());
}
