//! Who is using the lake, told by operating-system locks that die with their process.
//!
//! Each open lake has a folder under `live/`, and holds the lock of a file in it. The folder has its
//! claims, its holds and its staged files. A folder whose lock is free was left by a dead process, and is removed.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::catalog::FormatVersion;
use super::holds::SnapshotHolds;
use crate::disk;
use crate::error::{About, Error, Result, bail};
use crate::handle::{Branch, Handle};
use crate::store::{Claim, Claimant};

const FOLDER_PREFIX: &str = "lease-";
const LOCK_FILE: &str = "lock";
const FORMAT_FILE: &str = "format";
const CLAIM_EXTENSION: &str = "claim";

pub(super) struct Locked(File);

impl Locked {
    fn file(path: &Path) -> Result<File> {
        File::options().create(true).truncate(false).write(true).open(path).at(path)
    }

    pub fn wait_for(path: &Path) -> Result<Self> {
        let file = Self::file(path)?;
        file.lock().at(path)?;
        Ok(Self(file))
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough while a child between fork and exec has a copy of the descriptor.
        let _ = self.0.unlock();
    }
}

/// Held for a moment by whoever creates the lake, takes a lease, makes a claim, opens a snapshot or expires one.
/// It is always taken before the catalog.
pub(super) struct Gate {
    live: PathBuf,
    _lock: Locked,
}

impl Gate {
    pub fn enter(root: &Path) -> Result<Self> {
        let live = root.join("live");
        fs::create_dir_all(&live).at(&live)?;
        Ok(Self { _lock: Locked::wait_for(&live.join("gate"))?, live })
    }

    /// The folders of living processes. The others are removed.
    pub fn living(&self) -> Result<Vec<PathBuf>> {
        let mut living = Vec::new();
        for entry in fs::read_dir(&self.live).at(&self.live)? {
            let folder = entry.at(&self.live)?.path();
            if token_of(&folder).is_none() {
                continue;
            }
            let is_dead = match File::open(folder.join(LOCK_FILE)) {
                Ok(file) => match file.try_lock() {
                    Ok(()) => true,
                    Err(TryLockError::WouldBlock) => false,
                    Err(TryLockError::Error(cause)) => return Err(cause).at(&folder),
                },
                Err(cause) => cause.kind() == std::io::ErrorKind::NotFound,
            };
            if is_dead {
                // What cannot be removed is only wasted space.
                let _ = fs::remove_dir_all(&folder);
            } else {
                living.push(folder);
            }
        }
        Ok(living)
    }

    fn claims(&self) -> Result<Vec<ClaimRecord>> {
        let mut claims = Vec::new();
        // Leases and claims end without the gate, so any of them may vanish meanwhile.
        for entry in self.living()?.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten()
        {
            let path = entry.path();
            if path.extension().is_some_and(|extension| extension == CLAIM_EXTENSION)
                // One that ended and could not be removed is no longer locked.
                && File::open(&path).is_ok_and(|file| file.try_lock_shared().is_err())
                && let Ok(json) = fs::read(&path)
            {
                claims.push(serde_json::from_slice(&json).map_err(Error::other).at(&path)?);
            }
        }
        Ok(claims)
    }
}

/// What the names of a process's new data files start with, so that a vacuum leaves them while it lives.
pub(super) fn token_of(lease: &Path) -> Option<&str> {
    lease.file_name()?.to_str()?.strip_prefix(FOLDER_PREFIX)
}

/// The newest format that a lease's process can use. The first release leaves no word of it.
pub(super) fn newest_format_of(lease: &Path) -> FormatVersion {
    let stated = fs::read_to_string(lease.join(FORMAT_FILE)).ok().and_then(|text| text.parse().ok());
    stated.map_or(FormatVersion::FIRST, FormatVersion)
}

