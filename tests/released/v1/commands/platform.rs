//! The platform's client and a platform build, with `serve` in the platform's place.

use reqwest::Method;

use crate::support::*;

/// A lake with `shop.orders`, and an empty `shop.scaled`.
fn served() -> Served {
    let project = Project::shop();
    project.ok("import shop.orders data/shop/orders.csv");
    let served = Served::of(&project);
    served.create("scaled", "iceberg");
    served
}

#[test]
fn the_commands_work_on_the_platform() {
    let served = served();
    let (lake, remote) = (&served.project, served.visitor().with("GWENLAKE_API_KEY", TOKEN));
    remote.exits(1, "ls");
    assert_has(
        entry(&remote.json("ls --platform")["datasets"], "handle", "shop.orders"),
        json!({ "kind": "table" }),
    );
    assert_eq!(remote.json("show shop.orders --platform")["rows"], 4);
    assert_eq!(
        remote.json("sql \"SELECT max(id) AS id FROM 'shop.orders'\" --platform"),
        json!([{ "id": 4 }])
    );
    assert_eq!(remote.json("export shop.orders orders.csv --platform")["rows"], 4);
    remote.exits(2, "history --platform");

    let remote = remote.running(OWN_MAIN);
    remote.ok("status --platform");
    remote.ok("build --platform");
    remote.ok("build --platform --branch dev --param factor=2");
    assert_eq!(
        [lake.rows("SELECT * FROM 'shop.scaled'"), lake.rows("SELECT * FROM 'shop.scaled:dev'")],
        ["175", "350"]
    );

    served.post(201, "/filesystem/projects", json!({ "slug": "shop_dev" }));
    remote.load("shop.orders", "amount\n9\n", "--platform --env dev --create-outputs");
    remote.exits(1, "build --platform --env dev");
    remote.ok("build --platform --env dev --create-outputs");
    assert_eq!(lake.rows("SELECT * FROM 'shop_dev.scaled'"), "9");
}

#[test]
fn a_client_takes_its_settings_from_options_or_the_environment() {
    let served = served();
    let visitor = served.visitor().running(OWN_MAIN);
    assert_eq!(visitor.ok("with-platform"), "Denied");
    assert_eq!(visitor.ok("with-options api_key=wrong"), "Denied");
    for variable in ["GWENLAKE_API_KEY", "GWENLAKE_USER_TOKEN"] {
        assert_eq!(visitor.with(variable, TOKEN).ok("with-platform"), "175");
    }
    assert_eq!(visitor.ok(&format!("with-options api_key=wrong user_token={TOKEN}")), "175");

    let broken = Canned::new(500, json!({ "detail": "broken" }));
    let (misled, options) =
        (visitor.with("GWENLAKE_BASE_URL", &broken.url), format!("with-options api_key={TOKEN}"));
    assert_eq!(misled.ok(&options), "Remote");
    assert_eq!(misled.ok(&format!("{options} base_url={}", served.url)), "175");

    served.project.load("shop_dev.orders", "amount\n9\n", "");
    assert_eq!(visitor.ok(&format!("{options} environment=dev create_outputs=false")), "NotFound");
    assert_eq!(visitor.ok(&format!("{options} environment=dev create_outputs=true")), "9");
}

