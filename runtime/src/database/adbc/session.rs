//! One connection, inside one transaction. Dropping it rolls that back.

use adbc_core::options::{IngestMode, OptionConnection, OptionDatabase, OptionStatement};
use adbc_core::{Connection, Database as _, Driver, Optionable, Statement};
use adbc_driver_manager::{ManagedConnection, ManagedStatement};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use polars::prelude::{DataFrame, DataType};

use super::dialect::{self, Dialect};
use super::driver;
use crate::database::{Database, TableName};
use crate::engine;
use crate::error::{Error, ErrorKind, Result, error};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

/// What a driver is opened with. The options hold the password.
pub(super) struct Opening {
    pub driver: String,
    pub options: Vec<(OptionDatabase, String)>,
}

#[derive(Clone)]
pub(super) struct Session {
    connection: ManagedConnection,
    pub dialect: &'static dyn Dialect,
}

/// SQL, with one row of values for its placeholders.
#[derive(Clone, Default)]
pub(super) struct Sql {
    pub text: String,
    pub parameters: DataFrame,
}

impl From<String> for Sql {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for Sql {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Sql {
    pub fn with(text: impl Into<String>, values: &[&str]) -> Result<Self> {
        let column =
            |(at, value): (usize, &&str)| polars::prelude::Column::new(at.to_string().into(), [*value]);
        Ok(Self {
            text: text.into(),
            parameters: DataFrame::new(1, values.iter().enumerate().map(column).collect())?,
        })
    }

