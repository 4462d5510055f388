//! Guesses how many groups an aggregate has, so that a full run need not hold one that is far too large to store.

use polars::prelude::*;

use super::Maintainer;
use crate::engine::{self, ROW_GROUP_ROWS};
use crate::error::Result;
use crate::plan::{NodeId, TreeStep};

impl Maintainer<'_> {
    /// From the first two row groups of its input. `None` unless only row-wise steps lie between the two.
    ///
    /// Keys that come in runs grow with the rows. Others are counted as fish in a pond are: by how many of a
    /// second catch were in the first.
    pub(super) fn likely_groups(&self, id: NodeId) -> Result<Option<f64>> {
        let node = &self.tree[id];
        let Some(keys) = node.step.partition_keys().filter(|keys| !keys.is_empty()) else { return Ok(None) };
        let (mut steps, mut below) = (Vec::new(), &self.tree[node.inputs[0]]);
        while below.step.is_row_wise() {
            steps.push(below);
            below = &self.tree[below.inputs[0]];
        }
        let TreeStep::Input(at) = below.step else { return Ok(None) };
        let input = &self.inputs[at];
        let sampled = input.rows.min(2 * ROW_GROUP_ROWS as u64);
        let rows = engine::collect(below.narrow(input.new.head(sampled as u32)?))?;
        let keys_of = |rows: DataFrame| {
            let rows = steps.iter().rev().try_fold(rows.lazy(), |rows, step| step.apply(vec![rows]))?;
            let distinct = rows.select(engine::columns(keys)).unique(None, UniqueKeepStrategy::Any);
            Result::<_>::Ok(engine::count(distinct)? as f64)
        };
        let (first, second) = rows.split_at(rows.height() as i64 / 2);
        let (first, second, all) = (keys_of(first)?, keys_of(second)?, keys_of(rows)?);
        let in_runs = all * input.rows as f64 / sampled.max(1) as f64;
        Ok(Some(in_runs.min(first * second / (first + second - all).max(1.0))))
    }
}
