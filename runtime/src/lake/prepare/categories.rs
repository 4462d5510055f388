//! A categorical column is stored as text, so its files could hold more values than its codes can number.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use polars::prelude::{CategoricalPhysical, Categories, DataType, ExplodeOptions, Expr};

use super::{as_parts, stored_files};
use crate::engine;
use crate::error::{Result, bail};
use crate::lake::catalog::files::StoredFile;
use crate::lake::{Lake, Snapshot};
use crate::schema::TableSchema;
use crate::store::{Base, Part, scan_parts};

/// A column, or a part of one, with codes of 8 or 16 bits.
struct NarrowValues<'a> {
    column: &'a str,
    categories: &'a Arc<Categories>,
    values: Expr,
}

/// Fails if the table could not be read after the change. It reads those columns only, in the old files too.
pub(super) fn require_room(
    lake: &Lake,
    parent: Option<&Snapshot>,
    base: &Base<Vec<StoredFile>>,
    new: &[Part],
    thinned: &[Part],
    schema: &TableSchema,
) -> Result<()> {
    let logical = schema.logical()?;
    let narrow: Vec<_> =
        logical.iter().flat_map(|(name, dtype)| within(name, engine::column(name), dtype)).collect();
    if narrow.is_empty() || new.is_empty() {
        return Ok(());
    }
    let mut parts = [new, thinned].concat();
    if let Base::KeepExcept(removed) = base {
        let (removed, mut kept): (HashSet<_>, _) =
            (removed.iter().map(|file| file.id).collect(), stored_files(lake, parent)?);
        kept.retain(|file| !removed.contains(&file.id));
        parts.extend(as_parts(lake, &kept)?);
    }
    let as_text = scan_parts(&parts, &TableSchema::new(&schema.stored()?, &[], None)?)?;
    // Columns with the same categories share their codes.
    let mut seen: BTreeMap<_, HashSet<String>> = BTreeMap::new();
    for NarrowValues { column, categories, values } in narrow {
        let distinct = engine::collect(as_text.clone().select([values.unique().alias("value")]))?;
        let seen = seen.entry(Arc::as_ptr(categories)).or_default();
        seen.extend(distinct.column("value")?.str()?.iter().flatten().map(str::to_owned));
        let codes = categories.physical();
        if seen.len() > codes.max_categories() {
            bail!(
                Schema,
                "column `{column}` would take its categories to {} values, and `{}` codes can number {}; cast it to \
                 text or to wider categories",
                seen.len(),
                codes.as_str(),
                codes.max_categories()
            );
        }
    }
    Ok(())
}

fn within<'a>(column: &'a str, values: Expr, dtype: &'a DataType) -> Vec<NarrowValues<'a>> {
    match dtype {
        DataType::Categorical(categories, _) if categories.physical() != CategoricalPhysical::U32 => {
            vec![NarrowValues { column, categories, values }]
        }
        DataType::List(element) | DataType::Array(element, _) => within(
            column,
            values.explode(ExplodeOptions { empty_as_null: false, keep_nulls: false }),
            element,
        ),
        DataType::Struct(fields) => (0..)
            .zip(fields)
            .flat_map(|(at, field)| within(column, values.clone().struct_().field_by_index(at), &field.dtype))
            .collect(),
        _ => Vec::new(),
    }
}
