//! The first rows of a sort. While none of them goes, the new ones are among the old ones and those that came.

use polars::prelude::*;

use super::bags::Bag;
use super::keys::KeySet;
use super::lookup::Moment;
use super::{Maintainer, RowChange};
use crate::engine;
use crate::error::Result;
use crate::plan::{NodeId, Sorting};

impl Maintainer<'_> {
    pub(super) fn change_of_top(
        &mut self,
        id: NodeId,
        sorting: &Sorting,
        count: IdxSize,
    ) -> Result<RowChange> {
        let node = &self.tree[id];
        let below = self.gathered_change(node.inputs[0])?.map(|rows| Ok(node.narrow(rows)))?;
        if below.is_empty() {
            return Ok(below);
        }
        let old = self.rows(id, Moment::Old, &KeySet::ALL)?;
        let candidates = [Some(old.clone()), below.added.map(|bag| bag.rows)].into_iter().flatten().collect();
        // One more than is kept, to see a tie for the last place.
        let best = engine::collect(sorting.first(engine::chain(candidates, &node.schema)?, count + 1))?;
        let kept = Bag { count: Some(best.height() as u64), rows: best.clone().lazy() };
        let survivors =
            RowChange { removed: below.removed, added: Some(kept) }.gathered(self.scratch)?.net()?.added;
        let has_lost_one = survivors.and_then(|bag| bag.count).unwrap_or(0) < best.height() as u64;
        let has_ties = || {
            let places = best
                .clone()
                .lazy()
                .select(engine::columns(&sorting.by))
                .unique(None, UniqueKeepStrategy::Any);
            Result::<_>::Ok(engine::count(places)? < best.height() as u64)
        };
        if has_lost_one || (self.strategy.reads_in_order(id) && has_ties()?) {
            return self.change_of_partitions(id);
        }
        let new = best.lazy().limit(count);
        self.restate(id, &KeySet::ALL, Some(new.clone()))?;
        self.settled(id, RowChange::of(old, new))
    }
}
