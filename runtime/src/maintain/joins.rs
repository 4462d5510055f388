//! A join's change, in two steps: the left side changes against the old right, and then the right against the new left.

use polars::prelude::{JoinType, JoinValidation, LazyFrame};

use super::bags::Bag;
use super::changes::all_found;
use super::keys::KeySet;
use super::lookup::{Moment, across, partner};
use super::{Maintainer, RowChange};
use crate::error::Result;
use crate::plan::{EquiJoin, NodeId};

impl Maintainer<'_> {
    pub(super) fn change_of_join(&mut self, id: NodeId, join: &EquiJoin) -> Result<RowChange> {
        let node = &self.tree[id];
        let changes = [self.gathered_change(node.inputs[0])?, self.gathered_change(node.inputs[1])?];
        // A validation must see all the rows of a key.
        if join.arguments.how == JoinType::Full || join.arguments.validation != JoinValidation::ManyToMany {
            return self.settled(id, self.rejoin_touched_keys(id, join, &changes)?);
        }
        // All its rows change then, and two steps would pair new ones with a value that they never met.
        let is_new_scalar =
            |side: usize| !changes[side].is_empty() && self.tree.is_one_row(node.inputs[side]);
        if join.keys[0].is_empty() && (is_new_scalar(0) || is_new_scalar(1)) {
            let all = |moment| self.rows(id, moment, &KeySet::ALL);
            return Ok(RowChange::of(all(Moment::Old)?, all(Moment::New)?));
        }
        let left = match KeySet::of_change(&changes[1], &join.keys[1])? {
            Some(keys) => self.partners(id, 0, Moment::New, &across(join, 1, keys)?)?,
            None => None,
        };
        // Where both steps need old right rows, one lookup serves them.
        let is_inner = matches!(join.arguments.how, JoinType::Inner | JoinType::Cross);
        let asking =
            changes[0].sides().map(|side| side.rows.clone()).chain(left.clone().filter(|_| !is_inner));
        let asking = Bag::chain(asking.map(|rows| Bag::lazy(self.tree[node.inputs[0]].narrow(rows))))?;
        let right = match asking.map_or(Ok(None), |rows| KeySet::of(&rows, &join.keys[0]))? {
            Some(keys) => self.partners(id, 1, Moment::Old, &across(join, 0, keys)?)?,
            None => None,
        };
        let mut steps = Vec::new();
        if !changes[0].is_empty() {
            steps.push(changes[0].clone().map(|left| self.join(id, Some(left), right.clone()))?);
        }
        match left {
            Some(left) if is_inner => {
                steps.push(changes[1].clone().map(|right| self.join(id, Some(left.clone()), Some(right)))?)
            }
            Some(left) => steps.push(self.rejoin_left_rows(id, left, right, &changes[1])?),
            None => {}
        }
        // A new row may have met an old one, in a pair that never was. A cross join waits for its filters.
        let has_passing_rows = steps.len() > 1 && !join.keys[0].is_empty();
        let change = RowChange::chain(steps)?;
        if has_passing_rows { self.settled(id, change) } else { Ok(change) }
    }

    /// For a join in which a left row's fate rests on whether it has any match.
    fn rejoin_left_rows(
        &self,
        id: NodeId,
        left: LazyFrame,
        old: Option<LazyFrame>,
        right: &RowChange,
    ) -> Result<RowChange> {
        let old = old.map_or(Ok(None), |rows| Bag::lazy(rows).gathered(self.scratch))?;
        // The change may have other keys too, whose rows match nothing here.
        let new = right.applied_to(old.clone(), self.scratch)?.added;
        let joined = |right: Option<Bag>| self.join(id, Some(left.clone()), right.map(|bag| bag.rows));
        self.settled(id, RowChange::of(joined(old)?, joined(new)?))
    }

    fn rejoin_touched_keys(
        &self,
        id: NodeId,
        join: &EquiJoin,
        changes: &[RowChange; 2],
    ) -> Result<RowChange> {
        let as_left_keys = |side: usize| {
            let names = join.keys[side].iter().zip(&join.keys[0]);
            let keys =
                Vec::from_iter(names.map(|(own, left)| crate::engine::column(own).alias(left.clone())));
            changes[side].clone().map(|rows| Ok(rows.select(&keys)))
        };
        let touched = RowChange::chain(vec![as_left_keys(0)?, as_left_keys(1)?])?;
        let Some(keys) = KeySet::of_change(&touched, &join.keys[0])? else {
            return Ok(RowChange::default());
        };
        let side = |side: usize, keys: &KeySet| {
            let old = self.gather(self.tree[id].inputs[side], Moment::Old, keys)?;
            let new = all_found(changes[side].applied_to(old.clone(), self.scratch)?)?;
            Result::<_>::Ok([old, new].map(|bag| bag.map(|bag| bag.rows)))
        };
        let [old_right, new_right] = side(1, &keys.renamed(|name| partner(join, 0, name))?)?;
        let [old_left, new_left] = side(0, &keys)?;
        Ok(RowChange::of(self.join(id, old_left, old_right)?, self.join(id, new_left, new_right)?))
    }

    /// The rows of one side that have `keys`. A whole side is left as a plan, since it may be large.
    fn partners(&self, id: NodeId, side: usize, moment: Moment, keys: &KeySet) -> Result<Option<LazyFrame>> {
        let input = self.tree[id].inputs[side];
        if keys.is_all() {
            return self.rows(input, moment, keys).map(Some);
        }
        Ok(self.gather(input, moment, keys)?.map(|bag| bag.rows))
    }

    fn join(&self, id: NodeId, left: Option<LazyFrame>, right: Option<LazyFrame>) -> Result<LazyFrame> {
        let node = &self.tree[id];
        let side =
            |(rows, input): (Option<LazyFrame>, &NodeId)| rows.unwrap_or_else(|| self.tree[*input].no_rows());
        node.apply([left, right].into_iter().zip(&node.inputs).map(side).collect())
    }
}
