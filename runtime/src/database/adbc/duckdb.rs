//! DuckDB. Its driver speaks Arrow itself, so only the types that Arrow lacks need care.

use std::path::Path;

use adbc_core::options::OptionDatabase;
use polars::prelude::{DataFrame, DataType, TimeUnit};
use sqlparser::dialect::DuckDbDialect;

use super::dialect::{BatchStream, Dialect, SourceColumn, WireType, WritingDialect, standard_wire_type};
use super::other::type_of;
use super::placeholders;
use super::session::{Access, Opening, Session, Sql};
use super::sqlite::file_of;
use super::target::{TargetColumn, TargetTable};
use crate::database::name::quote;
use crate::database::{Relation, TableName};
use crate::error::{Error, Result, error};
use crate::location::FilledAddress;

pub(super) struct DuckDb;

/// Whether Arrow would lose part of a value of this type, wherever in it that stands.
fn needs_text(declared: &str) -> bool {
    let lossy =
        ["BIT", "BIGNUM", "VARINT", "HUGEINT", "UHUGEINT", "INTERVAL", "UNION", "VARIANT", "GEOMETRY"];
    let mut words = declared.split(|next: char| !next.is_alphanumeric() && next != '_');
    declared.contains("TIME WITH TIME ZONE") || words.any(|word| lossy.contains(&word))
}

fn source_column(field: &arrow_schema::Field, declared: &str) -> Result<SourceColumn> {
    let (name, value) = (field.name(), quote(field.name()));
    let column = match declared {
        "HUGEINT" | "UHUGEINT" => SourceColumn::cast(name, DataType::Decimal(38, 0), "DECIMAL(38,0)"),
        "TIMESTAMP_S" | "TIMESTAMP_MS" => {
            SourceColumn::cast(name, DataType::Datetime(TimeUnit::Microseconds, None), "TIMESTAMP")
        }
        "INTERVAL" => {
            let column = SourceColumn::plain(name, DataType::Duration(TimeUnit::Microseconds));
            let has_months = format!("year({value}) <> 0 OR month({value}) <> 0");
            SourceColumn { select: format!("epoch_us({value})"), ..column }.faulty_if(has_months)
        }
        _ if declared.starts_with("ENUM(") => {
            let text = SourceColumn::cast(name, DataType::List(Box::new(DataType::String)), "VARCHAR[]");
            if declared.ends_with(")[]") {
                text
            } else {
                SourceColumn::cast(name, DataType::String, "VARCHAR")
            }
        }
        _ if needs_text(declared) => SourceColumn::cast(name, DataType::String, "VARCHAR"),
        _ => SourceColumn::plain(name, type_of(field)?),
    };
    let has_infinity = matches!(column.dtype, DataType::Date | DataType::Datetime(..));
    Ok(if has_infinity { column.faulty_if(format!("isinf({value})")) } else { column })
}

/// Each column, with its type as DuckDB spells it.
fn described(session: &Session, select: Sql) -> Result<Vec<(arrow_schema::FieldRef, String)>> {
    let declarations: Vec<[String; 2]> =
        session.texts(select.inside(|select| format!("DESCRIBE {select}")))?;
    let schema = session.query(select.inside(|select| format!("{select} LIMIT 0")))?.schema();
    Ok(schema.fields().iter().cloned().zip(declarations.into_iter().map(|[_, declared]| declared)).collect())
}

/// We never interrupt a query. DuckDB does when one of its threads fails, and now and then reports that in place of the cause.
fn explained(error: Error) -> Error {
    if !error.to_string().starts_with("INTERRUPT Error") {
        return error;
    }
    error!(
        Remote,
        "it failed in DuckDB, which did not pass the cause on; run it again, or in DuckDB itself, to see why"
    )
}

impl Dialect for DuckDb {
    fn opening(&self, address: &FilledAddress, folder: &Path, access: Access) -> Result<Opening> {
        let path = file_of(address, folder, access)?.to_string_lossy().into_owned();
        let mode = if access == Access::Read { "read_only" } else { "read_write" };
        let options = [("path", path), ("access_mode", mode.to_owned())];
        Ok(Opening {
            driver: "duckdb".to_owned(),
            options: options.map(|(key, value)| (OptionDatabase::from(key), value)).into(),
        })
    }

    fn bind(&self, _: &Session, text: &str, parameters: &DataFrame) -> Result<Sql> {
        Ok(Sql {
            text: placeholders::rewrite(text, &DuckDbDialect {}, str::to_owned)?,
            parameters: parameters.clone(),
        })
    }

    fn describe(
        &self,
        session: &Session,
        _: &Relation,
        from: &Sql,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<SourceColumn>> {
        let columns = described(session, from.inside(|from| format!("SELECT * FROM {from}")))?;
        columns
            .iter()
            .filter(|(field, _)| is_wanted(field.name()))
            .map(|(field, declared)| source_column(field, declared))
            .collect()
    }

    fn fetch(&self, session: &Session, select: Sql, _: &[DataType], _: bool) -> Result<BatchStream> {
        Ok(Box::new(session.query(select).map_err(explained)?.map(|batch| batch.map_err(explained))))
    }

    fn writer(&self) -> Option<&dyn WritingDialect> {
        Some(self)
    }
}

impl WritingDialect for DuckDb {
    fn wire_type(&self, dtype: &DataType) -> Option<WireType> {
        standard_wire_type(dtype, ["BLOB", "DECIMAL", "VARCHAR"])
    }

    fn resolve(&self, _: &Session, name: &TableName) -> Result<TableName> {
        Ok(TableName { schema: Some(name.schema.clone().unwrap_or("main".to_owned())), ..name.clone() })
    }

    fn find(&self, session: &Session, name: &TableName) -> Result<Option<TargetTable>> {
        let sql = "SELECT column_default IS NOT NULL FROM duckdb_columns() WHERE database_name = current_database()
                   AND lower(schema_name) = lower($1) AND lower(table_name) = lower($2) ORDER BY column_index";
        let defaults =
            session.texts(Sql::with(sql, &[name.schema.as_deref().unwrap_or_default(), &name.table])?)?;
        if defaults.is_empty() {
            return Ok(None);
        }
        let mut columns = Vec::new();
        for ((field, declared_as), [has_default]) in
            described(session, format!("SELECT * FROM {name}").into())?.into_iter().zip(defaults)
        {
            let dtype = source_column(&field, &declared_as)?.dtype;
            let is_parsed_from_text = dtype.leaf_dtype().is_string() && !declared_as.starts_with("VARCHAR");
            columns.push(TargetColumn {
                name: field.name().clone(),
                declared_as,
                unlimited_as: None,
                dtype,
                is_parsed_from_text,
                has_default: has_default == "true",
            });
        }
        Ok(Some(TargetTable { columns, identity: String::new(), takes_ingest: false }))
    }
}
