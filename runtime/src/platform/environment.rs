//! What the platform's engine tells a build through its environment. A malformed variable is an
//! error, since taking it for empty could skip a start-over or read rows twice.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{About, Result, bail, error};
use crate::handle::Branch;

const BUILD_ID: &str = "CATALOG_BUILD_ID";

/// A blank variable counts as unset.
pub(crate) fn variable(name: &str) -> Result<Option<String>> {
    match std::env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(std::env::VarError::NotPresent) => Ok(None),
        Err(std::env::VarError::NotUnicode(_)) => bail!(InvalidArgument, "{name} is not Unicode text"),
    }
}

fn json<T: DeserializeOwned + Default>(name: &str) -> Result<T> {
    let Some(text) = variable(name)? else {
        return Ok(T::default());
    };
    serde_json::from_str(&text).map_err(|cause| {
        error!(
            InvalidArgument,
            "{name} is not the JSON that the platform sets (column {}), so this build cannot be trusted",
            cause.column()
        )
    })
}

#[derive(Deserialize)]
pub(super) struct Stamp {
    pub semantic_version: u32,
}

/// Iceberg's ids are 64-bit and in no order.
#[derive(Deserialize)]
pub(super) struct SnapshotRange {
    pub id: String,
    /// It must be there, if only as null: its absence is no reason to read everything again.
    #[serde(deserialize_with = "Option::deserialize")]
    pub from: Option<i64>,
    pub to: i64,
}

#[derive(Deserialize)]
pub(super) struct ModelEntry {
    pub model_id: String,
    pub path: PathBuf,
    pub parameters: Option<Map<String, Value>>,
    pub version: Option<String>,
}

/// What the build is for.
pub(crate) enum Target {
    Function(String),
    OutputId(String),
    Everything,
}

pub(crate) struct PlatformBuild {
    pub id: String,
    pub target: Target,
    pub branch: Branch,
    /// By output id.
    pub(super) stamps: BTreeMap<String, Stamp>,
    /// These three are by slug alone, so two projects can share a key.
    pub(super) snapshots: BTreeMap<String, SnapshotRange>,
    pub(super) connections: BTreeMap<String, String>,
    pub(super) models: BTreeMap<String, ModelEntry>,
}

impl PlatformBuild {
    pub fn is_running() -> bool {
        !matches!(variable(BUILD_ID), Ok(None))
    }

    pub fn from_environment() -> Result<Option<Self>> {
        let Some(id) = variable(BUILD_ID)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            id,
            target: target()?,
            branch: variable("CATALOG_BRANCH")?
                .map_or(Ok(Branch::trunk()), |name| name.parse())
                .about("CATALOG_BRANCH")?,
            stamps: json("CATALOG_INCREMENTAL")?,
            snapshots: json("CATALOG_INPUT_SNAPSHOTS")?,
            connections: json("CATALOG_CONNECTIONS")?,
            models: json("CATALOG_MODELS")?,
        }))
    }
}

fn target() -> Result<Target> {
    if let Some(function) = variable("CATALOG_FUNCTION")? {
        return Ok(Target::Function(function));
    }
    if let Some(id) = variable("CATALOG_OUTPUT_ID")? {
        return Ok(Target::OutputId(id));
    }
    let locations: Vec<String> =
        [variable("CATALOG_OUTPUT")?, variable("CATALOG_OUTPUT_S3")?].into_iter().flatten().collect();
    let is_id = |segment: &&str| segment.starts_with("res.dataset.") || segment.starts_with("res.mediaset.");
    match locations.iter().flat_map(|location| location.split('/')).find(is_id) {
        Some(id) => Ok(Target::OutputId(id.to_owned())),
        None if locations.is_empty() => Ok(Target::Everything),
        None => {
            bail!(InvalidArgument, "CATALOG_OUTPUT names no dataset, so it is unknown what this build is for")
        }
    }
}