    /// Other text around the same placeholders.
    pub fn inside(&self, text: impl FnOnce(&str) -> String) -> Self {
        Self { text: text(&self.text), parameters: self.parameters.clone() }
    }
}

/// Fields drop in order, and the reader must go before its statement.
pub(super) struct Batches {
    reader: Box<dyn RecordBatchReader + Send>,
    _statement: ManagedStatement,
}

impl Batches {
    pub fn schema(&self) -> SchemaRef {
        self.reader.schema()
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.reader.next().map(|batch| {
            batch.map_err(|cause| match cause {
                ArrowError::CDataInterface(message) => reported(&message),
                other => other.into(),
            })
        })
    }
}

/// Without the statement that some drivers repeat, which is mostly not the user's.
fn reported(message: &str) -> Error {
    let said = message.split("Query was:").next().unwrap_or_default();
    let said = said.split_once("ERROR:").map_or(said, |(_, said)| said);
    let lines =
        said.lines().map(str::trim).filter(|line| !matches!(*line, "" | "^") && !line.starts_with("LINE "));
    error!(Remote, "{}", crate::text::printable(&Vec::from_iter(lines).join("; ")))
}

fn driven<T>(result: adbc_core::error::Result<T>) -> Result<T> {
    result.map_err(|cause| reported(&cause.message))
}

/// Where an ingest goes. The table's columns must have exactly the types of the rows.
#[derive(Clone, Copy)]
pub(super) enum Landing<'a> {
    Table(&'a TableName),
    NewTable(&'a TableName),
    Temporary(&'a str),
}

impl Session {
    pub fn open(database: &Database, access: Access) -> Result<Self> {
        let address = database.address.fill()?;
        let dialect = dialect::of(&address)?;
        let Opening { driver, options } = dialect.opening(&address, &database.folder, access)?;
        let options = options.into_iter().map(|(key, value)| (key, value.into()));
        let connected =
            driver::load(&driver)?.new_database_with_opts(options).and_then(|opened| opened.new_connection());
        let connection = connected.map_err(|cause| {
            let said = address.scrub(cause.message.trim_start_matches("[libpq] Failed to connect:"));
            error!(Remote, "it cannot be opened: {}", reported(&said))
        })?;
        let session = Self { connection, dialect };
        dialect.begin(&session, access).map(|()| session)
    }

    pub fn start_transaction(&self) -> Result<()> {
        driven(self.connection.clone().set_option(OptionConnection::AutoCommit, "false".into()))
    }

    pub fn statement(&self, sql: impl Into<Sql>) -> Result<ManagedStatement> {
        let (Sql { text, parameters }, mut statement) =
            (sql.into(), driven(self.connection.clone().new_statement())?);
        driven(statement.set_sql_query(text))?;
        if parameters.width() > 0 {
            driven(statement.bind(engine::to_record_batch(&parameters)?))?;
        }
        Ok(statement)
    }

    /// Returns how many rows it changed, if the driver says.
    pub fn execute(&self, sql: impl Into<Sql>) -> Result<Option<u64>> {
        Ok(driven(self.statement(sql)?.execute_update())?.and_then(|rows| u64::try_from(rows).ok()))
    }

    pub fn query(&self, sql: impl Into<Sql>) -> Result<Batches> {
        self.query_with(sql, &[])
    }

    pub fn query_with(&self, sql: impl Into<Sql>, options: &[(&str, &str)]) -> Result<Batches> {
        let mut statement = self.statement(sql)?;
        for (key, value) in options {
            driven(statement.set_option((*key).into(), (*value).into()))?;
        }
        Ok(Batches { reader: driven(statement.execute())?, _statement: statement })
    }

    /// Without running it.
    pub fn schema_of(&self, sql: impl Into<Sql>) -> Result<arrow_schema::Schema> {
        driven(self.statement(sql)?.execute_schema())
    }

    pub fn schema_of_table(&self, name: &TableName) -> Option<arrow_schema::Schema> {
        self.connection.get_table_schema(None, name.schema.as_deref(), &name.table).ok()
    }

    /// The first columns of a small result, with a null as no text.
    pub fn texts<const N: usize>(&self, sql: impl Into<Sql>) -> Result<Vec<[String; N]>> {
        let mut rows = Vec::new();
        for batch in self.query(sql)? {
            let batch = engine::from_record_batch(&batch?.project(&Vec::from_iter(0..N))?)?;
            let mut new = vec![std::array::from_fn(|_| String::new()); batch.height()];
            for (at, column) in batch.columns().iter().enumerate() {
                for (row, text) in new.iter_mut().zip(column.cast(&DataType::String)?.str()?.iter()) {
                    row[at] = text.unwrap_or_default().to_owned();
                }
            }
            rows.extend(new);
        }
        Ok(rows)
    }

    pub fn text(&self, sql: impl Into<Sql>) -> Result<Option<String>> {
        Ok(self.texts(sql)?.into_iter().next().map(|[text]| text))
    }

    pub fn ingest(&self, landing: Landing, rows: &DataFrame) -> Result<()> {
        let mut statement = driven(self.connection.clone().new_statement())?;
        let mode =
            if matches!(landing, Landing::NewTable(_)) { IngestMode::Create } else { IngestMode::Append };
        let (table, place) = match landing {
            Landing::Temporary(table) => (table, Some((OptionStatement::Temporary, "true"))),
            Landing::Table(name) | Landing::NewTable(name) => (
                name.table.as_str(),
                name.schema.as_deref().map(|schema| (OptionStatement::TargetDbSchema, schema)),
            ),
        };
        driven(statement.set_option(OptionStatement::TargetTable, table.into()))?;
        driven(statement.set_option(OptionStatement::IngestMode, mode.into()))?;
        place.into_iter().try_for_each(|(key, value)| driven(statement.set_option(key, value.into())))?;
        driven(statement.bind(engine::to_record_batch(rows)?))?;
        driven(statement.execute_update()).map(drop)
    }

    /// `if_unknown` says what to do if the reply is lost.
    pub fn commit(mut self, if_unknown: &str) -> Result<()> {
        let Err(cause) = driven(self.connection.commit()) else { return Ok(()) };
        // A connection that still answers has really refused.
        if self.connection.rollback().is_ok() && self.text("SELECT 1").is_ok() {
            return Err(cause);
        }
        Err(Error::new(
            ErrorKind::OutcomeUnknown,
            format_args!("outcome unknown: {cause}. The commit may or may not have happened; {if_unknown}"),
        ))
    }
}
