//! A Polars plan, with what is known of its rows.

use std::rc::Rc;

use polars::prelude::*;

use super::conditions::{is_plain, selectivity};

use crate::sql::relation::ColumnTypes;
use crate::sql::scalar::{ColumnId, ColumnIds, Scalar};

#[derive(Clone)]
pub struct Frame {
    pub plan: LazyFrame,
    pub columns: ColumnTypes,
    /// A guess, for the order of joins.
    pub rows: f64,
    /// The same before any filter, which bounds how many values a column has.
    pub unfiltered_rows: f64,
    /// Whether running it twice gives the same bag of rows, bit for bit.
    pub is_repeatable: bool,
    /// How many scans Polars will have to plan.
    pub scans: usize,
    /// Repeatable frames that this one was made from, and that have every value of their columns that this has.
    pub sources: Vec<Rc<Frame>>,
}

/// What comes of values in a domain that no row has.
#[derive(Clone, Copy, PartialEq)]
pub enum SpareValues {
    Harmless,
    MayFail,
}

pub fn columns<'a>(ids: impl IntoIterator<Item = &'a ColumnId>) -> Vec<Expr> {
    ids.into_iter().cloned().map(Expr::Column).collect()
}

impl Frame {
    pub const MAX_SOURCE_SCANS: usize = 12;

    pub fn map(self, step: impl FnOnce(LazyFrame) -> LazyFrame) -> Self {
        Self { plan: step(self.plan), ..self }
    }

    pub fn column(&self, id: &ColumnId) -> Scalar {
        Scalar::column(id, self.columns.get(id).unwrap_or(&DataType::Null))
    }

    /// Polars cannot join, group or sort by a column that has no type.
    pub fn key(&self, id: &ColumnId) -> Expr {
        let column = Expr::Column(id.clone());
        if self.columns.get(id) == Some(&DataType::Null) { column.cast(DataType::Boolean) } else { column }
    }

    pub fn compute(mut self, values: &[(ColumnId, Scalar)]) -> Self {
        self.columns.extend(values.iter().map(|(id, value)| (id.clone(), value.dtype().clone())));
        let exprs: Vec<Expr> = values.iter().map(|(id, value)| value.expr().alias(id.clone())).collect();
        self.map(|plan| if exprs.is_empty() { plan } else { plan.with_columns(exprs) })
    }

    /// Only these columns, each under the second name.
    pub fn renamed(self, names: &[(ColumnId, ColumnId)]) -> Self {
        let columns =
            names.iter().map(|(old, new)| (new.clone(), self.column(old).dtype().clone())).collect();
        let exprs: Vec<Expr> =
            names.iter().map(|(old, new)| Expr::Column(old.clone()).alias(new.clone())).collect();
        Self { columns, sources: Vec::new(), ..self }.map(|plan| plan.select(exprs))
    }

    pub fn select<'a>(self, ids: impl IntoIterator<Item = &'a ColumnId>) -> Self {
        self.renamed(&ids.into_iter().map(|id| (id.clone(), id.clone())).collect::<Vec<_>>())
    }

    /// Polars may take a plain condition down to the scans. Any other becomes a column first, which keeps it here,
    /// behind every condition that may be meant to guard it.
    pub fn filter(mut self, conditions: Vec<Scalar>) -> Self {
        let (mut plain, mut others): (Vec<Scalar>, Vec<Scalar>) = (Vec::new(), Vec::new());
        for condition in conditions {
            if !plain.contains(&condition) && !others.contains(&condition) {
                self.rows *= selectivity(&condition);
                if is_plain(&condition) { &mut plain } else { &mut others }.push(condition);
            }
        }
        const HOLDS: PlSmallStr = PlSmallStr::from_static("holds");
        self.map(|plan| {
            let plan = plain.iter().fold(plan, |plan, condition| plan.filter(condition.expr()));
            others.iter().fold(plan, |plan, condition| {
                plan.with_column(condition.expr().alias(HOLDS))
                    .filter(Expr::Column(HOLDS))
                    .drop(cols([HOLDS]))
            })
        })
    }

    /// For a frame that is read twice, where both readers must get the same rows.
    pub fn repeatable(self) -> Self {
        if self.is_repeatable { self } else { Self { is_repeatable: true, ..self.map(LazyFrame::cache) } }
    }

    /// What a frame that keeps this one's values may count among its sources.
    pub fn as_sources(&self) -> Vec<Rc<Self>> {
        let own = self.is_repeatable.then(|| Rc::new(Self { sources: Vec::new(), ..self.clone() }));
        self.sources.iter().cloned().chain(own).collect()
    }

    /// The source to take the values of `ids` from. It is small, so that using it again does not double the plan.
    pub fn source_of(&self, ids: &ColumnIds, spare: SpareValues) -> Option<Rc<Self>> {
        let mut candidates = self.as_sources();
        candidates.retain(|source| ids.iter().all(|id| source.columns.contains_key(id)));
        // Unless a later one has far fewer rows, an earlier one is cheaper to compute again.
        let is_better = |next: &Self, best: &Self| {
            next.scans <= Self::MAX_SOURCE_SCANS
                && (spare == SpareValues::MayFail || next.rows * 2.0 < best.rows)
        };
        candidates.into_iter().reduce(|best, next| if is_better(&next, &best) { next } else { best })
    }

    /// This frame, and another with each value that `ids` have here, once, and perhaps more values.
    pub fn with_domain(self, ids: &ColumnIds, spare: SpareValues) -> (Self, Self) {
        let best = self.source_of(ids, spare);
        let (frame, source) = match best {
            Some(source) => (self, Self::clone(&source)),
            None => {
                let frame = self.repeatable();
                (frame.clone(), frame)
            }
        };
        let keys: Vec<Expr> = ids.iter().map(|id| source.key(id)).collect();
        (frame, source.select(ids).map(|plan| plan.unique_generic(Some(keys), UniqueKeepStrategy::Any)))
    }
}
