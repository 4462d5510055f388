//! The table that an export writes: making it fit the rows, and getting rows into it and out of it.

use lakeform_syntax::suggest::quoted;
use polars::prelude::{DataType, LazyFrame, Schema};

use super::dialect::{WireType, WritingDialect};
use super::encode::{encode_frame, unsupported};
use super::faults;
use super::session::{Landing, Session};
use crate::database::TableName;
use crate::database::name::quote;
use crate::engine::{self, Rechunked, Stream};
use crate::error::{Result, bail, error};
use crate::schema::type_name;

const ROWS_PER_INGEST: usize = 65_536;
const NEW_ROWS: &str = "lakeform_new_rows";
const OLD_ROWS: &str = "lakeform_old_rows";

pub(super) struct TargetTable {
    pub columns: Vec<TargetColumn>,
    /// Differs for another table that has taken this one's name, if the database can tell.
    pub identity: String,
    /// Whether rows of exactly its types may skip the staging table.
    pub takes_ingest: bool,
}

#[derive(Clone)]
pub(super) struct TargetColumn {
    pub name: String,
    /// As SQL.
    pub declared_as: String,
    /// The same without its length or precision, if it may have one.
    pub unlimited_as: Option<String>,
    /// What reading it gives. Null if it takes any type.
    pub dtype: DataType,
    /// As a UUID, an enum or JSON is. The database then respells a value, and may have no equality for it.
    pub is_parsed_from_text: bool,
    pub has_default: bool,
}

struct PairedColumn {
    name: String,
    given: DataType,
    wire: WireType,
    held: TargetColumn,
}

/// A table that has a column for each of the rows'.
pub(super) struct Target<'a> {
    session: &'a Session,
    dialect: &'a dyn WritingDialect,
    name: &'a TableName,
    columns: Vec<PairedColumn>,
    takes_ingest: bool,
    pub identity: String,
}

fn is_same_family(given: &DataType, held: &DataType) -> bool {
    use DataType::*;
    let is_number = |dtype: &DataType| dtype.is_primitive_numeric() || dtype.is_decimal();
    match (given, held) {
        (Null, _) | (_, Null) | (Duration(_), Duration(_)) | (Categorical(..) | Enum(..), String) => true,
        (Datetime(_, given), Datetime(_, held)) => given.is_some() == held.is_some(),
        (List(given) | Array(given, _), List(held) | Array(held, _)) => is_same_family(given, held),
        _ => given == held || (is_number(given) && is_number(held)),
    }
}

