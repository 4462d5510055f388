//! The credentials file, which is INI with a section for each profile.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lakeform_syntax::suggest::{near_or_choices, nearest};

use super::endpoint::is_single_label;
use crate::error::{About, Result, bail};

const KEYS: [&str; 9] = [
    "token",
    "client_id",
    "client_secret",
    "scopes",
    "token_url",
    "base_url",
    "endpoint",
    "host",
    "hostname",
];

/// No `Debug`: the values are secrets.
#[derive(Default)]
pub struct Profile(BTreeMap<String, String>);

impl Profile {
    fn path() -> Option<PathBuf> {
        let home = if cfg!(windows) { std::env::var_os("APPDATA") } else { std::env::var_os("HOME") };
        Some(PathBuf::from(home?).join(".gwenlake").join("credentials"))
    }

    /// The profile of this name, which must exist; or without a name, `default` if it does.
    pub fn load(name: Option<&str>) -> Result<Option<Self>> {
        let mut profiles = match Self::path().filter(|path| path.exists()) {
            Some(path) => crate::disk::read_text(&path).and_then(|text| parse(&text)).at(&path)?,
            None => BTreeMap::new(),
        };
        match (profiles.remove(name.unwrap_or("default")), name) {
            (None, Some(name)) => {
                let advice = near_or_choices(name, profiles.keys().map(String::as_str));
                bail!(InvalidArgument, "~/.gwenlake/credentials has no profile `{name}`{advice}")
            }
            (found, _) => Ok(found),
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn endpoint(&self) -> Option<&str> {
        let hostname = || self.get("hostname").filter(|_| self.identity_provider().is_none());
        ["base_url", "endpoint", "host"].iter().find_map(|key| self.get(key)).or_else(hostname)
    }

    /// Beside an OAuth2 client, a full `hostname` names the provider and not the API.
    pub fn identity_provider(&self) -> Option<&str> {
        self.get("hostname").filter(|hostname| self.get("client_id").is_some() && !is_single_label(hostname))
    }
}

fn parse(text: &str) -> Result<BTreeMap<String, Profile>> {
    let mut profiles: BTreeMap<String, Profile> = BTreeMap::new();
    let mut section = None;
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = Some(profiles.entry(name.trim().to_owned()).or_default());
            continue;
        }
        let (Some(Profile(settings)), Some((key, value))) = (&mut section, line.split_once(['=', ':']))
        else {
            bail!(InvalidArgument, "line {number} is neither a `[profile]` nor a `key = value` under one");
        };
        let key = key.trim().to_lowercase();
        // Other tools share the file, so only what looks like a slip is refused. It may be a secret, and is not shown.
        if let Some(near) =
            nearest(&key, KEYS).filter(|near| *near != key && near.len().abs_diff(key.len()) <= 2)
        {
            bail!(InvalidArgument, "line {number} has an unknown key; did you mean `{near}`?");
        }
        settings.insert(key, value.trim().to_owned());
    }
    Ok(profiles)
}
