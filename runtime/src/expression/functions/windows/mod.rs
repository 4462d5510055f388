//! Window functions. They see whole columns, so a plan that has one holds those columns in memory.

mod aggregates;
mod frames;
mod spark;

use std::ops::Range;

use lakeform_syntax::spark::Window;
use polars::prelude::*;

pub use self::spark::window;
use crate::error::{Result, through_polars};
use crate::expression::Dialect;
use crate::expression::kinds::{Kind, Values, double, long};
use crate::expression::shapes::{full, pick, sort_keys, take};

#[derive(Clone)]
pub struct WindowPlan {
    pub window: Window,
    /// The rows ahead for `lag` and `lead`, the place for `nth_value`, and the buckets for `ntile`.
    pub offset: i64,
    pub offsets: FrameOffsets,
    pub dtype: DataType,
    pub dialect: &'static Dialect,
}

/// What the offsets of a frame count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FrameOffsets {
    /// Rows, or in a `RANGE` the sort key's units.
    AsWritten,
    /// Groups of peers.
    Groups,
    /// Nothing: three inputs follow the sort key, with its value and those at the frame's two ends.
    Computed,
}

/// Where a row stands once all are sorted.
struct Standing {
    partition: Range<usize>,
    /// The rows that the order does not tell from it.
    peers: Range<usize>,
    dense_rank: usize,
}

impl WindowPlan {
    /// `inputs` are the arguments, the partition keys and the sort keys.
    pub fn into_expr(self, inputs: impl IntoIterator<Item = Expr>) -> Expr {
        let partitions = self.window.arguments..self.window.arguments + self.window.partitions;
        let marked = |(at, input)| {
            if partitions.contains(&at) { crate::plan::as_partition_key(input, at) } else { input }
        };
        let inputs = inputs.into_iter().enumerate().map(marked);
        // The first input gives the number of rows, even if all the others are constants.
        let inputs: Vec<Expr> = [int_range(lit(0), len(), 1, IDX_DTYPE)].into_iter().chain(inputs).collect();
        let dtype = self.dtype.clone();
        let compute = move |columns: &mut [Column]| {
            let rows = columns[0].len();
            let inputs: Vec<Series> =
                columns[1..].iter().map(|column| full(column.as_materialized_series(), rows)).collect();
            let results = self.compute(&inputs, rows).map_err(through_polars)?;
            Ok(results.with_name(columns[0].name().clone()).into_column())
        };
        apply_multiple(
            compute,
            inputs,
            move |_, fields| Ok(Field::new(fields[0].name().clone(), dtype.clone())),
            false,
        )
    }

    fn compute(&self, inputs: &[Series], rows: usize) -> Result<Series> {
        let (arguments, keys) = inputs.split_at(self.window.arguments);
        let (order, standings) =
            self.sort(&keys[..self.window.partitions + self.window.order.len()], rows)?;
        let sorted = |columns: &[Series]| -> Result<Vec<Series>> {
            columns.iter().map(|column| take(column, order.iter().copied().map(Some))).collect()
        };
        let ranks = |rank: &dyn Fn(usize, &Standing) -> usize| -> Result<Series> {
            let ranks = standings.iter().enumerate().map(|(at, standing)| Some(rank(at, standing) as i64));
            Ok(long::build(ranks.collect())?.strict_cast(&self.dtype)?)
        };
        let shares = |share: fn(&Standing) -> (usize, usize)| {
            let divided = |(part, whole): (usize, usize)| Some(part as f64 / whole.max(1) as f64);
            double::build(standings.iter().map(share).map(divided).collect())
        };
        let results = match self.window.function.as_str() {
            _ if rows == 0 => Series::new_empty(PlSmallStr::EMPTY, &self.dtype),
            "row_number" => ranks(&|at, standing| at - standing.partition.start + 1)?,
            "rank" => ranks(&|_, standing| standing.peers.start - standing.partition.start + 1)?,
            "dense_rank" => ranks(&|_, standing| standing.dense_rank)?,
            "ntile" => ranks(&|at, Standing { partition, .. }| {
                bucket(at - partition.start, partition.len(), self.offset as usize)
            })?,
            "percent_rank" => shares(|own| (own.peers.start - own.partition.start, own.partition.len() - 1))?,
            "cume_dist" => shares(|own| (own.peers.end - own.partition.start, own.partition.len()))?,
            "lag" | "lead" => self.neighbours(&sorted(arguments)?, &standings)?,
            _ => {
                let frames = self.frames(&sorted(&keys[self.window.partitions..])?, &standings)?;
                self.aggregate(&sorted(arguments)?, &frames)?
            }
        };
        let mut back = vec![None; rows];
        order.iter().enumerate().for_each(|(at, &row)| back[row] = Some(at));
        take(&results, back.into_iter())
    }

