//! Lifts a join as one that keeps every column of both sides, under a projection that merges and names them as Polars does.

use polars::prelude::*;
use polars_plan::plans::expr_ir::ExprIR;

use super::lift::{Lifted, Lifter};
use super::{ColumnName, EquiJoin, NodeId, Obstacle, TreeStep};

impl Lifter<'_> {
    pub fn join(
        &mut self,
        sides: [NodeId; 2],
        on: [&[ExprIR]; 2],
        arguments: &JoinArgs,
        schema: &Schema,
    ) -> Lifted {
        use JoinType::*;
        if !matches!(arguments.how, Inner | Left | Right | Full | Semi | Anti | Cross) {
            let instead = "join on equal keys, filter, and keep the latest row of each with `over`";
            return Err(Obstacle::Step { name: "an as-of join", instead });
        }
        let (left, left_keys) = self.with_keys(sides[0], on[0])?;
        let (right, right_keys) = self.with_keys(sides[1], on[1])?;
        let mut names = PlIndexMap::default();
        for name in self.schema(right).iter_names() {
            let own = if self.tree[left].schema.contains(name) { self.fresh_name() } else { name.clone() };
            names.insert(name.clone(), own);
        }
        let apart = names.iter().map(|(old, new)| (new.clone(), Expr::Column(old.clone()))).collect();
        let right = self.push(TreeStep::Project(apart), &[right])?;
        let renamed = |name: &ColumnName| names.get(name).unwrap_or(name).clone();
        let mut keys = [left_keys, right_keys.iter().map(renamed).collect()];

        let is_merged = |side: usize, name: &ColumnName| {
            let at = on[side].iter().position(|key| key.output_name() == name);
            at.filter(|_| arguments.should_coalesce())
        };
        let mut values = Vec::new();
        for name in self.schema(sides[0]).iter_names() {
            let own = Expr::Column(name.clone());
            values.extend(match (is_merged(0, name), &arguments.how) {
                (Some(_), Right) => None,
                (Some(at), Full) => Some(coalesce(&[own, Expr::Column(keys[1][at].clone())])),
                _ => Some(own),
            });
        }
        for name in self.schema(sides[1]).iter_names().filter(|_| !matches!(arguments.how, Semi | Anti)) {
            if arguments.how == Right || is_merged(1, name).is_none() {
                values.push(Expr::Column(renamed(name)));
            }
        }
        if values.len() != schema.len() {
            return Err(Obstacle::Unfaithful("a join would have other columns".to_owned()));
        }

        let (mut inputs, mut arguments) =
            ([left, right], JoinArgs { coalesce: JoinCoalesce::KeepColumns, ..arguments.clone() });
        if arguments.how == Right {
            inputs.reverse();
            keys.reverse();
            arguments = mirrored(arguments);
        }
        let joined = self.push(TreeStep::Join(EquiJoin { keys, arguments }), &inputs)?;
        self.push(TreeStep::Project(schema.iter_names_cloned().zip(values).collect()), &[joined])
    }
}

/// The left join that a right join is, with its sides swapped.
fn mirrored(arguments: JoinArgs) -> JoinArgs {
    use MaintainOrderJoin::{Left, LeftRight, Right, RightLeft};
    let maintain_order = match arguments.maintain_order {
        Left => Right,
        Right => Left,
        LeftRight => RightLeft,
        RightLeft => LeftRight,
        none => none,
    };
    JoinArgs { how: JoinType::Left, maintain_order, build_side: None, ..arguments }
}
