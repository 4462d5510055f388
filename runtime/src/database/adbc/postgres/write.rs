//! PostgreSQL as the target of an export.

use lakeform_syntax::suggest::quoted;
use polars::prelude::DataType;

use super::{Postgres, types};
use crate::database::TableName;
use crate::database::adbc::dialect::{WireType, WritingDialect, standard_wire_type};
use crate::database::adbc::session::{Session, Sql};
use crate::database::adbc::target::{TargetColumn, TargetTable};
use crate::error::{Result, bail};

const MAX_NAME_BYTES: usize = 63;

impl WritingDialect for Postgres {
    fn wire_type(&self, dtype: &DataType) -> Option<WireType> {
        standard_wire_type(dtype, ["bytea", "numeric", "text"])
    }

    fn resolve(&self, session: &Session, name: &TableName) -> Result<TableName> {
        let schema =
            "SELECT coalesce((SELECT nspname FROM pg_class JOIN pg_namespace AS own ON own.oid = relnamespace
                                       WHERE pg_class.oid = to_regclass($1)), current_schema())";
        match name.schema {
            Some(_) => Ok(name.clone()),
            None => Ok(TableName {
                schema: session.text(Sql::with(schema, &[&name.to_string()])?)?,
                ..name.clone()
            }),
        }
    }

    fn find(&self, session: &Session, name: &TableName) -> Result<Option<TargetTable>> {
        let about = |sql| Sql::with(sql, &[&name.to_string()]);
        let table = "SELECT CAST(oid AS text), relkind = 'r' AND NOT (relrowsecurity OR relhasrules OR relhastriggers)
                     FROM pg_class WHERE oid = to_regclass($1)";
        let Some([identity, takes_ingest]) = session.texts(about(table)?)?.pop() else { return Ok(None) };
        let declarations = "SELECT format_type(atttypid, atttypmod), format_type(atttypid, -1) AS unlimited, atthasdef OR attidentity <> ''
                            FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";
        let (declarations, read) =
            (session.texts(about(declarations)?)?, session.schema_of(format!("SELECT * FROM {name}"))?);
        let column =
            |(field, [declared_as, unlimited_as, has_default]): (&arrow_schema::FieldRef, [String; 3])| {
                TargetColumn {
                    name: field.name().clone(),
                    declared_as,
                    unlimited_as: Some(unlimited_as),
                    dtype: types::source_column(field).dtype,
                    is_parsed_from_text: types::is_parsed_from_text(field),
                    has_default: has_default == "true",
                }
            };
        let columns = read.fields().iter().zip(declarations).map(column).collect();
        Ok(Some(TargetTable { columns, identity, takes_ingest: takes_ingest == "true" }))
    }

    fn lock(&self, session: &Session, name: &TableName) -> Result<()> {
        session.execute(format!("LOCK TABLE {name} IN SHARE ROW EXCLUSIVE MODE")).map(drop)
    }

    fn require_names(&self, names: &[&str]) -> Result<()> {
        let long = Vec::from_iter(names.iter().filter(|name| name.len() > MAX_NAME_BYTES));
        if !long.is_empty() {
            bail!(Schema, "PostgreSQL cuts names at {MAX_NAME_BYTES} bytes; shorten {}", quoted(long));
        }
        Ok(())
    }

    fn require_no_cascade(&self, session: &Session, name: &TableName) -> Result<()> {
        // A delete reaches its partitions, and the tables under a view.
        let cascading = "WITH RECURSIVE links (above, below) AS (
                             SELECT inhparent, inhrelid FROM pg_inherits
                             UNION ALL
                             SELECT ev_class, refobjid FROM pg_rewrite JOIN pg_depend ON objid = pg_rewrite.oid
                             WHERE classid = CAST('pg_rewrite' AS regclass) AND refclassid = CAST('pg_class' AS regclass)),
                         reached (id) AS (SELECT CAST(to_regclass($1) AS oid) UNION SELECT below FROM links JOIN reached ON above = id)
                         SELECT CAST(CAST(conrelid AS regclass) AS text) FROM pg_constraint JOIN reached ON confrelid = id
                         WHERE confdeltype IN ('c', 'n', 'd')";
        match session.text(Sql::with(cascading, &[&name.to_string()])?)? {
            Some(other) => bail!(
                Unsupported,
                "deleting its rows would change {other}, whose foreign key has an `ON DELETE` action; make that key \
                 `NO ACTION DEFERRABLE INITIALLY DEFERRED`, or export to another table"
            ),
            None => Ok(()),
        }
    }

    fn may_edit(&self, session: &Session, name: &TableName) -> Result<bool> {
        let rights = "SELECT bool_and(has_table_privilege($1, right_)) FROM unnest(ARRAY['SELECT', 'INSERT', 'DELETE']) AS right_";
        Ok(session.text(Sql::with(rights, &[&name.to_string()])?)?.as_deref() == Some("true"))
    }

    /// As `COPY` does, it gives an identity column the rows' own values.
    fn insert_into(&self, table: &str) -> String {
        format!("INSERT INTO {table} OVERRIDING SYSTEM VALUE")
    }

    fn fold(&self, name: &str) -> String {
        name.to_owned()
    }

    /// A pooler hands the session to another client after the commit.
    fn create_temporary(&self, name: &str, columns: &str) -> String {
        format!("CREATE TEMPORARY TABLE {name} ({columns}) ON COMMIT DROP")
    }

    /// `IS NOT DISTINCT FROM` cannot be hashed, and `json` has no equality.
    fn is_same(&self, one: &str, other: &str) -> String {
        format!("ARRAY[CAST({one} AS text)] = ARRAY[CAST({other} AS text)]")
    }
}
