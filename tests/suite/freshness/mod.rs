//! What makes a transform run again, and what does not, through `fixtures/editable`.

mod bindings;
mod code;
mod limits;
mod order;

use crate::support::*;

/// With 1 to 3 in `c.x`, and 7 in `c.y`.
fn editable() -> Project {
    let project = Project::running(EDITABLE);
    append(&project.client(), "c.x", 1..=3);
    append(&project.client(), "c.y", [7]);
    project
}

/// Puts `number` in the code.
fn edit(project: &mut Project, number: usize) {
    project.variables = vec![("EDIT", number.to_string())];
    project.change_code();
}
