//! What differs from one database to another.

use std::path::Path;

use arrow_array::RecordBatch;
use polars::prelude::{DataFrame, DataType};

use super::session::{Access, Opening, Session, Sql};
use super::target::{TargetColumn, TargetTable};
use super::{duckdb, other, postgres, sqlite};
use crate::database::name::quote;
use crate::database::{CursorScale, Relation, TableName};
use crate::error::{Result, bail};
use crate::location::FilledAddress;

pub(super) type BatchStream = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub(super) fn of(address: &FilledAddress) -> Result<&'static dyn Dialect> {
    // SQLAlchemy's URLs name a Python library after a plus.
    Ok(match address.scheme.split('+').next().unwrap_or_default() {
        "postgresql" | "postgres" => &postgres::Postgres,
        "sqlite" => &sqlite::Sqlite,
        "duckdb" => &duckdb::DuckDb,
        "http" | "https" | "file" | "s3" => bail!(InvalidArgument, "it is no database, and has no tables"),
        _ => &other::Other,
    })
}

/// How one column of a table or a query is read.
pub(super) struct SourceColumn {
    pub name: String,
    pub dtype: DataType,
    /// SQL that gives it in a form which the driver keeps intact, and which `decode` turns into `dtype`.
    pub select: String,
    /// A condition on a value that `select` would garble, and SQL for the text that shows such a value.
    pub fault: Option<(String, String)>,
}

impl SourceColumn {
    pub fn plain(name: &str, dtype: DataType) -> Self {
        Self { name: name.to_owned(), dtype, select: quote(name), fault: None }
    }

    pub fn cast(name: &str, dtype: DataType, sql_type: &str) -> Self {
        Self { select: format!("CAST({} AS {sql_type})", quote(name)), ..Self::plain(name, dtype) }
    }

    pub fn faulty_if(self, condition: String) -> Self {
        Self { fault: Some((condition, format!("CAST({} AS TEXT)", quote(&self.name)))), ..self }
    }
}

/// How a column is written.
pub(super) struct WireType {
    /// What the driver is given.
    pub dtype: DataType,
    /// The type that the driver's bytes are, exactly.
    pub staged_as: String,
    /// Its type in a table that an export creates.
    pub declared_as: String,
}

/// The provided methods are standard SQL.
pub(super) trait Dialect: Sync {
    fn opening(&self, address: &FilledAddress, folder: &Path, access: Access) -> Result<Opening>;

    fn begin(&self, session: &Session, _: Access) -> Result<()> {
        session.start_transaction()
    }

    /// A user's query, ready to be a subquery.
    fn bind(&self, _: &Session, text: &str, parameters: &DataFrame) -> Result<Sql> {
        Ok(Sql { text: text.to_owned(), parameters: parameters.clone() })
    }

    /// The columns for which `is_wanted` holds. `from` is `relation` as it stands after `FROM`.
    fn describe(
        &self,
        session: &Session,
        relation: &Relation,
        from: &Sql,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<SourceColumn>>;

    /// `types` are those of the columns that `select` is for. One more, of text, follows if `has_faults`.
    fn fetch(
        &self,
        session: &Session,
        select: Sql,
        _types: &[DataType],
        _has_faults: bool,
    ) -> Result<BatchStream> {
        Ok(Box::new(session.query(select)?))
    }

    /// A condition that holds at least for the values from `literal` on, which Lakeform has spelt.
    fn at_or_after(&self, column: &str, scale: CursorScale, literal: &str) -> Result<String> {
        Ok(match scale {
            CursorScale::Integer => format!("{column} >= {literal}"),
            CursorScale::Date => format!("{column} >= DATE '{literal:.10}'"),
            CursorScale::LocalTime => format!("{column} >= TIMESTAMP '{literal}'"),
            CursorScale::Instant => format!("{column} >= TIMESTAMP WITH TIME ZONE '{literal}+00'"),
            CursorScale::IsoText => bail!(
                Schema,
                "`since` needs integers, dates or times, and {column} is text; cast it in a query"
            ),
        })
    }

    /// `None` for a database of whose types nothing is known.
    fn writer(&self) -> Option<&dyn WritingDialect>;
}

pub(super) trait WritingDialect {
    /// `None` if the database has no such type.
    fn wire_type(&self, dtype: &DataType) -> Option<WireType>;

    /// The one spelling of a table, whether it exists or not.
    fn resolve(&self, session: &Session, name: &TableName) -> Result<TableName>;

