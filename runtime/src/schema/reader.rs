//! Reads many recorded schemas of one table, whose versions have most of their columns in common.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Column, FieldId, TableSchema};

/// Parses and holds each distinct column once.
#[derive(Default)]
pub(crate) struct SchemaReader {
    known: HashMap<Box<str>, Arc<Column>>,
}

/// A [`TableSchema`] whose columns are still text.
#[derive(Deserialize)]
struct Unparsed<'a> {
    #[serde(borrow)]
    columns: Vec<&'a RawValue>,
    next_id: FieldId,
    keys: Vec<String>,
}

impl SchemaReader {
    pub fn read(&mut self, json: &str) -> serde_json::Result<TableSchema> {
        let Unparsed { columns, next_id, keys } = serde_json::from_str(json)?;
        let columns = columns.into_iter().map(|column| self.column(column.get()));
        Ok(TableSchema { columns: columns.collect::<serde_json::Result<_>>()?, next_id, keys })
    }

    fn column(&mut self, json: &str) -> serde_json::Result<Arc<Column>> {
        if let Some(known) = self.known.get(json) {
            return Ok(known.clone());
        }
        let column: Arc<Column> = serde_json::from_str(json)?;
        self.known.insert(json.into(), column.clone());
        Ok(column)
    }
}
