//! A call of a function: its arguments, and which kind of function it is.

use polars::prelude::{DataType, NamedFrom, PlSmallStr, Series};
use sqlparser::ast::{
    self, Expr, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, Ident,
};

use super::attachments::Attachment;
use super::expressions::{Clause, call_as};
use super::{aggregates, excerpt, refuse_any, unsupported, windows};
use crate::error::Result;
use crate::expression::kinds::TIMESTAMP;
use crate::sql::functions::{self, unit_length};
use crate::sql::scalar::Scalar;
use crate::sql::syntax::{FILTERS, TRANSFORMS};

/// Those that are not `functions`', since they look at how their arguments are written, or at the clock.
const SPECIAL: [&str; 12] = [
    "columns",
    "current_date",
    "current_timestamp",
    "date_add",
    "dateadd",
    "get_current_timestamp",
    "grouping",
    "grouping_id",
    "now",
    "struct_pack",
    "today",
    "unnest",
];

/// A call, taken apart.
#[derive(Clone)]
pub struct Call<'a> {
    pub name: String,
    /// `*` is left out.
    pub arguments: Vec<&'a Expr>,
    pub labels: Vec<&'a Ident>,
    pub is_distinct: bool,
    pub filter: Option<&'a Expr>,
    pub order: &'a [ast::OrderByExpr],
    pub limit: Option<&'a Expr>,
    pub ignores_nulls: bool,
    pub over: Option<&'a ast::WindowType>,
}

impl<'a> Call<'a> {
    pub fn of(function: &'a ast::Function) -> Result<Self> {
        let ignores = |treatment: &ast::NullTreatment| *treatment == ast::NullTreatment::IgnoreNulls;
        let mut call = Self {
            name: function
                .name
                .0
                .iter()
                .filter_map(|part| Some(part.as_ident()?.value.to_lowercase()))
                .collect::<Vec<_>>()
                .join("."),
            arguments: Vec::new(),
            labels: Vec::new(),
            is_distinct: false,
            filter: function.filter.as_deref(),
            order: &function.within_group,
            limit: None,
            ignores_nulls: function.null_treatment.as_ref().is_some_and(ignores),
            over: function.over.as_ref(),
        };
        let list = match (&function.parameters, &function.args) {
            (FunctionArguments::None, FunctionArguments::None) => return Ok(call),
            (FunctionArguments::None, FunctionArguments::List(list)) => list,
            _ => return Err(unsupported(excerpt(function))),
        };
        call.is_distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        for argument in &list.args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => call.arguments.push(value),
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(value), .. }
                    if call.name == "struct_pack" =>
                {
                    call.labels.push(name);
                    call.arguments.push(value);
                }
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard)
                    if list.args.len() == 1 && matches!(call.name.as_str(), "count" | "columns") => {}
                other => {
                    return Err(unsupported(format_args!(
                        "the argument {} of `{}`",
                        excerpt(other),
                        call.name
                    )));
                }
            }
        }
        for clause in &list.clauses {
            match clause {
                FunctionArgumentClause::OrderBy(keys) if call.order.is_empty() => call.order = keys,
                FunctionArgumentClause::Limit(count) => call.limit = Some(count),
                FunctionArgumentClause::IgnoreOrRespectNulls(treatment) => {
                    call.ignores_nulls = ignores(treatment)
                }
                other => return Err(unsupported(excerpt(other))),
            }
        }
        Ok(call)
    }

    pub fn refuse_aggregate_clauses(&self) -> Result<()> {
        let has = [self.is_distinct, self.filter.is_some(), !self.order.is_empty(), self.limit.is_some()];
        refuse_any([(has[0], "DISTINCT"), (has[1], "FILTER"), (has[2], "ORDER BY"), (has[3], "LIMIT")])
            .map_err(|error| error.prefixed(format_args!("`{}`", self.name)))
    }
}

