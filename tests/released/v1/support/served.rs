//! Servers on the loopback address.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder, Response};
use serde_json::{Value, json};

use super::{Background, Project, entry};

pub const TOKEN: &str = "sk-released";

/// A project's lake behind `serve`.
pub struct Served {
    _process: Background,
    /// The line that `serve --json` printed.
    pub greeting: Value,
    pub url: String,
    pub http: Client,
    pub project: Project,
}

impl Served {
    pub fn of(project: &Project) -> Self {
        Self::with_flags(project, &format!("--token {TOKEN}"))
    }

    pub fn with_flags(project: &Project, flags: &str) -> Self {
        let mut process = project.start(&format!("serve --json --port 0 {flags}"));
        let mut line = String::new();
        BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let greeting: Value = serde_json::from_str(&line).unwrap();
        let url = greeting["url"].as_str().unwrap().to_owned();
        assert!(url.starts_with("http://127.0.0.1:") && url.ends_with("/api/v1"), "{url}");
        let http = Client::builder().no_proxy().build().unwrap();
        Self { _process: process, greeting, url, http, project: project.clone() }
    }

    /// Another folder, whose programs have this server's address and no credential.
    pub fn visitor(&self) -> Project {
        Project::configured().with("GWENLAKE_BASE_URL", &self.url)
    }

    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{route}", self.url)).bearer_auth(TOKEN)
    }

    #[track_caller]
    pub fn answer(&self, status: u16, request: RequestBuilder) -> Response {
        let response = request.send().unwrap();
        assert_eq!(response.status().as_u16(), status, "{:?}", response.text());
        response
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        self.answer(200, self.request(Method::GET, route)).json().unwrap()
    }

    #[track_caller]
    pub fn post(&self, status: u16, route: &str, body: Value) -> Value {
        self.answer(status, self.request(Method::POST, route).json(&body)).json().unwrap()
    }

    #[track_caller]
    pub fn upload(&self, status: u16, route: &str, name: &str, content: &str) -> Value {
        let part = format!("Content-Disposition: form-data; name=\"file\"; filename=\"{name}\"");
        let request = self
            .request(Method::POST, route)
            .header("content-type", "multipart/form-data; boundary=edge")
            .body(format!("--edge\r\n{part}\r\n\r\n{content}\r\n--edge--\r\n"));
        self.answer(status, request).json().unwrap()
    }

    /// Creates a dataset in the project `shop`, and returns its id.
    #[track_caller]
    pub fn create(&self, slug: &str, kind: &str) -> String {
        let new =
            json!({ "project_id": self.id("/filesystem/projects", "shop"), "slug": slug, "type": kind });
        self.post(201, "/datasets", new)["id"].as_str().unwrap().to_owned()
    }

    /// The id that a listing gives to a slug.
    #[track_caller]
    pub fn id(&self, listing: &str, slug: &str) -> String {
        entry(&self.get(listing)["data"], "slug", slug)["id"].as_str().unwrap().to_owned()
    }
}

/// A server with one answer to every request.
pub struct Canned {
    pub url: String,
    pub bodies: Receiver<String>,
}

impl Canned {
    pub fn new(status: u16, answer: Value) -> Self {
        let (listener, (sender, bodies)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let (url, answer) = (format!("http://{}/api/v1", listener.local_addr().unwrap()), answer.to_string());
        std::thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                let (mut reader, mut length, mut body) = (BufReader::new(&stream), 0, String::new());
                for line in reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty())
                {
                    if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
                        length = value.trim().parse().unwrap();
                    }
                }
                let _ = reader.take(length).read_to_string(&mut body);
                let _ = sender.send(body);
                let headers = "content-type: application/json\r\nconnection: close";
                let size = answer.len();
                let _ = write!(
                    &stream,
                    "HTTP/1.1 {status} X\r\n{headers}\r\ncontent-length: {size}\r\n\r\n{answer}"
                );
            }
        });
        Self { url, bodies }
    }
}
