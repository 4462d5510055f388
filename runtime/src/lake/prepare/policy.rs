//! What a write to a table counts as, given what is known of it. This reads and writes nothing.

use crate::store::{Operation, Removal};

/// How the rows that a write brings compare with those that it takes out.
#[derive(Clone, Copy)]
pub(super) enum Likeness {
    Same,
    /// The same rows were written before, but their files no longer hold them.
    SameButDamaged,
    Reordered,
    Different,
}

/// A write that swaps files for others with the same columns.
pub(super) struct Rewrite {
    /// What it is if the rows differ.
    pub operation: Operation,
    pub likeness: Likeness,
    pub has_new_keys: bool,
    /// Whether the order of the rows was chosen on purpose.
    pub is_ordered: bool,
}

impl Rewrite {
    /// `None` if it is not worth a snapshot.
    pub fn counts_as(&self) -> Option<Operation> {
        match self.likeness {
            Likeness::Different => Some(self.operation),
            _ if self.has_new_keys => Some(Operation::Rekey),
            Likeness::SameButDamaged => Some(Operation::Repair),
            Likeness::Reordered if self.is_ordered => Some(Operation::Reorder),
            Likeness::Reordered | Likeness::Same => None,
        }
    }
}

/// For a write that takes some old rows out.
pub(super) fn removing(removal: &Removal) -> Operation {
    if removal.matching.is_some() { Operation::Delete } else { Operation::Upsert }
}