#[derive(Serialize, Deserialize)]
struct ClaimRecord {
    holder: Claimant,
    process: u32,
    since: DateTime<Utc>,
    branch: Branch,
    /// For a change of names, which every branch sees.
    #[serde(default)]
    is_on_all_branches: bool,
    outputs: Vec<Handle>,
}

impl ClaimRecord {
    fn new(holder: Claimant, branch: &Branch, outputs: &[Handle]) -> Self {
        let (process, branch, outputs) = (std::process::id(), branch.clone(), outputs.to_vec());
        Self { holder, process, since: Utc::now(), branch, is_on_all_branches: false, outputs }
    }

    fn shares_a_branch_with(&self, other: &Self) -> bool {
        self.is_on_all_branches || other.is_on_all_branches || self.branch == other.branch
    }
}

pub(super) struct Lease {
    root: PathBuf,
    pub holds: Arc<SnapshotHolds>,
    _lock: Locked,
    folder: TempDir,
}

impl Lease {
    pub fn take(gate: &Gate) -> Result<Self> {
        gate.living()?;
        let folder = tempfile::Builder::new()
            .prefix(FOLDER_PREFIX)
            .rand_bytes(12)
            .tempdir_in(&gate.live)
            .at(&gate.live)?;
        let lock = Locked::wait_for(&folder.path().join(LOCK_FILE))?;
        fs::write(folder.path().join(FORMAT_FILE), FormatVersion::PRESENT.0.to_string()).at(folder.path())?;
        Ok(Self {
            root: disk::parent(&gate.live).to_owned(),
            holds: SnapshotHolds::create(folder.path())?,
            _lock: lock,
            folder,
        })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn token(&self) -> &str {
        token_of(self.folder.path()).unwrap_or_default()
    }

    pub fn scratch(&self) -> Result<TempDir> {
        tempfile::Builder::new().prefix("run-").tempdir_in(&self.folder).at(self.folder.path())
    }

    pub fn gate(&self) -> Result<Gate> {
        Gate::enter(&self.root)
    }

    pub fn claim(&self, branch: &Branch, outputs: &[Handle], holder: Claimant) -> Result<Claim> {
        self.wait_for(ClaimRecord::new(holder, branch, outputs))
    }

    pub fn claim_on_all_branches(&self, names: &[Handle]) -> Result<Claim> {
        self.wait_for(ClaimRecord {
            is_on_all_branches: true,
            ..ClaimRecord::new(Claimant::Import, &Branch::trunk(), names)
        })
    }

    fn wait_for(&self, claim: ClaimRecord) -> Result<Claim> {
        loop {
            let gate = self.gate()?;
            let mut must_wait = false;
            for other in gate.claims()?.iter().filter(|other| other.shares_a_branch_with(&claim)) {
                let place = if other.branch == claim.branch {
                    String::new()
                } else {
                    format!(" on the branch `{}`", other.branch)
                };
                match (other.outputs.iter().find(|held| claim.outputs.contains(held)), &other.holder) {
                    (None, _) => {}
                    (Some(_), Claimant::Import) => must_wait = true,
                    (Some(held), Claimant::Build { id }) => bail!(
                        Busy,
                        "`{held}` is being built{place} by process {} ({id}, since {}); wait for it to end, or stop it",
                        other.process,
                        other.since.format("%Y-%m-%d %H:%M:%S UTC")
                    ),
                }
            }
            if !must_wait {
                return self.record(&ClaimRecord { since: Utc::now(), ..claim });
            }
            drop(gate);
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn record(&self, claim: &ClaimRecord) -> Result<Claim> {
        let suffix = format!(".{CLAIM_EXTENSION}");
        let file =
            tempfile::Builder::new().suffix(&suffix).tempfile_in(&self.folder).at(self.folder.path())?;
        let file = file.into_temp_path();
        fs::write(&file, serde_json::to_vec(claim).map_err(Error::other)?).at(&file)?;
        let lock = Locked::wait_for(&file)?;
        Ok(Claim(Box::new((file, lock))))
    }
}
