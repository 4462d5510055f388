//! `mode=DELETE`: the rows of a table that a client's condition picks.

use polars::prelude::DataFrame;
use serde::{Deserialize, Serialize};

use super::statement::no_table_yet;
use crate::client::{Client, Write};
use crate::error::Result;
use crate::handle::{Branch, Handle};
use crate::sql::Query;
use crate::transform::WriteMode;

#[derive(Serialize, Deserialize)]
pub(super) struct Deletion {
    pub table: Handle,
    pub branch: Branch,
    pub filter: String,
}

impl Deletion {
    pub fn perform(self, client: &Client) -> Result<()> {
        let Self { table, branch, filter } = self;
        let write = Write::new(table.clone(), WriteMode::Append, "serve");
        client.on_branch(branch.as_str())?.write_with(write, |output, pin| {
            let contents = pin.and_then(|pin| pin.contents.as_ref());
            match contents.map(|contents| contents.schema()).transpose()?.flatten() {
                Some(schema) => output.replace_where(
                    Query::condition(&filter, &schema)?,
                    DataFrame::empty_with_schema(&schema),
                ),
                None => Err(no_table_yet(&table)),
            }
        })?;
        Ok(())
    }
}
