//! The credentials file, which is INI with a section for each profile.
//! It is read as Python's `configparser` reads it for the vendor's client.

use std::collections::BTreeMap;
use std::path::PathBuf;

use configparser::ini::Ini;
use lakeform_syntax::suggest::{near_or_choices, nearest};

use super::endpoint::is_single_label;
use crate::error::{About, Result, bail, error};

/// The section whose keys every profile inherits.
const INHERITED: &str = "DEFAULT";
/// For keys above the first section. No line can name it.
const NO_SECTION: &str = "\n";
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
        let path = Self::path().filter(|path| path.exists());
        let text = path.as_ref().map_or(Ok(String::new()), |path| crate::disk::read_text(path).at(path))?;
        let mut profiles = parse(&text).at(&path.unwrap_or_default())?;
        match (profiles.remove(name.unwrap_or("default")), name) {
            (None, Some(name)) => {
                let advice = near_or_choices(name, profiles.keys().map(String::as_str));
                bail!(InvalidArgument, "~/.gwenlake/credentials has no profile `{name}`{advice}")
            }
            (found, _) => found.map(|profile| profile.checked(&text)).transpose(),
        }
    }

    /// Other tools share the file, so an unknown key is refused only where it may be a slip that loses the
    /// login or the server.
    fn checked(self, text: &str) -> Result<Self> {
        // The line that it swallowed may hold a secret.
        if let Some(key) = KEYS
            .iter()
            .find(|key| **key != "scopes" && self.get(key).is_some_and(|value| value.contains('\n')))
        {
            bail!(
                InvalidArgument,
                "in ~/.gwenlake/credentials, an indented line continues `{key}`; remove its indent"
            );
        }
        let can_log_in = self.get("token").or(self.get("client_id").and(self.get("client_secret"))).is_some();
        let is_missed = |key: &&str| match *key {
            "base_url" | "endpoint" | "host" | "hostname" => {
                self.endpoint().or(self.get("hostname")).is_none()
            }
            "token_url" => {
                self.get("token").is_none()
                    && self.get("client_id").is_some()
                    && self.get(key).or(self.identity_provider()).is_none()
            }
            _ => !can_log_in && self.get(key).is_none(),
        };
        let slip_of = |key: &String| {
            nearest(key, KEYS).filter(|near| near != key && near.len().abs_diff(key.len()) <= 2)
        };
        // The key may be a secret, and is not shown.
        // `token_uri` is another tool's.
        let mut slips =
            self.0.keys().filter(|key| *key != "token_uri").filter_map(|key| Some((key, slip_of(key)?)));
        match slips.find(|(_, near)| is_missed(near)) {
            Some((key, near)) => {
                let line = line_of(text, key);
                bail!(
                    InvalidArgument,
                    "line {line} of ~/.gwenlake/credentials has an unknown key; did you mean `{near}`?"
                )
            }
            None => Ok(self),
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

/// The reader keeps no line numbers. This is the first line with that key.
fn line_of(text: &str, key: &str) -> usize {
    let has_key =
        |line: &str| line.split(['=', ':']).next().is_some_and(|own| own.trim().eq_ignore_ascii_case(key));
    text.lines().position(has_key).unwrap_or(0) + 1
}

fn parse(text: &str) -> Result<BTreeMap<String, Profile>> {
    let mut reader = Ini::new_cs();
    reader.set_default_section(NO_SECTION);
    reader.set_inline_comment_symbols(Some(&[]));
    reader.set_multiline(true);
    let sections = reader.read(text.to_owned()).map_err(|cause| error!(InvalidArgument, "{cause}"))?;
    let settings = sections
        .iter()
        .flat_map(|(section, keys)| keys.iter().map(move |(key, value)| (section, key, value)));
    let strays = settings.filter(|(section, _, value)| *section == NO_SECTION || value.is_none());
    if let Some(line) = strays.map(|(_, key, _)| line_of(text, key)).min() {
        bail!(
            InvalidArgument,
            "line {line} is neither a `[profile]` nor a `key = value` under one; correct it"
        );
    }
    let profile = |name: &String| {
        let settings = [sections.get(INHERITED), sections.get(name)].into_iter().flatten().flatten();
        let settings = settings
            .filter_map(|(key, value)| Some((key.to_lowercase(), value.as_ref()?.replace("%%", "%"))));
        (name.clone(), Profile(settings.collect()))
    };
    Ok(sections.keys().map(profile).collect())
}
