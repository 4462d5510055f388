//! Compares an output of the replay with that of the full run.

use std::sync::Arc;

use polars::prelude::*;

use crate::check::difference::{self, Order};
use crate::disk::Digest;
use crate::engine::{self, RowsDigest};
use crate::error::Result;
use crate::schema::{conform, widen};
use crate::store::{Contents, DatasetKind, Depth};

type Output<'a> = Option<&'a Arc<dyn Contents>>;

pub(super) fn outputs(replayed: Output, full: Output) -> Result<Option<String>> {
    let [replayed, full] = [rows(replayed)?, rows(full)?];
    let schemas = [engine::schema_of(&replayed)?, engine::schema_of(&full)?];
    // An empty slice may leave a column untyped or narrow, and an output that was never written has none.
    let (replayed, full) = match widen(&schemas[1], &schemas[0]) {
        Ok(common) => {
            let with_common = |rows, held: &Schema| match held.is_empty() {
                true => DataFrame::empty_with_schema(&common).lazy(),
                false => conform(rows, held, &common),
            };
            (with_common(replayed, &schemas[0]), with_common(full, &schemas[1]))
        }
        Err(_) => (replayed, full),
    };
    let schema = engine::schema_of(&full)?;
    // Most outputs are equal to the bit, which can be told without holding them in memory.
    let can_digest = schema == engine::schema_of(&replayed)?
        && !schema.is_empty()
        && !schema.iter_values().any(|dtype| dtype.contains_categoricals());
    if can_digest && RowsDigest::of(replayed.clone())?.has_same_rows(&RowsDigest::of(full.clone())?) {
        return Ok(None);
    }
    let [replayed, full] = [engine::collect(replayed)?, engine::collect(full)?];
    difference::describe(("the replay", &replayed), ("the full run", &full), Order::Ignored)
}

/// A table's rows, or one row for each file of a dataset that does not read as a table.
fn rows(output: Output) -> Result<LazyFrame> {
    let Some(contents) = output else {
        return Ok(DataFrame::empty().lazy());
    };
    if contents.kind() == DatasetKind::Table || contents.schema().is_ok_and(|schema| schema.is_some()) {
        return contents.scan(&[]);
    }
    let folder = contents.folder()?;
    let (mut paths, mut digests) = (Vec::new(), Vec::new());
    for file in folder.list(None, Depth::AllFiles)? {
        digests.push(Digest::of_file(&folder.local(&file.path.parse()?)?)?.0);
        paths.push(file.path);
    }
    Ok(df!("file" => paths, "digest" => digests)?.lazy())
}
