//! `[sources]` in `lakeform.toml`: imports that each build does.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use polars::prelude::Schema;
use serde::{Deserialize, Serialize, Serializer};

use super::{Origin, SourceOptions};
use crate::client::{Client, Import, Load, Written};
use crate::database::{Cursor, Fetch, Overlap};
use crate::error::{About, Result, bail, error};
use crate::formats::Progress;
use crate::handle::Handle;
use crate::location::Address;
use crate::transform::WriteMode;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SourceEntry {
    from: String,
    table: Option<String>,
    query: Option<String>,
    version: Option<i64>,
    #[serde(default)]
    keys: Vec<String>,
    since: Option<String>,
    overlap: Option<toml::Value>,
    #[serde(default)]
    deletes: bool,
    mode: Option<Mode>,
    timeout: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Replace,
    Append,
    Upsert,
}

#[derive(Clone)]
pub(crate) struct DeclaredSource {
    pub dataset: Handle,
    from: String,
    folder: PathBuf,
    mode: WriteMode,
    keys: Vec<String>,
    options: SourceOptions,
}

fn duration(text: &str) -> Result<Duration> {
    crate::text::parse_duration(text).map_err(|advice| error!(InvalidArgument, "{advice}"))
}

impl DeclaredSource {
    pub fn new(dataset: Handle, entry: SourceEntry, folder: &Path) -> Result<Self> {
        let SourceEntry { from, table, query, version, keys, since, overlap, deletes, mode, timeout } = entry;
        let overlap = match overlap {
            None => None,
            Some(toml::Value::Integer(steps @ 0..)) => Some(Overlap::Steps(steps.unsigned_abs())),
            Some(other) => {
                Some(Overlap::Time(duration(other.as_str().unwrap_or_default()).about("`overlap`")?))
            }
        };
        if since.is_none() && (overlap.is_some() || deletes) {
            bail!(
                InvalidArgument,
                "`overlap` and `deletes` go with `since`; without it, every row is compared anyway"
            );
        }
        if deletes && keys.is_empty() {
            bail!(InvalidArgument, "`deletes` compares keys; add `keys = [..]`");
        }
        let mode = match (mode, &since) {
            (Some(_), Some(_)) => bail!(
                InvalidArgument,
                "with `since`, rows are upserted on `keys`, or else appended; remove `mode`"
            ),
            (None, Some(_)) if keys.is_empty() => WriteMode::Append,
            (None, Some(_)) | (Some(Mode::Upsert), _) => WriteMode::Upsert,
            (Some(Mode::Append), _) => WriteMode::Append,
            (None | Some(Mode::Replace), _) => WriteMode::Replace,
        };
        let (since, timeout) = (
            since.map(|column| Cursor { column, overlap }),
            timeout.as_deref().map(duration).transpose().about("`timeout`")?,
        );
        let options = SourceOptions {
            table,
            query,
            version,
            since,
            compares_keys: deletes,
            timeout,
            is_declared: true,
            ..SourceOptions::default()
        };
        Ok(Self { dataset, from, folder: folder.to_owned(), mode, keys, options })
    }

    fn import(&self, progress: Progress) -> Import {
        Import {
            handle: self.dataset.clone(),
            paths: vec![self.from.clone().into()],
            folder: self.folder.clone(),
            mode: Some(self.mode),
            keys: self.keys.clone(),
            merge: None,
            on_schema_change: None,
            rows: Some(Load { progress, ..Load::default() }),
            source: self.options.clone(),
        }
    }
}

/// With no secret.
impl fmt::Display for DeclaredSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = Address::shown(&self.from);
        match (&self.options.table, &self.options.query) {
            (Some(table), _) => write!(f, "{table} of {place}"),
            (_, Some(_)) => write!(f, "a query of {place}"),
            _ => f.write_str(&place),
        }
    }
}

impl Client {
    fn declared_origin(&self, source: &DeclaredSource, import: &Import) -> Result<Origin> {
        match self.origin_of(import)? {
            None => bail!(
                NotFound,
                "{source} is no database, URL, Delta table or Iceberg table; put a plain file under `data/`"
            ),
            Some(Origin::Database(..) | Origin::OtherLake(_))
                if source.mode == WriteMode::Append && source.options.since.is_none() =>
            {
                bail!(
                    InvalidArgument,
                    "each build would append all its rows again; remove `mode`, or give `since`"
                )
            }
            Some(origin) => Ok(origin),
        }
    }

    pub(crate) fn pull(&self, source: &DeclaredSource, progress: Progress) -> Result<Written> {
        let import = source.import(progress);
        let pulled = self
            .declared_origin(source, &import)
            .and_then(|origin| self.import_from(import, Some(origin), "source", None));
        pulled.about(format_args!("the source of `{}`", source.dataset))
    }

    /// Without reading its rows. A URL's are not known until it is downloaded.
    pub(crate) fn source_columns(&self, source: &DeclaredSource) -> Result<Option<Schema>> {
        let columns = || match self.declared_origin(source, &source.import(Progress::default()))? {
            Origin::Database(database, relation) => {
                let columns = database.columns(Fetch { relation: &relation, columns: &[], from: None })?;
                source.options.since.iter().try_for_each(|cursor| cursor.scale(&columns).map(drop))?;
                crate::schema::require_columns(&columns, &source.keys, "keys").map(|()| Some(columns))
            }
            Origin::OtherLake(folder) => Ok(Some(folder.open(source.options.version)?.schema)),
            Origin::Web(_) => Ok(None),
        };
        crate::engine::guarded(columns).about(format_args!("the source of `{}`", source.dataset))
    }
}

impl Serialize for DeclaredSource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({ "dataset": self.dataset, "from": self.to_string() }).serialize(serializer)
    }
}
