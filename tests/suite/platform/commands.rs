//! The command line with `--platform`, outside a build.

use lakeform::prelude::*;
use serde_json::json;

use crate::support::*;

#[test]
fn data_goes_in_and_out_and_a_lake_only_command_says_so() {
    let (served, laptop) = (Served::new(), Project::new());
    let run = |line: &str| laptop.remote(&served.url, line);
    laptop.write("in.csv", format!("id\n{}", (0..2500).map(|id| format!("{id}\n")).collect::<String>()));
    laptop.write("scans/a b/#1?.txt", "bytes");
    run("import p.rows in.csv").failed(1, &["`p.rows`", "--create-outputs"]);
    run("import p.rows in.csv --create-outputs").succeeded();
    run("import p.rows in.csv").failed(2, &["--mode"]);
    run("import p.scans scans --files --create-outputs").succeeded();

    assert_mentions(&run("ls").succeeded(), &["p.rows   table  2,500", "p.scans  files"]);
    assert_mentions(&run("show p.rows -n 1").succeeded(), &["2,500 rows"]);
    run("show p.rowz").failed(1, &["did you mean `p.rows`?"]);
    run("export p.rows out.csv").succeeded();
    run("export p.scans out").succeeded();
    assert_eq!(
        std::fs::read(laptop.path("out.csv")).unwrap(),
        std::fs::read(laptop.path("in.csv")).unwrap(),
        "no row cap"
    );
    assert_eq!(std::fs::read(laptop.path("out/a b/#1?.txt")).unwrap(), b"bytes");
    let mut sql = laptop.command(&["sql", "SELECT id FROM 'p.rows'", "--format", "csv", "--platform"]);
    assert_eq!(
        Finished::of(sql.env("GWENLAKE_BASE_URL", &served.url).env("GWENLAKE_API_KEY", TOKEN))
            .succeeded()
            .lines()
            .count(),
        2501
    );

    run("history p.rows").failed(2, &["`history` works on a lake only"]);
    assert!(!laptop.path(".lakeform").exists());
}

#[test]
fn a_key_in_the_environment_never_chooses_the_platform() {
    let (proxy, laptop) = (Proxy::to("", |_| None), Project::new());
    laptop.write("in.csv", "id\n1\n");
    Finished::of(
        laptop
            .command(&["import", "p.t", "in.csv"])
            .env("GWENLAKE_BASE_URL", &proxy.url)
            .env("GWENLAKE_API_KEY", TOKEN),
    )
    .succeeded();
    assert_eq!((ids(&laptop.client(), "p.t"), proxy.take().len()), (vec![1], 0));
}

#[test]
fn a_missing_output_stops_the_build_before_any_work() {
    let (served, laptop) = (Served::new(), Project::new());
    append(&served.lake(), "app.users", [1]);
    served.create("app.active", "iceberg");
    let proxy = Proxy::passing(&served.url);
    laptop.remote(&proxy.url, "build follow").failed(1, &["no `app.seen`", "--create-outputs"]);
    assert!(proxy.take().iter().all(|request| request.method == "GET"));
}

#[test]
fn transforms_run_in_graph_order_and_added_is_refused_with_the_reason() {
    let (served, laptop) = (Served::new(), Project::new());
    append(&served.lake(), "app.users", [1]);
    let refused = laptop
        .remote(&served.url, "build follow --create-outputs --json")
        .failed(1, &["`app.active`", "only its own builds"]);
    assert_eq!(outcomes(&refused.json()), "active=built follow=failed");
    let refreshed = laptop.remote(&served.url, "build follow --create-outputs --full-refresh");
    assert_mentions(&refreshed.stderr, &["does not move the platform's own checkpoint"]);
    assert_eq!(ids(&served.lake(), "app.seen"), [1]);
}

#[test]
fn an_environment_renames_projects_and_never_writes_outside_them() {
    let (served, laptop) = (Served::new(), Project::new());
    append(&served.lake(), "app.users", [1]);
    append(&served.lake(), "app_dev.users", [2]);
    append(&served.lake(), "library.source", [3]);
    laptop.write("lakeform.toml", "[env.dev]\napp = \"app_dev\"\n");
    laptop.remote(&served.url, "build active --env dev --create-outputs").succeeded();
    assert_eq!(ids(&served.lake(), "app_dev.active"), [2]);
    assert_fails(served.lake().read("app.active"), ErrorKind::NotFound, &[]);
    laptop
        .remote(&served.url, "build library.copy --env dev --create-outputs")
        .failed(2, &["outside the environment `dev`"]);
    laptop.remote(&served.url, "ls --env dve").failed(2, &["did you mean `dev`?"]);
    laptop.run("ls --env dev").failed(2, &["add `--platform`"]);

    let query = "SELECT 'é' AS e, u.id + s.id AS id\nFROM 'app.users' u CROSS JOIN 'library.source' s WHERE 'app.users' <> 'x'";
    let mut sql = laptop.command(&["sql", query, "--json", "--platform", "--env", "dev"]);
    assert_eq!(
        Finished::of(sql.env("GWENLAKE_BASE_URL", &served.url).env("GWENLAKE_API_KEY", TOKEN)).json(),
        json!([{ "e": "é", "id": 5 }])
    );
}

