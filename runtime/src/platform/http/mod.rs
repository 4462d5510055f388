//! Requests to the platform: credentials, redirects, retries, and replies that are checked.

mod credentials;
mod endpoint;
mod failure;
mod profile;

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder, Response, multipart};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION, RANGE};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::credentials::Credentials;
pub use self::failure::Failure;
use super::PlatformOptions;
use crate::engine;
use crate::error::{About, Error, Result, error, with_causes};
use crate::location::web;

/// The pauses between the attempts at a request that may be repeated.
const PAUSES: [Duration; 4] =
    [Duration::from_millis(100), Duration::from_millis(300), Duration::from_secs(1), Duration::from_secs(3)];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How long a server may stay silent. A large query is, until its first byte.
const SILENCE: Duration = Duration::from_secs(600);
const MAX_REDIRECTS: usize = 5;
const MAX_JSON_BYTES: u64 = 256 << 20;

pub type Reply<T> = std::result::Result<T, Failure>;

pub struct Http {
    client: Client,
    base: Url,
    credentials: Credentials,
}

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub body: Body,
    pub accept: &'static str,
    /// A header that only has to be there.
    flag: Option<&'static str>,
    /// The first and last byte wanted.
    pub range: Option<(u64, u64)>,
    /// Whether doing it twice is the same as doing it once.
    is_repeatable: bool,
}

pub enum Body {
    None,
    Json(serde_json::Value),
    Form(Vec<(&'static str, String)>),
    /// Streamed from disk as the multipart field `file`.
    File {
        path: PathBuf,
        name: String,
    },
}

impl Request {
    pub fn new(method: Method, url: Url, body: Body) -> Self {
        Self {
            is_repeatable: method != Method::POST,
            method,
            url,
            body,
            accept: "application/json",
            flag: None,
            range: None,
        }
    }

    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url, Body::None)
    }

    pub fn post(url: Url, body: Body) -> Self {
        Self::new(Method::POST, url, body)
    }

    pub fn repeatable(self) -> Self {
        Self { is_repeatable: true, ..self }
    }

    pub fn accepting(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub fn flagged(self, header: &'static str) -> Self {
        Self { flag: Some(header), ..self }
    }

    fn describe(&self) -> String {
        format!("{} {}{}", self.method, self.url.origin().ascii_serialization(), self.url.path())
    }
}

impl Http {
    pub fn connect(options: &PlatformOptions) -> Result<Self> {
        let (credentials, base) = credentials::choose(options)?;
        Self::new(base, credentials)
    }

    fn new(base: Url, credentials: Credentials) -> Result<Self> {
        // reqwest would follow a redirect to another host with `x-user` still set.
        let builder = web::client_for(&base)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .timeout(SILENCE)
            .tls_built_in_root_certs(!web::is_loopback(&base) || base.scheme() == "https");
        let client =
            engine::guarded(|| builder.build().map_err(|cause| error!(Remote, "{}", with_causes(&cause))))?;
        Ok(Self { client, base, credentials })
    }

