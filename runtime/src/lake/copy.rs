//! Moves a lake to another catalog, and copies one whole.
//!
//! Two catalogs must never vacuum one storage. A copy gets data files of its own. A move may leave them where they are,
//! and so disables the old catalog before the new one exists.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::catalog::dump::CatalogDump;
use super::catalog::files::{self, FileRecord};
use super::catalog::sqlite::CatalogFile;
use super::catalog::storage::{self, StorageRecord};
use super::catalog::{Catalog, Departure, Purpose, Transaction, TransactionMode, publications, upkeep};
use super::data::DataFiles;
use super::lease::{SnapshotHold, Span, Turn};
use super::storage::prepared;
use super::{CATALOG_FILE, Effect, Lake, LakePlace, open, postgres};
use crate::disk::{self, Digest};
use crate::error::{About, ErrorKind, Result, bail};
use crate::location::Location;
use crate::store::KeptFile;

/// The data files that were copied.
#[derive(Default)]
pub(crate) struct Copied {
    pub files: u64,
    pub bytes: u64,
}

/// The lake at one instant, whose files no vacuum takes while this lasts.
pub(super) struct Captured {
    pub catalog: CatalogDump,
    pub files: Vec<FileRecord>,
    pub holds: Vec<SnapshotHold>,
}

impl Lake {
    /// Makes a new lake that shares nothing with this one. With no `storage`, its data files are in its own folder.
    pub fn copy(&self, to: &LakePlace, storage: Option<&Location>) -> Result<Copied> {
        if matches!(to, LakePlace::Database(_)) && storage.is_none() {
            bail!(InvalidArgument, "{NEEDS_STORAGE}");
        }
        require_vacant(to)?;
        let _lease = self.open.lease.forbid_renewal()?;
        let storage = storage.map(|place| prepared(StorageRecord::new(place))).transpose()?;
        self.arrive(to, storage.as_ref()).inspect_err(|error| {
            storage
                .iter()
                .filter(|_| error.kind() != ErrorKind::OutcomeUnknown)
                .for_each(|copy| self.discard(copy))
        })
    }

    /// The data files are copied only if `storage` is not where they are. A move that was cut short is finished by the same call.
    /// Also returns the storage that the lake has from now on.
    pub fn move_to(&self, to: &LakePlace, storage: Option<&Location>) -> Result<(Copied, String)> {
        self.upgrade()?;
        let (database, _turn) = (&self.open.catalog.0, self.open.lease.wait_for_turn(Turn::Vacuuming)?);
        let name = full_name(to)?;
        let (departure, is_first_try) = match database.departure()? {
            Some(begun) if begun.has_arrived || begun.to != name => return Err(begun.refusal()),
            Some(begun) => (begun, false),
            None => {
                require_vacant(to)?;
                require_local(to)?;
                (Departure { to: name, storage: self.next_storage(storage)?, has_arrived: false }, true)
            }
        };
        if !self.open.lease.when_alone(&|| database.set_departure(Some(&departure)))? {
            bail!(Busy, "another program is using the lake; wait for it to end, or stop it");
        }
        let copied = match has_arrived(to, &departure)? {
            true => Ok(Copied::default()),
            false => self.arrive(to, Some(&departure.storage)),
        };
        match &copied {
            Ok(_) => {
                // No vacuum would ever look there again, and its bounds are values of rows.
                if matches!(to, LakePlace::Folder(_)) && departure.storage.root()? == self.open.home {
                    self.open
                        .catalog
                        .read(publications::all)?
                        .iter()
                        .try_for_each(|old| self.remove_metadata(old))?;
                }
                database.set_departure(Some(&Departure { has_arrived: true, ..departure.clone() }))?;
            }
            // An earlier try may have made a catalog that is only out of sight.
            Err(error)
                if is_first_try
                    && error.kind() != ErrorKind::OutcomeUnknown
                    && require_vacant(to).is_ok() =>
            {
                database.set_departure(None)?;
                self.discard(&departure.storage);
            }
            Err(error) => {
                return Err(error.clone().with_note(
                    "The lake stays disabled until the same `move` is run again, or with `--undo`.",
                ));
            }
        }
        copied.map(|copied| (copied, departure.storage.url))
    }

    /// Only if the new catalog was never made.
    pub fn undo_move(&self, to: &LakePlace) -> Result<()> {
        let (database, _turn) = (&self.open.catalog.0, self.open.lease.wait_for_turn(Turn::Vacuuming)?);
        let Some(departure) = database.departure()? else { bail!(NotFound, "the lake is not being moved") };
        if departure.has_arrived || departure.to != full_name(to)? {
            return Err(departure.refusal());
        }
        if has_arrived(to, &departure)? {
            bail!(Conflict, "the lake has already reached {to}; run the same `move` without `--undo`");
        }
        database.set_departure(None).map(|()| self.discard(&departure.storage))
    }

    /// Removes the copies for a catalog that was never made. What cannot be removed is only wasted space.
    fn discard(&self, storage: &StorageRecord) {
        if let Some(root) = storage.root().ok().filter(|root| *root != self.open.data.root) {
            let copies = DataFiles::at(root);
            copies.list().into_iter().flatten().for_each(|file| _ = copies.remove(&file.path));
        }
    }

    fn next_storage(&self, wanted: Option<&Location>) -> Result<StorageRecord> {
        match (self.open.catalog.read(storage::find)?, wanted) {
            (Some(present), wanted) if wanted.is_none_or(|wanted| present.is_at(wanted)) => Ok(present),
            (_, Some(wanted)) => prepared(StorageRecord::new(wanted)),
            (_, None) => bail!(InvalidArgument, "{NEEDS_STORAGE}"),
        }
    }

