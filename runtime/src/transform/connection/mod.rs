//! A source outside the lake, as a body reads it.

mod since;
mod view;

use std::sync::Arc;

use polars::prelude::{DataFrame, Expr, IntoLazy};

pub(crate) use self::since::{EarlierPulls, Pull};
pub use self::view::ConnectionView;
use self::view::Subject;
pub(crate) use self::view::absent_keys;
use super::{FileSystem, RunState};
use crate::database::{Database, Relation};
use crate::engine;
use crate::error::{Result, bail};
use crate::handle::{FilePath, Handle};
use crate::location::Location;

/// What the project's settings say that a connection is.
#[derive(Clone)]
pub(crate) enum ConnectionPlace {
    Folder(Location),
    Database(Database),
}

impl ConnectionPlace {
    /// A relative path starts from `folder`.
    pub fn parse(given: &std::path::Path, folder: &std::path::Path) -> Result<Self> {
        if let Some(address) = given.to_str().and_then(crate::location::Address::recognise) {
            return Ok(Self::Database(Database { address, folder: folder.to_owned() }));
        }
        if given.to_str().is_some_and(|text| crate::location::Address::shown(text) != text)
            && !folder.join(given).exists()
        {
            bail!(
                InvalidArgument,
                "write a database as a URL, such as postgresql://user:${{PASSWORD}}@host/name"
            );
        }
        Ok(Self::Folder(match Location::parse(given)? {
            Location::Local(path) => Location::Local(folder.join(path)),
            remote => remote,
        }))
    }
}

/// A folder or a database, which can only be read. It has no history, so a transform that has one always runs.
#[derive(Clone)]
pub struct TransformConnection {
    pub(crate) handle: Handle,
    pub(crate) files: FileSystem,
    /// `None` for one of the platform's.
    pub(crate) place: Option<ConnectionPlace>,
    pub(crate) run: Arc<RunState>,
    pub(crate) earlier: EarlierPulls,
}

impl TransformConnection {
    /// The files that a folder has now.
    pub fn filesystem(&self) -> FileSystem {
        self.files.clone()
    }

    /// A database's `table` or `schema.table`, in its exact case.
    ///
    /// For a folder, the Delta or Iceberg table at this path inside it. `""` is the folder itself.
    pub fn table(&self, name: impl AsRef<str>) -> ConnectionView {
        let subject = || match &self.place {
            Some(ConnectionPlace::Database(database)) => {
                Ok(Subject::Relation(database.clone(), Relation::Table(name.as_ref().parse()?)))
            }
            Some(ConnectionPlace::Folder(folder)) => {
                let inside = FilePath::folder(name.as_ref())?;
                Ok(Subject::OtherLake(inside.map_or(folder.clone(), |path| folder.join(path.as_str()))))
            }
            None => {
                bail!(Unsupported, "one of the platform's connections has only files; use `filesystem()`")
            }
        };
        ConnectionView::new(self.clone(), subject())
    }

    /// The result of one `SELECT`, in the database's own dialect.
    ///
    /// Each parameter is a literal, such as `lit(42)`. The text refers to them as `$1`, `$2`, or in SQLite as `?`.
    pub fn query(&self, sql: impl AsRef<str>, parameters: impl IntoIterator<Item = Expr>) -> ConnectionView {
        let subject = || {
            let Some(ConnectionPlace::Database(database)) = &self.place else {
                bail!(
                    InvalidArgument,
                    "it is no database, so it takes no query; use `table` or `filesystem`"
                );
            };
            let values = Vec::from_iter(
                (1..).zip(parameters).map(|(number, value): (u32, _)| value.alias(format!("${number}"))),
            );
            let values = if values.is_empty() {
                DataFrame::empty()
            } else {
                engine::collect(DataFrame::empty().lazy().select(values))?
            };
            if values.width() > 0 && values.height() != 1 {
                bail!(InvalidArgument, "each parameter must be one value, such as `lit(42)`");
            }
            Ok(Subject::Relation(database.clone(), Relation::Query(sql.as_ref().to_owned(), values)))
        };
        ConnectionView::new(self.clone(), subject())
    }
}

impl std::fmt::Debug for TransformConnection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "TransformConnection({})", self.handle)
    }
}