    /// Each segment and query value is percent-encoded, so it stays one piece of text.
    pub fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>, query: &[(&str, &str)]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    /// Sends the request and has `read` take a successful reply. Both are repeated after a passing
    /// fault, unless the request may already have done something that cannot be done twice.
    pub fn send<T: Send>(&self, request: &Request, read: impl Fn(Response) -> Reply<T> + Sync) -> Reply<T> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let failure = match engine::guarded(|| Ok(self.exchange(request).and_then(&read)))? {
                Ok(value) => return Ok(value),
                Err(Failure::Broken(problem)) => {
                    Failure::Broken(format!("{}: {problem}", request.describe()))
                }
                Err(failure) => failure,
            };
            let may_repeat =
                failure.is_passing() && (request.is_repeatable || matches!(failure, Failure::Unreachable(_)));
            match (pauses.next().filter(|_| may_repeat), &failure) {
                (None, _) => return Err(failure),
                (Some(_), Failure::Refused { retry_after: Some(asked), .. }) => {
                    std::thread::sleep(LONGEST_PAUSE.min(*asked))
                }
                (Some(pause), _) => std::thread::sleep(pause),
            }
        }
    }

    fn exchange(&self, request: &Request) -> Reply<Response> {
        let header = self.credentials.header()?;
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut builder = self.build(request, &url)?;
            if let Some((name, value, _)) = header.as_ref().filter(|_| url.origin() == self.base.origin()) {
                builder = builder.header(name, value);
            }
            // A redirect's address may be signed, so errors leave it out.
            let response =
                builder.send().map_err(reqwest::Error::without_url).map_err(|cause| {
                    match cause.is_connect() {
                        true => Failure::Unreachable(format!(
                            "{} cannot be reached: {}",
                            url.origin().ascii_serialization(),
                            with_causes(&cause)
                        )),
                        false => Failure::Broken(with_causes(&cause)),
                    }
                })?;
            if response.status().is_success() {
                return Ok(response);
            }
            if !response.status().is_redirection() {
                return Err(Failure::refused(
                    response,
                    request.describe(),
                    header.as_ref().map(|(.., secret)| secret),
                ));
            }
            url = self.redirected(request, &url, &response)?;
        }
        Err(error!(Remote, "{} was redirected more than {MAX_REDIRECTS} times", request.describe()).into())
    }

    /// A download may go to another host, without credentials. Anything else stays with the API.
    fn redirected(&self, request: &Request, from: &Url, response: &Response) -> Reply<Url> {
        let target =
            response.headers().get(LOCATION).and_then(|location| from.join(location.to_str().ok()?).ok());
        let keeps_request =
            matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        match target {
            Some(target)
                if request.method == Method::GET
                    || (keeps_request && target.origin() == self.base.origin()) =>
            {
                Ok(target)
            }
            target => {
                let place = target
                    .map_or_else(|| "nowhere".to_owned(), |target| target.origin().ascii_serialization());
                let problem =
                    format!("it was redirected to {place}, which is not followed; check the base URL");
                // Any other status may follow a write that was done.
                Err(if keeps_request {
                    error!(Remote, "{}: {problem}", request.describe()).into()
                } else {
                    Failure::Broken(problem)
                })
            }
        }
    }

    fn build(&self, request: &Request, url: &Url) -> Result<RequestBuilder> {
        let mut builder =
            self.client.request(request.method.clone(), url.clone()).header(ACCEPT, request.accept);
        if let Some(flag) = request.flag {
            builder = builder.header(flag, "true");
        }
        if let Some((first, last)) = request.range {
            builder = builder.header(RANGE, format!("bytes={first}-{last}"));
        }
        Ok(match &request.body {
            Body::None => builder,
            Body::Json(json) => builder.json(json),
            Body::Form(form) => builder.form(form),
            Body::File { path, name } => {
                const SLOWEST_BYTES_PER_SECOND: u64 = 100_000;
                let file = File::open(path).at(path)?;
                let length = file.metadata().at(path)?.len();
                let part = multipart::Part::reader_with_length(file, length).file_name(name.clone());
                let form = multipart::Form::new().percent_encode_noop().part("file", part);
                builder
                    .multipart(form)
                    .timeout(SILENCE + Duration::from_secs(length / SLOWEST_BYTES_PER_SECOND))
            }
        })
    }

    pub fn json<T: DeserializeOwned + Send>(&self, request: &Request) -> Reply<T> {
        self.send(request, |response| {
            if !header(&response, CONTENT_TYPE.as_str()).is_some_and(|kind| kind.contains("json")) {
                return Err(not_the_api());
            }
            let mut body = Vec::new();
            response.take(MAX_JSON_BYTES).read_to_end(&mut body).map_err(cut_short)?;
            // serde's message could quote a token.
            serde_json::from_slice(&body)
                .map_err(|_| Failure::Broken("the reply is not the JSON that this route gives".to_owned()))
        })
    }

    pub fn list<T: DeserializeOwned + Send>(&self, url: Url) -> Reply<Vec<T>> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Listing<T> {
            Wrapped { data: Vec<T> },
            Bare(Vec<T>),
        }
        let (Listing::Wrapped { data: items } | Listing::Bare(items)) = self.json(&Request::get(url))?;
        Ok(items)
    }

    /// For a route whose success has no body.
    pub fn perform(&self, request: &Request) -> Reply<()> {
        self.send(request, |response| if is_web_page(&response) { Err(not_the_api()) } else { Ok(()) })
    }
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn is_web_page(response: &Response) -> bool {
    header(response, CONTENT_TYPE.as_str()).is_some_and(|kind| kind.starts_with("text/html"))
}

pub fn not_the_api() -> Failure {
    Failure::Broken(
        "the reply is not the API's, and may be a web page; check the base URL and its prefix".to_owned(),
    )
}

pub fn cut_short(cause: std::io::Error) -> Failure {
    // The cause is reqwest's, and may quote a signed address.
    Failure::Broken(format!("the reply was cut short ({})", cause.kind()))
}

/// Streams a reply's body to a file, and returns its length.
pub fn save(mut response: Response, path: &Path) -> Reply<u64> {
    let mut file = File::create(path).at(path)?;
    let (mut buffer, mut length) = (vec![0; 1 << 18], 0);
    loop {
        match response.read(&mut buffer).map_err(cut_short)? {
            0 => return Ok(length),
            count => {
                file.write_all(&buffer[..count]).map_err(Error::from).at(path)?;
                length += count as u64;
            }
        }
    }
}
