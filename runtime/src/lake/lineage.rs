//! Which datasets were built from which, as their checkpoints tell.

use std::collections::{HashMap, HashSet};

use super::Lake;
use super::catalog::datasets;
use super::catalog::upkeep::{self, Reading};
use crate::error::Result;
use crate::handle::Handle;
use crate::store::DatasetId;

impl Lake {
    /// The datasets of any branch that were built from `handle`, directly or not.
    pub fn built_from(&self, handle: &Handle) -> Result<Vec<Handle>> {
        self.open.catalog.read(|db| {
            let (mut names, readings): (HashMap<_, _>, _) = (upkeep::names(db)?, upkeep::readings(db)?);
            let dataset = datasets::named(db, handle)?;
            let outputs = dataset.iter().flat_map(|dataset| downstream(&readings, dataset));
            let mut outputs: Vec<Handle> = outputs.filter_map(|output| names.remove(output)).collect();
            outputs.sort();
            Ok(outputs)
        })
    }
}

pub(super) fn downstream<'a>(readings: &'a [Reading], dataset: &'a DatasetId) -> HashSet<&'a DatasetId> {
    let (mut found, mut waiting) = (HashSet::new(), vec![dataset]);
    while let Some(input) = waiting.pop() {
        let outputs =
            readings.iter().filter(|reading| reading.input == *input).map(|reading| &reading.output);
        waiting.extend(outputs.filter(|output| found.insert(*output)));
    }
    found
}
