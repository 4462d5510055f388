//! Window functions. They see whole columns, so a plan that has one holds those columns in memory.

use std::ops::Range;

use arrow_buffer::i256;
use lakeform_syntax::spark::{Bound, Frame, Window};
use polars::prelude::*;

use crate::error::{Result, error, through_polars};
use crate::reshape::spark::decimal::{self, MAX_PRECISION, Rounding};
use crate::reshape::spark::kinds::{Kind, Values, double, int, long};
use crate::reshape::spark::shapes::{Comparable, full, pick, sort_keys, take};
use crate::reshape::spark::typed::fresh_name;
use crate::reshape::spark::{Typed, coerce};

pub fn window(window: &Window, mut children: Vec<Typed>) -> Result<Typed> {
    let (mut window, keys) = (window.clone(), children.split_off(window.arguments));
    let name = window.function.clone();
    let is_aggregate = matches!(name.as_str(), "sum" | "avg" | "mean" | "min" | "max" | "count");
    if !is_aggregate && (window.order.is_empty() || window.frame.is_some()) {
        fail!("`{name}` needs ORDER BY in its window, and takes no frame");
    }
    if window.ignores_nulls && !matches!(name.as_str(), "lag" | "lead") {
        fail!("`{name}` does not take IGNORE NULLS");
    }
    if let Some(Frame { is_range: true, start, end }) = window.frame {
        let is_countable = window.order.len() == 1
            && keys.last().is_some_and(|key| key.dtype.is_numeric() || key.dtype.is_date());
        if window.order.is_empty() && (start, end) != (Bound::First, Bound::Last)
            || ([start, end].iter().any(|bound| matches!(bound, Bound::Offset(by) if *by != 0))
                && !is_countable)
        {
            fail!("a RANGE frame needs ORDER BY, and one with an offset needs it on a single number or date");
        }
    }
    let mut offset = 0;
    let dtype = match name.as_str() {
        "count" => DataType::Int64,
        "min" | "max" => children[0].dtype.clone(),
        "sum" | "avg" | "mean" => {
            children[0] = coerce::numeric(children[0].clone())?;
            match (children[0].dtype.clone(), name == "sum") {
                (DataType::Decimal(precision, scale), true) => {
                    DataType::Decimal((precision + 10).min(MAX_PRECISION), scale)
                }
                (DataType::Decimal(precision, scale), false) => {
                    DataType::Decimal((precision + 4).min(MAX_PRECISION), (scale + 4).min(MAX_PRECISION))
                }
                (whole, true) if whole.is_integer() => DataType::Int64,
                _ => DataType::Float64,
            }
        }
        "lag" | "lead" => {
            let rows = children
                .get(1)
                .map_or(Ok(Some(1)), |rows| rows.constant::<int, _>("the offset", i64::from))?;
            offset = rows.ok_or_else(|| error!(InvalidData, "the offset cannot be null"))?
                * if name == "lag" { -1 } else { 1 };
            let dtype = children[0].dtype.clone();
            children = vec![
                children[0].clone(),
                children.get(2).map_or_else(
                    || Ok(Typed::null(&dtype)),
                    |default| coerce::implicitly(default.clone(), &dtype),
                )?,
            ];
            dtype
        }
        _ => DataType::Int32,
    };
    window.arguments = children.len();
    // The first input gives the number of rows, even if all the others are constants.
    let inputs =
        children.into_iter().chain(keys).map(|child| child.into_expr(format!("the window of `{name}`")));
    let inputs: Vec<Expr> = [int_range(lit(0), len(), 1, IDX_DTYPE)].into_iter().chain(inputs).collect();
    let (plan, field) = (Plan { window, offset, dtype: dtype.clone() }, dtype.clone());
    let compute = move |columns: &mut [Column]| {
        let rows = columns[0].len();
        let inputs: Vec<Series> =
            columns[1..].iter().map(|column| full(column.as_materialized_series(), rows)).collect();
        Ok(plan
            .compute(&inputs, rows)
            .map_err(through_polars)?
            .with_name(columns[0].name().clone())
            .into_column())
    };
    let expr = apply_multiple(
        compute,
        inputs,
        move |_, fields| Ok(Field::new(fields[0].name().clone(), field.clone())),
        false,
    );
    Ok(Typed::input(dtype, fresh_name(), expr))
}

