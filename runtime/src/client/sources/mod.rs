//! Imports from outside this machine's files: a database, another lake's table, or a URL.
//!
//! Each records what it found with the dataset's head, as a load from `data/` does. While nothing else writes the
//! dataset, the next import can then pass over what is unchanged.

mod database;
mod declared;
mod difference;
mod other_lake;
mod web;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::declared::{DeclaredSource, SourceEntry};
use super::{Backend, Client, Import, Load};
use crate::database::{Cursor, Database, Relation};
use crate::disk::Digest;
use crate::error::{Result, bail, error};
use crate::formats::{Progress, ReadOptions, TableFolder};
use crate::handle::{FilePath, Handle};
use crate::lake::Seed;
use crate::location::{FilledAddress, Location};
use crate::store::{Contents, DatasetKind, Loaded, PinnedDataset, SourceRecord};
use crate::transform::{ConnectionPlace, TransformOutput, WriteMode};

/// What an import says of such a source, beside its place.
#[derive(Clone, Default)]
pub(crate) struct SourceOptions {
    pub table: Option<String>,
    pub query: Option<String>,
    pub version: Option<i64>,
    pub since: Option<Cursor>,
    /// With `since`: whether keys that the source has lost are deleted.
    pub compares_keys: bool,
    pub timeout: Option<Duration>,
    /// Of the download of a file that is kept as it is.
    pub progress: Progress,
    /// Whether `lakeform.toml` asks for it, and no command.
    pub is_declared: bool,
}

pub(super) enum Origin {
    Database(Database, Relation),
    OtherLake(TableFolder),
    Web(FilledAddress),
}

/// One import from an `Origin`.
pub(super) struct Pulling<'a> {
    client: &'a Client,
    output: &'a TransformOutput,
    pin: Option<&'a PinnedDataset>,
    mode: WriteMode,
    /// Those that the table will have.
    keys: Vec<String>,
    options: &'a SourceOptions,
    /// What the last such import recorded.
    last: Option<SourceRecord>,
    /// Whether the dataset is still as that import left it, and is to be trusted.
    is_in_step: bool,
}

impl Client {
    /// A connection's name, or a place.
    pub(super) fn place_named(&self, given: &Path, folder: &Path) -> Result<ConnectionPlace> {
        let connection =
            given.to_str().and_then(|name| self.resources.connection(&name.parse::<Handle>().ok()?));
        connection.map_or_else(|| ConnectionPlace::parse(given, folder), Ok)
    }

    /// `None` for plain files.
    pub(super) fn origin_of(
        &self,
        Import { paths, folder, source, rows, .. }: &Import,
    ) -> Result<Option<Origin>> {
        let names_table = source.table.is_some() || source.query.is_some();
        let origin = match (&paths[..], rows) {
            ([only], Some(_)) if names_table => Some(source.table_in(self.place_named(only, folder)?)?),
            // A file of that name wins over a connection.
            ([only], Some(_)) if folder.join(only).exists() => {
                source.whole(ConnectionPlace::parse(only, folder)?)?
            }
            ([only], Some(_)) => source.whole(self.place_named(only, folder)?)?,
            _ if names_table => {
                bail!(InvalidArgument, "`table` and `query` read rows from one place; give one")
            }
            _ => None,
        };
        if source.version.is_some() && !matches!(origin, Some(Origin::OtherLake(_))) {
            bail!(InvalidArgument, "only a Delta or Iceberg table has a `version`; leave that out");
        }
        if source.since.is_some() && !matches!(origin, Some(Origin::Database(..))) {
            bail!(InvalidArgument, "`since` is for a database's table or query; leave it out");
        }
        if source.timeout.is_some() && matches!(origin, Some(Origin::Database(..) | Origin::OtherLake(_))) {
            bail!(InvalidArgument, "`timeout` is for web servers; leave it out");
        }
        let has_read_options = rows.as_ref().is_some_and(|load| load.options != ReadOptions::new());
        if has_read_options && matches!(origin, Some(Origin::Database(..) | Origin::OtherLake(_))) {
            bail!(
                InvalidArgument,
                "a table has its own types, so the options for reading text do not apply; leave them out"
            );
        }
        Ok(origin)
    }
}

