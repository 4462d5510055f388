//! A database of which only standard SQL is assumed. Its driver's types are taken as they come.

use std::path::Path;

use adbc_core::options::OptionDatabase;
use polars::prelude::{DataFrame, DataType};

use super::dialect::{Dialect, SourceColumn, WritingDialect};
use super::export::{Supplier, require_mode};
use super::session::{Access, Landing, Opening, Session, Sql};
use crate::database::{ExportMode, Exported, Relation, TableName};
use crate::engine::{self, Stream};
use crate::error::{Result, bail};
use crate::location::FilledAddress;
use crate::schema::{Listed, in_utc};

pub(super) struct Other;

pub(super) fn type_of(field: &arrow_schema::Field) -> Result<DataType> {
    let schema = engine::from_arrow_schema(&arrow_schema::Schema::new(vec![field.clone()]))?;
    Ok(schema.iter_values().next().map(in_utc).unwrap_or(DataType::Null))
}

impl Dialect for Other {
    /// In `driver+scheme://`, the driver is given the URL from `scheme` on.
    fn opening(&self, address: &FilledAddress, _: &Path, _: Access) -> Result<Opening> {
        let (driver, scheme) = address.scheme.split_once('+').unwrap_or((&address.scheme, &address.scheme));
        if driver.contains('.') {
            bail!(InvalidArgument, "`{driver}` is not the name of a driver");
        }
        let options = vec![(OptionDatabase::Uri, format!("{scheme}://{}", address.secret_rest))];
        Ok(Opening { driver: driver.to_owned(), options })
    }

    fn begin(&self, session: &Session, access: Access) -> Result<()> {
        if access == Access::Write { session.start_transaction() } else { Ok(()) }
    }

    fn describe(
        &self,
        session: &Session,
        _: &Relation,
        from: &Sql,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<SourceColumn>> {
        let schema = session.query(from.inside(|from| format!("SELECT * FROM {from} WHERE 1 = 0")))?.schema();
        let fields = schema.fields().iter().filter(|field| is_wanted(field.name()));
        fields.map(|field| Ok(SourceColumn::plain(field.name(), type_of(field)?))).collect()
    }

    fn writer(&self) -> Option<&dyn WritingDialect> {
        None
    }
}

/// By the driver's own ingest, into a new table or one of exactly the rows' columns.
pub(super) fn write(
    session: &Session,
    name: &TableName,
    mode: ExportMode,
    supply: Supplier,
) -> Result<Exported> {
    if matches!(mode, ExportMode::Sync | ExportMode::SyncOwnTable) {
        bail!(Unsupported, "`sync` works with PostgreSQL, SQLite and DuckDB; use `export --mode replace`");
    }
    let (held, rows) = (session.schema_of_table(name), supply(None)?.rows);
    let (given, mut done) =
        (engine::schema_of(&rows)?, Exported { is_committed: true, ..Exported::default() });
    require_mode(mode, held.is_some())?;
    match held.as_ref().map(engine::from_arrow_schema).transpose()? {
        None => session.ingest(Landing::NewTable(name), &DataFrame::empty_with_schema(&given))?,
        Some(held) if !held.iter().eq(given.iter()) => {
            bail!(
                Schema,
                "it has {}, and with this driver the rows must have exactly those; select and cast them",
                Listed(&held)
            )
        }
        Some(_) if mode == ExportMode::Replace => {
            done.rows_removed = session.execute(format!("DELETE FROM {name}"))?.unwrap_or(0)
        }
        Some(_) => {}
    }
    for batch in Stream::start(rows)? {
        let batch = batch?;
        session.ingest(Landing::Table(name), &batch)?;
        done.rows_written += batch.height() as u64;
    }
    Ok(done)
}
