//! `serve`, spoken to directly.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::*;

fn sql(served: &Served, body: Value) -> reqwest::blocking::Response {
    served.request("POST", "/sql/statements").json(&body).send().unwrap()
}

#[track_caller]
fn assert_refused(response: reqwest::blocking::Response, status: u16, phrase: &str) {
    assert_eq!(response.status(), status);
    assert_mentions(&response.json::<Value>().unwrap()["detail"].to_string(), &[phrase]);
}

fn form(name: &str, content: &[u8]) -> Vec<u8> {
    [
        format!("--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n")
            .as_bytes(),
        content,
        b"\r\n--b--\r\n",
    ]
    .concat()
}

fn upload(served: &Served, route: &str, name: &str, content: &str) -> reqwest::blocking::Response {
    served
        .request("POST", route)
        .header("content-type", "multipart/form-data; boundary=b")
        .body(form(name, content.as_bytes()))
        .send()
        .unwrap()
}

#[test]
fn it_makes_a_token_requires_it_everywhere_and_checks_the_host() {
    let project = Project::new();
    let (_server, line) = Running::start(&mut project.command(&[
        "serve",
        "--port",
        "0",
        "--json",
        "--allow-host",
        "lake.test",
    ]));
    let started: Value = serde_json::from_str(&line).unwrap();
    let (url, token) = (started["url"].as_str().unwrap(), started["token"].as_str().unwrap());
    assert!(url.starts_with("http://127.0.0.1:") && token.len() > 32);
    let get = |path: &str, headers: &[(&str, &str)]| {
        headers
            .iter()
            .fold(http().get(format!("{url}{path}")), |request, (name, value)| request.header(*name, *value))
            .send()
            .unwrap()
    };
    for path in ["/datasets", "/nowhere"] {
        assert_refused(get(path, &[]), 401, "token");
        assert_refused(get(path, &[("authorization", "Bearer wrong")]), 401, "token");
    }
    assert_refused(get("/users/me", &[("x-user", token), ("host", "rebound.test")]), 421, "--allow-host");
    assert_eq!(get("/users/me", &[("x-user", token), ("host", "lake.test:80")]).status(), 200);
    assert_refused(get("/nowhere", &[("x-user", token)]), 404, "Not Found");
    assert_refused(get("/datasets/res.dataset.none", &[("x-user", token)]), 403, "res.dataset.none");
}

#[test]
fn a_statement_with_no_limit_is_capped_and_says_so() {
    let served = Served::new();
    append(&served.lake(), "p.t", 0..1001);
    for format in ["pyarrow", "csv", "json"] {
        let cut = sql(&served, json!({ "statement": "SELECT * FROM 'p.t'", "format": format }));
        assert!(
            cut.headers()["x-gwenlake-truncated"] == "true"
                && cut.headers()["x-gwenlake-row-limit"] == "1000"
        );
    }
    let shape = |statement: &str, limit: Option<u32>| {
        let body: Value =
            sql(&served, json!({ "statement": statement, "format": "json", "limit": limit })).json().unwrap();
        (body["data"].as_array().unwrap().len(), body["truncated"] == true)
    };
    assert_eq!(shape("SELECT * FROM 'p.t'", None), (1000, true));
    assert_eq!(shape("SELECT * FROM 'p.t'", Some(1001)), (1001, false));
    assert_eq!(shape("SELECT * FROM 'p.t' LIMIT 5000", Some(2)), (1001, false));
    assert_eq!(shape("SELECT 1 AS present FROM 'p.t' WHERE id < 0 LIMIT 1", None), (0, false));
}

