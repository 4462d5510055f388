//! What a table remembers of the deletes that it has seen: a hash of each key, and the sequence.

use std::path::Path;
use std::sync::Arc;

use polars::prelude::*;

use super::{Merge, Sequence};
use crate::engine::{self, column};
use crate::error::{Result, bail, through_polars};
use crate::schema::{TableSchema, conform, stable_hashes, widen};
use crate::store::{Part, scan_parts, write_parts};

pub(super) struct Tombstones {
    stored: Vec<Part>,
    keys: Schema,
    /// The hash, under a name that says what it is of, and then the sequence.
    schema: Arc<TableSchema>,
    hash_name: String,
}

impl Tombstones {
    pub fn of(merge: &Merge, sequence: &Sequence) -> Result<Self> {
        let stored = merge.table.base().map_or(Ok(Vec::new()), |base| base.tombstones())?;
        let hash_name = format!("hash of {:?}", merge.identity);
        let mut columns = Schema::from_iter([Field::new(hash_name.as_str().into(), DataType::Binary)]);
        columns.merge(merge.columns.try_project(&sequence.by)?);
        for part in &stored {
            let held = part.schema.logical()?;
            if !held.iter_names().eq(columns.iter_names()) || widen(&columns, &held)? != columns {
                bail!(
                    NeedsFullRefresh,
                    "it remembers deletes under other `keys` or another `sequence_by`; put them back as they were, or \
                     start over with `--full-refresh`"
                );
            }
        }
        let (keys, schema) =
            (merge.columns.try_project(merge.identity)?, TableSchema::new(&columns, &[], None)?);
        Ok(Self { stored, keys, schema: Arc::new(schema), hash_name })
    }

    /// The key and the sequence of each remembered delete of `keys`, with the schema of that.
    pub fn of_keys(&self, keys: LazyFrame) -> Result<Option<(LazyFrame, Schema)>> {
        if self.stored.is_empty() {
            return Ok(None);
        }
        let keys = keys.unique(None, UniqueKeepStrategy::Any).with_column(self.hash());
        let (stored, on) = (scan_parts(&self.stored, &self.schema)?, [column(&self.hash_name)]);
        let build_from_keys = engine::in_left_order(JoinType::Inner);
        let found = stored.join(keys, &on, &on, build_from_keys);
        let schema = Schema::clone(&*engine::schema_of(&found)?);
        Ok(Some((found, schema)))
    }

    /// `deletes` have the table's columns.
    pub fn write(&self, deletes: LazyFrame, scratch: &Path) -> Result<Vec<Part>> {
        let hashed = deletes.with_column(self.hash());
        let given = engine::schema_of(&hashed)?;
        write_parts(conform(hashed, &given, &self.schema.logical()?), &self.schema, scratch)
    }

    fn hash(&self) -> Expr {
        let hash = |keys: Column| {
            let hashes = stable_hashes(&keys.struct_()?.clone().unnest()).map_err(through_polars)?;
            Ok(BinaryChunked::from_iter_values(keys.name().clone(), hashes.iter().map(|hash| &hash[..]))
                .into_column())
        };
        as_struct(self.keys.iter_names().map(|name| column(name)).collect())
            .map(hash, |_, field| Ok(Field::new(field.name.clone(), DataType::Binary)))
            .alias(&self.hash_name)
    }
}
