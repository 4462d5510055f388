//! Local copies of remote files, for readers that need a path.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use tempfile::TempDir;

use crate::disk;
use crate::error::{About, Error, Result};
use crate::location::Location;

/// The copies go when this does.
pub(crate) struct Downloads {
    parent: PathBuf,
    folder: OnceLock<Result<TempDir>>,
    copies: Mutex<BTreeMap<Location, PathBuf>>,
}

impl Downloads {
    pub fn under(parent: &Path) -> Self {
        Self { parent: parent.to_owned(), folder: OnceLock::new(), copies: Mutex::default() }
    }

    /// A local file is its own copy.
    pub fn fetch(&self, file: &Location) -> Result<PathBuf> {
        let copies = || self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        if let Location::Local(path) = file {
            return Ok(path.clone());
        }
        if let Some(copy) = copies().get(file) {
            return Ok(copy.clone());
        }
        let folder = self.folder.get_or_init(|| tempfile::tempdir_in(&self.parent).at(&self.parent));
        let copy = folder.as_ref().map_err(Error::clone)?.path().join(disk::unique_name());
        std::io::copy(&mut file.stream()?, &mut File::create(&copy).at(&copy)?).about(file)?;
        copies().insert(file.clone(), copy.clone());
        Ok(copy)
    }
}
