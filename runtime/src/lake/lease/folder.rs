//! Leases in a lake's folder, told by operating-system locks that die with their process.
//!
//! Each open lake has a folder under `live/`, and holds the lock of a file in it. The folder has its
//! claims, its holds and its staged files. A folder whose lock is free was left by a dead process, and is removed.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::{ClaimRecord, Gate, Lease, SnapshotHolds, Span, Turn};
use crate::disk;
use crate::error::{About, Error, Result};
use crate::lake::catalog::{FormatVersion, Transaction};
use crate::store::Claim;

const FOLDER_PREFIX: &str = "lease-";
const LOCK_FILE: &str = "lock";
const FORMAT_FILE: &str = "format";
const CLAIM_EXTENSION: &str = "claim";

struct Locked(File);

impl Locked {
    fn file(path: &Path) -> Result<File> {
        File::options().create(true).truncate(false).write(true).open(path).at(path)
    }

    fn wait_for(path: &Path) -> Result<Self> {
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
pub(in crate::lake) struct FolderGate {
    live: PathBuf,
    _lock: Locked,
}

impl FolderGate {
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

impl Gate for FolderGate {
    fn confirm_holds(&self) -> Result<bool> {
        Ok(true)
    }

    fn all_holds(&self, _: &dyn Transaction) -> Result<Vec<Span>> {
        Ok(self
            .living()?
            .iter()
            .map(|lease| SnapshotHolds::found_in(lease))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}

fn token_of(lease: &Path) -> Option<&str> {
    lease.file_name()?.to_str()?.strip_prefix(FOLDER_PREFIX)
}

/// The newest format that a lease's process can use. The first release leaves no word of it.
pub(in crate::lake) fn newest_format_of(lease: &Path) -> FormatVersion {
    let stated = fs::read_to_string(lease.join(FORMAT_FILE)).ok().and_then(|text| text.parse().ok());
    stated.map_or(FormatVersion::FIRST, FormatVersion)
}

pub(in crate::lake) struct FolderLease {
    root: PathBuf,
    holds: Arc<SnapshotHolds>,
    _lock: Locked,
    folder: TempDir,
}

impl FolderLease {
    pub fn take(gate: &FolderGate) -> Result<Self> {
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
            holds: Arc::new(SnapshotHolds::in_folder(folder.path())?),
            _lock: lock,
            folder,
        })
    }

    pub fn enter(&self) -> Result<FolderGate> {
        FolderGate::enter(&self.root)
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

impl Lease for FolderLease {
    fn token(&self) -> String {
        token_of(self.folder.path()).unwrap_or_default().to_owned()
    }

    fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn holds(&self) -> &Arc<SnapshotHolds> {
        &self.holds
    }

    fn gate(&self) -> Result<Box<dyn Gate + '_>> {
        Ok(Box::new(self.enter()?))
    }

    fn living(&self, tokens: &BTreeSet<&str>) -> Result<HashSet<String>> {
        let leases = self.enter()?.living()?;
        Ok(leases
            .iter()
            .filter_map(|lease| token_of(lease))
            .filter(|token| tokens.contains(token))
            .map(str::to_owned)
            .collect())
    }

    fn claims(&self) -> Result<Vec<ClaimRecord>> {
        self.enter()?.claims()
    }

    fn try_claim(
        &self,
        claim: &ClaimRecord,
        may_proceed: &dyn Fn(&[ClaimRecord]) -> Result<bool>,
    ) -> Result<Option<Claim>> {
        let gate = self.enter()?;
        may_proceed(&gate.claims()?)?.then(|| self.record(claim)).transpose()
    }

    fn wait_for_turn(&self, turn: Turn) -> Result<Claim> {
        let name = match turn {
            Turn::Vacuuming => "vacuuming",
            Turn::Publishing => "publishing",
        };
        Ok(Claim(Box::new(Locked::wait_for(&disk::parent(self.folder.path()).join(name))?)))
    }

    /// It lasts as long as its process.
    fn forbid_renewal(&self) -> Result<Claim> {
        Ok(Claim(Box::new(())))
    }

    fn when_alone(&self, work: &dyn Fn() -> Result<()>) -> Result<bool> {
        let gate = self.enter()?;
        if gate.living()?.len() == 1 { work().map(|()| true) } else { Ok(false) }
    }
}