    fn sort(&self, keys: &[Series], rows: usize) -> Result<(Vec<usize>, Vec<Standing>)> {
        let (partitions, sort) = keys.split_at(self.window.partitions);
        let (descending, nulls_last): (Vec<bool>, Vec<bool>) =
            self.window.order.iter().map(|key| (key.is_descending, key.has_nulls_last)).unzip();
        let encode = |columns: &[Series], descending: &[bool], nulls_last: &[bool]| {
            (!columns.is_empty()).then(|| sort_keys(columns, descending, nulls_last)).transpose()
        };
        let encoded = [
            encode(partitions, &vec![false; partitions.len()], &vec![false; partitions.len()])?,
            encode(sort, &descending, &nulls_last)?,
        ];
        let [partitions, sort] = encoded
            .each_ref()
            .map(|keys| Values(keys.as_ref().map_or(vec![None], |keys| keys.iter().collect())));
        let mut order: Vec<usize> = (0..rows).collect();
        order.sort_by_key(|&row| (partitions.at(row), sort.at(row)));

        let mut standings = Vec::with_capacity(rows);
        for partition in order.chunk_by(|&a, &b| partitions.at(a) == partitions.at(b)) {
            let whole = standings.len()..standings.len() + partition.len();
            for (dense_rank, peers) in (1..).zip(partition.chunk_by(|&a, &b| sort.at(a) == sort.at(b))) {
                let stretch = standings.len()..standings.len() + peers.len();
                standings.extend(peers.iter().map(|_| Standing {
                    partition: whole.clone(),
                    peers: stretch.clone(),
                    dense_rank,
                }));
            }
        }
        Ok((order, standings))
    }

    /// The value some rows away, or the default if there is no such row.
    fn neighbours(&self, arguments: &[Series], standings: &[Standing]) -> Result<Series> {
        let counts = arguments[0].is_not_null();
        let counted: Vec<usize> = counts
            .iter()
            .enumerate()
            .filter(|(_, is_there)| !self.window.ignores_nulls || *is_there == Some(true))
            .map(|(at, _)| at)
            .collect();
        let choose = |(at, standing): (usize, &Standing)| {
            let place = match self.offset {
                0 => Some(at),
                1.. => counted
                    .get(counted.partition_point(|&other| other <= at) + self.offset as usize - 1)
                    .copied(),
                _ => counted
                    .partition_point(|&other| other < at)
                    .checked_sub(self.offset.unsigned_abs() as usize)
                    .map(|place| counted[place]),
            };
            Some(place.filter(|place| standing.partition.contains(place)).map_or((1, at), |place| (0, place)))
        };
        pick(arguments, standings.iter().enumerate().map(choose))
    }
}

/// The earlier buckets take the rows that are left over.
fn bucket(row: usize, rows: usize, buckets: usize) -> usize {
    let (size, larger) = (rows / buckets, rows % buckets);
    1 + match row.checked_sub(larger * (size + 1)) {
        None => row / (size + 1),
        Some(past_larger) => larger + past_larger / size,
    }
}
