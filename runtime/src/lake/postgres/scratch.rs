//! A folder for one process's scratch files, in the machine's temporary folder.

use std::fs::{self, File};
use std::path::Path;

use tempfile::TempDir;

use crate::error::{About, Result};

const PREFIX: &str = "lakeform-scratch-";
const LOCK_FILE: &str = "lock";

pub(super) struct ScratchFolder {
    _lock: File,
    folder: TempDir,
}

impl ScratchFolder {
    /// It also removes those that killed processes left.
    pub fn create() -> Result<Self> {
        let home = std::env::temp_dir();
        for entry in fs::read_dir(&home).at(&home)?.flatten() {
            let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.file_type().is_ok_and(|kind| kind.is_dir());
            let lock = entry.path().join(LOCK_FILE);
            if is_ours && lock.is_file() && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
                // What cannot be removed is only wasted space.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir().at(&home)?;
        // It gets its name once it is locked.
        let unnamed = folder.path().join("unlocked");
        let lock = File::create(&unnamed).and_then(|lock| lock.lock().map(|()| lock)).at(&unnamed)?;
        fs::rename(&unnamed, folder.path().join(LOCK_FILE)).at(&unnamed)?;
        Ok(Self { _lock: lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
