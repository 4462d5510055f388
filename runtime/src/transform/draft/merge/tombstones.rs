//! What a table remembers of the deletes that it has seen: a hash of each key, and the sequence.
//!
//! The hashes are stored, so how they are made is part of the lake's format.

use std::path::Path;
use std::sync::Arc;

use polars::prelude::*;

use super::{Merge, Sequence};
use crate::engine::{self, column};
use crate::error::{Result, bail};
use crate::schema::{TableSchema, conform, stored_schema, widen};
use crate::store::{Part, scan_parts, write_parts};

const HASH_BYTES: usize = 16;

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
        let stored = stored_schema(&self.keys);
        let hash = move |keys: Column| {
            let rows = crate::schema::conform_frame(&keys.struct_()?.clone().unnest(), &stored);
            let rows = rows.map_err(crate::error::through_polars)?;
            let mut encoded = vec![Vec::new(); rows.height()];
            for values in rows.materialized_column_iter() {
                for (row, value) in encoded.iter_mut().zip(values.rechunk().iter()) {
                    let bytes = canonical(value);
                    row.extend((bytes.len() as u64).to_le_bytes());
                    row.extend(bytes);
                }
            }
            let hashes = encoded.iter().map(|row| blake3::hash(row).as_bytes()[..HASH_BYTES].to_vec());
            Ok(BinaryChunked::from_iter_values(keys.name().clone(), hashes).into_column())
        };
        as_struct(self.keys.iter_names().map(|name| column(name)).collect())
            .map(hash, |_, field| Ok(Field::new(field.name.clone(), DataType::Binary)))
            .alias(&self.hash_name)
    }
}

/// The same bytes for a value of a stored type, whichever type its column is later widened to: a number in decimal
/// digits with no trailing zeros, a date or a time as its count of units, and text as it is.
fn canonical(value: AnyValue) -> Vec<u8> {
    let text = match value {
        AnyValue::Binary(bytes) => return bytes.to_vec(),
        AnyValue::String(text) => text.to_owned(),
        AnyValue::Boolean(truth) => u8::from(truth).to_string(),
        AnyValue::Date(days) => days.to_string(),
        AnyValue::Datetime(ticks, ..) | AnyValue::Time(ticks) => ticks.to_string(),
        // Adding zero turns a negative zero into the plain one, which it equals as a key.
        AnyValue::Float32(number) => (f64::from(number) + 0.0).to_string(),
        AnyValue::Float64(number) => (number + 0.0).to_string(),
        AnyValue::Decimal(unscaled, _, scale) => {
            let (unit, sign) = (10_u128.pow(scale as u32), if unscaled < 0 { "-" } else { "" });
            let (whole, fraction) = (unscaled.unsigned_abs() / unit, unscaled.unsigned_abs() % unit);
            let fraction = format!(".{fraction:0scale$}");
            format!("{sign}{whole}{}", fraction.trim_end_matches('0').trim_end_matches('.'))
        }
        AnyValue::UInt128(number) => number.to_string(),
        integer => integer.extract::<i128>().map(|number| number.to_string()).unwrap_or_default(),
    };
    text.into_bytes()
}
