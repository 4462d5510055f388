//! The column lineage of a transform's outputs.

use std::collections::BTreeMap;

use crate::engine;
use crate::handle::Handle;
use crate::plan::{self, ColumnLineage};
use crate::transform::{Binding, Descriptor, Notes};

/// From the plans that a call of the body returned. An output that has none is left out.
pub(super) fn of_returned(transform: &Descriptor, notes: &Notes) -> BTreeMap<Handle, ColumnLineage<Handle>> {
    let Some(Ok(plans)) = &notes.returned else { return BTreeMap::new() };
    let inputs = notes.lazy_inputs.iter();
    let inputs = Vec::from_iter(inputs.filter_map(|input| {
        Some((transform.bindings.get(input.position).map(Binding::handle)?, input.plan.clone()))
    }));
    let trace = |(output, plan): (Handle, &Option<_>)| {
        let plan = plan.as_ref()?;
        Some((output, engine::guarded(|| plan::column_lineage(plan, &inputs)).ok()?))
    };
    transform.outputs().into_iter().zip(plans).filter_map(trace).collect()
}
