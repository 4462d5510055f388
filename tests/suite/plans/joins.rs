//! Every join option, against a nested loop: the rows are right, or the join is refused.

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use crate::support::*;

/// The positions of a left and a right row.
type Pair = (Option<i64>, Option<i64>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Condition {
    On,
    WhereEqual,
    WhereLess,
}

#[derive(Debug)]
struct Join {
    keys: [Vec<Option<i64>>; 2],
    condition: Condition,
    how: JoinType,
    nulls_equal: bool,
    order: MaintainOrderJoin,
    validation: JoinValidation,
}

fn choose<T: Clone>(dice: &mut TestRng, among: &[T]) -> T {
    among[dice.random_range(0..among.len())].clone()
}

impl Join {
    fn random(dice: &mut TestRng) -> Self {
        use {JoinType::*, JoinValidation::*, MaintainOrderJoin as Order};
        let mut keys = || {
            (0..dice.random_range(0..5)).map(|_| choose(dice, &[None, Some(1), Some(2), Some(3)])).collect()
        };
        Self {
            keys: [keys(), keys()],
            condition: choose(
                dice,
                &[Condition::On, Condition::On, Condition::WhereEqual, Condition::WhereLess],
            ),
            how: choose(dice, &[Inner, Inner, Inner, Left, Right, Full, Semi, Anti]),
            nulls_equal: dice.random_bool(0.3),
            order: choose(dice, &[Order::None, Order::None, Order::None, Order::LeftRight, Order::RightLeft]),
            validation: choose(dice, &[ManyToMany, ManyToMany, ManyToMany, ManyToMany, ManyToOne, OneToMany]),
        }
    }

    fn plan(&self) -> LazyFrame {
        let side = |keys: &Vec<Option<i64>>, key: &str, at: &str| {
            df!(key => keys, at => Vec::from_iter(0..keys.len() as i64)).unwrap().lazy()
        };
        let builder = side(&self.keys[0], "a", "left").join_builder().with(side(&self.keys[1], "b", "right"));
        let builder = builder
            .how(self.how.clone())
            .join_nulls(self.nulls_equal)
            .maintain_order(self.order)
            .validate(self.validation);
        match self.condition {
            Condition::On => builder.left_on([col("a")]).right_on([col("b")]).finish(),
            Condition::WhereEqual => builder.join_where(vec![col("a").eq(col("b"))]),
            Condition::WhereLess => builder.join_where(vec![col("a").lt(col("b"))]),
        }
    }

    /// In the order of the left rows, and then of the right ones.
    fn pairs(&self) -> Vec<Pair> {
        let matches = |a: Option<i64>, b: Option<i64>| match self.condition {
            Condition::WhereLess => a.is_some() && a < b,
            _ => a == b && (a.is_some() || self.nulls_equal),
        };
        let (mut pairs, [left, right]) = (Vec::<Pair>::new(), &self.keys);
        for (l, a) in (0i64..).zip(left) {
            let partners = Vec::from_iter(
                (0..).zip(right).filter(|(_, b)| matches(*a, **b)).map(|(r, _)| (Some(l), Some(r))),
            );
            match (&self.how, partners.is_empty()) {
                (JoinType::Left | JoinType::Full | JoinType::Anti, true) | (JoinType::Semi, false) => {
                    pairs.push((Some(l), None))
                }
                (JoinType::Anti, false) => {}
                _ => pairs.extend(partners),
            }
        }
        let unmatched = (0..).zip(right).filter(|(_, b)| left.iter().all(|a| !matches(*a, **b)));
        let keeps_right = matches!(self.how, JoinType::Right | JoinType::Full);
        pairs.extend(unmatched.filter(|_| keeps_right).map(|(r, _)| (None, Some(r))));
        pairs
    }

    /// Whether a row has two partners on the side that must have one.
    fn breaks_validation(&self) -> bool {
        let mut ones: Vec<i64> = match self.validation {
            JoinValidation::ManyToOne => self.pairs().iter().filter_map(|pair| pair.1.and(pair.0)).collect(),
            JoinValidation::OneToMany => self.pairs().iter().filter_map(|pair| pair.0.and(pair.1)).collect(),
            _ => Vec::new(),
        };
        ones.sort_unstable();
        ones.windows(2).any(|two| two[0] == two[1])
    }
}

#[test]
fn a_join_gives_what_a_nested_loop_does_or_is_refused() {
    let (client, mut answered) = (client(), Vec::new());
    for_seeds(400, |dice| {
        let join = Join::random(dice);
        overwrite(&client, "t.t", [0]);
        if let Err(error) = client.write("t.t", join.plan(), WriteMode::Replace) {
            let is_plain_where =
                join.how == JoinType::Inner && !join.nulls_equal && join.order == MaintainOrderJoin::None;
            let is_supported = join.condition == Condition::On || is_plain_where;
            return assert!(
                !is_supported || join.validation != JoinValidation::ManyToMany,
                "{join:?}: {error}"
            );
        }
        assert!(!join.breaks_validation(), "{join:?}");
        let rows = client.read("t.t").unwrap();
        let at = |side: &str, row| rows.column(side).ok().and_then(|values| values.i64().unwrap().get(row));
        let (mut found, mut expected) =
            (Vec::from_iter((0..rows.height()).map(|row| (at("left", row), at("right", row)))), join.pairs());
        let matched = |pairs: &[Pair]| Vec::from_iter(pairs.iter().filter_map(|pair| pair.0.zip(pair.1)));
        match join.order {
            MaintainOrderJoin::LeftRight => assert!(matched(&found).is_sorted(), "{join:?} gave {found:?}"),
            MaintainOrderJoin::RightLeft => {
                assert!(matched(&found).is_sorted_by_key(|(l, r)| (r, l)), "{join:?} gave {found:?}")
            }
            _ => {}
        }
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "{join:?}");
        answered.push(join.condition);
    });
    assert!(
        [Condition::On, Condition::WhereEqual, Condition::WhereLess]
            .iter()
            .all(|kind| answered.contains(kind))
    );
}
