//! Finds the transport where OpenLineage's own clients do, and sends by it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::disk;
use crate::error::{About, Result, bail, error, with_causes};
use crate::location::{Address, web};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

/// No `Debug`: it holds the key.
pub(super) enum Transport {
    Http {
        url: Url,
        api_key: Option<String>,
        headers: Vec<(String, String)>,
        timeout: Duration,
    },
    /// One line for each event.
    AppendedFile(PathBuf),
    /// A file for each event, whose name starts so.
    Files(String),
}

/// Each setting by its path in lower case, such as `transport.auth.type`.
#[derive(Default)]
struct Settings(BTreeMap<String, String>);

impl Settings {
    /// The file's outweigh the variables'.
    fn find() -> Result<Self> {
        let mut settings = Self::default();
        for (name, value) in std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        {
            let Some(path) = name.strip_prefix("OPENLINEAGE__").map(|path| path.replace("__", ".")) else {
                continue;
            };
            match YamlLoader::load_from_str(&value).as_deref() {
                Ok([object @ Yaml::Hash(_)]) if value.starts_with('{') => settings.add(&path, object),
                _ => settings.add(&path, &Yaml::String(value)),
            }
        }
        let at_home = std::env::home_dir().map(|home| home.join(".openlineage/openlineage.yml"));
        let files =
            [variable("OPENLINEAGE_CONFIG").map(PathBuf::from), Some("openlineage.yml".into()), at_home];
        if let Some(file) = files.into_iter().flatten().find(|file| file.is_file()) {
            let documents = YamlLoader::load_from_str(&disk::read_text(&file).at(&file)?);
            let documents = documents
                .map_err(|cause| error!(InvalidArgument, "line {} is not YAML", cause.marker().line()))
                .at(&file)?;
            documents.iter().for_each(|document| settings.add("transport", &document["transport"]));
        }
        Ok(settings)
    }

    fn add(&mut self, path: &str, value: &Yaml) {
        let text = match value {
            Yaml::Hash(members) => {
                let named = members.iter().filter_map(|(name, member)| Some((name.as_str()?, member)));
                return named.for_each(|(name, member)| self.add(&format!("{path}.{name}"), member));
            }
            Yaml::String(text) | Yaml::Real(text) => text.clone(),
            Yaml::Integer(number) => number.to_string(),
            Yaml::Boolean(truth) => truth.to_string(),
            _ => return,
        };
        self.0.insert(path.to_lowercase(), text);
    }

    fn get(&self, name: &str) -> Option<String> {
        self.0.get(&format!("transport.{name}")).cloned()
    }

    fn require(&self, name: &str) -> Result<String> {
        self.get(name).ok_or_else(|| error!(InvalidArgument, "its transport has no `{name}`; set it"))
    }
}

pub(super) fn variable(name: &str) -> Option<String> {
    crate::platform::variable(name).ok().flatten()
}

fn is_true(text: Option<String>) -> bool {
    text.is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
}

impl Transport {
    pub fn find() -> Result<Option<Self>> {
        if is_true(variable("OPENLINEAGE_DISABLED")) {
            return Ok(None);
        }
        let settings = Settings::find()?;
        let (url, endpoint, api_key) = match settings.get("type").as_deref() {
            Some("noop") => return Ok(None),
            Some("file") if is_true(settings.get("append")) => {
                return Ok(Some(Self::AppendedFile(settings.require("log_file_path")?.into())));
            }
            Some("file") => return Ok(Some(Self::Files(settings.require("log_file_path")?))),
            Some("http" | "async_http") => {
                if settings.get("auth.type").is_some_and(|kind| kind != "api_key") {
                    bail!(Unsupported, "Lakeform authenticates only with `api_key`");
                }
                (
                    settings.require("url")?,
                    settings.get("endpoint"),
                    settings.get("auth.apikey").or(settings.get("auth.api_key")),
                )
            }
            Some(other) => {
                bail!(Unsupported, "Lakeform has the transports `http` and `file`, and not `{other}`")
            }
            None => match variable("OPENLINEAGE_URL") {
                Some(url) => (url, variable("OPENLINEAGE_ENDPOINT"), variable("OPENLINEAGE_API_KEY")),
                None => return Ok(None),
            },
        };
        let url =
            Url::parse(url.trim()).and_then(|url| url.join(endpoint.as_deref().unwrap_or("api/v1/lineage")));
        let timeout = settings.get("timeout").map(|seconds| {
            Duration::try_from_secs_f64(seconds.parse().ok()?).ok().filter(|time| time.as_secs() < 3600)
        });
        let header = |(path, value): (&String, &String)| {
            Some((path.strip_prefix("transport.custom_headers.")?.to_owned(), value.clone()))
        };
        Ok(Some(Self::Http {
            url: url.map_err(|cause| error!(InvalidArgument, "its URL cannot be used: {cause}"))?,
            api_key,
            headers: settings.0.iter().filter_map(header).collect(),
            timeout: timeout
                .unwrap_or(Some(DEFAULT_TIMEOUT))
                .ok_or_else(|| error!(InvalidArgument, "its `timeout` is no number of seconds under 3600"))?,
        }))
    }

    pub fn timeout(&self) -> Duration {
        if let Self::Http { timeout, .. } = self { *timeout } else { DEFAULT_TIMEOUT }
    }

    /// It stops at the first that fails, so a collector that is down costs one timeout.
    pub fn deliver(&self, events: impl IntoIterator<Item = Value>) -> Result<()> {
        let mut events = events.into_iter();
        let append = |path: &PathBuf, event: Value| {
            std::fs::create_dir_all(disk::parent(path)).at(path)?;
            // One write, so that two builds' lines do not mix.
            File::options()
                .create(true)
                .append(true)
                .open(path)
                .and_then(|mut file| file.write_all(format!("{event}\n").as_bytes()))
                .at(path)
        };
        match self {
            Self::AppendedFile(path) => events.try_for_each(|event| append(path, event)),
            Self::Files(start) => events.try_for_each(|event| {
                append(
                    &format!("{start}-{}.json", chrono::Utc::now().format("%Y%m%d-%H%M%S%.6f")).into(),
                    event,
                )
            }),
            Self::Http { url, api_key, headers, timeout } => {
                let failed = |cause: reqwest::Error| {
                    error!(Remote, "{}: {}", Address::shown(url.as_str()), with_causes(&cause.without_url()))
                };
                let client = web::client_for(url)
                    .timeout(*timeout)
                    .redirect(reqwest::redirect::Policy::none())
                    .build()
                    .map_err(failed)?;
                events.try_for_each(|event| {
                    let request = headers
                        .iter()
                        .fold(client.post(url.clone()), |request, (name, value)| request.header(name, value));
                    let request = api_key.iter().fold(request, |request, key| request.bearer_auth(key));
                    match request.json(&event).send().map_err(failed)?.status() {
                        status if status.is_success() => Ok(()),
                        status => bail!(Remote, "{} answered {status}", Address::shown(url.as_str())),
                    }
                })
            }
        }
    }
}
