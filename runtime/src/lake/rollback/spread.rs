//! Takes back every dataset that rests on something undone. Only those next to one that moved are looked at again.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Reach;
use super::trail::Trail;
use crate::error::Result;
use crate::handle::SnapshotId;
use crate::lake::catalog::Transaction;
use crate::lake::catalog::checkpoints;
use crate::lake::catalog::moves::Move;
use crate::store::{CheckpointId, DatasetId};

/// How runs tie the datasets together, each of which is known by its place among the trails.
#[derive(Default)]
struct Ties {
    outputs: HashMap<CheckpointId, Vec<usize>>,
    /// The data that each run read. Empty unless the rollback goes downstream.
    inputs: HashMap<CheckpointId, Vec<(usize, SnapshotId)>>,
    readers: HashMap<usize, BTreeSet<usize>>,
}

impl Ties {
    fn of(db: &dyn Transaction, trails: &[Trail], reach: Reach) -> Result<Self> {
        let places: HashMap<&DatasetId, usize> =
            trails.iter().map(|trail| &trail.head.dataset).zip(0..).collect();
        let mut ties = Self::default();
        if reach == Reach::Downstream {
            for (run, marks) in checkpoints::all_marks(db)? {
                let known = marks.iter().filter_map(|(dataset, data)| Some((*places.get(dataset)?, *data)));
                ties.inputs.insert(run, known.collect());
            }
        }
        for (at, trail) in trails.iter().enumerate() {
            for run in trail.kept.iter().filter_map(|state| state.checkpoint) {
                ties.outputs.entry(run).or_default().push(at);
                for (input, _) in ties.inputs.get(&run).into_iter().flatten() {
                    ties.readers.entry(*input).or_default().insert(at);
                }
            }
        }
        Ok(ties)
    }

    /// The oldest of a dataset's states that must go.
    fn oldest_unfounded(&self, trails: &[Trail], at: usize, undone: &HashSet<CheckpointId>) -> Option<Move> {
        let is_lost = |(input, data): &(usize, SnapshotId)| {
            (*input == 0 || trails[*input].is_moved()) && !trails[*input].descends_from(*data)
        };
        let read_undone_rows = |state: &&Move| {
            at != 0
                && state
                    .checkpoint
                    .and_then(|run| self.inputs.get(&run))
                    .is_some_and(|read| read.iter().any(is_lost))
        };
        let states = &trails[at].kept;
        let of_undone_run =
            states.iter().rfind(|state| state.checkpoint.is_some_and(|run| undone.contains(&run)));
        of_undone_run.or_else(|| states.iter().take_while(read_undone_rows).last()).copied()
    }
}

/// The first of `trails` is the dataset that the user named.
pub(super) fn spread(
    db: &dyn Transaction,
    trails: &mut [Trail],
    undone: Vec<CheckpointId>,
    reach: Reach,
) -> Result<()> {
    let (ties, mut undone) = (Ties::of(db, trails, reach)?, HashSet::from_iter(undone));
    let mut to_look_at: BTreeSet<usize> = (0..trails.len()).collect();
    while let Some(at) = to_look_at.pop_first() {
        let Some(oldest) = ties.oldest_unfounded(trails, at, &undone) else {
            continue;
        };
        for run in trails[at].go_to(oldest.undo).into_iter().filter(|run| undone.insert(*run)) {
            to_look_at.extend(ties.outputs.get(&run).into_iter().flatten());
        }
        to_look_at.extend(ties.readers.get(&at).into_iter().flatten());
        to_look_at.insert(at);
    }
    Ok(())
}
