//! An S3 server that fails, or holds what consoles and other tools leave.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::support::*;

type Objects = Arc<Mutex<BTreeMap<String, Vec<u8>>>>;
type Fault = Box<dyn FnMut(&Request) -> Option<Option<Reply>> + Send>;

struct Mock {
    server: Proxy,
    objects: Objects,
    /// Gives `None` to leave a request to the server.
    fault: Arc<Mutex<Fault>>,
    project: Project,
}

fn answer(objects: &Objects, request: &Request) -> Reply {
    let mut objects = objects.lock().unwrap();
    let url = reqwest::Url::parse(&format!("http://127.0.0.1{}", request.target)).unwrap();
    let key = url.path().trim_start_matches("/lake/").to_owned();
    let found = |status, body: &[u8]| {
        Reply::new(status, "application/xml", body)
            .with("etag", "\"1\"")
            .with("last-modified", "Mon, 01 Jan 2024 00:00:00 GMT")
    };
    if url.query_pairs().any(|(name, _)| name == "list-type") {
        let prefix = url.query_pairs().find(|(name, _)| name == "prefix").unwrap_or_default().1;
        let entries = objects.iter().filter(|(key, _)| key.starts_with(&*prefix)).map(|(key, bytes)| {
            format!("<Contents><Key>{key}</Key><Size>{}</Size><LastModified>2024-01-01T00:00:00Z</LastModified></Contents>", bytes.len())
        });
        return found(
            200,
            format!("<ListBucketResult>{}</ListBucketResult>", String::from_iter(entries)).as_bytes(),
        );
    }
    match (request.method.as_str(), objects.get(&key), request.header("range")) {
        ("PUT", ..) => {
            objects.insert(key, request.body.clone());
            found(200, b"")
        }
        (_, None, _) => Reply::new(404, "application/xml", ""),
        ("HEAD", Some(bytes), _) => Reply { length: Some(bytes.len()), ..found(200, b"") },
        (_, Some(bytes), None) => found(200, bytes),
        (_, Some(bytes), Some(range)) => {
            let (first, last) = range.trim_start_matches("bytes=").split_once('-').unwrap();
            let last_held = bytes.len() - 1;
            let (first, last) = match (first.parse::<usize>(), last.parse::<usize>()) {
                (Ok(first), last) => (first, last.map_or(last_held, |last| last.min(last_held))),
                (Err(_), length) => (bytes.len().saturating_sub(length.unwrap()), last_held),
            };
            found(206, &bytes[first..=last])
                .with("content-range", &format!("bytes {first}-{last}/{}", bytes.len()))
        }
    }
}

impl Mock {
    /// With the table `p.t` in its bucket.
    fn start() -> Self {
        let (objects, fault) = (Objects::default(), Arc::new(Mutex::<Fault>::new(Box::new(|_| None))));
        let (held, failing) = (objects.clone(), fault.clone());
        let server = Proxy::to("", move |request| {
            failing.lock().unwrap()(request).unwrap_or_else(|| Some(answer(&held, request)))
        });
        let mut project = Project::new();
        project.variables = vec![
            ("AWS_ENDPOINT_URL", server.origin.clone()),
            ("AWS_ACCESS_KEY_ID", "ours".into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.into()),
            ("HOME", project.path("").display().to_string()),
        ];
        project.write("lakeform.toml", "storage = 's3://lake/data'\n");
        project.write("in.csv", "id\n1\n");
        project.ok("import p.t in.csv");
        Self { server, objects, fault, project }
    }

    fn fail(&self, fault: impl FnMut(&Request) -> Option<Option<Reply>> + Send + 'static) {
        *self.fault.lock().unwrap() = Box::new(fault);
    }
}

#[test]
fn a_scan_signs_as_a_write_does_whatever_another_profile_says() {
    let Mock { server, project, .. } = &Mock::start();
    project.write(".aws/config", "[profile other]\nregion = eu-west-3\n");
    project
        .write(".aws/credentials", "[other]\naws_access_key_id = theirs\naws_session_token = their-token\n");
    assert_eq!(project.sql("SELECT id FROM 'p.t'"), "id\n1\n");
    let requests = server.take();
    assert!(requests.iter().any(|request| request.is("GET", ".parquet")));
    for request in requests {
        assert_mentions(request.header("authorization").unwrap(), &["Credential=ours/", "/us-east-1/"]);
        assert_eq!(request.header("x-amz-security-token"), None);
    }
}

#[test]
fn reads_and_writes_outlast_a_busy_or_silent_server() {
    let mut mock = Mock::start();
    for (method, line) in [("GET", "export p.t out.csv"), ("PUT", "import p.other in.csv")] {
        let mut left = 7..14;
        mock.fail(move |request| {
            (request.method == method && left.next().is_some()).then(|| Some(Reply::error(503, "")))
        });
        mock.project.ok(line);
    }
    mock.project.variables.extend([("AWS_TIMEOUT", "300ms".into()), ("AWS_MAX_ATTEMPTS", "1".into())]);
    mock.fail(|request| {
        request.is("GET", ".parquet").then(|| std::thread::sleep(std::time::Duration::from_secs(1))).and(None)
    });
    mock.project.run("export p.t out.csv").failed(1, &["S3 cannot be reached"]);
}

#[test]
fn a_failure_of_the_network_is_not_called_damage() {
    let mut mock = Mock::start();
    mock.project.variables.push(("AWS_MAX_ATTEMPTS", "1".into()));
    for (status, phrase) in
        [(None, "S3 cannot be reached"), (Some(503), "S3 is busy"), (Some(403), "or there is no such object")]
    {
        mock.fail(move |_| Some(status.map(|status| Reply::new(status, "application/xml", ""))));
        for line in ["export p.t out.csv", "audit", "import p.u s3://lake/in.csv"] {
            assert!(!mock.project.run(line).failed(1, &[phrase]).stderr.contains("backup"));
        }
    }
    mock.fail(|_| None);
    mock.objects.lock().unwrap().retain(|key, _| !key.ends_with(".parquet"));
    mock.project.run("export p.t out.csv").failed(1, &["is missing", "backup"]);
}

#[test]
fn a_folder_s_marker_is_no_file_and_an_unusable_key_is_named() {
    let Mock { objects, project, .. } = &Mock::start();
    let keys = [
        "in/",
        "in/empty",
        "in/no-files/",
        "odd/a//b.csv",
        "ice/metadata/v1.metadata.json",
        "ice/data/a.csv",
    ];
    objects.lock().unwrap().extend(keys.map(|key| (key.to_owned(), Vec::new())));
    assert_mentions(&project.ok("import p.files s3://lake/in --files"), &["1 file"]);
    project.run("import p.odd s3://lake/odd").failed(1, &["a key with `//`", "odd/a//b.csv"]);
    project.run("import p.ice s3://lake/ice/data").failed(1, &["an Iceberg table"]);
}
