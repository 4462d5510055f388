//! Who started this process, on which machine, and from which code.

use std::fmt;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunOrigin {
    pub user: Option<String>,
    pub host: Option<String>,
    /// It ends in `-dirty` if tracked files had changes.
    pub git_commit: Option<String>,
}

impl RunOrigin {
    pub fn here() -> Self {
        static HERE: LazyLock<RunOrigin> = LazyLock::new(|| RunOrigin {
            user: first_set(["LAKEFORM_USER", "GITHUB_ACTOR", "GITLAB_USER_LOGIN"])
                .or_else(|| whoami::username().ok()),
            host: whoami::hostname().ok(),
            git_commit: first_set(["LAKEFORM_GIT_COMMIT"])
                .or_else(commit_of_crate)
                .or_else(|| first_set(["GITHUB_SHA", "CI_COMMIT_SHA"])),
        });
        HERE.clone()
    }

    pub fn short_commit(&self) -> String {
        let commit = self.git_commit.as_deref().unwrap_or_default();
        let (hash, suffix) = commit.strip_suffix("-dirty").map_or((commit, ""), |hash| (hash, "-dirty"));
        hash.chars().take(10).chain(suffix.chars()).collect()
    }
}

/// `user@host`.
impl fmt::Display for RunOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&[&self.user, &self.host].into_iter().flatten().cloned().collect::<Vec<_>>().join("@"))
    }
}

fn first_set<const N: usize>(variables: [&str; N]) -> Option<String> {
    variables.into_iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.is_empty())
}

/// Only under `cargo run` is the program known to be built from the checkout beside it.
fn commit_of_crate() -> Option<String> {
    let mut git = Command::new("git");
    git.current_dir(std::env::var_os("CARGO_MANIFEST_DIR")?).stdin(Stdio::null());
    let found = git.args(["describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]).output().ok()?;
    found.status.success().then(|| String::from_utf8_lossy(&found.stdout).trim().to_owned())
}
