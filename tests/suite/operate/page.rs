use lakeform::prelude::*;

use super::*;

const HOSTILE: &str = "<img src=x onerror=alert(1)>";

fn served() -> (Served, String) {
    let project = built([0..2, 2..4]);
    let rows = df!(HOSTILE => [HOSTILE], "big" => [i64::MAX]).unwrap();
    project.client().write("p.t", rows, WriteMode::Replace).unwrap();
    append(&project.client(), "app.events", 4..6);
    Finished::of(project.command(&["build", "split"]).env("FIXTURE", "fail")).failed(1, &[]);
    append(&project.client(), "app.users", 0..2);
    project.ok("build active");
    let served = Served::of(project, &[]);
    let origin = served.url.trim_end_matches("api/v1").to_owned();
    (served, origin)
}

#[test]
fn the_page_s_data_needs_the_token_and_cannot_be_written() {
    let (_served, origin) = served();
    let page = http().get(&origin).send().unwrap().error_for_status().unwrap();
    assert_mentions(page.headers()["content-security-policy"].to_str().unwrap(), &["default-src 'none'"]);
    assert_eq!(http().get(&origin).header("host", "elsewhere.example").send().unwrap().status(), 421);
    for route in ["overview", "runs", "dataset?dataset=p.t"] {
        let url = format!("{origin}page/{route}");
        let statuses =
            [http().get(&url), http().get(&url).bearer_auth(TOKEN), http().post(&url).bearer_auth(TOKEN)];
        assert_eq!(statuses.map(|request| request.send().unwrap().status().as_u16()), [401, 200, 405]);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_shows_each_view_with_data_as_text() {
    let (_served, origin) = served();
    let view = |place: &str| rendered(&format!("{origin}#token={TOKEN}&{place}"));
    assert_mentions(&rendered(&origin), &["Enter the token"]);
    let refused = rendered(&format!("{origin}#token=wrong"));
    assert!(refused.contains("not this server's token") && !refused.contains("app.events"));

    assert_mentions(
        &view("view=lineage"),
        &["node fresh", "node stale", "node failed", "app.counts", "extra.share"],
    );
    let found = view("find=count");
    assert!(found.contains("app.events") && !found.contains("app.users"), "{found}");
    assert_mentions(&view("view=datasets"), &["app.even", "loaded"]);
    assert_mentions(&view("view=builds"), &["the body gave up", "`app.events` changed", " ms"]);
    assert_mentions(
        &view("view=transform&transform=pipeline::split"),
        &["fixtures/pipeline.rs", "incremental", "never built"],
    );
    let table = view("view=dataset&dataset=p.t");
    assert_mentions(&table, &["&lt;img src=x", "9223372036854775807", "create"]);
    assert!(!table.contains("<img"));
}

#[test]
#[ignore = "needs Chromium, and Python with tests/python/requirements.txt"]
fn the_page_works_in_a_browser() {
    let mut script = std::process::Command::new(python_tool("python"));
    Finished::of(script.arg("-B").arg(workspace().join("tests/python/page.py")).arg(PIPELINE)).succeeded();
}
