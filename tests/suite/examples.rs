//! The example pipelines, run as their readers would run them.

use std::io::{BufRead, BufReader};

use crate::support::*;

/// Runs as `cargo run` would, from another folder than the crate's.
fn cargo_run(project: &Project, example: &str, arguments: &[&str]) -> String {
    let mut command = project.command(arguments);
    let finished =
        Finished::of(command.env("CARGO_MANIFEST_DIR", workspace().join("examples").join(example)));
    assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
    finished.succeeded()
}

#[test]
fn shop_builds_in_full_then_incrementally_then_not_at_all() {
    let project = Project::running(env!("CARGO_BIN_EXE_example-shop"));
    assert_mentions(
        &cargo_run(&project, "shop", &[]),
        &["shop.orders_valid 6 rows, shop.orders_rejected 2 rows", "2 imported, 2 built"],
    );
    let more = workspace().join("examples/shop/more-orders.csv");
    cargo_run(&project, "shop", &["import", "shop.orders", more.to_str().unwrap(), "--mode", "append"]);
    assert_mentions(
        &cargo_run(&project, "shop", &[]),
        &[
            "shop.orders_valid +2 rows, shop.orders_rejected +1 row",
            "`shop.orders_valid` changed; maintained",
        ],
    );
    assert_mentions(&cargo_run(&project, "shop", &[]), &["Nothing to do: 2 fresh"]);
    let revenue = "country,orders,revenue\nDE,2,113.0\nFR,3,76.0\nJP,2,87.5\nNA,1,158.0\n";
    assert_eq!(project.sql("SELECT * FROM 'shop.revenue_by_country'"), revenue);
}

#[test]
fn shop_passes_each_layer_before_its_first_build() {
    let project = Project::running(env!("CARGO_BIN_EXE_example-shop"));
    assert_mentions(&cargo_run(&project, "shop", &["schema", "--check"]), &["is up to date"]);
    assert_mentions(
        &cargo_run(&project, "shop", &["check"]),
        &["revenue    yes", "2 sound, 0 failed, 0 not checked"],
    );
    assert_mentions(
        &cargo_run(&project, "shop", &["verify", "--seed", "1"]),
        &["validate   equal", "revenue    equal"],
    );
}

#[test]
#[ignore = "needs ../shared/data"]
fn flights_month_by_month() {
    let data = workspace().join("../shared/data/nycflights13");
    let file = std::fs::File::open(data.join("flights.csv.gz")).unwrap();
    let mut lines = BufReader::new(flate2::read::GzDecoder::new(file)).lines().map(Result::unwrap);
    let header = lines.next().unwrap();
    let mut months = vec![vec![header]; 12];
    for line in lines {
        let month: usize = line.split(',').nth(1).unwrap().parse().unwrap();
        months[month - 1].push(line);
    }

    let project = Project::running(env!("CARGO_BIN_EXE_example-flights"));
    project.write("data/nyc/airlines.csv", std::fs::read(data.join("airlines.csv")).unwrap());
    for month in months {
        project.write("month.csv", month.join("\n"));
        project.ok("import nyc.flights month.csv --mode append");
        let build = project.json("build");
        assert_eq!(outcomes(&build), "clean=built carrier_totals=built carrier_delays=built");
        for incremental in 0..2 {
            assert_eq!(build["runs"][incremental]["inputs"][0]["rows_read"], month.len() - 1);
        }
    }
    assert_eq!(project.build(""), "clean=fresh carrier_totals=fresh carrier_delays=fresh");
    assert_eq!(
        project.sql("SELECT count(*) AS n, sum(arr_delay) AS total FROM 'nyc.flights_clean'"),
        "n,total\n336776,2257174\n"
    );
    assert_eq!(project.sql("SELECT count(*) AS n FROM 'nyc.flights_late'"), "n\n77630\n");
    let united = project
        .sql("SELECT flights, round(mean_delay, 3) AS mean FROM 'nyc.carrier_delays' WHERE carrier = 'UA'");
    assert_eq!(united, "flights,mean\n58665,3.558\n");
}

#[test]
fn cookbook_captures_late_repeated_and_deleted_events() {
    let project = Project::running(env!("CARGO_BIN_EXE_example-cookbook"));
    copy_folder(&workspace().join("examples/cookbook"), &project.path(""));
    project.ok("build paying");
    project.ok("import crm.events more-events.csv --mode append");
    project.ok("build paying");
    assert_eq!(project.sql("SELECT id, plan FROM 'crm.paying' ORDER BY id"), "id,plan\n1,team\n3,pro\n");
    let spans = "SELECT id, plan, day(valid_from) AS since, day(valid_to) AS until FROM 'crm.past' ORDER BY id, since";
    let expected = "id,plan,since,until\n1,free,1,3\n1,pro,3,5\n1,team,5,\n2,pro,1,4\n2,team,4,9\n3,pro,2,\n";
    assert_eq!(project.sql(spans), expected);
    project.ok("verify paying --seed 1");
}

#[test]
fn cookbook_recipes_follow_new_pictures_rows_and_parameters() -> lakeform::Result<()> {
    let project = Project::running(env!("CARGO_BIN_EXE_example-cookbook"));
    copy_folder(&workspace().join("examples/cookbook"), &project.path(""));
    let all = "customers=built paying=built clean_visits=built daily_totals=built ingest=built fit=built predict=built thumbnails=built";
    assert_eq!(project.build(""), all);
    let client = project.client();
    let size_of = |name| {
        let thumbnail =
            image::load_from_memory(&client.view("ops.thumbnails").unwrap().filesystem().read(name).unwrap())
                .unwrap();
        (thumbnail.width(), thumbnail.height())
    };
    assert_eq!((size_of("sunrise.png"), size_of("boards/chess board.png")), ((32, 16), (32, 32)));
    assert_eq!(project.sql("SELECT url FROM 'web.visits_clean'"), "url\n/kettles\n/mugs\n/teapots\n/mugs\n");
    assert_eq!(project.build("thumbnails"), "ingest=built thumbnails=fresh");

    std::fs::copy(project.path("drop-folder/sunrise.png"), project.path("drop-folder/again.png"))?;
    project.ok("import web.visits more-visits.csv --mode append");
    assert_mentions(
        &project.ok("build"),
        &["ops.scans +1 file, ops.ingest_log +1 row", "ops.thumbnails +1 file"],
    );
    let daily = "day,visits,spend\n2026-03-01,2,16.5\n2026-03-02,3,33.0\n2026-03-03,1,13.0\n";
    assert_eq!(
        project.sql("SELECT * FROM 'web.daily' ORDER BY day"),
        daily,
        "the second day spans both batches"
    );
    let model = project.json("show web.spend_model");
    assert!(
        model["metrics"]["rmse"].as_f64().unwrap() < 0.5 && model["parameters"]["epochs"] == 200,
        "{model}"
    );

    let settings = std::fs::read_to_string(project.path("lakeform.toml"))?;
    project.write("lakeform.toml", settings.replace("epochs = 200", "epochs = 3"));
    assert_eq!(project.build("fit"), "clean_visits=fresh fit=built");
    assert_mentions(&project.ok("status predict"), &["`web.spend_model` changed"]);
    Ok(())
}
