//! Delta and Iceberg tables that other programs wrote.

#[cfg(feature = "delta")]
mod delta;
#[cfg(feature = "iceberg")]
mod iceberg;
#[cfg(feature = "iceberg")]
mod iceberg_columns;
#[cfg(feature = "iceberg")]
mod iceberg_storage;

use std::collections::HashSet;
use std::sync::Arc;

use polars::prelude::{DataFrame, Schema};

use super::table_folders::{DELTA_LOG, ICEBERG_METADATA, is_iceberg_metadata};
use crate::disk::Digest;
use crate::engine::FrameStream;
use crate::error::{About, Result};
use crate::location::Location;
use crate::schema::conform_frame;

#[derive(Clone)]
pub(crate) enum TableFolder {
    Delta(Location),
    /// Its folder, or one of its metadata files.
    Iceberg(Location),
}

type Frames = Box<dyn Iterator<Item = Result<DataFrame>> + Send>;

/// One version of a table.
pub(crate) struct ForeignTable {
    /// Equal for two versions whose files mean the same columns.
    pub layout: Digest,
    /// A Delta version or an Iceberg snapshot. A new Iceberg table has none.
    pub version: Option<i64>,
    pub schema: Schema,
    /// Oldest first.
    files: Vec<TableFile>,
}

#[derive(Clone)]
struct TableFile {
    /// Equal only for the same file with the same deletes.
    key: String,
    read: Arc<dyn Fn() -> Result<Frames> + Send + Sync>,
}

impl TableFolder {
    /// `None` if no table is there.
    pub fn at(place: &Location) -> Result<Option<Self>> {
        let names = |folder: &str| place.join(folder).file_names();
        Ok(if is_iceberg_metadata(&place.to_string()) {
            Some(Self::Iceberg(place.clone()))
        } else if !names(DELTA_LOG)?.is_empty() {
            Some(Self::Delta(place.clone()))
        } else {
            names(ICEBERG_METADATA)?
                .iter()
                .any(|name| is_iceberg_metadata(name))
                .then(|| Self::Iceberg(place.clone()))
        })
    }

    pub fn place(&self) -> &Location {
        let (Self::Delta(place) | Self::Iceberg(place)) = self;
        place
    }

    /// The latest version, or the named one. No data file is read.
    pub fn open(&self, version: Option<i64>) -> Result<ForeignTable> {
        self.open_in_layout(version, version.is_none())
    }

    /// An earlier version, as far as it can be had with the present columns.
    pub fn open_earlier(&self, version: i64) -> Result<ForeignTable> {
        self.open_in_layout(Some(version), true)
    }

    #[cfg_attr(not(feature = "iceberg"), allow(unused_variables))]
    fn open_in_layout(&self, version: Option<i64>, has_present_columns: bool) -> Result<ForeignTable> {
        let opened: Result<ForeignTable> = match self {
            #[cfg(feature = "delta")]
            Self::Delta(root) => delta::open(root, version),
            #[cfg(not(feature = "delta"))]
            Self::Delta(_) => Err(crate::error::Error::without_feature("delta", "read a Delta table")),
            #[cfg(feature = "iceberg")]
            Self::Iceberg(place) => iceberg::open(place, version, has_present_columns),
            #[cfg(not(feature = "iceberg"))]
            Self::Iceberg(_) => Err(crate::error::Error::without_feature("iceberg", "read an Iceberg table")),
        };
        opened.about(format_args!(
            "{}{}",
            self.place(),
            version.map(|version| format!(" at version {version}")).unwrap_or_default()
        ))
    }
}

impl ForeignTable {
    /// Equal only for the same rows.
    pub fn state(&self) -> Digest {
        let mut keys = Vec::from_iter(self.files.iter().map(|file| &file.key));
        keys.sort();
        Digest::of_bytes(serde_json::json!([self.layout, keys]).to_string().as_bytes())
    }

    pub fn rows(&self) -> FrameStream {
        self.rows_of(self.files.clone())
    }

    /// The rows of the files that `other` lacks, or has with other deletes.
    pub fn rows_not_in(&self, other: &Self) -> FrameStream {
        let theirs: HashSet<&String> = other.files.iter().map(|file| &file.key).collect();
        self.rows_of(self.files.iter().filter(|file| !theirs.contains(&file.key)).cloned().collect())
    }

    fn rows_of(&self, files: Vec<TableFile>) -> FrameStream {
        let schema = self.schema.clone();
        let frames = files
            .into_iter()
            .flat_map(|file| (file.read)().unwrap_or_else(|error| Box::new(std::iter::once(Err(error)))));
        FrameStream {
            schema: self.schema.clone(),
            frames: Box::new(frames.map(move |rows| conform_frame(&rows?, &schema))),
        }
    }
}