#[test]
fn no_statement_of_an_environment_names_a_table_of_production() {
    let (served, laptop) = (Served::new(), Project::new());
    ["app.users", "app_dev.users"].into_iter().for_each(|table| append(&served.lake(), table, [1]));
    laptop.write("lakeform.toml", "[env.dev]\napp = \"app_dev\"\n");
    let proxy = Proxy::passing(&served.url);
    // `%` is a table, which must be renamed.
    let sent = |statement: &str| {
        let mut sql =
            laptop.command(&["sql", &statement.replace('%', "'app.users'"), "--platform", "--env", "dev"]);
        let ran = Finished::of(sql.env("GWENLAKE_BASE_URL", &proxy.url).env("GWENLAKE_API_KEY", TOKEN));
        (proxy.take().iter().find_map(Request::sql), ran)
    };
    for statement in [
        "SELECT * FROM (% a JOIN % b USING (id))",
        "SELECT * FROM % a, % b WHERE 'x' IS DISTINCT FROM 'app.absent' AND 'y' IN ('z', 'app.users')",
        "WITH a AS (FROM %) SELECT (SELECT max(id) FROM %) FROM a",
        "SELECT * FROM % PIVOT (count(id) FOR id IN (1))",
        "DESCRIBE %",
    ] {
        assert_eq!(sent(statement).0, Some(statement.replace('%', "'app_dev.users'")));
    }
    for statement in [
        "PIVOT % ON id",
        "SUMMARIZE %",
        "SELECT * FROM (SUMMARIZE %)",
        "SELECT * FROM query_table(%)",
        "SELECT * FROM \"app.users\"",
        "SELECT * FROM app.users",
    ] {
        let (statement, ran) = sent(statement);
        assert_eq!(statement, None);
        ran.failed(2, &["`--env`"]);
    }
}

#[test]
fn a_branch_reads_and_counts_its_own_rows_and_no_file_lands_on_the_trunk() -> Result<()> {
    let served = Served::new();
    let (trunk, branch) = (served.client(), served.client().on_branch("dev")?);
    append(&trunk, "p.t", [1]);
    assert_eq!(ids(&branch, "p.t"), [1]);
    append(&branch, "p.t", [2]);
    append(&branch, "p.t", [3]);
    assert_eq!(
        (ids(&trunk, "p.t"), ids(&trunk, "p.t:dev"), branch.view("p.t")?.count()?),
        (vec![1], vec![1, 2, 3], 3)
    );
    assert_fails(trunk.read("p.t:nope"), ErrorKind::Remote, &["400", "nope"]);

    trunk.write_files("p.f", [("a", "trunk")], WriteMode::Append)?;
    assert_fails(
        branch.write_files("p.f", [("a", "branch")], WriteMode::Append),
        ErrorKind::Unsupported,
        &["tables only"],
    );
    assert_eq!(branch.view("p.f")?.filesystem().read("a")?, b"trunk");
    Ok(())
}

#[test]
fn the_examples_give_the_same_rows_on_the_lake_and_over_http() {
    let shop = (
        env!("CARGO_BIN_EXE_example-shop"),
        "shop",
        &["shop.orders_valid", "shop.orders_rejected", "shop.revenue_by_country"][..],
    );
    let cookbook = (
        env!("CARGO_BIN_EXE_example-cookbook"),
        "cookbook",
        &["web.visits_clean", "web.daily", "web.predictions", "ops.ingest_log"][..],
    );
    for (program, name, tables) in [shop, cookbook] {
        let [local, server, laptop] = [(); 3].map(|()| Project::running(program));
        for project in [&local, &server, &laptop] {
            copy_folder(&workspace().join("examples").join(name), &project.path(""));
        }
        local.ok("build");
        let served = Served::of(server, &[]);
        for file in files_under(&laptop.path("data")) {
            let file = file.strip_prefix(laptop.path("")).unwrap().to_str().unwrap();
            let handle = file.trim_start_matches("data/").trim_end_matches(".csv").replace('/', ".");
            laptop.remote(&served.url, &format!("import {handle} {file} --create-outputs")).succeeded();
        }
        let files: &[&str] = if name == "cookbook" { &["ops.thumbnails", "web.spend_model"] } else { &[] };
        // By name, since the platform refuses the cookbook's change capture.
        let wanted = [tables, files].concat().join(" ");
        laptop.remote(&served.url, &format!("build {wanted} --create-outputs --full-refresh")).succeeded();

        for table in tables {
            let rows = |project: &Project| {
                let mut rows =
                    project.json(&format!("show {table} -n 100"))["sample"].as_array().unwrap().clone();
                // These two name the run, not the data.
                rows.iter_mut().for_each(|row| {
                    row.as_object_mut().unwrap().retain(|name, _| name != "build" && name != "model_version")
                });
                rows.sort_by_key(ToString::to_string);
                rows
            };
            assert!(!rows(&local).is_empty());
            assert_eq!(rows(&served.project), rows(&local), "{table}");
        }
        for files in files {
            assert_eq!(served.project.json(&format!("show {files}")), local.json(&format!("show {files}")));
        }
    }
}
