//! Where a new pipeline takes the `lakeform` crate from.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Result;

pub enum Origin {
    Registry,
    Git { url: String, commit: Option<String> },
    Folder(PathBuf),
}

impl Origin {
    pub fn git(url: String) -> Result<Self> {
        if url.split_once("://").is_none_or(|(scheme, rest)| scheme.is_empty() || rest.is_empty()) {
            return Err(format!("{url:?} is not a URL; start it with https://, ssh:// or file://"));
        }
        Ok(Self::Git { url, commit: None })
    }

    /// `folder` is a clone of the repository, or the crate itself.
    pub fn clone_at(folder: &Path) -> Result<Self> {
        let is_the_crate = |folder: &PathBuf| {
            let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
            manifest.lines().any(|line| line == "name = \"lakeform\"")
        };
        let found = [folder.join("runtime"), folder.to_owned()].into_iter().find(is_the_crate);
        found.and_then(|found| found.canonicalize().ok()).map(Self::Folder).ok_or_else(|| {
            format!("{} is not a clone of Lakeform; name one with `--path`, or use `--git`", folder.display())
        })
    }

    /// The library that this program's template was written for.
    pub fn of_this_program() -> Result<Self> {
        let source = Path::new(env!("CARGO_MANIFEST_DIR"));
        if let Some((url, commit)) = installed_from_git() {
            return Ok(Self::Git { url, commit: Some(commit) });
        }
        if cfg!(packaged) {
            return Ok(Self::Registry);
        }
        Self::clone_at(source.parent().unwrap_or(source))
    }

    /// The keys in Cargo.toml of a crate that lies at `place` in the folder of `lakeform`.
    pub fn as_toml(&self, place: &[&str]) -> Result<String> {
        let quoted = |text: &str| toml_writer::ToTomlValue::to_toml_value(text);
        Ok(match self {
            Self::Registry => format!("version = {}", quoted(env!("CARGO_PKG_VERSION"))),
            Self::Git { url, commit: None } => format!("git = {}", quoted(url)),
            Self::Git { url, commit: Some(commit) } => {
                format!("git = {}, rev = {}", quoted(url), quoted(commit))
            }
            Self::Folder(folder) => {
                let folder = place.iter().fold(folder.clone(), |folder, part| folder.join(part));
                let text = folder
                    .to_str()
                    .ok_or_else(|| format!("{} is not Unicode; use `--git`", folder.display()))?;
                format!("path = {}", quoted(text))
            }
        })
    }
}

/// `cargo install` notes each program's source beside its `bin`, as `name 0.1.0 (git+URL?branch=main#commit)`.
fn installed_from_git() -> Option<(String, String)> {
    let record = std::env::current_exe().ok()?.parent()?.parent()?.join(".crates2.json");
    let record: Value = serde_json::from_slice(&std::fs::read(record).ok()?).ok()?;
    let prefix = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (git+");
    let source =
        record["installs"].as_object()?.keys().find_map(|key| key.strip_prefix(prefix)?.strip_suffix(')'))?;
    let (url, commit) = source.rsplit_once('#')?;
    Some((url.split('?').next()?.to_owned(), commit.to_owned()))
}