    fn find(&self, session: &Session, name: &TableName) -> Result<Option<TargetTable>>;

    /// Keeps other writers out until the commit, and lets readers go on.
    fn lock(&self, _: &Session, _: &TableName) -> Result<()> {
        Ok(())
    }

    /// Fails for names that the database would shorten.
    fn require_names(&self, _: &[&str]) -> Result<()> {
        Ok(())
    }

    /// Fails for a value that the database would take and change.
    fn require_values(&self, _: &DataFrame) -> Result<()> {
        Ok(())
    }

    /// Fails if deleting its rows would change another table.
    fn require_no_cascade(&self, _: &Session, _: &TableName) -> Result<()> {
        Ok(())
    }

    /// Equal for two names of one column.
    fn fold(&self, name: &str) -> String {
        name.to_ascii_lowercase()
    }

    fn may_edit(&self, _: &Session, _: &TableName) -> Result<bool> {
        Ok(true)
    }

    /// `table` is a name with its list of columns.
    fn insert_into(&self, table: &str) -> String {
        format!("INSERT INTO {table}")
    }

    fn create_temporary(&self, name: &str, columns: &str) -> String {
        format!("CREATE TEMPORARY TABLE {name} ({columns})")
    }

    /// A staged value, as the target column will hold it.
    fn cast(&self, staged: &str, to: &TargetColumn) -> String {
        format!("CAST({staged} AS {})", to.declared_as)
    }

    /// A condition on a staged value of the type `given` that the target column would round or cut.
    fn would_change(
        &self,
        staged: &str,
        _given: &DataType,
        wire: &WireType,
        to: &TargetColumn,
    ) -> Option<String> {
        let held = self.cast(staged, to);
        match &to.unlimited_as {
            _ if to.declared_as == "oid" => Some(format!("{staged} < 0")),
            _ if !to.is_parsed_from_text => Some(format!("CAST({held} AS {}) <> {staged}", wire.staged_as)),
            Some(unlimited) if *unlimited != to.declared_as => {
                Some(format!("CAST({held} AS text) <> CAST(CAST({staged} AS {unlimited}) AS text)"))
            }
            _ => None,
        }
    }

    /// An equality that holds for two nulls, and for any type.
    fn is_same(&self, one: &str, other: &str) -> String {
        format!("{one} IS NOT DISTINCT FROM {other}")
    }

    /// The placeholder of a statement's parameter, from 1.
    fn placeholder(&self, number: usize) -> String {
        format!("${number}")
    }
}

/// The types that PostgreSQL and DuckDB share, with their own `names` for binary, decimal and text.
pub(super) fn standard_wire_type(dtype: &DataType, names: [&str; 3]) -> Option<WireType> {
    use DataType::*;
    use polars::prelude::TimeUnit::Microseconds;
    let [binary, decimal, text] = names;
    let (dtype, name) = match dtype {
        Boolean => (Boolean, "boolean".to_owned()),
        Int8 | UInt8 | Int16 => (Int16, "smallint".to_owned()),
        UInt16 | Int32 => (Int32, "integer".to_owned()),
        UInt32 | Int64 => (Int64, "bigint".to_owned()),
        UInt64 => (Decimal(20, 0), format!("{decimal}(20,0)")),
        Int128 | UInt128 => (Decimal(38, 0), format!("{decimal}(38,0)")),
        Decimal(digits, scale) => (dtype.clone(), format!("{decimal}({digits},{scale})")),
        Float16 | Float32 => (Float32, "real".to_owned()),
        Float64 => (Float64, "double precision".to_owned()),
        Null | String | Categorical(..) | Enum(..) => (String, text.to_owned()),
        Binary => (Binary, binary.to_owned()),
        Date => (Date, "date".to_owned()),
        Time => (Time, "time without time zone".to_owned()),
        Duration(_) => (Duration(Microseconds), "interval".to_owned()),
        Datetime(_, None) => (Datetime(Microseconds, None), "timestamp without time zone".to_owned()),
        Datetime(..) => (
            Datetime(Microseconds, Some(polars::prelude::TimeZone::UTC)),
            "timestamp with time zone".to_owned(),
        ),
        List(element) | Array(element, _) if !element.is_nested() => {
            let element = standard_wire_type(element, names)?;
            (List(Box::new(element.dtype)), format!("{}[]", element.staged_as))
        }
        _ => return None,
    };
    Some(WireType { dtype, staged_as: name.clone(), declared_as: name })
}
