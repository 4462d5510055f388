//! A lake in a folder that cannot be written. SQLite and the locks need one that can, so they get a private one.

use std::fs;
use std::io::ErrorKind::{NotFound, PermissionDenied, ReadOnlyFilesystem};
use std::path::Path;

use tempfile::TempDir;

use super::{CATALOG_FILE, Purpose};
use crate::disk::{self, Digest};
use crate::error::{About, Result, bail};

/// A folder with the catalog as it is now, or `None` if `root` can be written.
pub(super) fn stand_in(root: &Path, purpose: Purpose) -> Result<Option<TempDir>> {
    const ATTEMPTS: usize = 20;
    match tempfile::tempfile_in(root) {
        _ if purpose == Purpose::Restore && disk::is_on_network(root) => {}
        Err(cause)
            if matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem)
                && root.join(CATALOG_FILE).exists() => {}
        _ => return Ok(None),
    }
    let folder = tempfile::Builder::new().prefix("lakeform-").tempdir()?;
    let names = [CATALOG_FILE.to_owned(), format!("{CATALOG_FILE}-wal")];
    let digests = |place: &Path| names.each_ref().map(|name| Digest::of_file(&place.join(name)).ok());
    // Its owner may be writing it, so a copy counts only if both files are still the same afterwards.
    for _ in 0..ATTEMPTS {
        for name in &names {
            let (original, copy) = (root.join(name), folder.path().join(name));
            match fs::File::open(&original) {
                Err(cause) if cause.kind() == NotFound => disk::remove_if_present(&copy)?,
                file => {
                    _ = std::io::copy(&mut file.at(&original)?, &mut fs::File::create(&copy).at(&copy)?)
                        .at(&copy)?
                }
            }
        }
        if digests(folder.path()) == digests(root) {
            return Ok(Some(folder));
        }
    }
    bail!(
        Busy,
        "it can only be read from here, and it changed each time that its catalog was copied; try again"
    )
}
