//! Sums, counts, means and extremes, kept up to date from a stored tally for each group.
//!
//! What was added is merged in, and what was removed is taken out. A group for which that could be wrong is computed
//! again from its rows: one that lost its extreme, or whose sum of floats has lost most of what it ever held.

use polars::chunked_array::cast::CastOptions;
use polars::prelude::*;

use super::bags::Bag;
use super::keys::KeySet;
use super::lookup::Moment;
use super::{Maintainer, RowChange};
use crate::engine::{self, column};
use crate::error::{Result, bail};
use crate::plan::{ColumnName, NodeId, Total, TotalKind, Totals, has_floats};

const ROWS: &str = "\0lakeform rows";
const IS_REMOVED: &str = "\0lakeform is removed";
const IS_IN_DOUBT: &str = "\0lakeform is in doubt";

/// A sum of floats errs in proportion to all that was ever in it. This keeps that near what a full run's does.
const MAX_TURNOVER: f64 = 1000.0;
/// A sum under this share of all that was ever in it may be exactly zero.
const NOISE: f64 = 1e-9;

/// The columns that are stored for each group, and what follows from them.
pub(super) struct Tally<'t> {
    totals: &'t Totals,
    accumulators: Vec<Accumulator>,
    results: Vec<Expr>,
    /// Over a merged tally, in which each extreme has the removed rows' own beside it.
    doubts: Vec<Expr>,
}

struct Accumulator {
    name: ColumnName,
    of_rows: Expr,
    merge: Merge,
}

#[derive(Clone, Copy)]
enum Merge {
    /// What is removed is subtracted.
    Net,
    /// What is removed is added too.
    Gross,
    Extreme(fn(Expr) -> Expr),
}

impl<'t> Tally<'t> {
    pub fn new(totals: &'t Totals, input: &Schema, output: &Schema) -> Result<Self> {
        let mut tally = Self {
            totals,
            accumulators: Vec::new(),
            results: engine::columns(&totals.keys),
            doubts: Vec::new(),
        };
        _ = tally.keep(ROWS, len().cast(DataType::Int64), Merge::Net);
        // The two zeros are one key, and the rows that have the stored one may have gone.
        for key in &totals.keys {
            match input.try_get(key)? {
                dtype if dtype.is_float() => tally.doubts.push(column(key).eq(lit(0.0))),
                dtype if has_floats(dtype) => tally.doubts.push(lit(true)),
                _ => {}
            }
        }
        for total in totals.totals.iter().filter(|total| output.contains(&total.name)) {
            let result = tally.add(total, input, output.try_get(&total.name)?)?;
            tally.results.push(result.alias(total.name.clone()));
        }
        Ok(tally)
    }

    fn keep(&mut self, name: &str, of_rows: Expr, merge: Merge) -> Expr {
        self.accumulators.push(Accumulator { name: name.into(), of_rows, merge });
        column(name)
    }

    /// Returns its result, of the type `result`.
    fn add(&mut self, Total { name, kind }: &Total, input: &Schema, result: &DataType) -> Result<Expr> {
        use DataType::{Float64, Int64, Int128, UInt64};
        let Some(read) = kind.input() else {
            return Ok(column(ROWS).strict_cast(result.clone()));
        };
        let (values, dtype, result) = (column(read), input.try_get(read)?, result.clone());
        Ok(match kind {
            TotalKind::Rows | TotalKind::Count(_) => {
                self.keep(name, values.count().cast(Int64), Merge::Net).strict_cast(result)
            }
            TotalKind::Sum(_) if dtype.is_float() => self.float_sum(name, values).cast(result),
            TotalKind::Sum(_) if dtype.is_decimal() => {
                self.keep(name, values.sum(), Merge::Net).strict_cast(result)
            }
            // Polars' own sum wraps around, and so does this.
            TotalKind::Sum(_) => {
                let wide = if matches!(dtype, UInt64 | Int128) { Int128 } else { Int64 };
                self.keep(name, values.cast(wide).sum(), Merge::Net)
                    .cast_with_options(result, CastOptions::Overflowing)
            }
            TotalKind::Mean(_) => {
                let count =
                    self.keep(&format!("{name} count"), values.clone().count().cast(Int64), Merge::Net);
                let mean = self.float_sum(name, values) / count.clone().cast(Float64);
                when(count.gt(lit(0))).then(mean).otherwise(lit(NULL)).cast(result)
            }
            TotalKind::Min(_) | TotalKind::Max(_) => {
                let pick = if matches!(kind, TotalKind::Min(_)) { Expr::min } else { Expr::max };
                self.doubts.push(column(&of_removed(name)).eq(column(name)));
                self.keep(name, pick(values), Merge::Extreme(pick))
            }
        })
    }

