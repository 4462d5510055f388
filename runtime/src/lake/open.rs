//! Where a lake is, and opening it there.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::catalog::sqlite::CatalogFile;
use super::catalog::{Catalog, Purpose};
use super::data::{DATASETS_FOLDER, DataFiles};
use super::lease::{FolderGate, FolderLease};
use super::{CATALOG_FILE, Lake, OpenLake, postgres, read_only, storage};
use crate::disk;
use crate::error::{About, Result, bail};
use crate::handle::Branch;
use crate::location::{Address, Location};

#[derive(Clone)]
pub(crate) enum LakePlace {
    Folder(PathBuf),
    /// A PostgreSQL database.
    Database(Address),
}

impl LakePlace {
    /// A relative path is taken from `base`.
    pub fn parse(given: &Path, base: &Path) -> Result<Self> {
        let Some(text) = given.to_str() else { return Ok(Self::Folder(base.join(given))) };
        let has_credentials = |part: &str| part.rsplit_once('@').is_some_and(|(user, _)| user.contains(':'));
        let has_password = Address::shown(text) != text || text.split(['/', '\\']).any(has_credentials);
        match Address::recognise(text) {
            Some(address) => Ok(Self::Database(address)),
            None if text.starts_with("s3:/") => {
                bail!(
                    InvalidArgument,
                    "only a lake's `storage` can be on S3; name a folder or a postgresql:// URL"
                )
            }
            // It would become a folder with a password in its name.
            None if has_password && !base.join(given).is_dir() => {
                bail!(InvalidArgument, "write a lake's database as postgresql://user@host/database")
            }
            None => Ok(Self::Folder(base.join(given))),
        }
    }
}

impl fmt::Display for LakePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(f),
            Self::Database(address) => {
                address.fmt(f)?;
                address.option("schema").map_or(Ok(()), |schema| write!(f, "?schema={schema}"))
            }
        }
    }
}

/// What only a lake in a folder has. Fields drop in order, so a temporary lake is closed before it is removed.
pub(super) struct LakeFolder {
    pub root: PathBuf,
    pub catalog: Arc<CatalogFile>,
    pub lease: Arc<FolderLease>,
    /// If `root` cannot be written, what holds the lease and a copy of the catalog.
    _stand_in: Option<TempDir>,
    _temporary: Option<TempDir>,
}

impl Lake {
    /// Opens the lake, and creates it if there is none. It remembers its `storage`.
    pub fn at(place: &LakePlace, storage: Option<&Location>) -> Result<Self> {
        let open = || match place {
            LakePlace::Folder(root) => Self::in_folder(root, storage, Purpose::Use, None),
            LakePlace::Database(address) => postgres::open_or_create(address, storage)
                .and_then(|shared| Self::shared(place, shared, storage)),
        };
        open().about(format_args!("the lake at {place}"))
    }

    /// `None` if there is no lake, and then nothing is created.
    pub fn existing(place: &LakePlace, storage: Option<&Location>, purpose: Purpose) -> Result<Option<Self>> {
        let open = || match place {
            LakePlace::Folder(root) if !root.join(CATALOG_FILE).exists() => Ok(None),
            LakePlace::Folder(root) => Self::in_folder(root, storage, purpose, None).map(Some),
            LakePlace::Database(address) => postgres::open(address, purpose)?
                .map(|shared| Self::shared(place, shared, storage))
                .transpose(),
        };
        open().about(format_args!("the lake at {place}"))
    }

    /// A lake that is removed with its last handle.
    pub fn temporary() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("lakeform-").tempdir()?;
        let root = folder.path().to_owned();
        Self::in_folder(&root, None, Purpose::Use, Some(folder))
    }

    fn in_folder(
        root: &Path,
        storage: Option<&Location>,
        purpose: Purpose,
        temporary: Option<TempDir>,
    ) -> Result<Self> {
        let root = std::path::absolute(root)?;
        if !root.exists() {
            create_folder(&root)?;
        }
        let stand_in = read_only::stand_in(&root, purpose)?;
        let writable = stand_in.as_ref().map_or(root.as_path(), TempDir::path);
        if disk::is_on_network(writable) {
            bail!(
                Unsupported,
                "it is on a network file system, where its locks and its catalog are not safe; move the folder to \
                 a local disk, and share it with `serve` or through PostgreSQL"
            );
        }
        let gate = FolderGate::enter(writable)?;
        let datasets = root.join(DATASETS_FOLDER);
        let has_data = fs::read_dir(&datasets).is_ok_and(|mut entries| entries.next().is_some());
        let catalog = Arc::new(CatalogFile::open(&writable.join(CATALOG_FILE), !has_data, purpose)?);
        if !datasets.exists() && stand_in.is_none() {
            fs::create_dir(&datasets)?;
            disk::sync_folder(&root)?;
        }
        let data = DataFiles::at(storage::settle(&catalog, &gate, &root, storage)?);
        let lease = Arc::new(FolderLease::take(&gate)?);
        Ok(Self::on_trunk(OpenLake {
            place: LakePlace::Folder(root.clone()),
            data,
            home: Location::Local(root.clone()),
            catalog: Catalog(catalog.clone()),
            lease: lease.clone(),
            is_read_only: stand_in.is_some(),
            folder: Some(LakeFolder { root, catalog, lease, _stand_in: stand_in, _temporary: temporary }),
        }))
    }

    fn shared(place: &LakePlace, shared: super::SharedParts, storage: Option<&Location>) -> Result<Self> {
        let super::SharedParts { catalog, lease, is_read_only } = shared;
        let root = storage::of_shared(&catalog, storage)?;
        let data = DataFiles::at(root.clone());
        Ok(Self::on_trunk(OpenLake {
            place: place.clone(),
            data,
            home: root,
            catalog,
            lease,
            is_read_only,
            folder: None,
        }))
    }

    fn on_trunk(open: OpenLake) -> Self {
        Self { open: Arc::new(open), branch: Branch::trunk() }
    }
}

pub(super) fn create_folder(root: &Path) -> Result<()> {
    fs::create_dir_all(root)?;
    fs::write(root.join(".gitignore"), "*\n")?;
    disk::sync_folder(disk::parent(root))
}
