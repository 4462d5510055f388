//! Makes a query from a seed. Every step takes and gives the same columns, so any can follow any other.
//!
//! A full run must have one right answer. So a step that rests on order follows only rows whose order is settled, and
//! a float that was summed is never again a key or a condition.

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub const COLUMNS: [(&str, DataType); 5] = [
    ("k", DataType::Int64),
    ("j", DataType::Int32),
    ("s", DataType::String),
    ("v", DataType::Int64),
    ("x", DataType::Float64),
];

#[derive(Clone)]
pub struct Query {
    pub plan: LazyFrame,
    pub text: String,
    is_ordered: bool,
    has_exact_floats: bool,
    is_aggregated: bool,
}

pub struct Generator<'a> {
    random: TestRng,
    inputs: Vec<LazyFrame>,
    ctx: &'a TransformContext,
    /// What a later step may use again.
    made: Vec<Query>,
}

fn all_columns() -> Vec<Expr> {
    COLUMNS.map(|(name, _)| col(name)).to_vec()
}

fn total_order(plan: LazyFrame, is_descending: bool) -> LazyFrame {
    plan.sort_by_exprs(all_columns(), SortMultipleOptions::new().with_order_descending(is_descending))
}

impl Query {
    fn then(self, text: impl std::fmt::Display, step: impl FnOnce(LazyFrame) -> LazyFrame) -> Self {
        let mut plan = step(self.plan);
        let present = plan.collect_schema().unwrap();
        let column = |(name, dtype): (&str, DataType)| match present.get(name) {
            Some(own) if *own == dtype => col(name),
            Some(_) => col(name).cast(dtype),
            None => lit(NULL).cast(dtype).alias(name),
        };
        Self { plan: plan.select(COLUMNS.map(column)), text: format!("{}.{text}", self.text), ..self }
    }

    fn unordered(self) -> Self {
        Self { is_ordered: false, ..self }
    }

    fn inexact(self) -> Self {
        Self { has_exact_floats: false, ..self }
    }
}