    /// The catalog comes last, so a lake is there whole or not at all.
    fn arrive(&self, to: &LakePlace, storage: Option<&StorageRecord>) -> Result<Copied> {
        let captured = self.capture()?;
        let fill = |db: &dyn Transaction| {
            // A move that has lost its lease may have been undone.
            self.open.catalog.0.departure()?;
            captured.catalog.load(db).and_then(|()| storage::set(db, storage))
        };
        let elsewhere =
            storage.map(|storage| self.copy_files(&captured.files, &storage.root()?)).transpose()?;
        match to {
            LakePlace::Database(address) => {
                match postgres::create(address, &fill).about(format_args!("the lake at {to}"))? {
                    true => Ok(elsewhere.unwrap_or_default()),
                    false => bail!(Conflict, "another lake has just been created at {to}"),
                }
            }
            LakePlace::Folder(root) => {
                let copied = disk::write_whole(root, |partial| {
                    open::create_folder(partial)?;
                    let here = || self.copy_files(&captured.files, &Location::Local(partial.to_owned()));
                    let copied = elsewhere.map_or_else(here, Ok)?;
                    let catalog = Catalog(Arc::new(CatalogFile::open(
                        &partial.join(CATALOG_FILE),
                        true,
                        Purpose::Use,
                    )?));
                    catalog.transaction(TransactionMode::ChangeInBulk(Effect::Real), fill)?;
                    drop(catalog);
                    disk::sync_folder(partial).map(|()| copied)
                })?;
                disk::sync_folder(disk::parent(root)).map(|()| copied)
            }
        }
    }

    pub(super) fn capture(&self) -> Result<Captured> {
        self.reading(|db, gate| {
            let mut spans: HashMap<_, Span> = HashMap::new();
            for snapshot in upkeep::unexpired(db)? {
                let span = spans.entry(snapshot.dataset).or_insert(snapshot.id..=snapshot.id);
                *span = *span.start()..=snapshot.id;
            }
            let holds = spans.into_values().map(|span| self.open.lease.holds().take(gate, span));
            let by_path: BTreeMap<_, _> =
                files::all(db)?.into_iter().map(|file| (file.record.path.clone(), file.record)).collect();
            Ok(Captured {
                catalog: CatalogDump::of(db)?,
                files: by_path.into_values().collect(),
                holds: holds.collect::<Result<_>>()?,
            })
        })
    }

    fn copy_files(&self, files: &[FileRecord], root: &Location) -> Result<Copied> {
        if *root == self.open.data.root {
            return Ok(Copied::default());
        }
        files
            .par_iter()
            .try_for_each(|file| root.join(&file.path).write_whole(|path| self.fetch(file, path)))?;
        if let Location::Local(root) = root {
            let mut folders: Vec<_> =
                files.iter().flat_map(|file| Path::new(&file.path).ancestors().skip(1)).collect();
            folders.sort();
            folders.dedup();
            folders.into_iter().try_for_each(|folder| disk::sync_folder(&root.join(folder)))?;
        }
        Ok(Copied { files: files.len() as u64, bytes: files.iter().map(|file| file.bytes).sum() })
    }

    /// A copy of a damaged file would pass for a good backup.
    fn fetch(&self, file: &FileRecord, to: &Path) -> Result<()> {
        let kept = self.open.data.kept(file);
        if let Some(problem) = kept.damage()? {
            return Err(KeptFile::damaged(&kept.location, &problem));
        }
        std::io::copy(&mut kept.location.stream()?, &mut std::fs::File::create(to).at(to)?)
            .about(&kept.location)?;
        if Digest::of_file(to)? != file.digest {
            return Err(KeptFile::damaged(&kept.location, "does not hold the bytes that were written"));
        }
        Ok(())
    }
}

const NEEDS_STORAGE: &str = "the new lake needs a place for its data files; give `--storage s3://bucket/prefix`, or a folder that every machine mounts";

/// The same URL may mean another database in another shell.
fn full_name(place: &LakePlace) -> Result<String> {
    match place {
        LakePlace::Folder(path) => Ok(std::path::absolute(path).at(path)?.display().to_string()),
        LakePlace::Database(address) => postgres::full_name(address),
    }
}

fn has_arrived(to: &LakePlace, departure: &Departure) -> Result<bool> {
    if let LakePlace::Database(address) = to {
        postgres::await_creation(address)?;
    }
    let Some(there) = Lake::existing(to, None, Purpose::Move)? else { return Ok(false) };
    Ok(there.open.catalog.read(storage::find)?.as_ref() == Some(&departure.storage))
}

fn require_local(place: &LakePlace) -> Result<()> {
    if let LakePlace::Folder(root) = place
        && std::path::absolute(root)?
            .ancestors()
            .find(|folder| folder.exists())
            .is_some_and(disk::is_on_network)
    {
        bail!(
            Unsupported,
            "{place} is on a network file system, where a catalog is not safe; name a local folder"
        );
    }
    Ok(())
}

fn require_vacant(place: &LakePlace) -> Result<()> {
    match place {
        LakePlace::Folder(root) if root.exists() && root.read_dir().at(root)?.next().is_some() => {
            bail!(Conflict, "{place} is not empty; name a new folder")
        }
        LakePlace::Database(_) if Lake::existing(place, None, Purpose::Move)?.is_some() => {
            bail!(Conflict, "there already is a lake at {place}; name another place with `?schema=NAME`")
        }
        _ => Ok(()),
    }
}
