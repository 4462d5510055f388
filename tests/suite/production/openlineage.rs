//! Events, in a file and at a collector.

use std::process::Command;

use serde_json::{Value, json};

use super::recipes::recipe;
use crate::support::*;

fn shop() -> Project {
    let project = Project::running(env!("CARGO_BIN_EXE_example-shop"));
    copy_folder(&workspace().join("examples/shop/data"), &project.path("data"));
    project
}

/// A first build, and one whose input breaks a check.
fn with_events() -> (Project, Vec<Value>) {
    let mut project = shop();
    project.write("openlineage.yml", recipe("openlineage.yml"));
    project.variables = vec![(
        "OPENLINEAGE_PARENT_ID",
        "airflow/daily.build/0190a3b2-7c1e-7000-8000-000000000000".to_owned(),
    )];
    _ = ["build", "build", "verify", "check"].map(|line| project.ok(line));
    project.write("bad.csv", "order_id,customer_id,quantity,unit_price\n77777,,1,1.5\n");
    project.ok("import shop.orders bad.csv --mode append");
    project.run("build").failed(1, &["77777"]);
    let lines = std::fs::read_to_string(project.path("events.jsonl")).unwrap();
    (project, lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

#[test]
fn each_run_tells_its_start_and_its_end() {
    let (project, events) = with_events();
    let outline = |event: &Value| {
        format!("{} {}", event["eventType"], event["job"]["name"])
            .replace(['"'], "")
            .replace("example_shop::", "")
    };
    let expected = [
        "START validate",
        "COMPLETE validate",
        "START revenue",
        "COMPLETE revenue",
        "START validate",
        "FAIL validate",
    ];
    assert_eq!(Vec::from_iter(events.iter().map(outline)), expected);
    assert!(
        events.chunks(2).all(|pair| pair[0]["run"]["runId"] == pair[1]["run"]["runId"])
            && events[0]["run"] != events[2]["run"]
    );

    let (orders, valid, revenue) =
        (&events[1]["inputs"][0], &events[1]["outputs"][0], &events[3]["outputs"][0]);
    let rows = |dataset: &str| project.client().read(dataset).unwrap().height();
    assert_eq!(orders["inputFacets"]["inputStatistics"]["rowCount"], rows("shop.orders") - 1);
    assert_eq!(valid["outputFacets"]["outputStatistics"]["rowCount"], rows("shop.orders_valid"));
    assert_eq!(revenue["facets"]["schema"]["fields"][2], json!({ "name": "revenue", "type": "f64" }));
    let sources = |output: &Value, column: &str| -> Vec<String> {
        let fields = output["facets"]["columnLineage"]["fields"][column]["inputFields"].as_array().unwrap();
        fields.iter().map(|field| format!("{} {}", field["name"], field["field"]).replace('"', "")).collect()
    };
    assert_eq!(sources(valid, "amount"), ["shop.orders quantity", "shop.orders unit_price"]);
    assert_eq!(
        [sources(revenue, "country"), sources(revenue, "revenue")],
        [["shop.customers country"], ["shop.orders_valid amount"]]
    );
    let assertion = |event: &Value| {
        event["inputs"][0]["inputFacets"]["dataQualityAssertions"]["assertions"][0]["success"].clone()
    };
    assert_eq!([assertion(&events[1]), assertion(&events[5])], [true, false]);
    let message = events[5]["run"]["facets"]["errorMessage"]["message"].as_str().unwrap();
    assert!(message.contains("customer_id") && !message.contains("77777"), "{message}");
}

#[test]
#[ignore = "needs ../shared and Python"]
fn the_events_follow_the_schema() {
    let mut python = Command::new(python_tool("python"));
    python
        .arg(workspace().join("tests/python/validate_openlineage.py"))
        .arg(workspace().join("../shared/data/openlineage"));
    let (project, _) = with_events();
    let facets = [
        "ColumnLineage",
        "DataQuality",
        "DatasetVersion",
        "ErrorMessage",
        "JobType",
        "OutputStatistics",
        "ParentRun",
        "SchemaDataset",
    ];
    assert_mentions(&Finished::of(python.arg(project.path("events.jsonl"))).succeeded(), &facets);
}

#[test]
fn a_collector_gets_them_with_its_key() {
    let collector = Proxy::to("", |_| Some(Reply::json(201, json!({}))));
    let simple = vec![("OPENLINEAGE_URL", collector.origin.as_str()), ("OPENLINEAGE_API_KEY", "0.50")];
    let full = vec![
        ("OPENLINEAGE__TRANSPORT__TYPE", "http"),
        ("OPENLINEAGE__TRANSPORT__URL", collector.origin.as_str()),
        ("OPENLINEAGE__TRANSPORT__AUTH", r#"{"type": "api_key", "apiKey": "0.50"}"#),
    ];
    let disabled = [simple.clone(), vec![("OPENLINEAGE_DISABLED", "True")]].concat();
    for (variables, total) in [(simple, 4), (full, 8), (disabled, 8)] {
        Finished::of(shop().command(&["build", "--branch", "dev"]).envs(variables)).succeeded();
        assert_eq!(collector.requests().len(), total);
    }
    for request in collector.requests() {
        assert_eq!(
            (request.target.as_str(), request.header("authorization")),
            ("/api/v1/lineage", Some("Bearer 0.50"))
        );
        assert!(
            serde_json::from_slice::<Value>(&request.body).unwrap()["outputs"][0]["name"]
                .as_str()
                .unwrap()
                .ends_with(":dev")
        );
    }
}

#[test]
fn a_collector_that_is_down_only_warns() {
    let (broken, silent) =
        (Proxy::to("", |_| Some(Reply::error(500, ""))), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let http = |url: String| {
        format!(
            "transport: {{ type: http, url: '{url}', timeout: 0.5, auth: {{ type: api_key, apiKey: hunter2 }} }}"
        )
    };
    let cases = [
        (http(broken.origin.clone()), "answered 500"),
        (http(format!("http://user:hunter2@127.0.0.1:{}", free_ports::<1>()[0])), "refused"),
        (http(format!("http://{}", silent.local_addr().unwrap())), ""),
        ("transport: { type: file, log_file_path: data, append: true }".to_owned(), "data"),
        ("transport: { type: kafka }".to_owned(), "not `kafka`"),
        ("transport: { apiKey: 'hunter2".to_owned(), "not YAML"),
    ];
    for (settings, phrase) in cases {
        let project = shop();
        project.write("openlineage.yml", settings);
        let built = project.run("build --json");
        assert_eq!(outcomes(&built.json()), "validate=built revenue=built");
        assert_mentions(built.json()["warnings"][0].as_str().unwrap(), &["OpenLineage did not get", phrase]);
        assert!(built.code == Some(0) && !format!("{built:?}").contains("hunter2"), "{built:?}");
    }
    assert_eq!(broken.requests().len(), 1);
}
