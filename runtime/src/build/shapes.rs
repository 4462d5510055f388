//! What a body is told of its inputs when it is called only for its plans.

use std::collections::BTreeMap;

use polars::prelude::Schema;

use super::PinnedBindings;
use super::freshness::checkpoint_of;
use crate::error::Result;
use crate::handle::Handle;
use crate::store::DatasetId;
use crate::transform::Descriptor;

/// The columns of each input, and the number of rows that a query may order its joins by.
pub(super) type Shapes = BTreeMap<Handle, (Schema, u64)>;

/// A plan's joins are ordered anew only once an input is this many times larger or smaller.
const MAX_GROWTH: u64 = 4;
const SMALL_INPUT_ROWS: u64 = 10_000;

/// The inputs as they are, but with the sizes that the last run planned for while those are near enough. Otherwise
/// any append might reorder the joins of a query, and so cost a full run.
pub(super) fn shapes(transform: &Descriptor, pins: &PinnedBindings) -> Result<Shapes> {
    let mut shapes = Shapes::new();
    for (handle, pin) in &pins.sources {
        let contents = pin.as_ref().and_then(|pin| pin.contents.as_ref());
        let schema = contents.map_or(Ok(None), |held| held.schema())?.unwrap_or_default();
        shapes.insert(handle.clone(), (schema, contents.map_or(Ok(0), |held| held.count())?));
    }
    let last = pins.outputs.iter().find_map(|(_, pin)| checkpoint_of(pin)?.code.maintained.as_ref());
    let Some(last) = last.filter(|_| transform.maintained.is_some()) else {
        return Ok(shapes);
    };
    let planned = |(handle, (schema, rows)): (&Handle, &(Schema, u64))| {
        let planned = *last.planned_rows.get(&pins.of(handle)?.dataset)?;
        let [then, now] = [planned, *rows].map(|rows| rows.max(SMALL_INPUT_ROWS));
        (then.max(now) / then.min(now) < MAX_GROWTH).then(|| (handle.clone(), (schema.clone(), planned)))
    };
    Ok(shapes.iter().map(planned).collect::<Option<_>>().unwrap_or(shapes))
}

pub(super) fn planned_rows(shapes: &Shapes, pins: &PinnedBindings) -> BTreeMap<DatasetId, u64> {
    shapes.iter().filter_map(|(handle, (_, rows))| Some((pins.of(handle)?.dataset.clone(), *rows))).collect()
}