impl<'a> Generator<'a> {
    pub fn new(seed: u64, inputs: Vec<LazyFrame>, ctx: &'a TransformContext) -> Self {
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_be_bytes().repeat(4));
        Self { random, inputs, ctx, made: Vec::new() }
    }

    /// The first is sorted if the flag says so. The second may be a part of it.
    pub fn outputs(mut self) -> (Query, bool, Option<Query>) {
        let depth = 1 + self.below(4);
        let mut first = self.query(depth);
        let is_sorted = first.has_exact_floats && self.below(5) == 0;
        if is_sorted {
            first = first.then("sort", |plan| total_order(plan, false));
        }
        let second = (self.below(4) == 0).then(|| self.query(1));
        (first, is_sorted, second)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random.random_range(0..limit)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn keys(&mut self, of: &Query) -> Vec<Expr> {
        let mut choices = vec![
            vec![col("k")],
            vec![col("k")],
            vec![col("s")],
            vec![col("v")],
            vec![col("k"), col("j")],
            vec![col("j"), col("s")],
            vec![col("k") % lit(2)],
        ];
        choices.extend(of.has_exact_floats.then(|| vec![col("x")]));
        self.pick(&choices)
    }

    fn query(&mut self, depth: usize) -> Query {
        if !self.made.is_empty() && self.below(6) == 0 {
            return self.pick(&self.made.clone());
        }
        if depth == 0 {
            let at = self.below(self.inputs.len());
            let (plan, text) = (self.inputs[at].clone(), ["a", "b", "c"][at].to_owned());
            let input = Query { plan, text, is_ordered: true, has_exact_floats: true, is_aggregated: false };
            return input.then("", |plan| plan);
        }
        let input = self.query(depth - 1);
        let query = match self.below(20) {
            0..3 => self.row_wise(input),
            3 => self.union(input, depth),
            4..9 => self.join(input, depth),
            9..13 => self.aggregate(input),
            13 => self.distinct(input),
            14..16 => self.window(input),
            16 => self.whole(input),
            _ => self.text(input, depth),
        };
        self.made.push_mut(query).clone()
    }

    fn row_wise(&mut self, input: Query) -> Query {
        let explode = ExplodeOptions { empty_as_null: true, keep_nulls: true };
        match self.below(7) {
            0 => input.then("filter(v)", |plan| plan.filter((col("v") % lit(3)).neq(lit(0)))),
            1 => input.then("filter(k, s)", |plan| plan.filter(col("k").lt(lit(4)).or(col("s").is_null()))),
            2 => {
                input.then("swap(k, j)", |plan| plan.with_columns([col("j").alias("k"), col("k").alias("j")]))
            }
            3 => input
                .then("divide", |plan| plan.with_columns([col("x") / lit(49.0), col("v") + col("k")]))
                .inexact(),
            4 => input.then("explode", |plan| {
                plan.with_column(concat_list([col("k"), col("v")]).unwrap()).explode(cols(["k"]), explode)
            }),
            5 => input.then("unnest", |plan| {
                plan.select([as_struct(vec![col("k"), col("x")]).alias("both"), col("v")])
                    .unnest(cols(["both"]), None)
            }),
            _ => input.unordered().then("unpivot", |plan| {
                let (on, index) = (Some(cols(["v", "w"])), cols(["j", "x"]));
                let plan = plan.select([col("k").alias("w"), col("v"), col("j"), col("x")]);
                plan.unpivot(UnpivotArgsDSL {
                    on,
                    index,
                    variable_name: Some("s".into()),
                    value_name: Some("k".into()),
                })
            }),
        }
    }

    fn both(&mut self, left: Query, depth: usize) -> (Query, Query) {
        let depth = self.below(depth);
        let right = self.query(depth);
        let left = Query {
            is_ordered: left.is_ordered && right.is_ordered,
            has_exact_floats: left.has_exact_floats && right.has_exact_floats,
            ..left
        };
        (left, right)
    }

    fn union(&mut self, input: Query, depth: usize) -> Query {
        let (left, right) = self.both(input, depth);
        left.then(format!("union({})", right.text), |plan| {
            concat([plan, right.plan], UnionArgs::default()).unwrap()
        })
    }

    fn join(&mut self, input: Query, depth: usize) -> Query {
        use JoinType::*;
        let (left, right) = self.both(input, depth);
        let how = self.pick(&[Inner, Inner, Left, Left, Right, Full, Semi, Anti]);
        let (left_on, right_on) = match self.below(5) {
            // Keys of two widths.
            0 if how != Full => (vec![col("j")], vec![col("k")]),
            1 => (vec![col("k"), col("s")], vec![col("v"), col("s")]),
            2 => (vec![col("v") % lit(7), col("j")], vec![col("k"), col("j")]),
            _ => (vec![col("v")], vec![col("v")]),
        };
        let is_plain = left_on.iter().all(|key| matches!(key, Expr::Column(_)));
        let coalesce = self.pick(&[
            JoinCoalesce::JoinSpecific,
            JoinCoalesce::KeepColumns,
            JoinCoalesce::CoalesceColumns,
        ]);
        let coalesce = if is_plain { coalesce } else { JoinCoalesce::KeepColumns };
        let arguments = JoinArgs { nulls_equal: self.below(3) == 0, coalesce, ..JoinArgs::new(how) };
        let text = format!(
            "join({}, {left_on:?}, {}, {:?}, {})",
            arguments.how, arguments.nulls_equal, coalesce, right.text
        );
        let taken = self.pick(&[["k", "x"], ["j", "s"], ["v", "s"], ["x", "j"]]);
        left.unordered().then(text, |plan| {
            let mut joined = plan.join(right.plan, left_on, right_on, arguments);
            let present = joined.collect_schema().unwrap();
            let theirs = taken.into_iter().filter(|name| present.contains(&format!("{name}_right")));
            joined.with_columns(Vec::from_iter(theirs.map(|name| col(format!("{name}_right")).alias(name))))
        })
    }

    fn aggregate(&mut self, input: Query) -> Query {
        let keys = if self.below(6) == 0 { Vec::new() } else { self.keys(&input) };
        let (v, x) = (|| col("v"), || col("x"));
        let mut whole = vec![
            v().sum(),
            v().count(),
            len(),
            v().min(),
            v().max() - v().min(),
            col("j").sum(),
            v().n_unique(),
        ];
        whole.extend([v().filter(v().gt(lit(3))).sum(), v().gt(lit(3)).sum(), col("s").count()]);
        whole.extend([v().first(), v().last()].into_iter().filter(|_| input.is_ordered));
        let floats =
            [x().sum(), x().mean(), v().mean(), x().max(), x().min(), v().median(), x().sum() + v().sum()];
        let float = self.below(floats.len() + 3);
        let mut values = vec![self.pick(&whole).alias("v"), self.pick(&whole).alias("j"), col("s").max()];
        values.extend(floats.get(float).map(|value| value.clone().alias("x")));
        let name = |expression: &Expr| expression.clone().meta().output_name().unwrap();
        values.retain(|value| keys.iter().all(|key| name(key) != name(value)));
        let is_stable = self.below(4) == 0;
        let grouped = Query {
            is_ordered: keys.is_empty() || (input.is_ordered && is_stable),
            has_exact_floats: float >= floats.len() || (input.has_exact_floats && (3..6).contains(&float)),
            is_aggregated: true,
            ..input
        };
        grouped.then(format!("group({keys:?}, {values:?}, {is_stable})"), |plan| match is_stable {
            _ if keys.is_empty() => plan.select(values),
            true => plan.group_by_stable(keys).agg(values),
            false => plan.group_by(keys).agg(values),
        })
    }

    /// Sorts the rows if their order is not settled, and can be.
    fn in_order(&mut self, input: Query) -> Query {
        if !input.has_exact_floats || (input.is_ordered && self.below(4) > 0) {
            return input;
        }
        let is_descending = self.below(2) == 0;
        Query { is_ordered: true, ..input.then("sort", |plan| total_order(plan, is_descending)) }
    }

    fn distinct(&mut self, input: Query) -> Query {
        use UniqueKeepStrategy::{Any, First, Last, None as Neither};
        let (input, subset) = (self.in_order(input), self.pick(&[&["k"][..], &["j", "s"], &["v"]]));
        match self.pick(&[Any, First, Last, Neither]) {
            keep @ (First | Last) if input.is_ordered => input
                .then(format!("unique({subset:?}, {keep:?})"), |plan| {
                    plan.unique_stable(Some(cols(subset.to_vec())), keep)
                }),
            Neither => {
                input.unordered().then("lone", |plan| plan.unique(Some(cols(subset.to_vec())), Neither))
            }
            First if input.has_exact_floats => {
                input.unordered().then("unique", |plan| plan.unique(None, Any))
            }
            _ => input.unordered().then(format!("only({subset:?})"), |plan| {
                plan.select([cols(subset.to_vec()).as_expr()]).unique(None, Any)
            }),
        }
    }

    fn window(&mut self, input: Query) -> Query {
        let input = if self.below(2) == 0 { self.in_order(input) } else { input };
        let (keys, v) = (self.keys(&input), || col("v"));
        let dense = RankOptions { method: RankMethod::Dense, descending: false };
        let mut values =
            vec![v().sum(), len().alias("v"), v().rank(dense, None), v() - v().min(), col("x").sum()];
        if input.is_ordered {
            values.extend([v().shift(lit(1)), v().cum_sum(false), v().first(), col("x").shift(lit(1))]);
        }
        let at = self.below(values.len());
        let name = values[at].clone().meta().output_name().unwrap();
        let window = values.swap_remove(at).over(keys).unwrap();
        match at {
            0 | 1 if self.below(2) == 0 => {
                input.then(format!("filter({window})"), |plan| plan.filter(window.gt(lit(2))))
            }
            4 => input.inexact().then(window.clone(), |plan| plan.with_column(window.alias(name))),
            _ => input.then(window.clone(), |plan| plan.with_column(window.alias(name))),
        }
    }

    fn whole(&mut self, input: Query) -> Query {
        let (offset, count) = (self.pick(&[0, 0, 2]), self.pick(&[1, 3, 8]));
        let stable = SortMultipleOptions::new().with_maintain_order(true);
        match self.below(3) {
            0 if input.is_aggregated => {
                input.then("share", |plan| plan.with_column(col("v").sum() - col("v")))
            }
            1 if input.is_ordered => {
                input.then(format!("first({count})"), |plan| plan.sort(["k"], stable).limit(count))
            }
            _ if input.has_exact_floats => Query { is_ordered: true, ..input }
                .then(format!("top({offset}, {count})"), |plan| total_order(plan, true).slice(offset, count)),
            _ => input,
        }
    }

    /// SQL, and column scripts.
    fn text(&mut self, input: Query, depth: usize) -> Query {
        let (left, right) = self.both(input, depth);
        let query = self.pick(&[
            "SELECT * FROM l WHERE EXISTS (SELECT 1 FROM r WHERE r.k = l.k AND r.v <> l.v)",
            "SELECT * FROM l WHERE v NOT IN (SELECT k FROM r WHERE j = 1)",
            "SELECT * FROM l WHERE v > (SELECT min(v) + 2 FROM r)",
            "SELECT k, j, s, x, (SELECT count(*) FROM r WHERE r.k = l.k) AS v FROM l",
            "SELECT l.k, r.j, l.s, r.v, l.x FROM l LEFT JOIN r ON l.v = r.v AND l.j < r.j",
            "SELECT k, count(DISTINCT j) AS j, max(s) AS s, sum(v) AS v FROM l GROUP BY k HAVING count(*) > 1",
            "SELECT k, j, s, x, sum(v) OVER (PARTITION BY k ORDER BY j) + rank() OVER (PARTITION BY s ORDER BY v) AS v FROM l",
            "SELECT k, s FROM l EXCEPT SELECT k, s FROM r",
            "SELECT DISTINCT k, j FROM l",
            "",
        ]);
        if query.is_empty() {
            let script = SchemaTransform::new()
                .add_or_replace("v", "dense_rank() over (partition by k order by v) + j");
            return left.then("script", |plan| script.apply(plan).unwrap());
        }
        let ctx = self.ctx;
        left.unordered().then(format!("sql({query}, {})", right.text), |plan| {
            ctx.sql(query, [("l", plan), ("r", right.plan)]).unwrap()
        })
    }
}
