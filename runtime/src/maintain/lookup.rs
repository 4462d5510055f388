//! A node's rows that have some keys. Polars takes no join's keys into a scan, so they are taken down the tree here.

use polars::prelude::*;

use super::Maintainer;
use super::bags::Bag;
use super::keys::KeySet;
use crate::error::Result;
use crate::plan::{ColumnName, EquiJoin, NodeId, TreeNode, TreeStep};
use crate::schema::holds;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Moment {
    /// As the last run had them.
    Old,
    New,
    /// In the order that a full run has them, which a stored result does not keep.
    NewInOrder,
}

impl Maintainer<'_> {
    #[recursive::recursive]
    pub(super) fn rows(&self, id: NodeId, moment: Moment, keys: &KeySet) -> Result<LazyFrame> {
        let node = &self.tree[id];
        if keys.is_empty() {
            return Ok(node.no_rows());
        }
        if let Some(stored) = self.stored_rows(id, moment, keys)? {
            return Ok(stored);
        }
        match &node.step {
            TreeStep::Input(at) => {
                let input = &self.inputs[*at];
                keys.scan(if moment == Moment::Old { &*input.old } else { &*input.new }, &node.schema)
            }
            TreeStep::Join(join) if !keys.is_all() => self.joined_rows(node, join, moment, keys),
            _ => self.computed_rows(id, moment, keys),
        }
    }

    /// From the rows of its inputs, even if it has a stored result.
    pub(super) fn computed_rows(&self, id: NodeId, moment: Moment, keys: &KeySet) -> Result<LazyFrame> {
        let node = &self.tree[id];
        let below = keys.mapped(|column| self.key_below(node, column))?;
        let moment = match moment {
            Moment::New if self.strategy.reads_in_order(id) => Moment::NewInOrder,
            Moment::NewInOrder if !self.strategy.keeps_order_of_inputs(id) => Moment::New,
            same => same,
        };
        let inputs = node.inputs.iter().map(|input| self.rows(*input, moment, &below));
        let rows = node.apply(inputs.collect::<Result<_>>()?)?;
        let is_carried = |column: &Column| node.origin_of(column.name()).is_some();
        let is_exact = below.width() == keys.width() && keys.columns().iter().all(is_carried);
        Ok(if is_exact { rows } else { keys.filter(rows) })
    }

    /// What the node's input must have for a row to have `key`. A value that a narrower type lacks becomes a null.
    fn key_below(&self, node: &TreeNode, key: &Column) -> Result<Option<Column>> {
        if let Some(origin) = node.origin_of(key.name()) {
            return Ok(Some(key.clone().with_name(origin.clone())));
        }
        if let TreeStep::Project(values) = &node.step
            && let Some((_, Expr::Cast { expr, .. })) = values.iter().find(|(name, _)| name == key.name())
            && let Expr::Column(origin) = &**expr
            && let Some(narrow) = self.tree[node.inputs[0]].schema.get(origin)
            && narrow.is_integer()
            && key.dtype().is_integer()
            && holds(key.dtype(), narrow)
        {
            return Ok(Some(key.cast(narrow)?.with_name(origin.clone())));
        }
        Ok(None)
    }

    /// Looks up the side that the keys narrow most, and then what its rows match on the other.
    fn joined_rows(
        &self,
        node: &TreeNode,
        join: &EquiJoin,
        moment: Moment,
        keys: &KeySet,
    ) -> Result<LazyFrame> {
        use JoinType::{Full, Left};
        let mut candidates = Vec::new();
        for side in [1, 0] {
            let columns = &self.tree[node.inputs[side]].schema;
            let own = keys.renamed(|name| columns.get_full(name).map(|(_, name, _)| name))?;
            // The nulls that an outer join gives to a row without a match are on no side.
            let is_padded = join.arguments.how == Full || (join.arguments.how == Left && side == 1);
            if !(own.is_all() || is_padded && own.has_nulls()) {
                candidates.push((side, own));
            }
        }
        let mut sides = [None, None];
        if let Some((side, own)) = candidates.into_iter().max_by_key(|(_, own)| own.len()) {
            let Some(first) = self.gather(node.inputs[side], moment, &own)? else {
                return Ok(node.no_rows());
            };
            let matched = KeySet::of(&first, &join.keys[side])?;
            let other = match matched.map(|keys| across(join, side, keys)).transpose()? {
                Some(keys) => self.rows(node.inputs[1 - side], moment, &keys)?,
                None => self.tree[node.inputs[1 - side]].no_rows(),
            };
            (sides[side], sides[1 - side]) = (Some(first.rows), Some(other));
        }
        let whole = |(rows, input): (Option<LazyFrame>, &NodeId)| {
            rows.map_or_else(|| self.rows(*input, moment, &KeySet::ALL), Ok)
        };
        Ok(keys.filter(node.apply(sides.into_iter().zip(&node.inputs).map(whole).collect::<Result<_>>()?)?))
    }

    pub(super) fn gather(&self, id: NodeId, moment: Moment, keys: &KeySet) -> Result<Option<Bag>> {
        if keys.is_empty() {
            return Ok(None);
        }
        Bag::lazy(self.rows(id, moment, keys)?).gathered(self.scratch)
    }
}

/// The keys on the other side of a join that those of `side` match.
pub(super) fn across(join: &EquiJoin, side: usize, keys: KeySet) -> Result<KeySet> {
    let keys = if join.arguments.nulls_equal { keys } else { keys.without_nulls()? };
    keys.renamed(|name| partner(join, side, name))
}

pub(super) fn partner<'j>(join: &'j EquiJoin, side: usize, name: &ColumnName) -> Option<&'j ColumnName> {
    join.keys[1 - side].get(join.keys[side].iter().position(|key| key == name)?)
}