impl<'a> Target<'a> {
    /// Creates the table if `found` is `None`, and otherwise adds the columns that it lacks.
    pub fn fit(
        session: &'a Session,
        dialect: &'a dyn WritingDialect,
        (name, found): (&'a TableName, Option<TargetTable>),
        given: &Schema,
        keys: &[String],
    ) -> Result<Self> {
        dialect.require_names(&Vec::from_iter(given.iter_names().map(|name| name.as_str())))?;
        let (mut wires, mut definitions) = (Vec::new(), Vec::new());
        for (column, dtype) in given.iter() {
            let wire = dialect.wire_type(dtype).ok_or_else(|| unsupported(column, dtype))?;
            if found.as_ref().is_none_or(|table| table.column(dialect, column).is_none()) {
                definitions.push(format!("{} {}", quote(column), wire.declared_as));
            }
            wires.push(wire);
        }
        match &found {
            None => {
                let keys = Vec::from_iter(keys.iter().map(|key| quote(key)));
                definitions.extend((!keys.is_empty()).then(|| format!("PRIMARY KEY ({})", keys.join(", "))));
                session.execute(format!("CREATE TABLE {name} ({})", definitions.join(", ")))?;
            }
            Some(table) => {
                table.require_none_left_out(dialect, given)?;
                for definition in &definitions {
                    session.execute(format!("ALTER TABLE {name} ADD COLUMN {definition}"))?;
                }
            }
        }
        let table = if definitions.is_empty() { found } else { dialect.find(session, name)? };
        let table = table.ok_or_else(|| error!(Remote, "the database did not create it"))?;
        let mut columns = Vec::<PairedColumn>::new();
        for ((column, given), wire) in given.iter().zip(wires) {
            let held = table
                .column(dialect, column)
                .ok_or_else(|| error!(Remote, "it did not gain the column `{column}`"))?;
            if let Some(twin) = columns.iter().find(|earlier| earlier.held.name == held.name) {
                bail!(Schema, "the database takes `{}` and `{column}` for one column; rename one", twin.name);
            }
            if !is_same_family(given, &held.dtype)
                && !held.declared_as.eq_ignore_ascii_case(&wire.declared_as)
            {
                bail!(
                    Schema,
                    "column `{column}` is {} there and {} here; cast it, or change the table with `ALTER TABLE`",
                    held.declared_as,
                    type_name(given)
                );
            }
            columns.push(PairedColumn {
                name: column.to_string(),
                given: given.clone(),
                wire,
                held: held.clone(),
            });
        }
        Ok(Self {
            session,
            dialect,
            name,
            columns,
            takes_ingest: table.takes_ingest,
            identity: table.identity,
        })
    }

    pub fn has_rows(&self) -> Result<bool> {
        Ok(self.session.text(format!("SELECT 1 FROM {} LIMIT 1", self.name))?.is_some())
    }

    /// Not `TRUNCATE`, which stops readers, and shows an older transaction an empty table.
    pub fn delete_all(&self) -> Result<u64> {
        self.dialect.require_no_cascade(self.session, self.name)?;
        let deleted = self.session.execute(format!("DELETE FROM {}", self.name))?;
        if self.has_rows()? {
            bail!(
                Denied,
                "some of its rows cannot be deleted, so nothing was changed; look at its row security policies and triggers"
            );
        }
        Ok(deleted.unwrap_or(0))
    }

    /// Deletes each row that equals one of `rows` in `keys`, or with none in all columns. Returns how many went.
    pub fn delete(&self, rows: LazyFrame, keys: &[String]) -> Result<Option<u64>> {
        self.dialect.require_no_cascade(self.session, self.name)?;
        let columns = Vec::from_iter(
            self.columns.iter().filter(|column| keys.is_empty() || keys.contains(&column.name)),
        );
        let (_, nulls) = self.stage(OLD_ROWS, rows, &columns)?;
        self.session.execute(format!("ANALYZE {OLD_ROWS}"))?;
        let (mut own, mut staged, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for (column, has_nulls) in columns.iter().zip(nulls) {
            let held = format!("{}.{}", quote(&self.name.table), quote(&column.held.name));
            let old = self.value(column, &format!("{OLD_ROWS}.{}", quote(&column.name)));
            // Only a plain equality can use an index.
            if has_nulls || (keys.is_empty() && column.held.is_parsed_from_text) {
                others.push(self.dialect.is_same(&held, &old));
            } else {
                own.push(held);
                staged.push(old);
            }
        }
        let condition = if others.is_empty() {
            format!("({}) IN (SELECT {} FROM {OLD_ROWS})", own.join(", "), staged.join(", "))
        } else {
            others.extend(own.iter().zip(&staged).map(|(held, old)| format!("{held} = {old}")));
            format!("EXISTS (SELECT 1 FROM {OLD_ROWS} WHERE {})", others.join(" AND "))
        };
        self.session.execute(format!("DELETE FROM {} WHERE {condition}", self.name))
    }

    /// Drivers send a value's own bytes whatever its column's type. So unless all the types are equal, the rows go to a
    /// staging table, and the database casts them.
    pub fn insert(&self, rows: LazyFrame) -> Result<u64> {
        let columns = Vec::from_iter(&self.columns);
        let is_exact = |column: &&PairedColumn| column.held.declared_as == column.wire.staged_as;
        if self.takes_ingest && columns.iter().all(is_exact) {
            return Ok(self.send(Landing::Table(self.name), rows, &columns)?.0);
        }
        let (count, _) = self.stage(NEW_ROWS, rows, &columns)?;
        self.require_values_kept()?;
        let names = Vec::from_iter(columns.iter().map(|column| quote(&column.held.name)));
        let values = Vec::from_iter(columns.iter().map(|column| self.value(column, &quote(&column.name))));
        let insert = self.dialect.insert_into(&format!("{} ({})", self.name, names.join(", ")));
        match self.session.execute(format!("{insert} SELECT {} FROM {NEW_ROWS}", values.join(", ")))? {
            // SQLite counts what a trigger writes elsewhere too.
            Some(taken) if taken < count => {
                bail!(
                    Conflict,
                    "it took only {taken} of {count} rows, so none was written; look at its triggers and rules"
                )
            }
            _ => Ok(count),
        }
    }

    fn value(&self, column: &PairedColumn, staged: &str) -> String {
        self.dialect.cast(if column.given.is_null() { "NULL" } else { staged }, &column.held)
    }

    fn require_values_kept(&self) -> Result<()> {
        let rule = |(at, PairedColumn { name, given, wire, held }): (usize, &PairedColumn)| {
            let is_cast = !given.is_null() && !held.declared_as.eq_ignore_ascii_case(&wire.staged_as);
            let condition = self.dialect.would_change(&quote(name), given, wire, held).filter(|_| is_cast)?;
            Some((at, condition, format!("CAST({} AS TEXT)", quote(name))))
        };
        let Some(fault) = faults::select(self.columns.iter().enumerate().filter_map(rule)) else {
            return Ok(());
        };
        let first = format!(
            "SELECT fault FROM (SELECT {fault} AS fault FROM {NEW_ROWS}) AS faults WHERE fault IS NOT NULL LIMIT 1"
        );
        match self.session.text(first)?.and_then(|fault| faults::parse(&fault, &self.columns)) {
            None => Ok(()),
            Some((PairedColumn { name, held, .. }, value)) => bail!(
                InvalidData,
                "column `{name}` is {} there, which would change the value {value}; round or cut it first, or widen the column",
                held.declared_as
            ),
        }
    }

    fn stage(&self, table: &str, rows: LazyFrame, columns: &[&PairedColumn]) -> Result<(u64, Vec<bool>)> {
        let definitions =
            columns.iter().map(|column| format!("{} {}", quote(&column.name), column.wire.staged_as));
        self.session
            .execute(self.dialect.create_temporary(table, &Vec::from_iter(definitions).join(", ")))?;
        self.send(Landing::Temporary(table), rows, columns)
    }

    /// Returns the number of rows, and whether each column has a null.
    fn send(&self, landing: Landing, rows: LazyFrame, columns: &[&PairedColumn]) -> Result<(u64, Vec<bool>)> {
        let rows = rows.select(Vec::from_iter(columns.iter().map(|column| engine::column(&column.name))));
        let (mut count, mut nulls) = (0, vec![false; columns.len()]);
        for batch in Rechunked::new(Stream::start(rows)?, ROWS_PER_INGEST) {
            let batch = encode_frame(&batch?, columns.iter().map(|column| &column.wire.dtype))?;
            self.dialect.require_values(&batch)?;
            nulls
                .iter_mut()
                .zip(batch.columns())
                .for_each(|(has_nulls, values)| *has_nulls |= values.has_nulls());
            self.session.ingest(landing, &batch)?;
            count += batch.height() as u64;
        }
        Ok((count, nulls))
    }
}

impl TargetTable {
    fn column(&self, dialect: &dyn WritingDialect, name: &str) -> Option<&TargetColumn> {
        self.columns.iter().find(|column| dialect.fold(&column.name) == dialect.fold(name))
    }

    /// A column that the rows have lost would silently fill with nulls.
    fn require_none_left_out(&self, dialect: &dyn WritingDialect, given: &Schema) -> Result<()> {
        let is_given = |column: &TargetColumn| {
            given.iter_names().any(|name| dialect.fold(name) == dialect.fold(&column.name))
        };
        let left_out =
            Vec::from_iter(self.columns.iter().filter(|column| !column.has_default && !is_given(column)));
        if !left_out.is_empty() {
            let names = quoted(left_out.iter().map(|column| &column.name));
            bail!(
                Schema,
                "it has {names}, which the rows lack; rename or drop that with `ALTER TABLE`, or give it a default"
            );
        }
        Ok(())
    }
}
