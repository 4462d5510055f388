//! A lake behind `serve`, on loopback.

use std::cell::RefCell;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use lakeform::PlatformOptions;
use lakeform::prelude::*;
use serde_json::{Value, json};

use super::{Finished, Project};

pub const TOKEN: &str = "sk-test-token";

/// A process that is killed when this is dropped.
pub struct Running(Child);

impl Running {
    /// Also returns the first line that it prints.
    pub fn start(command: &mut Command) -> (Self, String) {
        let (mut child, mut line) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        (Self(child), line)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Served {
    server: Running,
    pub project: Project,
    pub url: String,
}

impl Served {
    pub fn new() -> Self {
        let served = Self::of(Project::new(), &[]);
        for project in ["p", "t"] {
            served.post("/filesystem/projects", json!({ "slug": project }));
        }
        served
    }

    pub fn of(project: Project, flags: &[&str]) -> Self {
        let (server, line) = Running::start(
            project.command(&["serve", "--port", "0", "--json", "--token", TOKEN]).args(flags),
        );
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned();
        Self { server, project, url }
    }

    pub fn process_id(&self) -> u32 {
        self.server.0.id()
    }

    /// The lake itself, not through the server.
    pub fn lake(&self) -> Client {
        self.project.client()
    }

    pub fn client(&self) -> Client {
        client_of(&self.url)
    }

    pub fn request(&self, method: &str, path: &str) -> reqwest::blocking::RequestBuilder {
        http().request(method.parse().unwrap(), format!("{}{path}", self.url)).bearer_auth(TOKEN)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.request("GET", path).send().unwrap().error_for_status().unwrap().json().unwrap()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.request("POST", path).json(&body).send().unwrap().error_for_status().unwrap().json().unwrap()
    }

    /// Returns the new dataset's id.
    pub fn create(&self, handle: &str, kind: &str) -> String {
        let (project, slug) = handle.split_once('.').unwrap();
        self.post(
            "/datasets",
            json!({ "slug": slug, "project_id": format!("res.project.{project}"), "type": kind }),
        );
        self.id(handle)
    }

    pub fn id(&self, handle: &str) -> String {
        let (project, slug) = handle.split_once('.').unwrap();
        let listed = self.get(&format!("/datasets?project_id=res.project.{project}"));
        listed["data"].as_array().unwrap().iter().find(|dataset| dataset["slug"] == slug).unwrap()["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn snapshot(&self, handle: &str) -> i64 {
        self.project.json(&format!("history {handle}"))["snapshots"][0]["snapshot"].as_i64().unwrap()
    }
}

pub fn http() -> reqwest::blocking::Client {
    reqwest::blocking::Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap()
}

pub fn client_of(url: &str) -> Client {
    // A build identity wins over any credential that this process's own environment may have.
    Client::platform_with(PlatformOptions::new().base_url(url).user_token(TOKEN).create_outputs(true))
        .unwrap()
}

impl Project {
    /// Runs a command line with `--platform`, against `url`.
    pub fn remote(&self, url: &str, line: &str) -> Finished {
        let words: Vec<&str> = line.split_whitespace().chain(["--platform"]).collect();
        Finished::of(self.command(&words).env("GWENLAKE_BASE_URL", url).env("GWENLAKE_API_KEY", TOKEN))
    }
}

thread_local! {
    /// While this is set, [`super::client`] gives clients of servers that it starts.
    static SERVERS: RefCell<Option<Vec<Served>>> = const { RefCell::new(None) };
}

pub(super) fn platform_client() -> Option<Client> {
    SERVERS.with_borrow_mut(|servers| Some(servers.as_mut()?.push_mut(Served::new()).client()))
}

/// Runs a test of the lake again, on the platform store.
pub fn on_platform<T>(test: fn() -> T) -> T {
    SERVERS.set(Some(Vec::new()));
    let outcome = test();
    assert!(SERVERS.take().is_some_and(|servers| !servers.is_empty()), "the test made no client");
    outcome
}
