//! All of a catalog's rows, on their way to another catalog.

use super::sqlite::{Sql, TABLES};
use super::values::{Row, Value};
use super::{Numbered, Transaction, params, rows};
use crate::error::Result;

pub struct CatalogDump {
    tables: Vec<(TableLayout, Vec<Row>)>,
    last_ids: Vec<(Numbered, i64)>,
}

struct TableLayout {
    name: String,
    /// Each with its own type of null.
    columns: Vec<(String, Value)>,
}

impl TableLayout {
    /// As `tables.sql` defines them, so that no column can be forgotten here.
    fn all() -> Result<Vec<Self>> {
        let db = rusqlite::Connection::open_in_memory().sql()?;
        db.execute_batch(TABLES).sql()?;
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'sqlite_sequence'";
        rows(&db, sql, params![], |table| {
            let name: String = table.get(0)?;
            let sql = "SELECT name, type = 'TEXT' FROM pragma_table_info(?) ORDER BY cid";
            let columns = rows(&db, sql, params![name], |column| {
                Ok((column.get(0)?, if column.get(1)? { Value::Text(None) } else { Value::Integer(None) }))
            })?;
            Ok(Self { name, columns })
        })
    }

    fn column_list(&self) -> String {
        self.columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")
    }
}

impl CatalogDump {
    pub fn of(db: &dyn Transaction) -> Result<Self> {
        let read = |table: TableLayout| {
            let rows =
                db.query(&format!("SELECT {} FROM {}", table.column_list(), table.name), Vec::new())?;
            Ok((table, rows))
        };
        Ok(Self {
            tables: TableLayout::all()?.into_iter().map(read).collect::<Result<_>>()?,
            last_ids: Numbered::ALL
                .into_iter()
                .map(|table| Ok((table, db.last_id(table)?)))
                .collect::<Result<_>>()?,
        })
    }

    /// Into empty tables whose foreign keys are checked at the end.
    pub fn load(&self, db: &dyn Transaction) -> Result<()> {
        const ROWS_PER_STATEMENT: usize = 100;
        for (table, rows) in &self.tables {
            let marks = format!("({})", vec!["?"; table.columns.len()].join(", "));
            for some in rows.chunks(ROWS_PER_STATEMENT) {
                let marks = vec![marks.as_str(); some.len()].join(", ");
                let values = some.iter().flat_map(|row| row.0.iter().zip(&table.columns));
                let values =
                    values.map(|(value, (_, null))| if value.is_null() { null } else { value }).cloned();
                let sql = format!("INSERT INTO {} ({}) VALUES {marks}", table.name, table.column_list());
                db.execute(&sql, values.collect())?;
            }
        }
        self.last_ids.iter().try_for_each(|&(table, id)| db.set_last_id(table, id))
    }
}
