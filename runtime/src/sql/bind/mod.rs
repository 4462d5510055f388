//! From a parsed query to a tree of relations: names are resolved, types are checked, and what is not supported is
//! refused with its place.

mod aggregate_calls;
mod aggregates;
mod attachments;
mod calls;
mod expressions;
mod from;
mod grouping;
mod intervals;
mod literals;
mod names;
mod operators;
mod projection;
mod scope;
mod select;
mod sets;
mod subqueries;
mod types;
mod windows;

use std::cell::RefCell;
use std::collections::HashMap;

use chrono::{DateTime, Utc};
use polars::prelude::LazyFrame;
use sqlparser::ast::{self, Ident, Spanned};
use sqlparser::tokenizer::Span;

use self::scope::Scope;
use super::relation::{Relation, Step};
use super::scalar::{IdSource, Scalar};
use super::{NamedTable, lower};
use crate::error::{Error, ErrorKind, Result, error};

/// What the whole of one query is bound with.
pub struct Binder {
    tables: HashMap<String, NamedTable>,
    now: DateTime<Utc>,
    ids: IdSource,
    /// The names that `WITH` has given so far, innermost last.
    defined: RefCell<Vec<(String, Output)>>,
}

/// A query's rows, and its columns in order. Each value is a column of the relation.
#[derive(Clone)]
struct Output {
    relation: Relation,
    columns: Vec<(String, Scalar)>,
}

impl Binder {
    pub fn new(tables: HashMap<String, NamedTable>, now: DateTime<Utc>) -> Self {
        Self { tables, now, ids: IdSource::default(), defined: RefCell::default() }
    }

    pub fn plan(&self, query: &ast::Query) -> Result<LazyFrame> {
        let Output { relation, columns } = self.query(query, None).map_err(as_mistake)?;
        let outputs = columns.iter().map(|(name, value)| Ok((name.into(), value.displayed()?)));
        lower::plan(&relation, &outputs.collect::<Result<Vec<_>>>()?, &self.ids).map_err(as_mistake)
    }

    /// A condition on the rows of a table with `schema`, over its own column names.
    pub fn condition(
        &self,
        condition: &ast::Expr,
        schema: &polars::prelude::Schema,
    ) -> Result<polars::prelude::Expr> {
        let columns =
            schema.iter().map(|(name, dtype)| scope::Column::new(name, Scalar::column(name, dtype)));
        let scope = Scope { columns: columns.collect(), outer: None };
        let value = expressions::Clause::new(self, &scope).condition(condition).map_err(as_mistake)?;
        if !value.reads().iter().all(|id| schema.contains(id)) {
            return Err(error!(Query, "this condition cannot have a subquery, an aggregate or a window"));
        }
        Ok(value.expr())
    }

    /// The same rows under new names, so that a query can read them twice.
    fn copy_of(&self, output: &Output) -> Output {
        let ids: Vec<_> = output.columns.iter().map(|(name, _)| self.ids.fresh(name)).collect();
        let columns = output
            .columns
            .iter()
            .zip(&ids)
            .map(|((name, value), id)| (name.clone(), value.held_in(id)))
            .collect();
        Output {
            relation: Relation::new(Step::Union {
                ids,
                arms: vec![(output.relation.clone(), output.values())],
            }),
            columns,
        }
    }
}

impl Output {
    fn values(&self) -> Vec<Scalar> {
        self.columns.iter().map(|(_, value)| value.clone()).collect()
    }

    /// Names the first columns.
    fn aliased(mut self, alias: &ast::TableAlias) -> Result<Self> {
        if alias.columns.len() > self.columns.len()
            || alias.columns.iter().any(|column| column.data_type.is_some())
        {
            let count = crate::text::count(self.columns.len() as u64, "column");
            return Err(error!(Query, "`{}` takes names, with no types, for its {count}", alias.name))
                .at(&alias.name);
        }
        self.columns
            .iter_mut()
            .zip(&alias.columns)
            .for_each(|((name, _), given)| name.clone_from(&given.name.value));
        Ok(self)
    }
}

/// The functions fail alike on a type and on a row, but here no row has been read.
fn as_mistake(error: Error) -> Error {
    if error.kind() == ErrorKind::InvalidData { error.of_kind(ErrorKind::Query) } else { error }
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    error!(Query, "{what} is not supported")
}

/// The start of a part of the query, for a message.
fn excerpt(part: impl std::fmt::Display) -> String {
    format!("`{:.60}`", part.to_string())
}

/// Refuses the first of these that the query has.
fn refuse_any<const N: usize>(forms: [(bool, &str); N]) -> Result<()> {
    forms
        .iter()
        .find(|(is_there, _)| *is_there)
        .map_or(Ok(()), |(_, form)| Err(unsupported(format_args!("`{form}`"))))
}

trait Place {
    fn place(&self) -> Span;
}

impl Place for Ident {
    fn place(&self) -> Span {
        self.span
    }
}

macro_rules! places {
    ($($part:ident)*) => {$(
        impl Place for ast::$part {
            fn place(&self) -> Span {
                self.span()
            }
        }
    )*};
}

places!(Expr Query Select SelectItem SetExpr TableFactor Join);

trait At {
    /// Gives an error the place of `part`, unless it has a closer one.
    fn at(self, part: &impl Place) -> Self;
}

impl<T> At for Result<T> {
    fn at(self, part: &impl Place) -> Self {
        self.map_err(|error| if error.subjects().is_empty() { placed(error, part.place()) } else { error })
    }
}

pub fn placed(error: Error, Span { start, .. }: Span) -> Error {
    // The parser keeps no place for some forms.
    if start.line == 0 {
        error
    } else {
        error.within(format_args!("line {}, column {}", start.line, start.column))
    }
}
