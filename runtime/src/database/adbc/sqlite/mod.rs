//! SQLite: connecting and reading. Any column may hold any value, so each value is held to its column's declaration.

mod types;
mod write;

use std::path::Path;

use adbc_core::options::OptionDatabase;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use polars::prelude::{DataFrame, DataType};
use sqlparser::dialect::SQLiteDialect;

use super::dialect::{BatchStream, Dialect, SourceColumn, WritingDialect};
use super::encode::encode_parameters;
use super::placeholders;
use super::session::{Access, Opening, Session, Sql};
use crate::database::name::quote;
use crate::database::{CursorScale, Relation};
use crate::error::{Result, bail};
use crate::location::FilledAddress;

const BUSY_MILLISECONDS: u32 = 60_000;

pub(super) struct Sqlite;

/// The file that `sqlite://PATH` or `duckdb://PATH` names.
pub(super) fn file_of(address: &FilledAddress, folder: &Path, access: Access) -> Result<std::path::PathBuf> {
    if address.secret_rest.contains('?') || address.secret_rest.is_empty() {
        bail!(
            InvalidArgument,
            "write it as {0}://relative/path or {0}:///absolute/path, with no options",
            address.scheme
        );
    }
    let path = std::path::absolute(folder.join(&address.secret_rest))?;
    if access == Access::Read && !path.is_file() {
        bail!(
            NotFound,
            "there is no file {}; a path after three slashes is absolute, and one after two is relative",
            path.display()
        );
    }
    Ok(path)
}

impl Dialect for Sqlite {
    fn opening(&self, address: &FilledAddress, folder: &Path, access: Access) -> Result<Opening> {
        let (path, mode) =
            (file_of(address, folder, access)?, if access == Access::Read { "ro" } else { "rwc" });
        let uri = format!(
            "file:{}?mode={mode}",
            percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)
        );
        Ok(Opening { driver: "sqlite".to_owned(), options: vec![(OptionDatabase::Uri, uri)] })
    }

    fn begin(&self, session: &Session, access: Access) -> Result<()> {
        session.text(format!("PRAGMA busy_timeout = {BUSY_MILLISECONDS}"))?;
        session.start_transaction()?;
        // The driver's transaction takes no lock until it writes, and then cannot wait for one.
        if access == Access::Write {
            session.execute("COMMIT")?;
            session.execute("BEGIN IMMEDIATE")?;
        }
        Ok(())
    }

    fn bind(&self, _: &Session, text: &str, parameters: &DataFrame) -> Result<Sql> {
        let text = placeholders::rewrite(text, &SQLiteDialect {}, str::to_owned)?;
        Ok(Sql { text, parameters: encode_parameters(parameters, self)? })
    }

    /// A view's columns keep the declarations of those that they come from.
    fn describe(
        &self,
        session: &Session,
        relation: &Relation,
        from: &Sql,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<SourceColumn>> {
        let declarations: Vec<[String; 2]> = match relation {
            Relation::Table(name) => {
                let sql = "SELECT name, type FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1";
                session.execute(format!("SELECT 1 FROM {name} LIMIT 0"))?;
                session.texts(Sql::with(sql, &[&name.table, name.schema.as_deref().unwrap_or("main")])?)?
            }
            Relation::Query(text, _) => {
                let unbound = placeholders::rewrite(text, &SQLiteDialect {}, |_| "NULL".to_owned())?;
                session.execute(format!("CREATE TEMPORARY VIEW lakeform_query AS {unbound}"))?;
                session.texts("SELECT name, type FROM pragma_table_info('lakeform_query')")?
            }
        };
        let column = |[name, declared]: [String; 2]| {
            let dtype = match types::declared(&declared) {
                Some(dtype) => dtype,
                None => {
                    let kinds =
                        from.inside(|from| format!("SELECT DISTINCT typeof({}) FROM {from}", quote(&name)));
                    types::of_values(&session.texts::<1>(kinds)?.concat())
                }
            };
            Ok(types::source_column(&name, dtype))
        };
        declarations.into_iter().filter(|[name, _]| is_wanted(name)).map(column).collect()
    }

    /// The driver takes its types from the first rows, so a row of the right ones goes first.
    fn fetch(
        &self,
        session: &Session,
        select: Sql,
        types: &[DataType],
        has_faults: bool,
    ) -> Result<BatchStream> {
        let first =
            Vec::from_iter(types.iter().map(types::example).chain(has_faults.then_some("''"))).join(", ");
        let select = select.inside(|select| format!("SELECT {first} UNION ALL {select}"));
        let batches = session.query_with(select, &[("adbc.sqlite.query.batch_rows", "16384")])?.enumerate();
        let without_first = |(at, batch): (usize, Result<arrow_array::RecordBatch>)| {
            batch
                .map(|batch| if at == 0 { batch.slice(1, batch.num_rows().saturating_sub(1)) } else { batch })
        };
        Ok(Box::new(batches.map(without_first)))
    }

    /// Times are text of many forms. SQLite's own reading of them rounds to milliseconds.
    fn at_or_after(&self, column: &str, scale: CursorScale, literal: &str) -> Result<String> {
        Ok(match scale {
            // The cast makes it a comparison of numbers, even with a column that holds text.
            CursorScale::Integer => format!("{column} >= CAST({literal} AS INTEGER)"),
            _ => format!(
                "coalesce(julianday({column}) >= julianday('{literal}', '-1 second'), true) OR typeof({column}) <> 'text'"
            ),
        })
    }

    fn writer(&self) -> Option<&dyn WritingDialect> {
        Some(self)
    }
}
