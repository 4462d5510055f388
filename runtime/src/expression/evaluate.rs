//! Computes a typed tree over one batch of rows.

use polars::prelude::*;

use super::kinds::{Kind, boolean};
use super::shapes::{Lists, full, pick, take};
use super::typed::{Op, Typed};
use crate::error::Result;

pub struct Batch<'a> {
    rows: usize,
    columns: Vec<(PlSmallStr, Series)>,
    /// The batch that this one's rows come from, and which they are; `None` is all of them.
    outer: Option<(&'a Batch<'a>, Option<&'a [usize]>)>,
}

impl<'a> Batch<'a> {
    pub fn new(rows: usize, columns: Vec<(PlSmallStr, Series)>) -> Self {
        Self { rows, columns, outer: None }
    }

    fn some(&'a self, rows: &'a [usize]) -> Self {
        Self {
            rows: rows.len(),
            columns: Vec::new(),
            outer: Some((self, (rows.len() < self.rows).then_some(rows))),
        }
    }

    fn named(&self, name: &PlSmallStr) -> Result<Series> {
        match (self.columns.iter().find(|(known, _)| known == name), self.outer) {
            (Some((_, column)), _) => Ok(column.clone()),
            (None, Some((outer, None))) => outer.named(name),
            (None, Some((outer, Some(rows)))) => take(&outer.named(name)?, rows.iter().copied().map(Some)),
            (None, None) => fail!("a window cannot use the parameter of a lambda"),
        }
    }

    /// With a value for every row.
    pub fn column(&self, tree: &Typed) -> Result<Series> {
        Ok(full(&self.values(tree)?, self.rows))
    }

    /// Perhaps one value that stands for every row.
    fn values(&self, tree: &Typed) -> Result<Series> {
        if self.rows == 0 {
            return Ok(Series::new_empty(PlSmallStr::EMPTY, &tree.dtype));
        }
        match &*tree.op {
            Op::Input(name, _) | Op::Variable(name) => self.named(name),
            Op::Literal(value) => Ok(value.clone()),
            Op::Let(name, value, body) => Batch {
                rows: self.rows,
                columns: vec![(name.clone(), self.values(value)?)],
                outer: Some((self, None)),
            }
            .values(body),
            Op::Kernel(kernel, arguments) => kernel(
                &arguments.iter().map(|argument| self.values(argument)).collect::<Result<Vec<_>>>()?,
                self.rows,
            ),
            Op::Case(branches, otherwise) => self.case(branches, otherwise),
            Op::Coalesce(operands) => self.coalesce(operands),
            Op::Junction { deciding, operands } => self.junction(*deciding, operands),
            Op::ForEach { array, variables: [element, index], body } => {
                let lists = Lists::read(&self.column(array)?)?;
                let spans = || {
                    (0..self.rows).flat_map(|row| {
                        lists.at(row).into_iter().flatten().zip(0..).map(move |(at, index)| (row, at, index))
                    })
                };
                let parents: Vec<usize> = spans().map(|(row, ..)| row).collect();
                let elements = take(&lists.values, spans().map(|(_, at, _)| Some(at)))?;
                let indexes =
                    Series::new(PlSmallStr::EMPTY, spans().map(|(.., index)| index).collect::<Vec<i32>>());
                let columns = vec![(element.clone(), elements), (index.clone(), indexes)];
                let results = Batch { rows: parents.len(), columns, outer: Some((self, Some(&parents))) }
                    .column(body)?;
                let mut next = 0..;
                Lists::build(
                    &results,
                    (0..self.rows)
                        .map(|row| Some(next.by_ref().take(lists.at(row)?.len()).map(Some).collect())),
                )
            }
        }
    }

    fn case(&self, branches: &[(Typed, Typed)], otherwise: &Typed) -> Result<Series> {
        let (mut open, mut results, mut choices) =
            ((0..self.rows).collect::<Vec<_>>(), Vec::new(), vec![None; self.rows]);
        let mut settle = |rows: &[usize], value: &Typed| -> Result<()> {
            rows.iter().enumerate().for_each(|(at, &row)| choices[row] = Some((results.len(), at)));
            results.push(self.some(rows).values(value)?);
            Ok(())
        };
        for (condition, value) in branches {
            let holds = self.some(&open).values(condition)?;
            let (holds, mut at) = (boolean::read(&holds)?, 0..);
            let (taken, rest): (Vec<usize>, _) =
                open.iter().partition(|_| at.next().and_then(|at| holds.at(at)) == Some(true));
            settle(&taken, value)?;
            open = rest;
        }
        settle(&open, otherwise)?;
        pick(&results, choices)
    }

    fn coalesce(&self, operands: &[Typed]) -> Result<Series> {
        let (mut open, mut results, mut choices) =
            ((0..self.rows).collect::<Vec<_>>(), Vec::new(), vec![None; self.rows]);
        for operand in operands {
            let values = self.some(&open).column(operand)?;
            for (at, is_null) in values.is_null().iter().enumerate() {
                choices[open[at]] = Some((results.len(), at)).filter(|_| is_null == Some(false));
            }
            open.retain(|&row| choices[row].is_none());
            results.push(values);
        }
        pick(&results, choices)
    }

    fn junction(&self, deciding: bool, operands: &[Typed]) -> Result<Series> {
        let (mut open, mut verdicts) = ((0..self.rows).collect::<Vec<_>>(), vec![Some(!deciding); self.rows]);
        for operand in operands {
            let values = self.some(&open).values(operand)?;
            let values = boolean::read(&values)?;
            for (at, &row) in open.iter().enumerate().filter(|(at, _)| values.at(*at) != Some(!deciding)) {
                verdicts[row] = values.at(at);
            }
            open.retain(|&row| verdicts[row] != Some(deciding));
        }
        boolean::build(verdicts)
    }
}
