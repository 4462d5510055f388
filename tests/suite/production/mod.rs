//! What a scheduled pipeline tells others.

mod openlineage;
mod recipes;

use std::process::Command;

use lakeform::prelude::*;
use serde_json::json;

use crate::support::*;

#[test]
fn the_log_says_who_ran_each_build_where_and_from_which_commit() {
    let project = Project::new();
    append(&project.client(), "app.events", 0..4);
    let tool = |program: &str, line: &str| {
        Finished::of(Command::new(program).args(line.split(' ')).current_dir(project.path("")))
            .succeeded()
            .trim()
            .to_owned()
    };
    let origin = |variables: &[(&str, &str)]| {
        Finished::of(
            project
                .command(&["build", "count", "--force"])
                .env("PATH", "/usr/bin:/bin")
                .envs(variables.to_vec()),
        )
        .succeeded();
        let run = &project.json("history")["runs"][0];
        json!([run["user"], run["host"], run["git_commit"]])
    };
    let (user, host) = (tool("id", "-un"), tool("uname", "-n"));
    assert_eq!(origin(&[]), json!([user, host, null]));
    assert_eq!(
        origin(&[("GITHUB_ACTOR", "robot"), ("GITHUB_SHA", "0123456789abcdef")]),
        json!(["robot", host, "0123456789abcdef"])
    );
    assert_mentions(&project.ok("history"), &[&format!("robot@{host}"), "0123456789 "]);
    if Command::new("git").arg("--version").output().is_ok() {
        project.write("code", "");
        _ = ["init -q", "add code", "-c user.name=t -c user.email=t@localhost commit -qm t"]
            .map(|line| tool("git", line));
        let (commit, folder) = (tool("git", "rev-parse HEAD"), project.path("").display().to_string());
        assert_eq!(origin(&[("CARGO_MANIFEST_DIR", &folder)])[2], commit);
        project.write("code", "edited");
        assert_eq!(origin(&[("CARGO_MANIFEST_DIR", &folder)])[2], commit + "-dirty");
    }
}

#[test]
fn a_read_only_token_reads_and_the_health_route_needs_none() {
    let project = Project::new();
    append(&project.client(), "p.t", 0..4);
    project.client().write_files("p.f", [("a", "1")], WriteMode::Replace).unwrap();
    project.run("serve --token same --read-token same").failed(2, &["choose another"]);
    let served = Served::of(project, &["--read-token", "first", "--read-token", "second"]);
    let (root, before) = (served.url.replace("/api/v1", ""), served.project.ok("ls"));
    let reader =
        Client::platform_with(lakeform::PlatformOptions::new().base_url(&served.url).api_key("second"))
            .unwrap();
    assert_eq!(ids(&reader, "p.t"), [0, 1, 2, 3]);
    assert_fails(reader.write("p.t", with_ids([9]), WriteMode::Append), ErrorKind::Denied, &[]);
    let datasets: serde_json::Value =
        http().get(format!("{}/datasets", served.url)).bearer_auth("first").send().unwrap().json().unwrap();
    let id = datasets["data"][0]["id"].as_str().unwrap();
    let status = |method: &str, path: &str, token: &str| {
        http()
            .request(method.parse().unwrap(), format!("{root}{path}"))
            .bearer_auth(token)
            .json(&json!({}))
            .send()
            .unwrap()
            .status()
            .as_u16()
    };
    for (method, path) in [
        ("POST", "filesystem/projects".to_owned()),
        ("POST", "datasets".to_owned()),
        ("POST", format!("datasets/{id}/empty")),
        ("POST", format!("datasets/{id}/files/sql/statements")),
        ("DELETE", format!("datasets/{id}/files/a")),
        ("PATCH", format!("mlmodels/{id}")),
        ("POST", format!("git/{id}/commit")),
    ] {
        assert_eq!(status(method, &format!("/api/v1/{path}"), "first"), 403, "{path}");
    }
    assert_eq!(served.project.ok("ls"), before);
    assert_eq!(
        [("/page/overview", "first"), ("/page/overview", "third"), ("/health", "")]
            .map(|(path, token)| status("GET", path, token)),
        [200, 401, 200]
    );
}
