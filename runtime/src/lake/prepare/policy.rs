//! What a write to a table counts as, given what is known of it. This reads and writes nothing.

use crate::plan::RowOrder;
use crate::store::{ListedBy, Operation, Removal};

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
    pub order: RowOrder,
}

impl Rewrite {
    /// `None` if it is not worth a snapshot.
    pub fn counts_as(&self) -> Option<Operation> {
        match self.likeness {
            Likeness::Different => Some(self.operation),
            Likeness::Reordered if self.order == RowOrder::Fixed || self.has_new_keys => {
                Some(Operation::Reorder)
            }
            _ if self.has_new_keys => Some(Operation::Rekey),
            Likeness::SameButDamaged => Some(Operation::Repair),
            Likeness::Reordered | Likeness::Same => None,
        }
    }
}

/// For a write that takes some old rows out.
pub(super) fn removing(removal: &Removal, brings_rows: bool) -> Operation {
    match (&removal.matching, brings_rows) {
        (None, true) => Operation::Upsert,
        (Some(_), true) => Operation::ReplaceWhere,
        (None, false)
            if removal.listed.as_ref().is_some_and(|listed| listed.by == ListedBy::UpsertedKeys) =>
        {
            Operation::Upsert
        }
        (_, false) => Operation::Delete,
    }
}
