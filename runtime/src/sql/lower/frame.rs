//! A Polars plan, with what is known of its rows.

use std::rc::Rc;

use polars::prelude::*;

use super::conditions::selectivity;
use crate::error::Result;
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

pub fn columns<'a>(ids: impl IntoIterator<Item = &'a ColumnId>) -> Vec<Expr> {
    ids.into_iter().cloned().map(Expr::Column).collect()
}

impl Frame {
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

    /// A condition that can fail sees only the rows that pass the others, and those before it.
    pub fn filter(mut self, conditions: Vec<Scalar>) -> Result<Self> {
        let (mut native, mut fallible): (Vec<Scalar>, Vec<Scalar>) = (Vec::new(), Vec::new());
        for condition in conditions {
            if !native.contains(&condition) && !fallible.contains(&condition) {
                self.rows *= selectivity(&condition);
                if condition.is_native() { &mut native } else { &mut fallible }.push(condition);
            }
        }
        if native.len() + fallible.len() > 1 && !fallible.is_empty() {
            let guard = if native.is_empty() { None } else { Some(Scalar::call("all of", native.clone())?) };
            // `AND` goes on after a null, which may have been meant to keep a row from the next part.
            let holds = |part| Scalar::call("coalesce", [part, Scalar::truth(false)]);
            let parts = guard.into_iter().chain(fallible).map(holds).collect::<Result<Vec<_>>>()?;
            fallible = vec![Scalar::call("all of", parts)?];
        }
        Ok(native
            .iter()
            .chain(&fallible)
            .fold(self, |frame, condition| frame.map(|plan| plan.filter(condition.expr()))))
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

    /// This frame, and another with each value that `ids` have here, once, and perhaps more values.
    pub fn with_domain(self, ids: &ColumnIds) -> (Self, Self) {
        let has_all = |source: &&Rc<Self>| ids.iter().all(|id| source.columns.contains_key(id));
        let candidates = self.as_sources();
        // Unless a later one is much smaller, an earlier one is cheaper to compute again.
        let best = candidates
            .iter()
            .filter(has_all)
            .reduce(|best, next| if next.rows * 2.0 < best.rows { next } else { best });
        let (frame, source) = match best {
            Some(source) => (self, Self::clone(source)),
            None => {
                let frame = self.repeatable();
                (frame.clone(), frame)
            }
        };
        let keys: Vec<Expr> = ids.iter().map(|id| source.key(id)).collect();
        (frame, source.select(ids).map(|plan| plan.unique_generic(Some(keys), UniqueKeepStrategy::Any)))
    }
}
