//! A small HTTP server on loopback whose answers a test writes, mostly by spoiling another server's.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    upstream: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// What to claim as the length, if not the truth.
    pub length: Option<usize>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn is(&self, method: &str, part: &str) -> bool {
        self.method == method && self.target.contains(part)
    }

    /// The statement, if this is a query.
    pub fn sql(&self) -> Option<String> {
        Some(serde_json::from_slice::<Value>(&self.body).ok()?["statement"].as_str()?.to_owned())
    }

    /// What the real server answers.
    pub fn forward(&self) -> Reply {
        let mut request =
            super::http().request(self.method.parse().unwrap(), format!("{}{}", self.upstream, self.target));
        for (name, value) in
            self.headers.iter().filter(|(name, _)| name != "host" && name != "content-length")
        {
            request = request.header(name, value);
        }
        let response = request.body(self.body.clone()).send().unwrap();
        let headers = response.headers().iter().filter(|(name, _)| *name != "content-length");
        let headers =
            headers.map(|(name, value)| (name.to_string(), value.to_str().unwrap().to_owned())).collect();
        Reply {
            status: response.status().as_u16(),
            headers,
            body: response.bytes().unwrap().into(),
            length: None,
        }
    }
}

impl Reply {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        // So that retries do not wait.
        Self { status, headers: Vec::new(), body: body.into(), length: None }
            .with("content-type", content_type)
            .with("retry-after", "0")
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn error(status: u16, detail: &str) -> Self {
        Self::json(status, serde_json::json!({ "detail": detail }))
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn edited(self, edit: impl FnOnce(&mut Value)) -> Self {
        let mut body = serde_json::from_slice(&self.body).unwrap();
        edit(&mut body);
        Self { body: body.to_string().into(), ..self }
    }
}

pub struct Proxy {
    pub origin: String,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Proxy {
    /// `answer` gives `None` to close the connection without a reply.
    pub fn to(upstream: &str, mut answer: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (requests, upstream) =
            (Arc::<Mutex<Vec<Request>>>::default(), upstream.trim_end_matches("/api/v1").to_owned());
        let log = requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(request) = read(&stream, &upstream) else { continue };
                log.lock().unwrap().push(request.clone());
                if let Some(reply) = answer(&request) {
                    write(stream, &reply);
                }
            }
        });
        Self { url: format!("{origin}/api/v1"), origin, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn passing(upstream: &str) -> Self {
        Self::to(upstream, |request| Some(request.forward()))
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn read(stream: &TcpStream, upstream: &str) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let lines: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut first = lines.first()?.split(' ').map(str::to_owned);
    let headers = lines
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let mut request = Request {
        method: first.next()?,
        target: first.next()?,
        headers: headers.collect(),
        body: Vec::new(),
        upstream: upstream.to_owned(),
    };
    request.body = vec![0; request.header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut request.body).ok().map(|()| request)
}

fn write(mut stream: TcpStream, reply: &Reply) {
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let length = reply.length.unwrap_or(reply.body.len());
    let head = format!(
        "HTTP/1.1 {} X\r\n{headers}content-length: {length}\r\nconnection: close\r\n\r\n",
        reply.status
    );
    // The client may have given up.
    let _ = stream.write_all(&[head.as_bytes(), &reply.body].concat());
}
