//! A table or a query of a connection. It is fetched once, into scratch files, when it is first read.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use polars::prelude::{JoinType, LazyFrame, Schema};

use super::{EarlierPulls, TransformConnection};
use crate::database::{Cursor, Database, Fetch, Overlap, Relation};
use crate::engine::{self, FrameStream};
use crate::error::{About, Result, bail, error};
use crate::formats::TableFolder;
use crate::location::Location;
use crate::schema::{conform, require_columns, widen};
use crate::store::{Contents, DatasetKind, Table};
use crate::transform::{Slice, TransformInput};

#[derive(Clone)]
pub(super) enum Subject {
    Relation(Database, Relation),
    OtherLake(Location),
}

#[derive(Clone)]
struct Request {
    connection: TransformConnection,
    subject: Result<Subject>,
    columns: Vec<String>,
    since: Option<String>,
    overlap: Option<Overlap>,
    version: Option<i64>,
}

/// What [`TransformConnection::table`] and [`query`](TransformConnection::query) give.
///
/// It is read as any [`TransformInput`] is, and the first read fetches all its rows. Call its own methods first.
#[derive(Clone)]
#[must_use]
pub struct ConnectionView {
    request: Request,
    view: TransformInput,
}

impl ConnectionView {
    pub(super) fn new(connection: TransformConnection, subject: Result<Subject>) -> Self {
        Self::of(Request {
            connection,
            subject,
            columns: Vec::new(),
            since: None,
            overlap: None,
            version: None,
        })
    }

    fn of(request: Request) -> Self {
        let (TransformConnection { handle, run, .. }, has_cursor) =
            (&request.connection, request.since.is_some());
        let contents = Arc::new(Fetched { request: request.clone(), rows: OnceLock::new() });
        let view = TransformInput::new(
            handle.clone(),
            if has_cursor { Slice::Added } else { Slice::Whole },
            Ok(contents),
            Some(run),
        );
        Self { request, view }
    }

    /// These columns only, in this order. A database is not asked for the others.
    pub fn columns(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let columns = Vec::from_iter(names.into_iter().map(|name| name.as_ref().to_owned()));
        let is_unique = |(at, name): (usize, &String)| !columns[..at].contains(name);
        let subject = match !columns.is_empty() && columns.iter().enumerate().all(is_unique) {
            true => self.request.subject.clone(),
            false => Err(error!(InvalidArgument, "`columns` needs at least one name, and each once")),
        };
        Self::of(Request { columns, subject, ..self.request.clone() })
    }

    /// Under `#[incremental]`, only the rows that no earlier run was given, as told by a column that grows.
    ///
    /// The mark is committed with the outputs. It cannot see a row being deleted: see [`absent_keys`](Self::absent_keys).
    pub fn since(&self, column: impl AsRef<str>) -> Self {
        Self::of(Request { since: Some(column.as_ref().to_owned()), ..self.request.clone() })
    }

    /// With [`since`](Self::since), also looks this far before the mark, for the rows of slow transactions.
    ///
    /// It takes a [`Duration`](std::time::Duration) or, for a column of integers, a number.
    pub fn overlap(&self, overlap: impl Into<Overlap>) -> Self {
        Self::of(Request { overlap: Some(overlap.into()), ..self.request.clone() })
    }

    /// This version of a Delta table, or this snapshot of an Iceberg one.
    pub fn version(&self, version: i64) -> Self {
        Self::of(Request { version: Some(version), ..self.request.clone() })
    }

    /// The `keys` that `held` has and the source now lacks, as for `delete_keys`. It fetches those columns of every row.
    pub fn absent_keys(
        &self,
        held: &TransformInput,
        keys: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<LazyFrame> {
        let present = Self::of(Request { since: None, overlap: None, ..self.columns(keys).request });
        let (columns, present) = (&present.request.columns, present.lazy()?);
        let held = held.schema(Schema::clone(&*engine::schema_of(&present)?)).columns(columns).lazy()?;
        absent_keys(held, present)
    }
}

/// Both have only the keys.
pub(crate) fn absent_keys(held: LazyFrame, present: LazyFrame) -> Result<LazyFrame> {
    let (own, theirs) = (engine::schema_of(&held)?, engine::schema_of(&present)?);
    let (common, on) =
        (widen(&own, &theirs)?, Vec::from_iter(own.iter_names().map(|name| engine::column(name))));
    Ok(conform(held, &own, &common).join(conform(present, &theirs, &common), &on, &on, JoinType::Anti.into()))
}

impl Deref for ConnectionView {
    type Target = TransformInput;

    fn deref(&self) -> &TransformInput {
        &self.view
    }
}

impl std::fmt::Debug for ConnectionView {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ConnectionView({})", self.request.connection.handle)
    }
}

impl Request {
    fn fetch(&self) -> Result<Table> {
        let (TransformConnection { run, earlier, .. }, subject) =
            (&self.connection, self.subject.as_ref().map_err(Clone::clone)?);
        let cursor = self.since.clone().map(|column| Cursor { column, overlap: self.overlap });
        if cursor.is_none() && self.overlap.is_some() {
            bail!(InvalidArgument, "`overlap` goes with `since`; add that");
        }
        let (database, relation) = match subject {
            Subject::Relation(..) if self.version.is_some() => {
                bail!(InvalidArgument, "only a Delta or Iceberg table has a `version`")
            }
            Subject::Relation(database, relation) => (database, relation),
            Subject::OtherLake(_) if cursor.is_some() => {
                bail!(
                    Unsupported,
                    "`since` is for databases; declare the table under `[sources]`, which brings only its changes"
                )
            }
            Subject::OtherLake(place) => return Table::spooled(self.other_lake(place)?, run.scratch()),
        };
        let fetch = Fetch { relation, columns: &self.columns, from: None };
        match cursor {
            Some(cursor) => super::since::pull(&self.connection, database, fetch, &cursor),
            None if matches!(earlier, EarlierPulls::Rehearsal { .. }) => {
                Ok(Table::empty(database.columns(fetch)?))
            }
            None => Table::spooled(database.read(fetch)?, run.scratch()),
        }
    }

    fn other_lake(&self, place: &Location) -> Result<FrameStream> {
        let folder = TableFolder::at(place)?
            .ok_or_else(|| error!(NotFound, "there is no Delta or Iceberg table at {place}"))?;
        let FrameStream { schema, frames } = folder.open(self.version)?.rows();
        if self.columns.is_empty() {
            return Ok(FrameStream { schema, frames });
        }
        require_columns(&schema, &self.columns, "columns").about(place)?;
        let columns = self.columns.clone();
        Ok(FrameStream {
            schema: schema.try_project(&columns)?,
            frames: Box::new(frames.map(move |rows| Ok(rows?.select(&columns)?))),
        })
    }
}

struct Fetched {
    request: Request,
    rows: OnceLock<Result<Table>>,
}

impl Fetched {
    fn rows(&self) -> Result<&Table> {
        self.rows.get_or_init(|| engine::guarded(|| self.request.fetch())).as_ref().map_err(Clone::clone)
    }
}

impl Contents for Fetched {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Table
    }

    fn schema(&self) -> Result<Option<Schema>> {
        self.rows()?.schema()
    }

    fn scan(&self, wanted: &[String]) -> Result<LazyFrame> {
        self.rows()?.scan(wanted)
    }

    fn count(&self) -> Result<u64> {
        self.rows()?.count()
    }
}
