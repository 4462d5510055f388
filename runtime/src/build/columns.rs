//! The column lineage of a transform's outputs.

use std::collections::BTreeMap;

use crate::check::Check;
use crate::engine;
use crate::handle::Handle;
use crate::plan::{self, ColumnLineage};
use crate::transform::{Binding, Descriptor, Notes, Role};

/// From the plans that a call of the body returned. An output that has none is left out.
pub(super) fn of_returned(transform: &Descriptor, notes: &Notes) -> BTreeMap<Handle, ColumnLineage<Handle>> {
    let Some(Ok(plans)) = &notes.returned else { return BTreeMap::new() };
    let inputs = notes.lazy_inputs.iter();
    let inputs = Vec::from_iter(inputs.filter_map(|input| {
        Some((transform.bindings.get(input.position).map(Binding::handle)?, input.plan.clone()))
    }));
    let trace = |(output, plan): (&Binding, &Option<_>)| {
        let plan = plan.as_ref()?;
        let mut lineage = engine::guarded(|| plan::column_lineage(plan, &inputs)).ok()?;
        // A quarantine chooses rows, as a filter does.
        for check in (output.checks)().into_iter().filter(Check::quarantines) {
            for (_, sources) in lineage.columns.iter().filter(|(name, _)| check.columns().contains(name)) {
                lineage.rows = lineage.rows.with(sources);
            }
            lineage.rows.columns.extend(referenced_by(transform, &check));
        }
        Some((output.handle(), lineage))
    };
    transform.with_role(Role::Output).zip(plans).filter_map(trace).collect()
}

/// The columns of inputs that the transform's checks read.
pub(super) fn of_checks(transform: &Descriptor) -> Vec<(Handle, String)> {
    let mut read = Vec::new();
    for binding in transform.bindings {
        for check in (binding.checks)() {
            read.extend(referenced_by(transform, &check));
            let own = check.columns().into_iter().filter(|_| binding.role == Role::Input);
            read.extend(own.map(|column| (binding.handle(), column)));
        }
    }
    read
}

fn referenced_by(transform: &Descriptor, check: &Check) -> Vec<(Handle, String)> {
    let Some((name, columns)) = check.referenced() else { return Vec::new() };
    transform
        .input_named(name)
        .into_iter()
        .flat_map(|input| columns.iter().map(|column| (input.handle(), column.clone())))
        .collect()
}
