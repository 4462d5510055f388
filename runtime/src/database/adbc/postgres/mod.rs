//! PostgreSQL: connecting and reading.

pub(super) mod numeric;
mod types;
mod write;

use std::path::Path;

use adbc_core::options::OptionDatabase;
use polars::prelude::{DataFrame, DataType};
use sqlparser::dialect::PostgreSqlDialect;

use super::dialect::{BatchStream, Dialect, SourceColumn, WritingDialect};
use super::encode::encode_parameters;
use super::placeholders;
use super::session::{Access, Opening, Session, Sql};
use crate::database::Relation;
use crate::error::{Result, bail};
use crate::location::FilledAddress;

const CONNECT_SECONDS: u32 = 20;
const ROWS_PER_FETCH: u32 = 20_000;

pub(super) struct Postgres;

impl Dialect for Postgres {
    fn opening(&self, address: &FilledAddress, _: &Path, _: Access) -> Result<Opening> {
        let rest = &address.secret_rest;
        // libpq would take part of such a password for the host or the port, and quote it.
        let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        if rest.rsplit_once('@').is_some_and(|(user, _)| user.contains(['@', '/', '?']))
            || !rest.split('%').skip(1).all(is_escape)
        {
            bail!(
                InvalidArgument,
                "its user, its password or an option has one of `@`, `/`, `?` and `%`; percent-encode that, or give the \
                 value as `${{VARIABLE}}`"
            );
        }
        let mut uri =
            format!("postgresql://{rest}{}client_encoding=UTF8", if rest.contains('?') { '&' } else { '?' });
        if !rest.contains("connect_timeout=") && std::env::var_os("PGCONNECT_TIMEOUT").is_none() {
            uri += &format!("&connect_timeout={CONNECT_SECONDS}");
        }
        Ok(Opening { driver: "postgresql".to_owned(), options: vec![(OptionDatabase::Uri, uri)] })
    }

    fn begin(&self, session: &Session, access: Access) -> Result<()> {
        session.start_transaction()?;
        session.execute(match access {
            Access::Read => "SET TRANSACTION READ ONLY",
            // What is read after the lock must be what the last writer left.
            Access::Write => "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
        })?;
        // The driver does not tell its version. Those that store some decimals wrongly do not tell a decimal's scale either.
        if session
            .schema_of("SELECT CAST(1 AS numeric(2,1))")?
            .fields()
            .iter()
            .any(|field| types::modifier(field).is_none())
        {
            bail!(
                Unsupported,
                "the driver is older than 1.13, and garbles decimals; run `pip install -U 'adbc-driver-postgresql>=1.13'`"
            );
        }
        Ok(())
    }

    /// The driver binds text as `text`, which compares with no UUID, enum or number. So the server is asked what each is.
    fn bind(&self, session: &Session, text: &str, parameters: &DataFrame) -> Result<Sql> {
        let (parameters, text) = (
            encode_parameters(parameters, self)?,
            placeholders::rewrite(text, &PostgreSqlDialect {}, str::to_owned)?,
        );
        if parameters.width() == 0 {
            return Ok(text.into());
        }
        let declared = |dtype: &DataType| {
            self.wire_type(dtype).filter(|_| !dtype.is_string()).map(|wire| wire.staged_as)
        };
        let declared =
            parameters.columns().iter().map(|value| declared(value.dtype()).unwrap_or("unknown".to_owned()));
        session.execute(format!("PREPARE lakeform({}) AS {text}", Vec::from_iter(declared).join(", ")))?;
        let types = "SELECT format_type(unnest(parameter_types), -1) FROM pg_prepared_statements WHERE name = 'lakeform'";
        let types: Vec<[String; 1]> = session.texts(types)?;
        session.execute("DEALLOCATE lakeform")?;
        if types.len() != parameters.width() {
            bail!(
                InvalidArgument,
                "it has {} placeholders, and was given {} parameters",
                types.len(),
                parameters.width()
            );
        }
        let cast = |placeholder: &str| {
            let inferred = placeholder
                .get(1..)
                .and_then(|number| types.get(number.parse::<usize>().ok()?.checked_sub(1)?));
            inferred
                .map_or(placeholder.to_owned(), |[inferred]| format!("(CAST({placeholder} AS {inferred}))"))
        };
        Ok(Sql { text: placeholders::rewrite(&text, &PostgreSqlDialect {}, cast)?, parameters })
    }

    fn describe(
        &self,
        session: &Session,
        _: &Relation,
        from: &Sql,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<SourceColumn>> {
        let schema = session.schema_of(from.inside(|from| format!("SELECT * FROM {from}")))?;
        Ok(schema
            .fields()
            .iter()
            .filter(|field| is_wanted(field.name()))
            .map(|field| types::source_column(field))
            .collect())
    }

    /// With parameters the driver would hold the whole result, so a cursor hands it over in parts.
    fn fetch(&self, session: &Session, select: Sql, _: &[DataType], _: bool) -> Result<BatchStream> {
        if select.parameters.width() == 0 {
            return Ok(Box::new(session.query(select)?));
        }
        session.execute("SET LOCAL cursor_tuple_fraction = 1")?;
        session.execute(select.inside(|select| format!("DECLARE lakeform NO SCROLL CURSOR FOR {select}")))?;
        let session = session.clone();
        let next = move || {
            let part = session.query_with(
                format!("FETCH {ROWS_PER_FETCH} FROM lakeform"),
                &[("adbc.postgresql.use_copy", "false")],
            );
            let batches = part.map_or_else(|error| vec![Err(error)], Vec::from_iter);
            batches
                .iter()
                .any(|batch| batch.as_ref().map_or(true, |batch| batch.num_rows() > 0))
                .then_some(batches)
        };
        Ok(Box::new(std::iter::from_fn(next).flatten()))
    }

    fn writer(&self) -> Option<&dyn WritingDialect> {
        Some(self)
    }
}