struct Plan {
    window: Window,
    /// For `lag` and `lead`.
    offset: i64,
    dtype: DataType,
}

/// Where a row stands once all are sorted.
struct Standing {
    partition: Range<usize>,
    /// The rows that the order does not tell from it.
    peers: Range<usize>,
    dense_rank: i32,
}

impl Plan {
    fn compute(&self, inputs: &[Series], rows: usize) -> Result<Series> {
        let (arguments, keys) = inputs.split_at(self.window.arguments);
        let (order, standings) = self.sort(keys, rows)?;
        let sorted = |column: &Series| take(column, order.iter().copied().map(Some));
        let arguments: Vec<Series> = arguments.iter().map(sorted).collect::<Result<_>>()?;
        let ranks = |rank: fn(usize, &Standing) -> usize| {
            int::build(
                standings.iter().enumerate().map(|(at, standing)| Some(rank(at, standing) as i32)).collect(),
            )
        };
        let results = match self.window.function.as_str() {
            _ if rows == 0 => Series::new_empty(PlSmallStr::EMPTY, &self.dtype),
            "row_number" => ranks(|at, standing| at - standing.partition.start + 1)?,
            "rank" => ranks(|_, standing| standing.peers.start - standing.partition.start + 1)?,
            "dense_rank" => ranks(|_, standing| standing.dense_rank as usize)?,
            "lag" | "lead" => self.neighbours(&arguments, &standings)?,
            _ => {
                self.aggregate(&arguments, &self.frames(keys.last().map(sorted).transpose()?, &standings)?)?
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

    fn frames(&self, last_key: Option<Series>, standings: &[Standing]) -> Result<Vec<Range<usize>>> {
        // With no frame given, an ordered window runs up to the row's last peer.
        let frame =
            self.window.frame.unwrap_or(Frame { is_range: true, start: Bound::First, end: Bound::Offset(0) });
        let has_offset = frame.is_range
            && [frame.start, frame.end].iter().any(|bound| matches!(bound, Bound::Offset(by) if *by != 0));
        let distances = last_key
            .filter(|_| has_offset)
            .map(|key| Distances::of(&key, self.window.order[0].is_descending))
            .transpose()?;
        let edge = |at: usize, Standing { partition, peers, .. }: &Standing, bound, is_end: bool| match (
            bound, &distances,
        ) {
            (Bound::First, _) => partition.start,
            (Bound::Last, _) => partition.end,
            (Bound::Offset(rows), _) if !frame.is_range => (at as i64 + i64::from(rows) + i64::from(is_end))
                .clamp(partition.start as i64, partition.end as i64)
                as usize,
            (Bound::Offset(offset), Some(distances)) if distances.is_known(at) => {
                distances.edge(at, partition, offset, is_end, self.window.order[0].has_nulls_last)
            }
            (Bound::Offset(_), _) => {
                if is_end {
                    peers.end
                } else {
                    peers.start
                }
            }
        };
        let frames = standings.iter().enumerate().map(|(at, standing)| {
            (edge(at, standing, frame.start, false), edge(at, standing, frame.end, true))
        });
        Ok(frames.map(|(start, end)| start..end.max(start)).collect())
    }

    fn aggregate(&self, arguments: &[Series], frames: &[Range<usize>]) -> Result<Series> {
        let (name, values) = (self.window.function.as_str(), &arguments[0]);
        let is_counted = arguments
            .iter()
            .map(|argument| argument.is_not_null())
            .reduce(|all, next| all & next)
            .unwrap_or_default();
        let is_counted: Vec<bool> = is_counted.iter().map(|is_counted| is_counted == Some(true)).collect();
        let counts = folded(frames, 0i64, |count, at| count + i64::from(is_counted[at]));
        if name == "count" {
            return long::build(counts.into_iter().map(Some).collect());
        }
        if name == "min" || name == "max" {
            let keys = Comparable::of(values)?;
            let keys = keys.values().0;
            let is_better = |at: usize, best: usize| {
                if name == "min" { keys[at] < keys[best] } else { keys[at] > keys[best] }
            };
            let best = folded(frames, None, |best: Option<usize>, at| {
                if keys[at].is_some() && best.is_none_or(|best| is_better(at, best)) {
                    Some(at)
                } else {
                    best
                }
            });
            return take(values, best.into_iter());
        }
        let divisors =
            counts.into_iter().map(|count| (count > 0).then_some(if name == "sum" { 1 } else { count }));
        if self.dtype.is_float() {
            let values = values.cast(&DataType::Float64)?;
            let values = double::read(&values)?.0;
            let sums = folded(frames, 0.0, |sum, at| sum + values[at].unwrap_or(0.0));
            return double::build(
                sums.into_iter().zip(divisors).map(|(sum, divisor)| Some(sum / divisor? as f64)).collect(),
            );
        }
        let (numbers, more_places) =
            (decimal::read(values)?.0, decimal::digits(&self.dtype).1 - decimal::digits(values.dtype()).1);
        let sums = folded(frames, i256::ZERO, |sum, at| sum + i256::from_i128(numbers[at].unwrap_or(0)));
        let finish = |sum, divisor: i64| {
            let result = decimal::shift(sum, more_places as i64, Rounding::HalfUp)
                .and_then(|sum| decimal::divide(sum, divisor.into(), Rounding::HalfUp));
            result
                .and_then(|result| decimal::fit(result, &self.dtype))
                .ok_or_else(|| error!(InvalidData, "`{name}` overflows {}", coerce::name(&self.dtype)))
        };
        let results = sums
            .into_iter()
            .zip(divisors)
            .map(|(sum, divisor)| divisor.map(|divisor| finish(sum, divisor)).transpose());
        decimal::build(results.collect::<Result<_>>()?, &self.dtype)
    }
}

/// Folds each frame. One that only extends the frame before it goes on from that one's result.
fn folded<T: Copy>(frames: &[Range<usize>], empty: T, add: impl Fn(T, usize) -> T) -> Vec<T> {
    let (mut done, mut result) = (0..0, empty);
    let fold = |frame: &Range<usize>| {
        if frame.start != done.start || frame.end < done.end {
            (done, result) = (frame.start..frame.start, empty);
        }
        result = (done.end..frame.end).fold(result, &add);
        done.end = frame.end;
        result
    };
    frames.iter().map(fold).collect()
}

/// A sort key as numbers that ascend, for the offsets of a `RANGE` frame.
enum Distances {
    /// With what one counts as.
    Exact(Vec<Option<i128>>, i128),
    Inexact(Vec<Option<f64>>),
}

impl Distances {
    fn of(key: &Series, is_descending: bool) -> Result<Self> {
        if key.dtype().is_float() {
            let values = double::read(&key.cast(&DataType::Float64)?)?.0;
            if values.iter().flatten().any(|value| value.is_nan()) {
                fail!("a RANGE frame with an offset is not supported over NaN; filter those rows out");
            }
            return Ok(Self::Inexact(
                values
                    .into_iter()
                    .map(|value| value.map(|value| if is_descending { -value } else { value }))
                    .collect(),
            ));
        }
        let values = decimal::read(key)?
            .0
            .into_iter()
            .map(|value| value.map(|value| if is_descending { -value } else { value }));
        Ok(Self::Exact(values.collect(), 10i128.pow(decimal::digits(key.dtype()).1 as u32)))
    }

    fn is_known(&self, at: usize) -> bool {
        match self {
            Self::Exact(values, _) => values[at].is_some(),
            Self::Inexact(values) => values[at].is_some(),
        }
    }

    fn edge(
        &self,
        at: usize,
        partition: &Range<usize>,
        offset: i32,
        is_end: bool,
        has_nulls_last: bool,
    ) -> usize {
        fn search<T: PartialOrd + Copy>(
            values: &[Option<T>],
            limit: Option<T>,
            is_end: bool,
            has_nulls_last: bool,
        ) -> usize {
            values.partition_point(|value| {
                if value.is_none() { !has_nulls_last } else { *value < limit || (is_end && *value == limit) }
            })
        }
        partition.start
            + match self {
                Self::Exact(values, one) => search(
                    &values[partition.clone()],
                    values[at].map(|own| own.saturating_add(one.saturating_mul(offset.into()))),
                    is_end,
                    has_nulls_last,
                ),
                Self::Inexact(values) => search(
                    &values[partition.clone()],
                    values[at].map(|own| own + f64::from(offset)),
                    is_end,
                    has_nulls_last,
                ),
            }
    }
}
