//! What a window function makes of the rows of each frame.

use std::ops::Range;

use arrow_buffer::i256;
use polars::prelude::*;

use super::WindowPlan;
use crate::error::{Result, error};
use crate::expression::coerce;
use crate::expression::decimal::{self, Rounding};
use crate::expression::kinds::{Kind, double, long};
use crate::expression::shapes::{Comparable, Lists, take};

/// In all frames together. A running frame has as many as the square of its partition.
const MAX_LISTED_VALUES: usize = 10_000_000;

/// A count, a mean, and the sum of squared distances from it.
type Spread = (f64, f64, f64);

impl WindowPlan {
    pub(super) fn aggregate(&self, arguments: &[Series], frames: &[Range<usize>]) -> Result<Series> {
        let (name, values) = (self.window.function.as_str(), &arguments[0]);
        let is_counted = arguments
            .iter()
            .map(|argument| argument.is_not_null())
            .reduce(|all, next| all & next)
            .unwrap_or_default();
        let is_counted: Vec<bool> = is_counted.iter().map(|is_counted| is_counted == Some(true)).collect();
        let counts = || {
            let mut before = vec![0];
            is_counted.iter().for_each(|&is| before.push(before[before.len() - 1] + i64::from(is)));
            frames.iter().map(move |frame| before[frame.end] - before[frame.start])
        };
        match name {
            "count" => long::build(counts().map(Some).collect()),
            "first_value" | "last_value" | "nth_value" => {
                let places: Vec<usize> =
                    (0..values.len()).filter(|&at| is_counted[at] || !self.window.ignores_nulls).collect();
                let choose = |frame: &Range<usize>| {
                    let [start, end] =
                        [frame.start, frame.end].map(|edge| places.partition_point(|&at| at < edge));
                    match name {
                        "first_value" => places[start..end].first(),
                        "last_value" => places[start..end].last(),
                        _ => places[start..end].get(self.offset as usize - 1),
                    }
                };
                take(values, frames.iter().map(|frame| choose(frame).copied()))
            }
            "min" | "max" => {
                let keys = Comparable::of(values)?;
                let keys = keys.values().0;
                let better = |best: Option<usize>, next: Option<usize>| match best.zip(next) {
                    Some((a, b)) if (if name == "min" { keys[b] < keys[a] } else { keys[b] > keys[a] }) => {
                        next
                    }
                    _ => best.or(next),
                };
                take(values, self.folded(frames, None, |at| keys[at].map(|_| at), better).into_iter())
            }
            "var_samp" | "var_pop" => {
                let (numbers, lost) = (double::read(values)?.0, f64::from(u8::from(name == "var_samp")));
                let alone =
                    |at: usize| numbers[at].map_or(Spread::default(), |number| (1.0, number, number * 0.0));
                let spreads = self.folded(frames, Spread::default(), alone, pooled).into_iter();
                double::build(
                    spreads
                        .map(|(count, _, squares)| (count > lost).then(|| squares / (count - lost)))
                        .collect(),
                )
            }
            "list" => {
                if frames.iter().map(Range::len).sum::<usize>() > MAX_LISTED_VALUES {
                    fail!(
                        "this function would hold over {MAX_LISTED_VALUES} values of its frames; make them narrower"
                    );
                }
                Lists::build(values, frames.iter().map(|frame| Some(frame.clone().map(Some).collect())))
            }
            _ => self.total(
                values,
                frames,
                counts().map(|count| (count > 0).then_some(if name == "sum" { 1 } else { count })),
            ),
        }
    }

    fn total(
        &self,
        values: &Series,
        frames: &[Range<usize>],
        divisors: impl Iterator<Item = Option<i64>>,
    ) -> Result<Series> {
        if self.dtype.is_float() {
            let values = values.cast(&DataType::Float64)?;
            let values = double::read(&values)?.0;
            let sums = self.folded(frames, 0.0, |at| values[at].unwrap_or(0.0), |a, b| a + b);
            return double::build(
                sums.into_iter().zip(divisors).map(|(sum, divisor)| Some(sum / divisor? as f64)).collect(),
            );
        }
        let more_places = decimal::digits(&self.dtype).1 - decimal::digits(values.dtype()).1;
        let mut before = vec![i256::ZERO];
        for number in decimal::read(values)?.0 {
            before.push(before[before.len() - 1] + i256::from_i128(number.unwrap_or(0)));
        }
        let finish = |frame: &Range<usize>, divisor: i64| {
            decimal::shift(before[frame.end] - before[frame.start], more_places as i64, Rounding::HalfUp)
                .and_then(|sum| decimal::divide(sum, divisor.into(), Rounding::HalfUp))
                .and_then(|result| decimal::fit(result, &self.dtype))
                .ok_or_else(|| {
                    error!(InvalidData, "`{}` overflows {}", self.window.function, coerce::name(&self.dtype))
                })
        };
        let results = frames
            .iter()
            .zip(divisors)
            .map(|(frame, divisor)| divisor.map(|divisor| finish(frame, divisor)).transpose());
        decimal::build(results.collect::<Result<_>>()?, &self.dtype)
    }

    /// Folds each frame in two parts that later frames use again: `older` has the fold from each row up to
    /// `middle`, and `newer` the fold from there up to `done`.
    fn folded<T: Copy>(
        &self,
        frames: &[Range<usize>],
        empty: T,
        value: impl Fn(usize) -> T,
        merge: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let (mut older, mut middle, mut newer, mut done) = (vec![empty], 0usize, empty, 0);
        let fold = |frame: &Range<usize>| {
            if middle.checked_sub(frame.start).is_none_or(|back| back >= older.len()) || frame.end < done {
                middle =
                    if frame.len() > self.dialect.longest_refolded_frame { frame.end } else { frame.start };
                older.truncate(1);
                (frame.start..middle)
                    .rev()
                    .for_each(|at| older.push(merge(value(at), older[older.len() - 1])));
                (newer, done) = (empty, middle);
            }
            newer = (done..frame.end).map(&value).fold(newer, &merge);
            done = frame.end;
            merge(older[middle - frame.start], newer)
        };
        frames.iter().map(fold).collect()
    }
}

fn pooled(a: Spread, b: Spread) -> Spread {
    if a.0 == 0.0 || b.0 == 0.0 {
        return if a.0 == 0.0 { b } else { a };
    }
    let (count, gap) = (a.0 + b.0, b.1 - a.1);
    (count, a.1 + gap * b.0 / count, a.2 + b.2 + gap * gap * a.0 * b.0 / count)
}
