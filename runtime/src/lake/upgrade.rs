//! Brings a lake to the present format, when it is first written.
//!
//! The first release looks at the format only as it opens a lake, which it does inside the gate, and it
//! has a lease from then on. So inside the gate, with no such lease alive, none can be left misreading it.

use std::fs;
use std::path::{Path, PathBuf};

use super::catalog::{FormatVersion, files};
use super::lease::{Lease, newest_format_of};
use super::open::LakeFolder;
use super::{Effect, Lake};
use crate::disk;
use crate::error::{About, Result, bail};
use crate::store::FileBounds;

pub(super) fn to_present_format(LakeFolder { root, catalog, lease, .. }: &LakeFolder) -> Result<()> {
    let gate = lease.enter()?;
    // Another process may have done it while this one waited at the gate.
    let Some(FormatVersion(old)) = catalog.older_format()? else {
        return Ok(());
    };
    let FormatVersion(new) = FormatVersion::PRESENT;
    if gate.living()?.iter().any(|other| newest_format_of(other) < FormatVersion::PRESENT) {
        bail!(
            Busy,
            "writing takes the lake at {} from format {old} to {new}, and a program built with an older `lakeform` \
             has it open; wait for that program to end, or stop it",
            root.display()
        );
    }
    let scratch = lease.scratch()?;
    let (partial, kept) = (scratch.path().join("catalog"), old_catalog(root, old));
    catalog.copy_to(&partial)?;
    disk::sync_file(&partial)?;
    fs::rename(&partial, &kept).at(&kept)?;
    disk::sync_folder(root)?;
    catalog.migrate()
}

/// Where an upgrade from this format leaves its copy of the catalog.
pub(super) fn old_catalog(root: &Path, format: usize) -> PathBuf {
    root.join(format!("catalog.format-{format}.sqlite"))
}

impl Lake {
    /// Reads the footers of the files that have no bounds. One that cannot be read goes without, and is never skipped.
    pub(super) fn find_missing_bounds(&self) -> Result<()> {
        const FILES_PER_TRANSACTION: usize = 1000;
        let catalog = &self.open.catalog;
        for some in catalog.read(files::without_bounds)?.chunks(FILES_PER_TRANSACTION) {
            let bounds =
                |file: &files::StoredFile| FileBounds::of(&self.open.data.part(&file.record).ok()?).ok();
            let found: Vec<_> = some.iter().filter_map(|file| Some((file, bounds(file)?))).collect();
            catalog.change(Effect::Real, |db| {
                found.iter().try_for_each(|(file, bounds)| files::set_bounds(db, file, bounds))
            })?;
        }
        Ok(())
    }
}