impl Clause<'_> {
    pub fn function(&mut self, function: &ast::Function) -> Result<Scalar> {
        let call = Call::of(function)?;
        let name = call.name.as_str();
        let is_aggregate = aggregates::NAMES.split(' ').any(|known| known == name);
        let is_window = windows::NAMES.split(' ').any(|known| known == name);
        if (is_aggregate && call.over.is_some()) || (is_window && !(is_aggregate && call.over.is_none())) {
            return self.window(&call, is_window);
        }
        if is_aggregate {
            return self.grouped_aggregate(&call);
        }
        let lambdas = TRANSFORMS.into_iter().chain(FILTERS);
        let others = || SPECIAL.into_iter().chain(lambdas.clone());
        if !others().any(|known| known == name) {
            functions::require_known(
                name,
                others().chain(aggregates::NAMES.split(' ')).chain(windows::NAMES.split(' ')),
            )?;
        }
        call.refuse_aggregate_clauses()?;
        if call.over.is_some() || call.ignores_nulls {
            fail!("`{name}` is not a window function");
        }
        let now = Scalar::constant(
            Series::new(PlSmallStr::EMPTY, [self.binder.now.timestamp_micros()]).cast(&TIMESTAMP)?,
        );
        match (name, &call.arguments[..]) {
            ("now" | "current_timestamp" | "get_current_timestamp", []) => Ok(now),
            ("current_date" | "today", []) => now.cast(&DataType::Date),
            ("columns", pattern) => self.expanded_column(pattern),
            ("grouping" | "grouping_id", [_, ..]) => {
                let (id, keys) = (self.binder.ids.fresh(name), self.scalars(call.arguments)?);
                self.grouping_calls.push((id.clone(), keys));
                Ok(Scalar::column(&id, &DataType::Int64))
            }
            ("unnest", [list]) => {
                let (id, list) = (self.binder.ids.fresh(name), self.scalar(list)?);
                let (list, element) = elements_of(&list)?;
                self.attachments.push(Attachment::Unnest(id.clone(), list));
                Ok(element.held_in(&id))
            }
            ("struct_pack", values) if call.labels.len() == values.len() => {
                self.structure(call.labels.into_iter().zip(call.arguments))
            }
            ("date_add", [value, amount]) => {
                self.scalar(value).and_then(|value| self.shifted(value, amount, false))
            }
            ("dateadd" | "date_add", [unit, count, value]) => {
                let Some((months, length)) = unit_length(unit.to_string().trim_matches('\'')) else {
                    fail!("{} is not a unit", excerpt(unit))
                };
                let (count, day) = (self.scalar(count)?, functions::NANOSECONDS_A_DAY);
                let times = |each: i64| {
                    if each == 0 {
                        Ok(Scalar::whole(0))
                    } else {
                        call_as(name, "*", [count.clone(), Scalar::whole(each)])
                    }
                };
                call_as(
                    name,
                    "moved by",
                    [self.scalar(value)?, times(months)?, times(length / day)?, times(length % day)?],
                )
            }
            ("datediff" | "date_diff", [Expr::Identifier(word), rest @ ..])
                if rest.len() == 2 && word.quote_style.is_none() =>
            {
                call_as(
                    name,
                    name,
                    [vec![Scalar::text(&word.value)], self.scalars(rest.iter().copied())?].concat(),
                )
            }
            ("normalize", [text, Expr::Identifier(form)]) => {
                call_as(name, name, [self.scalar(text)?, Scalar::text(&form.value)])
            }
            (_, [list, Expr::Identifier(parameter), body]) if lambdas.clone().any(|known| known == name) => {
                let (list, element) = elements_of(&self.scalar(list)?)?;
                let variable = Scalar::variable(
                    format!("\0element {}", self.variables.len()).into(),
                    element.dtype().clone(),
                );
                self.variables.push((parameter.value.clone(), variable.shown_as(element.shown().clone())));
                let body = self.scalar(body);
                self.variables.pop();
                call_as(
                    name,
                    if FILTERS.contains(&name) { "kept of" } else { "each of" },
                    [list, variable, body?],
                )
            }
            _ if others().any(|known| known == name) => fail!("`{name}` does not take these arguments"),
            _ => call_as(name, name, self.scalars(call.arguments)?),
        }
    }
}

/// `value` as a list, and a null that has the two types of its elements.
pub fn elements_of(value: &Scalar) -> Result<(Scalar, Scalar)> {
    let Some(element) = value.dtype().inner_dtype().or(value.dtype().is_null().then_some(&DataType::Null))
    else {
        fail!("it needs a list, not {}", functions::type_name(value.dtype()))
    };
    let shown = value.shown().inner_dtype().unwrap_or(element).clone();
    let list = if value.dtype().is_list() {
        value.clone()
    } else {
        value.cast(&DataType::List(Box::new(element.clone())))?
    };
    Ok((list, Scalar::null(element).shown_as(shown)))
}

/// A constant count, such as a limit.
pub fn constant_count(value: &Scalar, what: &str) -> Result<Option<u64>> {
    let constant = value.as_constant().filter(|_| value.dtype().is_integer() || value.dtype().is_null());
    match constant.map(crate::expression::decimal::read).transpose()?.map(|count| count.at(0)) {
        Some(None) => Ok(None),
        Some(Some(count @ 0..)) => Ok(Some(count.try_into().unwrap_or(u64::MAX))),
        _ => fail!("{what} must be a constant whole number that is not negative"),
    }
}
