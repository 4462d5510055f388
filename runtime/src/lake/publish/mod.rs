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
use super::lease::Turn;
use super::{Effect, Lake};
use crate::error::{Result, bail};
use crate::handle::Handle;
use crate::location::Location;

const PUBLISHED_FOLDER: &str = "published";

/// Tells a reader that is given the table's folder which version is the latest.
const HINT_FILE: &str = "version-hint.text";

/// The files of one version.
struct Layout {
    table: Location,
    folder: Location,
    manifest: Location,
    delete_manifest: Location,
    /// What the name of each of its delete files starts with.
    deletes_prefix: String,
    manifest_list: Location,
    metadata: Location,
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
        let _turn = self.open.lease.wait_for_turn(Turn::Publishing)?;
        let (head, _hold) = self.hold_head(handle)?;
        let scheme = if self.open.home.as_local().is_some() { "file://" } else { "" };
        let location = format!("{scheme}{} {}", self.open.home, self.open.data.root);
        let last =
            self.open.catalog.read(publications::all)?.into_iter().rfind(|version| version.name == *handle);
        let is_up_to_date = |last: &Publication| {
            last.is_current
                && last.snapshot == head.id
                && last.location == location
                && self.layout(last).metadata.size().is_ok_and(|size| size.is_some())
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
        layout.folder.join(HINT_FILE).write(publication.version.to_string().as_bytes())?;
        layout.folder.as_local().map_or(Ok(()), crate::disk::sync_folder)?;
        self.change(Effect::Real, |db| publications::retire_before(db, handle, publication.version))?;
        Ok(layout.metadata.as_local().map_or_else(|| layout.metadata.to_string().into(), PathBuf::from))
    }

    pub(super) fn remove_metadata(&self, publication: &Publication) -> Result<()> {
        let Layout { table, folder, manifest, delete_manifest, deletes_prefix, manifest_list, metadata } =
            self.layout(publication);
        if folder.join(HINT_FILE).read().is_ok_and(|hint| hint == publication.version.to_string().as_bytes())
        {
            folder.join(HINT_FILE).remove()?;
        }
        let deletes = folder.file_names()?.into_iter().filter(|name| name.starts_with(&deletes_prefix));
        let mut files = [metadata, manifest_list, manifest, delete_manifest]
            .into_iter()
            .chain(deletes.map(|name| folder.join(&name)));
        files.try_for_each(|file| file.remove())?;
        // These fail while they hold another version.
        let _ = [folder, table].iter().filter_map(Location::as_local).try_for_each(fs::remove_dir);
        Ok(())
    }

    /// A `publish` that was cut short leaves a manifest, whose bounds are values of rows.
    pub(super) fn remove_unfinished_metadata(&self) -> Result<()> {
        let published = self.open.home.join(PUBLISHED_FOLDER);
        let mut manifests: Vec<Location> = match &published {
            Location::Local(folder) => {
                let files = walkdir::WalkDir::new(folder).min_depth(3).max_depth(3).into_iter().flatten();
                files.map(|file| Location::Local(file.into_path())).collect()
            }
            Location::S3(_) => published.file_names()?.iter().map(|path| published.join(path)).collect(),
        };
        manifests.retain(|file| {
            file.to_string().rsplit(['/', '\\']).next().is_some_and(|name| name.starts_with("manifest-"))
        });
        if manifests.is_empty() {
            return Ok(());
        }
        let _turn = self.open.lease.wait_for_turn(Turn::Publishing)?;
        let known = self.open.catalog.read(publications::all)?;
        let known: Vec<Location> = known.iter().map(|version| self.layout(version).manifest).collect();
        manifests.iter().filter(|file| !known.contains(file)).try_for_each(Location::remove)
    }

    fn layout(&self, Publication { name, version, snapshot, .. }: &Publication) -> Layout {
        let table = self.open.home.join(PUBLISHED_FOLDER).join(name.as_str());
        let folder = table.join("metadata");
        Layout {
            manifest: folder.join(&format!("manifest-{snapshot}-{version}.avro")),
            delete_manifest: folder.join(&format!("delete-manifest-{snapshot}-{version}.avro")),
            deletes_prefix: format!("deletes-{snapshot}-{version}-"),
            manifest_list: folder.join(&format!("snap-{snapshot}-{version}.avro")),
            metadata: folder.join(&format!("v{version}.metadata.json")),
            folder,
            table,
        }
    }
}
