//! Polars' own operations as parts of a typed tree.

use polars::prelude::*;

use super::evaluate::Batch;
use super::shapes::full;
use super::typed::{Op, Typed, fresh_name};
use crate::error::Result;

/// An operation may use an argument twice, so nesting could otherwise double an expression at each level.
const MAX_NATIVE_NODES: usize = 1000;

/// The type of `expr` over columns of `schema`.
pub fn result_type(expr: &Expr, schema: &Schema) -> Result<DataType> {
    let resolved = DataFrame::empty_with_schema(schema).lazy().select([expr.clone()]).collect_schema()?;
    let Some(dtype) = resolved.iter_values().next() else { fail!("it gives no value") };
    Ok(dtype.clone().materialize_unknown(false)?)
}

impl Typed {
    /// A row-wise operation that no value can make fail.
    pub fn polars(arguments: Vec<Self>, build: impl Fn(Vec<Expr>) -> Expr) -> Result<Self> {
        let natives: Option<Vec<Expr>> = arguments.iter().map(|argument| argument.native.clone()).collect();
        Ok(Self::polars_fallible(arguments, &build)?.or_native(natives.map(build)))
    }

    /// A row-wise operation that is computed only for the rows that reach it.
    pub fn polars_fallible(arguments: Vec<Self>, build: impl Fn(Vec<Expr>) -> Expr) -> Result<Self> {
        let names: Vec<Option<PlSmallStr>> = (1..)
            .zip(&arguments)
            .map(|(number, argument)| {
                argument.as_literal().is_none().then(|| format!("argument {number}").into())
            })
            .collect();
        let stand_in = |(name, argument): (&Option<PlSmallStr>, &Self)| match name {
            Some(name) => Some(Expr::Column(name.clone())),
            None => argument.native.clone(),
        };
        let expr = build(names.iter().zip(&arguments).filter_map(stand_in).collect());
        let fields = names
            .iter()
            .zip(&arguments)
            .filter_map(|(name, of)| Some(Field::new(name.clone()?, of.dtype.clone())));
        let dtype = result_type(&expr, &fields.collect())?;
        Ok(Self::kernel(dtype.clone(), arguments, move |columns, rows| {
            let named = names
                .iter()
                .zip(columns)
                .filter_map(|(name, column)| Some(full(column, rows).with_name(name.clone()?).into_column()));
            let plan = DataFrame::new(rows, named.collect())?.lazy().select([expr.clone()])._with_eager(true);
            let result = plan.collect_with_engine(Engine::InMemory)?.unwrap_single();
            Ok(result.columns()[0].as_materialized_series().strict_cast(&dtype)?)
        }))
    }

    /// Leaves the work to Polars, if `native` means the same and cannot fail.
    pub fn or_native(self, native: Option<Expr>) -> Self {
        match native.filter(|native| native.into_iter().nth(MAX_NATIVE_NODES).is_none()) {
            Some(native) if self.as_literal().is_none() => Self::input(self.dtype, fresh_name(), native),
            _ => self,
        }
    }

    /// As a literal, if its parts are literals and it does not fail.
    pub fn folded(self) -> Self {
        let is_constant =
            matches!(*self.op, Op::Case(..) | Op::Coalesce(_) | Op::Junction { .. } | Op::Let(..))
                && self.children().iter().all(|child| child.as_literal().is_some());
        is_constant
            .then(|| Batch::new(1, Vec::new()).column(&self).ok())
            .flatten()
            .map_or(self, Self::literal)
    }
}
