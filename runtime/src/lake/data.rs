//! The place of the data files: the lake's own folder, a shared one, or a prefix on S3.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::catalog::files::FileRecord;
use super::prepare::NewFile;
use super::sandbox::Inherited;
use crate::disk;
use crate::disk::Digest;
use crate::error::{About, Error, Result, bail, caught, error};
use crate::location::{Found, Location, Object};
use crate::store::{DatasetId, DeleteFile, KeptFile, Part, RowMask};

pub(super) const DATASETS_FOLDER: &str = "datasets";

pub(super) struct DataFiles {
    pub root: Location,
    pub inherited: Option<Inherited>,
}

/// How closely a file is compared with its record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scrutiny {
    Size,
    Content,
}

/// The token of the lease that wrote a file. `None` for a file that is not ours.
pub(super) fn writer_of(path: &str) -> Option<&str> {
    let (token, rest) = path.rsplit('/').next()?.split_once('-')?;
    let unique = rest.strip_suffix(".parquet").unwrap_or(rest);
    (unique.len() == 32 && unique.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(token)
}

impl DataFiles {
    pub fn at(root: Location) -> Self {
        Self { root, inherited: None }
    }

    fn to_read(&self, path: &str) -> Location {
        let original = self.inherited.as_ref().filter(|inherited| inherited.paths.contains(path));
        original.map_or(&self.root, |inherited| &inherited.root).join(path)
    }

    pub fn kept(&self, file: &FileRecord) -> KeptFile {
        KeptFile { location: self.to_read(&file.path), bytes: file.bytes }
    }

    /// A file of a table, which is not checked to be there.
    pub fn part(&self, file: &FileRecord) -> Result<Part> {
        let Some(schema) = file.schema.clone() else {
            bail!(Damaged, "the catalog has no schema for {}; restore it from a backup", file.path);
        };
        let mask = file.deletes.as_deref().map_or(RowMask::All, |deletes| {
            let &FileRecord { ref path, ref digest, rows, bytes, .. } = deletes;
            RowMask::AllBut(DeleteFile { location: self.to_read(path), digest: digest.clone(), rows, bytes })
        });
        let whole = Part::whole(self.to_read(&file.path), file.rows, file.bytes, schema);
        Ok(Part { mask, bounds: file.bounds.clone(), ..whole })
    }

    /// Gives staged files their final names, durably.
    pub fn take_in(&self, dataset: &DatasetId, writer: &str, files: &mut [NewFile]) -> Result<()> {
        let folder = format!("{DATASETS_FOLDER}/{}", dataset.0);
        let mut moves = Vec::new();
        for (staged, record) in files.iter_mut().map(NewFile::incoming) {
            match staged {
                Location::Local(staged) => {
                    let extension = if record.name.is_none() { ".parquet" } else { "" };
                    record.path = format!("{folder}/{writer}-{}{extension}", disk::unique_name());
                    moves.push((staged.as_path(), record.path.as_str()));
                }
                // A worker has put it where it stays, since S3 cannot rename.
                Location::S3(_) => record.path = self.relative(staged)?,
            }
        }
        match &self.root {
            _ if moves.is_empty() => Ok(()),
            Location::Local(root) => move_in(root, &root.join(folder), &moves),
            Location::S3(root) => upload(root, &moves),
        }
    }

    pub fn relative(&self, file: &Location) -> Result<String> {
        let (root, file) = (format!("{}/", self.root), file.to_string());
        file.strip_prefix(&root)
            .map(str::to_owned)
            .ok_or_else(|| error!(InvalidArgument, "{file} is not under {root}"))
    }

    /// What is wrong with a file, worded to follow its path.
    pub fn damage(&self, file: &FileRecord, scrutiny: Scrutiny) -> Result<Option<String>> {
        let kept = self.kept(file);
        match kept.damage()? {
            None if scrutiny == Scrutiny::Content => {
                match kept.location.stream().and_then(Digest::of_stream) {
                    Ok(digest) => Ok((digest != file.digest)
                        .then(|| "does not hold the bytes that were written".to_owned())),
                    Err(cause) => kept.unreadable(cause).map(Some),
                }
            }
            found => Ok(found),
        }
    }

    /// With paths as the catalog has them.
    pub fn list(&self) -> Result<Vec<Found>> {
        let found = match &self.root {
            Location::Local(root) => list_folder(&root.join(DATASETS_FOLDER))?,
            Location::S3(root) => root.join(DATASETS_FOLDER).list()?,
        };
        Ok(found
            .into_iter()
            .map(|file| Found { path: format!("{DATASETS_FOLDER}/{}", file.path), ..file })
            .collect())
    }

    pub fn remove(&self, file: &str) -> Result<()> {
        self.root.join(file).remove()
    }

    /// Only safe while no other process can be committing.
    pub fn remove_empty_folders(&self) -> Result<()> {
        if let Location::Local(folder) = self.root.join(DATASETS_FOLDER) {
            // It fails for a folder that holds anything.
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|entry| _ = fs::remove_dir(entry.path()));
        }
        Ok(())
    }
}

/// Syncs the files, moves them into `folder`, and syncs their names.
fn move_in(root: &Path, folder: &Path, moves: &[(&Path, &str)]) -> Result<()> {
    // An empty folder may be one that a killed process made and never synced.
    if !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        fs::create_dir_all(folder).at(folder)?;
        disk::sync_folder(disk::parent(folder))?;
    }
    for (staged, path) in moves {
        disk::sync_file(staged)?;
        let target = root.join(path);
        match fs::rename(staged, &target) {
            // A copy that is cut short is an orphan like any other.
            Err(cause) if cause.kind() == std::io::ErrorKind::CrossesDevices => {
                disk::copy(staged, &target).and_then(|_| disk::sync_file(&target))?
            }
            moved => moved.at(folder)?,
        }
    }
    disk::sync_folder(folder)
}

fn upload(root: &Object, moves: &[(&Path, &str)]) -> Result<()> {
    const AT_ONCE: usize = 4;
    std::thread::scope(|scope| {
        let start = |some: &'_ [(&Path, &str)]| {
            let uploads: Vec<_> =
                some.iter().map(|(staged, path)| (staged.to_path_buf(), root.join(path))).collect();
            std::thread::Builder::new().spawn_scoped(scope, move || {
                uploads.iter().try_for_each(|(staged, object)| object.upload(staged))
            })
        };
        let threads =
            moves.chunks(moves.len().div_ceil(AT_ONCE)).map(start).collect::<Result<Vec<_>, _>>()?;
        threads.into_iter().try_for_each(|thread| caught(thread.join()))
    })
}

fn list_folder(folder: &Path) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).min_depth(2).max_depth(2) {
        let (entry, metadata) =
            match entry.and_then(|entry| entry.metadata().map(|metadata| (entry, metadata))) {
                // Another vacuum took it.
                Err(cause)
                    if cause.io_error().is_some_and(|cause| cause.kind() == std::io::ErrorKind::NotFound) =>
                {
                    continue;
                }
                other => other.map_err(Error::other)?,
            };
        let parts = entry.path().strip_prefix(folder).unwrap_or(Path::new("")).iter();
        let path = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        if metadata.is_file() {
            found.push(Found {
                path,
                bytes: metadata.len(),
                modified: metadata.modified()?.into(),
                version: None,
            });
        }
    }
    Ok(found)
}