    /// A removed 1e20 has erased its small neighbours, and a removed NaN stays.
    fn float_sum(&mut self, name: &str, values: Expr) -> Expr {
        let values = values.cast(DataType::Float64);
        let live = self.keep(&format!("{name} live"), values.clone().abs().sum(), Merge::Net);
        let ever = self.keep(&format!("{name} ever"), values.clone().abs().sum(), Merge::Gross);
        let sum = self.keep(name, values.sum(), Merge::Net);
        let is_sound = ever.clone().is_finite().and(ever.clone().lt_eq(live * lit(MAX_TURNOVER)));
        self.doubts.push(is_sound.not().or(sum.clone().abs().lt(ever * lit(NOISE))));
        sum
    }

    pub fn of_rows(&self, rows: LazyFrame) -> LazyFrame {
        let values = self.accumulators.iter().map(|one| one.of_rows.clone().alias(one.name.clone()));
        self.only_stored(self.totals.group(rows, values.collect()))
    }

    pub fn results(&self, tallies: LazyFrame) -> LazyFrame {
        tallies.select(&self.results)
    }

    fn only_stored(&self, tallies: LazyFrame) -> LazyFrame {
        let names = self.totals.keys.iter().chain(self.accumulators.iter().map(|one| &one.name));
        tallies.select(engine::columns(&Vec::from_iter(names)))
    }

    /// One tally for each group, from several that say whether they are of removed rows.
    fn merged(&self, tallies: LazyFrame) -> LazyFrame {
        let (mut prepared, mut merged) = (Vec::new(), vec![column(IS_REMOVED).max()]);
        let by_side = |removed: Expr, other: Expr| when(column(IS_REMOVED)).then(removed).otherwise(other);
        for Accumulator { name, merge, .. } in &self.accumulators {
            let own = column(name);
            let removed = column(&of_removed(name));
            let values = match merge {
                Merge::Gross => {
                    merged.push(own.sum());
                    continue;
                }
                Merge::Net => vec![own.clone().sum() - removed.sum()],
                Merge::Extreme(pick) => vec![pick(own.clone()), pick(removed)],
            };
            merged.extend(values);
            prepared.push(by_side(lit(NULL), own.clone()).alias(name.clone()));
            prepared.push(by_side(own, lit(NULL)).alias(of_removed(name)));
        }
        let doubt =
            self.doubts.iter().fold(lit(false), |any, doubt| any.or(doubt.clone().fill_null(lit(false))));
        self.totals
            .group(tallies.with_columns(prepared), merged)
            .with_column(column(IS_REMOVED).and(doubt).alias(IS_IN_DOUBT))
    }
}

fn of_removed(name: &str) -> String {
    format!("{name} removed")
}

impl<'a> Maintainer<'a> {
    pub(super) fn tally(&self, id: NodeId, totals: &'a Totals) -> Result<Tally<'a>> {
        let node = &self.tree[id];
        Tally::new(totals, &self.tree[node.inputs[0]].schema, &node.schema)
    }

    pub(super) fn change_of_totals(&mut self, id: NodeId, totals: &'a Totals) -> Result<RowChange> {
        let (node, tally) = (&self.tree[id], self.tally(id, totals)?);
        let below =
            self.change(node.inputs[0])?.map(|rows| Ok(tally.of_rows(rows)))?.gathered(self.scratch)?;
        let Some(keys) = KeySet::of_change(&below, &totals.keys)? else {
            return Ok(RowChange::default());
        };
        let old = engine::collect(self.old_state(id, &keys)?)?;
        let sides = [
            (Some(old.clone().lazy()), false),
            (below.added.map(|bag| bag.rows), false),
            (below.removed.map(|bag| bag.rows), true),
        ];
        let marked = |(rows, is_removed): (Option<LazyFrame>, bool)| {
            Some(rows?.with_column(lit(is_removed).alias(IS_REMOVED)))
        };
        let merged = engine::collect(
            tally.merged(concat(Vec::from_iter(sides.into_iter().filter_map(marked)), UnionArgs::default())?),
        )?;
        if merged.column(ROWS)?.i64()?.min().is_some_and(|rows| rows < 0) {
            bail!(NeedsFullRefresh, "a group would lose rows that it did not have");
        }
        let stays = merged.column(ROWS)?.i64()?.gt(if totals.keys.is_empty() { -1 } else { 0 });
        let is_in_doubt = merged.column(IS_IN_DOUBT)?.bool()?.clone();
        let (sure, doubted) =
            (merged.filter(&(&stays & &!&is_in_doubt))?, merged.filter(&(&stays & &is_in_doubt))?);

        let mut new = engine::collect(tally.only_stored(sure.lazy()))?;
        if doubted.height() > 0
            && let Some(doubted) = KeySet::of(&Bag::lazy(doubted.lazy()), &totals.keys)?
        {
            new.vstack_mut_owned(engine::collect(tally.of_rows(self.rows(
                node.inputs[0],
                Moment::New,
                &doubted,
            )?))?)?;
        }
        self.restate(id, &keys, Some(new.clone().lazy()))?;
        RowChange::of(old.lazy(), new.lazy()).map(|tallies| Ok(node.narrow(tally.results(tallies))))
    }
}