impl SourceOptions {
    fn table_in(&self, place: ConnectionPlace) -> Result<Origin> {
        match (place, &self.table, &self.query) {
            (ConnectionPlace::Database(database), Some(table), None) => {
                Ok(Origin::Database(database, Relation::Table(table.parse()?)))
            }
            (ConnectionPlace::Database(database), None, Some(query)) => {
                Ok(Origin::Database(database, Relation::Query(query.clone(), Default::default())))
            }
            (ConnectionPlace::Database(_), ..) => {
                bail!(InvalidArgument, "give a `table` or a `query`, and not both")
            }
            (ConnectionPlace::Folder(folder), Some(table), None) => {
                let place =
                    FilePath::folder(table)?.map_or(folder.clone(), |path| folder.join(path.as_str()));
                let missing = || {
                    error!(
                        NotFound,
                        "{place} is no Delta or Iceberg table; for a database, give its URL or its connection"
                    )
                };
                Ok(Origin::OtherLake(TableFolder::at(&place)?.ok_or_else(missing)?))
            }
            (ConnectionPlace::Folder(_), ..) => {
                bail!(InvalidArgument, "a `query` needs a database; give its URL or its connection")
            }
        }
    }

    fn whole(&self, place: ConnectionPlace) -> Result<Option<Origin>> {
        match place {
            ConnectionPlace::Database(Database { address, .. }) => match address.fill()? {
                address if address.is_of_web() => Ok(Some(Origin::Web(address))),
                address => bail!(
                    InvalidArgument,
                    "{address} is taken for a database; say which `table` or `query` to read"
                ),
            },
            // The credentials may reach no further than one object.
            ConnectionPlace::Folder(place @ Location::S3(_)) => {
                Ok(TableFolder::at(&place).unwrap_or_default().map(Origin::OtherLake))
            }
            ConnectionPlace::Folder(place) => Ok(TableFolder::at(&place)?.map(Origin::OtherLake)),
        }
    }
}

impl<'a> Pulling<'a> {
    pub fn new(
        client: &'a Client,
        output: &'a TransformOutput,
        pin: Option<&'a PinnedDataset>,
        import: &'a Import,
        mode: WriteMode,
    ) -> Result<Self> {
        let data = pin.and_then(|pin| pin.position).map(|position| position.data);
        let seed = match &client.backend {
            Backend::Lake(lake) => lake.seed(&import.handle)?,
            Backend::Platform(_) => None,
        };
        let (last, is_untouched) = match seed {
            Some(Seed { loaded: Loaded::Source(record), data: left }) => (Some(record), Some(left) == data),
            _ => (None, false),
        };
        if import.source.is_declared && last.is_none() && data.is_some() {
            bail!(
                Conflict,
                "it would replace what something else has written; rename the source, or give that up with `drop {}`",
                import.handle
            );
        }
        let held_keys =
            pin.and_then(|pin| pin.contents.as_ref()?.recorded_schema()).map(|schema| schema.keys.clone());
        let keys =
            if import.keys.is_empty() { held_keys.clone().unwrap_or_default() } else { import.keys.clone() };
        let is_again = import.rows.as_ref().is_some_and(|load| load.again);
        let is_in_step = is_untouched && !is_again && held_keys.as_ref() == Some(&keys);
        Ok(Self { client, output, pin, mode, keys, options: &import.source, last, is_in_step })
    }

    /// Whether the dataset is a copy of a table, which an import with no mode may bring up to date.
    pub fn has_copied(&self, origin: &Origin) -> bool {
        let is_same =
            |folder| self.last.as_ref().is_some_and(|last| last.definition == other_lake::definition(folder));
        self.is_in_step && matches!(origin, Origin::OtherLake(folder) if is_same(folder))
    }

    pub fn run(&self, origin: &Origin, load: &Load) -> Result<()> {
        match origin {
            Origin::Database(database, relation) => self.pull_relation(database, relation),
            Origin::OtherLake(folder) => self.pull_table(folder),
            Origin::Web(address) => self.pull_file(address, load),
        }
    }

    fn held(&self) -> Option<&Arc<dyn Contents>> {
        self.pin?.contents.as_ref().filter(|contents| contents.kind() == DatasetKind::Table)
    }

    fn scratch(&self) -> &Path {
        self.output.draft.run().scratch()
    }

    /// What the last import found, if it had this definition.
    fn recorded<T: serde::de::DeserializeOwned>(&self, definition: &Digest) -> Option<T> {
        let last = self.last.as_ref().filter(|last| last.definition == *definition)?;
        serde_json::from_value(last.found.clone()).ok()
    }

    fn record(&self, definition: Digest, found: impl serde::Serialize) {
        self.output.draft.run().notes().source =
            Some(SourceRecord { definition, found: serde_json::json!(found) });
    }
}

fn digest_of(definition: serde_json::Value) -> Digest {
    Digest::of_bytes(definition.to_string().as_bytes())
}
