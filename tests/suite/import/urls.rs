//! Files from a web server on loopback.

use std::sync::{Arc, Mutex};

use super::*;

fn csv(text: &str) -> Reply {
    Reply::new(200, "text/csv", text)
}

#[test]
fn content_that_has_not_changed_is_not_read_again() {
    let (project, content) = (Project::new(), Arc::new(Mutex::new(("id\n1\n", Some("\"a\"")))));
    let served = content.clone();
    let server = Proxy::to("", move |request| {
        Some(match *served.lock().unwrap() {
            (_, tag @ Some(_)) if request.header("if-none-match") == tag => Reply::new(304, "text/csv", ""),
            (text, tag) => tag.into_iter().fold(csv(text), |reply, tag| reply.with("etag", tag)),
        })
    });
    let import = |flags: &str| {
        let report = project.json(&format!("import t.t {}/rows.csv?key=hush {flags}", server.origin));
        let was_asked = server.take()[0].header("if-none-match").is_some();
        (report["changed"] == true, was_asked, ids(&project.client(), "t.t"))
    };
    assert_eq!(import(""), (true, false, vec![1]));
    assert_eq!(import("--mode replace"), (false, true, vec![1]));
    overwrite(&project.client(), "t.t", [9]);
    assert_eq!(import("--mode replace"), (true, false, vec![1]), "the dataset is no longer that content");
    assert_eq!(
        import("--mode replace --type id=i32"),
        (true, false, vec![1]),
        "other options give other rows"
    );
    *content.lock().unwrap() = ("id\n2\n", None);
    assert_eq!(import("--mode append"), (true, false, vec![1, 2]));
    assert_eq!(import("--mode append"), (false, false, vec![1, 2]));
    assert_eq!(import("--mode append --again"), (true, false, vec![1, 2, 2]));
    for file in files_under(&project.path(".lakeform")) {
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("hush"));
    }
}

#[test]
fn a_passing_fault_is_tried_again_and_a_lasting_one_is_named() {
    let (project, mut attempts) = (Project::new(), 0);
    let server = Proxy::to("", move |request| match request.target.split('?').next().unwrap() {
        "/flaky" => {
            attempts += 1;
            match attempts {
                1 => Some(Reply { length: Some(100), ..csv("id\n7\n") }),
                2 => None,
                3 => Some(Reply::error(503, "busy")),
                _ => Some(Reply::error(302, "moved").with("location", "/my%20rows.csv")),
            }
        }
        "/my%20rows.csv" | "/pkg@1/hush/a.csv" => Some(csv("id\n1\n2\n")),
        "/login.csv" => Some(Reply::new(200, "text/html", "<html>Sign in</html>")),
        "/busy.csv" => Some(Reply::error(503, "busy")),
        "/part.csv" => Some(Reply { status: 206, ..csv("id\n1\n") }),
        _ => Some(Reply::error(404, "no")),
    });
    project.ok(&format!("import t.t {}/flaky", server.origin));
    let with_password = server.origin.replace("//", "//me:hush@");
    for (path, phrase) in
        [("login.csv", "a web page"), ("busy.csv", "503"), ("part.csv", "206"), ("gone.csv", "404")]
    {
        let failed = project
            .run(&format!("import t.t {with_password}/{path}?key=hush --mode replace"))
            .failed(1, &[path, phrase]);
        assert!(!failed.stderr.contains("hush"), "{}", failed.stderr);
    }
    assert!(server.take().last().unwrap().header("authorization").is_some());
    assert_eq!(ids(&project.client(), "t.t"), [1, 2]);

    let mut command =
        project.command(&["import", "t.token", &format!("{}/pkg@1/${{TOKEN}}/a.csv?to=a@b", server.origin)]);
    assert_mentions(
        &Finished::of(command.env("TOKEN", "hush")).stderr,
        &[&format!("{}/pkg@1/${{TOKEN}}/a.csv:", server.origin)],
    );

    project.write("more.csv", "id\n3\n");
    project.ok(&format!("import t.both {}/my%20rows.csv more.csv", server.origin));
    assert_eq!(ids(&project.client(), "t.both"), [1, 2, 3]);
    project.ok(&format!("import t.files {}/my%20rows.csv --files", server.origin));
    assert_eq!(
        project.client().view("t.files").unwrap().filesystem().read("my rows.csv").unwrap(),
        b"id\n1\n2\n"
    );
}

#[test]
fn a_silent_server_is_given_up_on_and_asked_again() {
    let (project, mut is_first) = (Project::new(), true);
    let server = Proxy::to("", move |_| {
        if std::mem::take(&mut is_first) {
            std::thread::sleep(std::time::Duration::from_secs(3));
            return Some(csv("id\n1\n"));
        }
        Some(csv("id\n2\n"))
    });
    project.ok(&format!("import t.t {}/rows.csv --timeout 1s", server.origin));
    assert_eq!(ids(&project.client(), "t.t"), [2]);
}

#[test]
fn a_declared_url_is_pulled_by_each_build() {
    let mut project = Project::running(env!("CARGO_BIN_EXE_connected"));
    let mut days = [1, 1, 2].into_iter();
    let server = Proxy::to("", move |request| {
        request.target.ends_with("key=a%26b").then(|| csv(&format!("id\n{}\n", days.next().unwrap())))
    });
    project.variables.push(("KEY", "a&b".to_owned()));
    project.write(
        "lakeform.toml",
        format!(
            "[sources.\"app.rows\"]\nfrom = \"{}/today.csv?key=${{KEY}}\"\nmode = \"append\"",
            server.origin
        ),
    );
    assert_eq!(
        ["added"; 3].map(|target| project.build(target)),
        ["added=built", "added=fresh", "added=built"]
    );
    assert_eq!(ids(&project.client(), "app.added"), [1, 2]);
}
