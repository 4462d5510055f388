//! Arrow's types as Polars can hold them. It panics on the others.

use std::collections::HashSet;

use polars::prelude::*;
use polars_arrow::datatypes::ArrowDataType;

use crate::error::{Result, bail};

pub(super) const MAX_DECIMAL_DIGITS: usize = 38;

/// The same layout under labels that Polars knows, or a refusal.
pub(super) fn held_field(field: &ArrowField) -> Result<ArrowField> {
    let metadata = field.metadata.as_deref().cloned().map(|mut labels| {
        labels.retain(|key, _| !key.starts_with("ARROW:extension:"));
        Arc::new(labels)
    });
    Ok(ArrowField { dtype: held_type(&field.dtype)?, metadata, ..field.clone() })
}

fn held_type(dtype: &ArrowDataType) -> Result<ArrowDataType> {
    use ArrowDataType::*;
    let inner = |field: &ArrowField| held_field(field).map(Box::new);
    Ok(match dtype {
        Extension(extension) => held_type(&extension.inner)?,
        // The values are instants, so an offset such as +05:30 is only how they were shown.
        Timestamp(unit, Some(zone)) if TimeZone::opt_try_new(Some(zone.clone())).is_err() => {
            Timestamp(*unit, Some("UTC".into()))
        }
        List(element) => List(inner(element)?),
        LargeList(element) => LargeList(inner(element)?),
        FixedSizeList(element, width) => FixedSizeList(inner(element)?, *width),
        Map(entries, is_sorted) => Map(inner(entries)?, *is_sorted),
        Dictionary(key, values, is_sorted) => Dictionary(*key, Box::new(held_type(values)?), *is_sorted),
        Struct(fields) => {
            let mut names = HashSet::new();
            if let Some(twice) = fields.iter().find(|field| !names.insert(&field.name)) {
                bail!(
                    Unsupported,
                    "it has two fields named `{}`; rename one where the data is made",
                    twice.name
                );
            }
            Struct(fields.iter().map(held_field).collect::<Result<_>>()?)
        }
        Decimal(digits, scale)
        | Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal256(digits, scale)
            if *digits > MAX_DECIMAL_DIGITS || scale > digits =>
        {
            bail!(
                Unsupported,
                "it is a decimal of {digits} digits and scale {}, and Lakeform holds at most {MAX_DECIMAL_DIGITS} digits, \
                 with a scale among them; cast it to such a decimal or to text where the data is made",
                *scale as isize
            )
        }
        Decimal256(..) => {
            bail!(
                Unsupported,
                "its decimals have 256 bits; cast them to 128 bits or to text where the data is made"
            )
        }
        Interval(_) => bail!(
            Unsupported,
            "it is an interval, which Lakeform cannot hold; cast it to a number or to text where the data is made"
        ),
        Union(_) => {
            bail!(
                Unsupported,
                "it is a union, which Lakeform cannot hold; cast it to one type where the data is made"
            )
        }
        other => other.clone(),
    })
}

/// Numbers a repeated name from `_2`.
pub(super) fn distinct_names<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let (given, mut taken) = (names.clone().collect::<HashSet<_>>(), HashSet::new());
    let mut repeats = std::collections::HashMap::new();
    let distinct = names.map(|name| {
        let mut unique = name.to_owned();
        while (unique != name && given.contains(&*unique)) || !taken.insert(unique.clone()) {
            let repeat = repeats.entry(name).or_insert(1);
            *repeat += 1;
            unique = format!("{name}_{repeat}");
        }
        unique
    });
    distinct.collect()
}
