//! How two frames differ, for `verify` and for assertions.

use std::collections::HashMap;
use std::fmt::Write;

use polars::prelude::*;

use crate::error::Result;
use crate::schema::Listed;
use crate::text::{self, Table};

const SHOWN_ROWS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Matters,
    Ignored,
}

/// A frame, and what a message calls it.
pub(crate) type Side<'a> = (&'a str, &'a DataFrame);

/// `None` if they have the same columns and rows, but for noise in the last digits of floats.
pub(crate) fn describe(
    (left_name, left): Side,
    (right_name, right): Side,
    order: Order,
) -> Result<Option<String>> {
    let has_same_columns = match order {
        Order::Matters => left.schema() == right.schema(),
        Order::Ignored => {
            left.width() == right.width()
                && left.schema().iter().all(|(name, dtype)| right.schema().get(name) == Some(dtype))
        }
    };
    if !has_same_columns {
        let (ours, theirs) = (Listed(left.schema()), Listed(right.schema()));
        return Ok(Some(format!("the columns differ\n  {left_name}: {ours}\n  {right_name}: {theirs}")));
    }
    let right = &right.select(left.get_column_names())?;
    let rows = [flatten(left), flatten(right)];
    let mut parts = Vec::new();
    for ((name, frame), strays) in [(left_name, left), (right_name, right)].into_iter().zip(unmatched(&rows))
    {
        if !strays.is_empty() {
            let count = text::count(strays.len() as u64, "row");
            let lead = if strays.len() > SHOWN_ROWS { ", such as" } else { "" };
            parts.push(format!("{count} only in {name}{lead}:\n{}", table(frame, &strays)?));
        }
    }
    if parts.is_empty()
        && order == Order::Matters
        && let Some(at) = rows[0].iter().zip(&rows[1]).position(|(a, b)| a.exact != b.exact || !a.is_close(b))
    {
        let (ours, theirs) = (table(left, &[at])?, table(right, &[at])?);
        parts.push(format!(
            "the same rows come in another order, from row {}\n{left_name}:\n{ours}\n{right_name}:\n{theirs}",
            at + 1
        ));
    }
    Ok((!parts.is_empty()).then(|| parts.join("\n")))
}

fn table(frame: &DataFrame, rows: &[usize]) -> Result<Table> {
    let rows = rows.iter().take(SHOWN_ROWS).map(|&row| row as IdxSize).collect();
    Ok(Table::of_frame(&frame.take(&IdxCa::from_vec(PlSmallStr::EMPTY, rows))?))
}

/// A row as what must be equal, and the floats that need only be close.
#[derive(Clone, Default)]
struct Flat {
    exact: String,
    /// Each with the relative error that its type allows.
    floats: Vec<(f64, f64)>,
}

impl Flat {
    fn push(&mut self, value: AnyValue) {
        match value {
            AnyValue::Float64(float) => self.push_float(float, 1e-9),
            AnyValue::Float32(float) => self.push_float(float.into(), 1e-4),
            AnyValue::List(values) | AnyValue::Array(values, _) => {
                let _ = write!(self.exact, "[{}", values.len());
                values.rechunk().iter().for_each(|value| self.push(value));
            }
            AnyValue::Struct(..) => {
                self.exact.push('{');
                value._iter_struct_av().for_each(|field| self.push(field));
            }
            AnyValue::Binary(bytes) => _ = write!(self.exact, "{bytes:?}"),
            other => match other.get_str() {
                Some(text) => _ = write!(self.exact, "{text:?}"),
                None => _ = write!(self.exact, "{other:?}"),
            },
        }
        self.exact.push(',');
    }

    fn push_float(&mut self, float: f64, tolerance: f64) {
        if float.is_finite() {
            self.floats.push((float, tolerance));
        } else {
            let _ = write!(self.exact, "{float}");
        }
    }

    fn is_close(&self, other: &Self) -> bool {
        // Terms that cancel leave noise around zero, which no relative bound allows.
        let is_close = |(&(a, tolerance), &(b, _)): (&(f64, f64), &(f64, f64))| {
            (a - b).abs() <= tolerance * a.abs().max(b.abs()).max(1e-3)
        };
        self.floats.iter().zip(&other.floats).all(is_close)
    }

    fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.floats.partial_cmp(&other.floats).unwrap_or(std::cmp::Ordering::Equal)
    }
}

fn flatten(frame: &DataFrame) -> Vec<Flat> {
    let mut rows = vec![Flat::default(); frame.height()];
    for column in frame.columns() {
        let values = column.as_materialized_series().rechunk();
        rows.iter_mut().zip(values.iter()).for_each(|(row, value)| row.push(value));
    }
    rows
}

/// For each side, the rows that have no partner on the other.
fn unmatched(rows: &[Vec<Flat>; 2]) -> [Vec<usize>; 2] {
    let mut groups: HashMap<&str, [Vec<usize>; 2]> = HashMap::new();
    for (side, rows) in rows.iter().enumerate() {
        for (at, row) in rows.iter().enumerate() {
            groups.entry(&row.exact).or_default()[side].push(at);
        }
    }
    let mut strays = [Vec::new(), Vec::new()];
    for [mut left, mut right] in groups.into_values() {
        // Noise can swap neighbours in the sorted order, so a partner is looked for a little way on.
        const LOOKAHEAD: usize = 1000;
        left.sort_by(|&a, &b| rows[0][a].order(&rows[0][b]));
        right.sort_by(|&a, &b| rows[1][a].order(&rows[1][b]));
        let mut right = std::collections::VecDeque::from(right);
        for at in left {
            let row = &rows[0][at];
            let lead = |flat: &Flat| Flat {
                floats: flat.floats.iter().take(1).copied().collect(),
                ..Flat::default()
            };
            while let Some(passed) = right.pop_front_if(|next| {
                rows[1][*next].order(row).is_lt() && !lead(&rows[1][*next]).is_close(row)
            }) {
                strays[1].push(passed);
            }
            match right.iter().take(LOOKAHEAD).position(|&other| rows[1][other].is_close(row)) {
                Some(partner) => _ = right.remove(partner),
                None => strays[0].push(at),
            }
        }
        strays[1].extend(right);
    }
    strays.iter_mut().for_each(|rows| rows.sort_unstable());
    strays
}