#[test]
fn sql_takes_the_platform_s_suffixes_and_reaches_no_file() {
    let served = Served::new();
    let lake = served.lake();
    (1..=3).for_each(|id| append(&lake, "p.t", [id]));
    append(&lake.on_branch("exp").unwrap(), "p.t", [4]);
    overwrite(&lake, "p.t", [9]);
    let read =
        |name: &str| sql(&served, json!({ "statement": format!("SELECT id FROM {name}"), "format": "csv" }));
    for (name, rows) in [
        ("'p.t'", "9"),
        ("'p.t@2'", "1 2"),
        ("'p.t@1..3'", "2 3"),
        ("'p.t@3..3'", ""),
        ("'p.t:exp@2..4'", "3 4"),
    ] {
        assert_eq!(read(name).text().unwrap().lines().skip(1).collect::<Vec<_>>().join(" "), rows);
    }
    served.create("p.unwritten", "iceberg");
    served.create("p.files", "files");
    served.project.write("secret.csv", "id\n1\n");
    let refusals = [
        ("'p.t@3..5'", "semantic_version"),
        ("'p.t:nope'", "branch"),
        ("'p.unwritten'", "has no table yet"),
        ("'p.files'", "No Parquet files"),
        ("'secret.csv'", "no dataset"),
        ("'./secret.csv'", "not a handle"),
        ("read_csv('secret.csv')", "not files"),
        ("'p.t' UNION ALL SELECT id FROM (SELECT * FROM READ_PARQUET('x')) AS x", "not files"),
        ("'p.t'; DELETE FROM 'p.t'", "single SELECT"),
    ];
    for (name, phrase) in refusals {
        assert_refused(read(name), 400, phrase);
    }
    assert_refused(sql(&served, json!({ "format": "csv" })), 422, "statement");
}

#[test]
fn uploads_follow_their_mode() {
    let served = Served::new();
    let route = format!("/datasets/{}/files", served.create("p.t", "iceberg"));
    let delete = |filter: &str| {
        served.request("POST", &format!("{route}?mode=DELETE&delete_filter={filter}")).send().unwrap()
    };
    assert_refused(delete("id == 1"), 400, "no table yet");
    for (query, rows) in [("", "1,a\n2,b"), ("?mode=APPEND", "3,c"), ("?mode=UPDATE&keys=id", "2,B")] {
        assert_eq!(
            upload(&served, &format!("{route}{query}"), "../rows.csv", &format!("id,v\n{rows}")).status(),
            201
        );
    }
    assert_eq!(delete("v == 'c'").status(), 201);
    assert_refused(upload(&served, &route, "ragged.csv", "id,v\n1"), 400, "ragged.csv: line 2");
    assert_refused(upload(&served, &format!("{route}?mode=MERGE"), "rows.csv", ""), 422, "MERGE");
    assert_eq!(served.project.sql("SELECT * FROM 'p.t' ORDER BY id"), "id,v\n1,a\n2,B\n");

    let files = format!("/datasets/{}/files", served.create("p.f", "files"));
    assert_refused(upload(&served, &files, "../escape", "x"), 400, "leaves the dataset");
    assert_refused(upload(&served, &format!("{files}?branch=exp"), "a", "x"), 400, "no branches");
    upload(&served, &format!("{files}/data"), "data.csv", "x");
    assert_eq!(served.get(&format!("{files}?path=data"))["data"][0]["path"], "data/");
    assert_eq!(served.get(&files)["data"][0]["is_dir"], true);
}

#[test]
fn an_upload_that_is_too_large_or_interrupted_leaves_nothing() {
    let served = Served::of(Project::new(), &["--max-upload", "1"]);
    let route = format!("/api/v1/datasets/{}/files", served.create("app.files", "files"));
    let send = |length: usize, body: &[u8]| {
        let mut stream = TcpStream::connect(served.url.split('/').nth(2).unwrap()).unwrap();
        let head = format!(
            "POST {route} HTTP/1.1\r\nhost: localhost\r\nx-user: {TOKEN}\r\ncontent-type: multipart/form-data; boundary=b\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n"
        );
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream
    };
    let status = |mut stream: TcpStream| {
        let mut line = [0; 12];
        stream.read_exact(&mut line).map(|()| String::from_utf8_lossy(&line).into_owned()).unwrap()
    };
    assert_eq!(status(send(1 << 40, b"")), "HTTP/1.1 413");
    let just_over = form("a", &vec![b'x'; (1 << 20) + 1]);
    assert_eq!(status(send(just_over.len(), &just_over)), "HTTP/1.1 413");

    let staged =
        || files_under(&served.project.path(".lakeform/live")).iter().any(|file| file.ends_with("upload"));
    let wait_until = |wanted: bool| {
        (0..2000).any(|_| {
            staged() == wanted || {
                std::thread::sleep(std::time::Duration::from_millis(5));
                false
            }
        })
    };
    assert!(wait_until(false));
    let interrupted = send(500_000, &just_over[..100_000]);
    assert!(wait_until(true));
    drop(interrupted);
    assert!(wait_until(false));
    assert!(served.project.data_files().is_empty());
}

