//! Where the data files are kept, if not beside the catalog.

use serde::{Deserialize, Serialize};

use super::{Transaction, execute, params, row};
use crate::disk;
use crate::error::Result;
use crate::location::Location;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StorageRecord {
    pub url: String,
    /// The lake's own folder there, so that lakes which share a URL never vacuum each other's files.
    pub id: String,
}

impl StorageRecord {
    pub fn new(place: &Location) -> Self {
        Self { url: place.to_string(), id: disk::unique_name() }
    }

    pub fn is_at(&self, place: &Location) -> bool {
        self.url == place.to_string()
    }

    pub fn root(&self) -> Result<Location> {
        Ok(Location::parse(self.url.as_ref())?.join(&self.id))
    }
}

pub fn find(db: &dyn Transaction) -> Result<Option<StorageRecord>> {
    row(db, "SELECT url, id FROM storage", params![], |row| {
        Ok(StorageRecord { url: row.get(0)?, id: row.get(1)? })
    })
}

pub fn set(db: &dyn Transaction, storage: Option<&StorageRecord>) -> Result<()> {
    execute(db, "DELETE FROM storage", params![])?;
    storage.map_or(Ok(()), |new| execute(db, "INSERT INTO storage VALUES (?, ?)", params![new.url, new.id]))
}

pub fn has_files(db: &dyn Transaction) -> Result<bool> {
    Ok(row(db, "SELECT 1 FROM files LIMIT 1", params![], |_| Ok(()))?.is_some())
}
