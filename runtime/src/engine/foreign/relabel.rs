//! The types that the `parquet` crate is asked for, where those that it would choose are not the best.

use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, FieldRef, Fields, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::file::metadata::ParquetMetaData;

use crate::engine::arrow_types::MAX_DECIMAL_DIGITS;

/// `fields` are the crate's choice for this footer.
pub(super) fn as_polars_holds(fields: &Fields, footer: &ParquetMetaData) -> Vec<FieldRef> {
    let hinted = hinted_fields(footer).unwrap_or_default();
    let relabel = |(at, field)| {
        // The crate drops the writer's zone if Parquet lacked its unit, as it lacks seconds.
        let mut zones = Vec::new();
        if let Some(hint) = hinted.get(at) {
            with_leaves(hint, &mut |leaf| {
                if let ArrowType::Timestamp(_, zone) = &leaf {
                    zones.push(zone.clone());
                }
                leaf
            });
        }
        let mut zones = zones.into_iter();
        with_leaves(field, &mut |leaf| match leaf {
            ArrowType::Timestamp(unit, zone) => ArrowType::Timestamp(unit, zones.next().flatten().or(zone)),
            ArrowType::Decimal256(digits, scale) if usize::from(digits) <= MAX_DECIMAL_DIGITS => {
                ArrowType::Decimal128(digits, scale)
            }
            other => other,
        })
    };
    fields.iter().enumerate().map(relabel).collect()
}

/// The Arrow schema that the writer left in the footer.
fn hinted_fields(footer: &ParquetMetaData) -> Option<Fields> {
    let note =
        footer.file_metadata().key_value_metadata()?.iter().find(|note| note.key == ARROW_SCHEMA_META_KEY)?;
    let bytes = BASE64_STANDARD.decode(note.value.as_ref()?).ok()?;
    Some(arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok()?.fields)
}

pub(super) fn in_microseconds(field: &FieldRef) -> FieldRef {
    with_leaves(field, &mut |leaf| match leaf {
        ArrowType::Timestamp(TimeUnit::Nanosecond, zone) => ArrowType::Timestamp(TimeUnit::Microsecond, zone),
        other => other,
    })
}

fn with_leaves(field: &FieldRef, change: &mut dyn FnMut(ArrowType) -> ArrowType) -> FieldRef {
    use ArrowType::*;
    let mut inner = |field| with_leaves(field, change);
    let dtype = match field.data_type() {
        List(element) => List(inner(element)),
        LargeList(element) => LargeList(inner(element)),
        FixedSizeList(element, width) => FixedSizeList(inner(element), *width),
        Map(entries, is_sorted) => Map(inner(entries), *is_sorted),
        Struct(fields) => Struct(fields.iter().map(inner).collect()),
        leaf => change(leaf.clone()),
    };
    Arc::new(field.as_ref().clone().with_data_type(dtype))
}
