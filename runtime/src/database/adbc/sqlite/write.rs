//! SQLite as the target of an export.

use polars::prelude::{DataFrame, DataType};

use super::Sqlite;
use super::types::{self, Affinity};
use crate::database::TableName;
use crate::database::adbc::dialect::{WireType, WritingDialect};
use crate::database::adbc::session::{Session, Sql};
use crate::database::adbc::target::{TargetColumn, TargetTable};
use crate::error::{Result, bail};

/// Those that a float keeps.
const MAX_NUMERIC_DIGITS: usize = 15;

impl WritingDialect for Sqlite {
    fn wire_type(&self, dtype: &DataType) -> Option<WireType> {
        use DataType::*;
        let as_text = |declared_as: &str| (String, "TEXT", declared_as.to_owned());
        let (dtype, staged_as, declared_as) = match dtype {
            Boolean => (Int64, "INTEGER", "BOOLEAN".to_owned()),
            // A key of the type `INTEGER` would be the row's id, and turn a null into a number.
            integer if integer.is_integer() => (Int64, "INTEGER", "BIGINT".to_owned()),
            float if float.is_float() => (Float64, "REAL", "REAL".to_owned()),
            Binary => (Binary, "BLOB", "BLOB".to_owned()),
            Null | String | Categorical(..) | Enum(..) => as_text("TEXT"),
            Decimal(digits @ ..=MAX_NUMERIC_DIGITS, scale) => as_text(&format!("DECIMAL({digits},{scale})")),
            // The word `TEXT` keeps SQLite from making a float of it.
            Decimal(digits, scale) => as_text(&format!("DECIMAL_TEXT({digits},{scale})")),
            Date => as_text("DATE"),
            Time => as_text("TIME"),
            Datetime(_, None) => as_text("DATETIME"),
            Datetime(..) => as_text("TIMESTAMPTZ"),
            _ => return None,
        };
        Some(WireType { dtype, staged_as: staged_as.to_owned(), declared_as })
    }

    fn resolve(&self, _: &Session, name: &TableName) -> Result<TableName> {
        Ok(TableName { schema: Some(name.schema.clone().unwrap_or("main".to_owned())), ..name.clone() })
    }

    fn find(&self, session: &Session, name: &TableName) -> Result<Option<TargetTable>> {
        let sql = "SELECT name, type, dflt_value NOTNULL OR (pk > 0 AND upper(type) = 'INTEGER') FROM pragma_table_info(?, ?)";
        let column = |[name, declared_as, has_default]: [String; 3]| TargetColumn {
            name,
            dtype: types::declared(&declared_as).unwrap_or(DataType::Null),
            declared_as,
            unlimited_as: None,
            is_parsed_from_text: false,
            has_default: has_default == "1",
        };
        let columns =
            session.texts(Sql::with(sql, &[&name.table, name.schema.as_deref().unwrap_or_default()])?)?;
        let columns = Vec::from_iter(columns.into_iter().map(column));
        Ok((!columns.is_empty()).then_some(TargetTable {
            columns,
            identity: String::new(),
            takes_ingest: false,
        }))
    }

    fn require_values(&self, rows: &DataFrame) -> Result<()> {
        let has_nan =
            |values: &&polars::prelude::Column| values.f64().is_ok_and(|values| values.is_nan().any());
        match rows.columns().iter().find(has_nan) {
            Some(values) => bail!(
                InvalidData,
                "column `{}` has a NaN, which SQLite would store as null; use `fill_nan`",
                values.name()
            ),
            None => Ok(()),
        }
    }

    /// The column's affinity converts it, in a comparison too.
    fn cast(&self, staged: &str, _: &TargetColumn) -> String {
        staged.to_owned()
    }

    fn would_change(
        &self,
        staged: &str,
        given: &DataType,
        _: &WireType,
        to: &TargetColumn,
    ) -> Option<String> {
        let (affinity, mut faults) = (Affinity::of(&to.declared_as), Vec::new());
        let is_numeric = !matches!(affinity, Affinity::Text | Affinity::Blob);
        match given {
            DataType::Decimal(digits, _) if is_numeric && *digits > MAX_NUMERIC_DIGITS => {
                faults.push(format!(
                    "length(trim(replace(replace({staged}, '-', ''), '.', ''), '0')) > {MAX_NUMERIC_DIGITS}"
                ));
            }
            // Such as `007`, in a column that is declared `STRING`.
            DataType::String | DataType::Categorical(..) | DataType::Enum(..) if is_numeric => {
                faults.push(format!("CAST({staged} AS NUMERIC) = {staged}"));
            }
            integer if integer.is_integer() && to.dtype.is_float() => {
                faults.push(format!("CAST({staged} AS REAL) <> +{staged}"))
            }
            _ => {}
        }
        let number = format!("CAST({staged} AS NUMERIC)");
        match to.dtype {
            DataType::Int64 if !given.is_integer() => faults.push(format!("{number} <> CAST({staged} AS INTEGER)")),
            DataType::Decimal(digits, scale) if !crate::schema::holds(&to.dtype, given) => faults.push(format!(
                "(typeof({number}) = 'real' AND round({number}, {scale}) <> {number}) OR abs({number}) >= 1e{}",
                digits - scale
            )),
            _ => {}
        }
        (!faults.is_empty()).then(|| faults.join(" OR "))
    }

    /// A table may ask for clashing rows to be dropped in silence.
    fn insert_into(&self, table: &str) -> String {
        format!("INSERT OR ABORT INTO {table}")
    }

    fn is_same(&self, one: &str, other: &str) -> String {
        format!("{one} IS {other}")
    }

    fn placeholder(&self, number: usize) -> String {
        format!("?{number}")
    }
}
