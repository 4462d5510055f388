//! Against other programs: the vendor's Python client, and DuckDB, which is the platform's engine.

use std::process::Command;

use lakeform::prelude::*;
use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs Python with tests/python/requirements.txt"]
fn the_vendor_s_client_runs_its_examples_and_rust_reads_what_it_wrote() -> Result<()> {
    #[transform_df(adults = Input("p.adults"), clean = Input("p.events_clean"), out = Output("p.out"))]
    fn count_both(adults: DataFrame, clean: DataFrame) -> DataFrame {
        assert_same(&adults, &df!("age" => [36i64], "name" => ["b"], "name_upper" => ["B"]).unwrap());
        with_ids([clean.height() as i64])
    }
    let server = Project::new();
    server.write("lakeform.toml", "[connections]\n\"p.share\" = \"share\"\n");
    server.write("share/in/a.pdf", "0123456789");
    let served = Served::of(server, &[]);
    let lake = served.lake();
    lake.write("p.users", df!("age" => [17i64, 36, 36], "name" => ["a", "b", "b"]), WriteMode::Replace)?;
    lake.write(
        "p.events",
        with_ids((0..2500).rev()).lazy().with_column((col("id") % lit(2)).eq(lit(0)).alias("valid")),
        WriteMode::Replace,
    )?;
    lake.write_files(
        "p.scans",
        [("a.png", "one"), ("data/data b.png", "two"), ("notes.txt", "")],
        WriteMode::Replace,
    )?;

    let mut script = Command::new(python_tool("python"));
    Finished::of(
        script.arg(workspace().join("tests/python/vendor_client.py")).args([&served.url, TOKEN]).env_clear(),
    )
    .succeeded();
    count_both::run(&served.client())?;
    assert_eq!(ids(&lake, "p.out"), [1250]);
    assert_eq!(integers(&lake.read("p.events_clean")?, "id"), (0..2500).step_by(2).collect::<Vec<_>>());
    assert_eq!(lake.view("p.thumbnails")?.filesystem().read("thumbs/data/data b.png")?, b"TWO");
    Ok(())
}

#[test]
#[ignore = "needs Python with tests/python/requirements.txt"]
fn every_statement_that_we_send_runs_on_duckdb() -> Result<()> {
    let mut script = Command::new(python_tool("python"));
    let (_server, url) =
        Running::start(script.arg(workspace().join("tests/python/duckdb_platform.py")).env_clear());
    let (url, client) = (url.trim(), client_of(url.trim()));

    let zone = TimeZone::opt_try_new(Some("Asia/Kathmandu"))?;
    let moment = |zone| col("id").cast(DataType::Datetime(TimeUnit::Microseconds, zone));
    let rows = df!("id" => [(1i64 << 53) + 1, 2], "a \"b\" 'c'; --" => [Some("é"), None], "select" => [true, false], "*" => [0.5, f64::NAN])?;
    let rows = rows.lazy().with_columns([
        (col("id") % lit(10)).cast(DataType::Decimal(38, 9)).alias("amount"),
        moment(None).alias("local"),
        moment(zone).alias("instant"),
        (col("id") % lit(10)).cast(DataType::Date).alias("day"),
        concat_list([col("id"), lit(NULL).cast(DataType::Int64)])?.alias("list"),
        as_struct(vec![col("id"), concat_list([col("select")])?.alias("flags")]).alias("struct"),
    ]);
    client.write("p.typed", rows.clone(), WriteMode::Append)?;
    client.write("p.typed", rows.clone(), WriteMode::Append)?;
    let once = rows.with_column(moment(Some(TimeZone::UTC)).alias("instant")).collect()?;
    let (view, expected) = (client.view("p.typed")?, once.vstack(&once)?);
    for columns in [&["a \"b\" 'c'; --", "select"][..], &["struct", "instant", "amount"], &["*"]] {
        assert_same(&view.columns(columns).dataframe()?, &expected.select(columns.iter().copied())?);
    }
    assert_same(&client.read("p.typed")?, &expected);
    assert_eq!(client.on_branch("exp")?.view("p.typed")?.count()?, 4);

    let checkout = Project::new();
    assert_mentions(&checkout.remote(url, "show p.typed -n 1").succeeded(), &["4 rows, 10 columns"]);
    // Iceberg's ids are 64-bit and in no order.
    let (from, to) = (i64::MAX - 1, (1i64 << 53) + 1);
    let mut build = checkout.command(&[]);
    build.envs([
        ("GWENLAKE_BASE_URL", url),
        ("GWENLAKE_USER_TOKEN", TOKEN),
        ("CATALOG_BUILD_ID", "build.1"),
        ("CATALOG_FUNCTION", "follow"),
        ("CATALOG_BRANCH", "exp"),
    ]);
    build.env("CATALOG_INCREMENTAL", json!({ "app.seen": { "semantic_version": 1 } }).to_string());
    build.env(
        "CATALOG_INPUT_SNAPSHOTS",
        json!({ "active": { "id": "app.active", "from": from, "to": to } }).to_string(),
    );
    Finished::of(&mut build).succeeded();
    assert_eq!(ids(&client, "app.seen:exp"), [2]);
    Ok(())
}
