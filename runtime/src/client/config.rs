//! `lakeform.toml`, and where a project's files are looked for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lakeform_syntax::suggest::did_you_mean;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::age::{AgeEntry, AgeRule};
use super::sinks::{Sink, SinkEntry};
use super::sources::{DeclaredSource, SourceEntry};
use crate::disk;
use crate::error::{About, Result, bail, error};
use crate::formats::ReadOptions;
use crate::handle::Handle;
use crate::lake::LakePlace;
use crate::location::{Location, Object};
use crate::schema::SchemaPolicies;
use crate::transform::ConnectionPlace;

const FILE_NAME: &str = "lakeform.toml";
const STORAGE_VARIABLE: &str = "LAKEFORM_STORAGE";
const DEFAULT_LAKE: &str = ".lakeform";

/// Paths are resolved against the file's own folder.
#[derive(Default)]
pub(crate) struct Config {
    pub lake: Option<LakePlace>,
    /// Where a new lake keeps its data files.
    pub storage: Option<Location>,
    pub parameters: Map<String, Value>,
    pub connections: BTreeMap<Handle, ConnectionPlace>,
    pub sources: Vec<DeclaredSource>,
    pub sinks: Vec<Sink>,
    pub ages: Vec<AgeRule>,
    pub schema_changes: SchemaPolicies,
    pub model_parameters: BTreeMap<Handle, Map<String, Value>>,
    pub imports: BTreeMap<Handle, ReadOptions>,
    /// For each environment, the project that stands in for each of the pipeline's.
    pub environments: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    lake: Option<PathBuf>,
    storage: Option<PathBuf>,
    #[serde(default)]
    parameters: toml::Table,
    #[serde(default)]
    connections: BTreeMap<Handle, PathBuf>,
    #[serde(default)]
    sources: BTreeMap<Handle, SourceEntry>,
    #[serde(default)]
    sinks: BTreeMap<Handle, SinkEntry>,
    #[serde(default)]
    age: BTreeMap<Handle, AgeEntry>,
    #[serde(default)]
    schema_changes: SchemaPolicies,
    #[serde(default)]
    models: BTreeMap<Handle, toml::Table>,
    #[serde(default)]
    import: BTreeMap<Handle, ReadOptions>,
    #[serde(default)]
    env: BTreeMap<String, BTreeMap<String, String>>,
}

impl Config {
    /// The project's settings, or the defaults if it has no file.
    pub fn find() -> Result<Self> {
        let mut config = find_in_project(FILE_NAME)
            .map_or_else(|| Ok(Self::default()), |path| Self::read(&path).at(&path))?;
        if let Some(url) = std::env::var_os(STORAGE_VARIABLE).filter(|url| !url.is_empty()) {
            config.storage = Some(storage(url.as_ref()).about(STORAGE_VARIABLE)?);
        }
        Ok(config)
    }

    fn read(path: &Path) -> Result<Self> {
        let text = &disk::read_text(path)?;
        let file: File = toml::from_str(text).map_err(|cause| {
            // The library's own rendering quotes the line, which may hold a secret.
            let start = cause.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1;
            error!(InvalidArgument, "line {line}: {}", explain(cause.message()))
        })?;
        let folder = disk::parent(path);
        let connection = |(handle, path): (Handle, PathBuf)| {
            Ok((handle.clone(), ConnectionPlace::parse(&path, folder).in_dataset(handle)?))
        };
        let source = |(handle, entry): (Handle, _)| {
            DeclaredSource::new(handle.clone(), entry, folder).about(format_args!("the source of `{handle}`"))
        };
        Ok(Self {
            lake: file.lake.map(|lake| LakePlace::parse(&lake, folder)).transpose().about("`lake`")?,
            storage: file.storage.as_deref().map(storage).transpose().about("`storage`")?,
            environments: file.env,
            ages: file
                .age
                .into_iter()
                .map(|(dataset, entry)| AgeRule::new(dataset, entry))
                .collect::<Result<_>>()?,
            schema_changes: file.schema_changes,
            imports: file.import,
            sources: file.sources.into_iter().map(source).collect::<Result<_>>()?,
            sinks: Sink::all(file.sinks, folder)?,
            parameters: object(file.parameters),
            connections: file.connections.into_iter().map(connection).collect::<Result<_>>()?,
            model_parameters: file
                .models
                .into_iter()
                .map(|(handle, table)| (handle, object(table)))
                .collect(),
        })
    }
}

pub(crate) fn storage(url: &Path) -> Result<Location> {
    // Polars takes these paths as URLs, where other characters have meanings.
    let is_plain = |prefix: &Object| {
        prefix.key().chars().all(|next| next.is_ascii_alphanumeric() || "/._-".contains(next))
    };
    match Location::parse(url)? {
        Location::S3(prefix) if is_plain(&prefix) => Ok(Location::S3(prefix)),
        // A relative path would be another folder on each machine, and is most likely a bucket without its `s3://`.
        Location::Local(folder) if folder.is_absolute() && folder.to_str().is_some() => {
            Ok(Location::Local(folder.components().collect()))
        }
        _ => bail!(
            InvalidArgument,
            "write it as s3://bucket/prefix, with letters, digits, `.`, `_` and `-` between the slashes, or as a folder's absolute path"
        ),
    }
}

/// Adds the next step to serde's message, whose names stand in backticks.
fn explain(message: &str) -> String {
    // It quotes a text of the wrong type, which may be a URL with a password.
    if let Some((_, expected)) =
        message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid type: string"))
    {
        return format!("invalid type: a text, expected {expected}");
    }
    let mut names = message.split('`').skip(1).step_by(2);
    let advice = match names.next() {
        Some(unknown) if message.starts_with("unknown field") => did_you_mean(unknown, names),
        Some(_) if message.contains("is not a handle") => "; as a key it needs its quotes".to_owned(),
        _ => String::new(),
    };
    format!("{message}{advice}")
}

fn object(table: toml::Table) -> Map<String, Value> {
    table.into_iter().map(|(name, value)| (name, json(value))).collect()
}

fn json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(values) => values.into_iter().map(json).collect(),
        toml::Value::Table(table) => object(table).into(),
    }
}

/// The crate that `cargo run` started.
pub(crate) fn crate_folder() -> Option<PathBuf> {
    std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from)
}

/// Looks in the working directory, then in the crate.
pub(crate) fn find_in_project(name: &str) -> Option<PathBuf> {
    [std::env::current_dir().ok(), crate_folder()]
        .into_iter()
        .flatten()
        .map(|folder| folder.join(name))
        .find(|path| path.exists())
}

/// `.lakeform` in the working directory, except that `cargo run` from a folder of the crate finds
/// the crate's lake and does not start a second one.
pub(crate) fn default_lake() -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    match crate_folder() {
        Some(folder) if here.starts_with(&folder) && !here.join(DEFAULT_LAKE).exists() => {
            folder.join(DEFAULT_LAKE)
        }
        _ => here.join(DEFAULT_LAKE),
    }
}