/// The file is larger than a socket's buffers, so each refusal comes while it is being sent.
#[test]
fn a_refused_upload_is_known_not_to_have_happened() {
    use lakeform::prelude::*;

    let served = Served::of(Project::new(), &["--max-upload", "1", "--read-token", "reader"]);
    served.create("app.files", "files");
    for (token, kind, phrase) in
        [("reader", ErrorKind::Denied, "may only read"), (TOKEN, ErrorKind::Remote, "--max-upload")]
    {
        let options = lakeform::PlatformOptions::new().base_url(&served.url).api_key(token);
        let client = Client::platform_with(options).unwrap();
        let sent = client.write_files("app.files", [("a", vec![0; 32 << 20])], WriteMode::Append);
        assert_fails(sent, kind, &[phrase]);
    }
    assert!(served.project.data_files().is_empty());
}

#[test]
fn a_large_table_reaches_lakeform_as_the_parquet_that_it_is_stored_in() -> lakeform::Result<()> {
    use lakeform::prelude::*;

    let served = Served::new();
    let noise = |ids: std::ops::Range<i64>| {
        let value = |id: i64| (id as f64).sqrt();
        df!("id" => Vec::from_iter(ids.clone()), "a \"b\"" => Vec::from_iter(ids.map(value))).unwrap()
    };
    let (first, second) = (noise(0..200_000), noise(200_000..400_000));
    for rows in [&first, &second] {
        served.lake().write("t.t", rows, WriteMode::Append)?;
    }
    let (sender, replies) = std::sync::mpsc::channel();
    let mut is_first = true;
    let proxy = Proxy::to(&served.url, move |request| {
        let mut reply = request.forward();
        if reply.body.starts_with(b"PAR1") {
            sender.send(()).unwrap();
            // A cut that HTTP does not show.
            reply.body.truncate(reply.body.len() - usize::from(std::mem::take(&mut is_first)));
        }
        Some(reply)
    });
    let (client, all) = (client_of(&proxy.url), first.vstack(&second)?);
    assert_same(&client.read("t.t")?, &all);
    assert_same(&client.view("t.t")?.columns(["a \"b\""]).dataframe()?, &all.drop("id")?);
    assert_same(&client.read(&format!("t.t@{}", served.snapshot("t.t") - 1))?, &first);
    assert_eq!(replies.try_iter().count(), 4);

    // Any other statement, any other client, and files that lack a column all get Arrow.
    let doubled = "SELECT id * 2 AS id FROM 't.t' LIMIT 4294967295";
    let flagged = served.request("POST", "/sql/statements").header("x-lakeform-takes-parquet", "true");
    assert!(
        flagged
            .json(&json!({ "statement": doubled }))
            .send()
            .unwrap()
            .bytes()
            .unwrap()
            .starts_with(b"ARROW1")
    );
    let whole = json!({ "statement": "SELECT * FROM 't.t' LIMIT 4294967295" });
    assert!(sql(&served, whole).bytes().unwrap().starts_with(b"ARROW1"));
    served.lake().write("t.t", first.lazy().with_column(lit(true).alias("new")), WriteMode::Append)?;
    assert_eq!(client.read("t.t")?["new"].null_count(), 400_000);
    assert_eq!(replies.try_iter().count(), 0);
    Ok(())
}

#[test]
fn a_token_that_occurs_in_the_server_s_words_does_not_change_their_meaning() {
    let project = Project::new();
    append(&project.client(), "app.events", 0..4);
    let (_server, line) =
        Running::start(&mut project.command(&["serve", "--port", "0", "--json", "--token", "table"]));
    let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned();
    for slug in ["even", "odd"] {
        let dataset = json!({ "slug": slug, "project_id": "res.project.app", "type": "iceberg" });
        let created = http().post(format!("{url}/datasets")).bearer_auth("table").json(&dataset).send();
        created.unwrap().error_for_status().unwrap();
    }
    let elsewhere = Project::new();
    let mut build = elsewhere.command(&["build", "split", "--platform", "--full-refresh"]);
    Finished::of(build.env("GWENLAKE_BASE_URL", &url).env("GWENLAKE_API_KEY", "table")).succeeded();
    assert_eq!(ids(&project.client(), "app.odd"), [1, 3]);
}
