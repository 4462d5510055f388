//! Apache Iceberg metadata over a table's own files, so that other tools can read it.
//!
//! Each version describes one snapshot in full. The catalog records it before readers are pointed to
//! it, so a vacuum never takes a file that published metadata names.

#[cfg(feature = "iceberg")]
mod bounds;
#[cfg(feature = "iceberg")]
mod deletes;
#[cfg(feature = "iceberg")]
mod metadata;

use std::fs;
use std::path::PathBuf;

use super::catalog::publications::{self, Publication};
use super::lease::Locked;
use super::{Effect, Lake};
use crate::disk;
use crate::error::{Result, bail};
use crate::handle::Handle;

/// Tells a reader that is given the table's folder which version is the latest.
const HINT_FILE: &str = "version-hint.text";

/// The files of one version.
struct Layout {
    folder: PathBuf,
    manifest: PathBuf,
    delete_manifest: PathBuf,
    /// What the name of each of its delete files starts with.
    deletes_prefix: String,
    manifest_list: PathBuf,
    metadata: PathBuf,
}

impl Lake {
    /// The tables that are published now.
    pub fn published(&self) -> Result<Vec<Handle>> {
        let all = self.open.catalog.read(publications::all)?.into_iter();
        let mut names: Vec<Handle> =
            all.filter(|version| version.is_current).map(|version| version.name).collect();
        names.dedup();
        Ok(names)
    }

    /// Its metadata and files stay readable until a vacuum finds them old enough.
    pub fn withdraw(&self, name: &Handle, effect: Effect) -> Result<()> {
        if !self.published()?.contains(name) {
            bail!(NotFound, "`{name}` is not published");
        }
        self.change(effect, |db| publications::retire_before(db, name, i64::MAX))
    }

    #[cfg(not(feature = "iceberg"))]
    pub fn publish(&self, _: &Handle) -> Result<PathBuf> {
        Err(crate::error::Error::without_feature("iceberg", "publish Iceberg metadata"))
    }

    /// Returns the metadata file, which is the one it had if nothing has changed.
    #[cfg(feature = "iceberg")]
    pub fn publish(&self, handle: &Handle) -> Result<PathBuf> {
        use crate::error::About;

        self.require_trunk("publish")?;
        self.require_writable()?;
        let _turn = self.wait_for_publishers()?;
        let (head, _hold) = self.hold_head(handle)?;
        let location = format!("file://{} {}", self.open.root.display(), self.open.data.root);
        let last =
            self.open.catalog.read(publications::all)?.into_iter().rfind(|version| version.name == *handle);
        let is_up_to_date = |last: &Publication| {
            last.is_current
                && last.snapshot == head.id
                && last.location == location
                && self.layout(last).metadata.exists()
        };
        let publication = match last {
            Some(last) if is_up_to_date(&last) => last,
            last => {
                self.upgrade()?;
                let version = last.as_ref().map_or(1, |last| last.version + 1);
                let new = Publication {
                    name: handle.clone(),
                    version,
                    snapshot: head.id,
                    location,
                    is_current: true,
                };
                let earlier = last.map(|last| (last.snapshot, self.layout(&last)));
                metadata::write(self, &head, version, &self.layout(&new), earlier)
                    .about(format_args!("`{handle}` cannot be published"))?;
                self.write(|db| publications::insert(db, &new))?;
                new
            }
        };
        let layout = self.layout(&publication);
        disk::write_whole(&layout.folder.join(HINT_FILE), |path| {
            Ok(fs::write(path, publication.version.to_string())?)
        })?;
        disk::sync_folder(&layout.folder)?;
        self.change(Effect::Real, |db| publications::retire_before(db, handle, publication.version))?;
        Ok(layout.metadata)
    }

    pub(super) fn remove_metadata(&self, publication: &Publication) -> Result<()> {
        let Layout { folder, manifest, delete_manifest, deletes_prefix, manifest_list, metadata } =
            self.layout(publication);
        if fs::read_to_string(folder.join(HINT_FILE))
            .is_ok_and(|hint| hint == publication.version.to_string())
        {
            disk::remove_if_present(&folder.join(HINT_FILE))?;
        }
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let deletes =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&deletes_prefix));
        let files = [metadata, manifest_list, manifest, delete_manifest]
            .into_iter()
            .chain(deletes.map(|entry| entry.path()));
        files.into_iter().try_for_each(|file| disk::remove_if_present(&file))?;
        // These fail while they hold another version.
        let _ = fs::remove_dir(&folder).and_then(|()| fs::remove_dir(disk::parent(&folder)));
        Ok(())
    }

    /// A `publish` that was cut short leaves a manifest, whose bounds are values of rows.
    pub(super) fn remove_unfinished_metadata(&self) -> Result<()> {
        let published = self.open.root.join("published");
        if !published.exists() {
            return Ok(());
        }
        let _turn = self.wait_for_publishers()?;
        let known: Vec<Layout> =
            self.open.catalog.read(publications::all)?.iter().map(|version| self.layout(version)).collect();
        let files = walkdir::WalkDir::new(published).min_depth(3).max_depth(3).into_iter().flatten();
        let mut manifests = files.filter(|file| file.file_name().to_string_lossy().starts_with("manifest-"));
        manifests.try_for_each(|file| match known.iter().any(|version| version.manifest == file.path()) {
            true => Ok(()),
            false => disk::remove_if_present(file.path()),
        })
    }

    fn wait_for_publishers(&self) -> Result<Locked> {
        Locked::wait_for(&self.open.root.join("live").join("publishing"))
    }

    fn layout(&self, Publication { name, version, snapshot, .. }: &Publication) -> Layout {
        let folder = self.open.root.join("published").join(name.as_str()).join("metadata");
        Layout {
            manifest: folder.join(format!("manifest-{snapshot}-{version}.avro")),
            delete_manifest: folder.join(format!("delete-manifest-{snapshot}-{version}.avro")),
            deletes_prefix: format!("deletes-{snapshot}-{version}-"),
            manifest_list: folder.join(format!("snap-{snapshot}-{version}.avro")),
            metadata: folder.join(format!("v{version}.metadata.json")),
            folder,
        }
    }
}
