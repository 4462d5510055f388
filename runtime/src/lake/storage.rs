//! Settles where a lake's data files are.

use std::path::Path;
use std::sync::Arc;

use super::catalog::Catalog;
use super::catalog::sqlite::CatalogFile;
use super::catalog::storage::{self, StorageRecord};
use super::catalog::values::damaged;
use super::data::DATASETS_FOLDER;
use super::lease::FolderGate;
use crate::disk;
use crate::error::{About, Result, bail};
use crate::location::Location;

/// A lake in a folder takes its storage at any time before its first data file.
pub(super) fn settle(
    catalog: &Arc<CatalogFile>,
    gate: &FolderGate,
    root: &Path,
    wanted: Option<&Location>,
) -> Result<Location> {
    let mut recorded = Catalog(catalog.clone()).read(storage::find)?;
    // Another process would go on writing to the old place.
    if let Some(wanted) =
        wanted.filter(|wanted| recorded.as_ref().is_none_or(|recorded| !recorded.is_at(wanted)))
        && gate.living()?.is_empty()
    {
        recorded = catalog.write_in_any_format(|db| {
            if !storage::has_files(db)? {
                storage::set(db, Some(&prepared(StorageRecord::new(wanted))?))?;
            }
            storage::find(db)
        })?;
    }
    require_as_wanted(recorded.as_ref(), wanted)?;
    recorded.as_ref().map_or_else(|| Ok(Location::Local(root.to_owned())), reachable)
}

/// A lake in PostgreSQL takes it as it is created.
pub(super) fn of_shared(catalog: &Catalog, wanted: Option<&Location>) -> Result<Location> {
    let recorded = catalog.read(storage::find)?.ok_or_else(|| damaged("it names no storage"))?;
    require_as_wanted(Some(&recorded), wanted).and_then(|()| reachable(&recorded))
}

/// Makes the lake's own folder there.
pub(super) fn prepared(storage: StorageRecord) -> Result<StorageRecord> {
    match storage.root()? {
        Location::S3(prefix) => prefix.require_support()?,
        Location::Local(root) => {
            if !disk::parent(&root).is_dir() {
                bail!(
                    NotFound,
                    "its `storage`, {}, is no folder on this machine; create or mount it",
                    storage.url
                );
            }
            std::fs::create_dir_all(root.join(DATASETS_FOLDER)).at(&root)?;
            root.ancestors().take(2).try_for_each(disk::sync_folder)?;
        }
    }
    Ok(storage)
}

fn require_as_wanted(recorded: Option<&StorageRecord>, wanted: Option<&Location>) -> Result<()> {
    if let Some(wanted) = wanted.filter(|wanted| recorded.is_none_or(|recorded| !recorded.is_at(wanted))) {
        let place = recorded
            .map_or_else(|| "in its own folder".to_owned(), |recorded| format!("at {}", recorded.url));
        bail!(
            InvalidArgument,
            "it keeps its data files {place}, not at {wanted}; correct `storage` or, for another project's lake or a backup, run from a folder without that setting"
        );
    }
    Ok(())
}

/// Files written under a path that is not mounted would be committed, and found by no other machine.
fn reachable(storage: &StorageRecord) -> Result<Location> {
    let root = storage.root()?;
    if root.as_local().is_some_and(|root| !root.join(DATASETS_FOLDER).is_dir()) {
        bail!(
            NotFound,
            "its data files are in {root}, which this machine does not have; mount the shared folder at {}",
            storage.url
        );
    }
    Ok(root)
}