#[test]
fn credentials_come_from_profiles_and_oauth() {
    let (served, provider) =
        (served(), Canned::new(200, json!({ "access_token": TOKEN, "expires_in": 3600 })));
    let (url, token_url) = (&served.url, &provider.url);
    // Should a later release pass over an address given here, its request stays on this machine.
    let trap = Canned::new(403, json!({}));
    let visitor = Project::empty().running(OWN_MAIN).with("HTTPS_PROXY", trap.url.replace("/api/v1", ""));
    let mut profiles = format!(
        "[robot]\nclient_id = robot\nclient_secret = s\nscopes = read\ntoken_url = {token_url}\nbase_url = {url}\n"
    );
    for (name, key) in [("default", "base_url"), ("a", "endpoint"), ("b", "host"), ("c", "hostname")] {
        profiles += &format!("[{name}]\ntoken = {TOKEN}\n{key} = {url}\n");
    }
    visitor.write(".gwenlake/credentials", profiles);
    assert_eq!(visitor.ok("with-platform"), "175");
    let visitor = visitor.with("GWENLAKE_API_KEY", "wrong");
    visitor.ok("ls --platform --profile a");
    visitor.with("GWENLAKE_PROFILE", "b").ok("ls --platform");
    assert_eq!(visitor.ok("with-options profile=c"), "175");

    let is_asked_with = |field: &str| provider.bodies.try_iter().any(|form| form.contains(field));
    assert_eq!(visitor.ok("with-options profile=robot"), "175");
    assert!(is_asked_with("scope=read"));
    assert_eq!(
        visitor.ok(&format!("with-options base_url={url} oauth_secret=one token_url={token_url}")),
        "175"
    );
    assert!(is_asked_with("client_secret=one"));
    let by_variable = visitor.with("GWENLAKE_TOKEN_URL", token_url);
    assert_eq!(by_variable.ok(&format!("with-options base_url={url} oauth_secret=two")), "175");
    assert!(is_asked_with("client_secret=two") && trap.bodies.try_recv().is_err());
}

fn in_a_build(served: &Served) -> Project {
    served.visitor().with("GWENLAKE_USER_TOKEN", TOKEN).with("CATALOG_BUILD_ID", "build.1")
}

#[test]
fn a_platform_build_runs_its_target_over_its_range() {
    let served = served();
    let (lake, build, output) = (&served.project, in_a_build(&served), served.create("batches", "iceberg"));
    let place = format!("s3://bucket/datasets/{output}/files/");
    let targets = [
        ("CATALOG_FUNCTION", "batches"),
        ("CATALOG_OUTPUT_ID", &output),
        ("CATALOG_OUTPUT", &place),
        ("CATALOG_OUTPUT_S3", &place),
    ];
    for (variable, value) in targets {
        served.answer(204, served.request(Method::POST, &format!("/datasets/{output}/empty")));
        let text = build.with(variable, value).ok("");
        assert!(text.starts_with("::step::"), "{text}");
        assert_eq!(lake.rows("SELECT orders FROM 'shop.batches'"), "4");
    }

    let from = lake.snapshot("shop.orders");
    lake.ok("import shop.orders more.csv --mode append");
    let range =
        json!({ "id": served.id("/datasets", "orders"), "from": from, "to": lake.snapshot("shop.orders") });
    build
        .with("CATALOG_FUNCTION", "batches")
        .with("CATALOG_INCREMENTAL", json!({ output: { "semantic_version": 1 } }))
        .with("CATALOG_INPUT_SNAPSHOTS", json!({ "orders": range }))
        .ok("");
    assert_eq!(lake.rows("SELECT orders FROM 'shop.batches'"), "4 1");

    build.running(OWN_MAIN).with("CATALOG_BRANCH", "dev").ok("");
    assert_eq!(lake.rows("SELECT amount FROM 'shop.scaled:dev'"), "182");
    assert_ne!(lake.json("branch")["branches"], json!([]));
}

#[test]
fn a_platform_build_is_told_of_models_and_connections() {
    let served = served();
    let build = in_a_build(&served);
    let model = json!({
        "model_id": served.id("/mlmodels", "model"), "path": "artifacts", "parameters": { "epochs": 5 },
        "version": "abc",
    });
    let connections = json!({ "inbox": served.id("/connections", "inbox") });
    let build =
        build.with("CATALOG_MODELS", json!({ "model": model })).with("CATALOG_CONNECTIONS", connections);
    for function in ["fit", "predict", "copy_inbox"] {
        build.with("CATALOG_FUNCTION", function).ok("--create-outputs");
    }
    assert_eq!(build.read("artifacts/weight.txt"), "20");
    assert_eq!(served.project.rows("SELECT * FROM 'ml.forecast'"), "20,5,abc");
    assert_eq!(served.project.json("show ops.copies")["files"], 2);
    build.with("CATALOG_CONNECTIONS", "[]").exits(2, "");
}
