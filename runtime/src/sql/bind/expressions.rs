//! Names, and the forms that have a syntax of their own.

use sqlparser::ast::{self, AccessExpr, BinaryOperator, Expr, Ident, Subscript};

use super::attachments::Attachment;
use super::operators::{chained, compared, negated_if, without_brackets};
use super::projection::Expansion;
use super::scope::{Scope, named};
use super::{At, Binder, excerpt, literals, types, unsupported};
use crate::error::Result;
use crate::sql::relation::Reduction;
use crate::sql::scalar::{ColumnId, Scalar};

/// Binds the expressions of one `SELECT` or one `ON`, and gathers what they need.
pub struct Clause<'a> {
    pub binder: &'a Binder,
    pub scope: &'a Scope<'a>,
    /// The output columns so far, which stand for a name that no input column has.
    pub aliases: Vec<(String, Scalar)>,
    /// Once rows are grouped, an alias also wins over an input column that is not among these keys.
    pub keys: Option<Vec<Scalar>>,
    /// Lambdas' parameters, innermost last.
    pub variables: Vec<(String, Scalar)>,
    pub windows: &'a [ast::NamedWindowDefinition],
    pub attachments: Vec<Attachment>,
    /// Each with a label that, with its inputs, tells it from the others.
    pub reductions: Vec<(ColumnId, String, Reduction)>,
    /// The arguments of each `GROUPING(..)`.
    pub grouping_calls: Vec<(ColumnId, Vec<Scalar>)>,
    pub expansion: Option<Expansion>,
}

/// A call whose failure names what the user wrote.
pub fn call_as(
    written: impl std::fmt::Display,
    name: &str,
    arguments: impl Into<Vec<Scalar>>,
) -> Result<Scalar> {
    Scalar::call(name, arguments).map_err(|error| error.prefixed(format_args!("`{written}`")))
}

impl<'a> Clause<'a> {
    pub fn new(binder: &'a Binder, scope: &'a Scope<'a>) -> Self {
        let (aliases, variables, attachments, reductions, grouping_calls) = Default::default();
        Self {
            binder,
            scope,
            aliases,
            keys: None,
            variables,
            windows: &[],
            attachments,
            reductions,
            grouping_calls,
            expansion: None,
        }
    }

    pub fn scalar(&mut self, expr: &Expr) -> Result<Scalar> {
        self.bound(expr).at(expr)
    }

    pub fn scalars<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Scalar>> {
        exprs.into_iter().map(|expr| self.scalar(expr)).collect()
    }

    /// With `COLUMNS(..)` in it, it must hold for each of them.
    pub fn condition(&mut self, expr: &Expr) -> Result<Scalar> {
        let each: Vec<Scalar> = self.expanded(expr)?.into_iter().map(|(_, value)| value).collect();
        match &each[..] {
            [only] if only.dtype().is_bool() => Ok(only.clone()),
            _ => call_as("a condition", "all of", each).at(expr),
        }
    }

    /// The fields of `(a, b)`, or the one value of anything else.
    pub fn row(&mut self, expr: &Expr) -> Result<Vec<Scalar>> {
        match without_brackets(expr) {
            Expr::Tuple(fields) => self.scalars(fields),
            other => self.scalars([other]),
        }
    }

    pub fn apply<'e>(&mut self, name: &str, arguments: impl IntoIterator<Item = &'e Expr>) -> Result<Scalar> {
        call_as(name.trim_start_matches("is "), name, self.scalars(arguments)?)
    }

    fn is(&mut self, value: &Expr, truth: bool) -> Result<Scalar> {
        Scalar::call("<=>", [self.condition(value)?, Scalar::truth(truth)])
    }

    fn bound(&mut self, expr: &Expr) -> Result<Scalar> {
        match expr {
            Expr::Identifier(name) => self.name(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(path) => self.name(path),
            Expr::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain),
            Expr::Nested(inner) => self.scalar(inner),
            Expr::Value(literal) => literals::value(&literal.value),
            Expr::TypedString(typed) => {
                literals::value(&typed.value.value)?.cast(&types::of(&typed.data_type)?)
            }
            Expr::Interval(_) => self.duration(expr),
            Expr::Array(list) => self.apply("list_value", &list.elem),
            Expr::Tuple(values) => {
                let names: Vec<Ident> =
                    (1..=values.len()).map(|number| Ident::new(format!("v{number}"))).collect();
                self.structure(names.iter().zip(values))
            }
            Expr::Dictionary(fields) => {
                self.structure(fields.iter().map(|field| (&field.key, &*field.value)))
            }
            Expr::UnaryOp { op, expr: operand } => self.unary(op, operand),
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => call_as(
                op,
                if *op == BinaryOperator::And { "all of" } else { "any of" },
                self.scalars(chained(expr, op))?,
            ),
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right),
            Expr::IsNull(value) | Expr::IsUnknown(value) => self.apply("is null", [&**value]),
            Expr::IsNotNull(value) | Expr::IsNotUnknown(value) => {
                self.apply("is null", [&**value])?.negated()
            }
            Expr::IsTrue(value) => self.is(value, true),
            Expr::IsFalse(value) => self.is(value, false),
            Expr::IsNotTrue(value) => self.is(value, true)?.negated(),
            Expr::IsNotFalse(value) => self.is(value, false)?.negated(),
            Expr::IsNotDistinctFrom(left, right) => self.binary(left, &BinaryOperator::Spaceship, right),
            Expr::IsDistinctFrom(left, right) => {
                self.binary(left, &BinaryOperator::Spaceship, right)?.negated()
            }
            Expr::Between { expr, negated, low, high } => {
                let value = self.row(expr)?;
                let both =
                    [compared(">=", &value, &self.row(low)?)?, compared("<=", &value, &self.row(high)?)?];
                negated_if(*negated, Scalar::call("all of", both)?)
            }
            Expr::InList { expr, list, negated } => negated_if(*negated, self.among(expr, list)?),
            Expr::Like { negated, any: false, expr: text, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr: text, pattern, escape_char } => {
                let mut arguments = self.scalars([&**text, pattern])?;
                arguments
                    .extend(escape_char.as_ref().map(|escape| literals::value(&escape.value)).transpose()?);
                let name = if let Expr::Like { .. } = expr { "is like" } else { "is ilike" };
                negated_if(*negated, call_as("LIKE", name, arguments)?)
            }
            Expr::RLike { negated, expr, pattern, .. } => {
                negated_if(*negated, self.apply("regexp_like", [&**expr, pattern])?)
            }
            Expr::SimilarTo { negated, expr, pattern, escape_char: None } => {
                negated_if(*negated, self.apply("regexp_full_match", [&**expr, pattern])?)
            }
            Expr::Cast { kind, expr, data_type, format: None, array: false } => {
                let (value, to) = (self.scalar(expr)?, types::of(data_type)?);
                // `2.7` truncates and prints as a float, though it is computed as a decimal.
                let is_as_shown = value.shown().is_float() && !to.is_decimal()
                    || (value.shown().is_duration() && to.is_duration());
                let is_try = matches!(kind, ast::CastKind::TryCast | ast::CastKind::SafeCast);
                let value = if is_as_shown { value.displayed()? } else { value };
                Scalar::call(if is_try { "try cast as" } else { "cast as" }, [value, Scalar::null(&to)])
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let (subject, mut parts) =
                    (operand.as_ref().map(|subject| self.row(subject)).transpose()?, Vec::new());
                for ast::CaseWhen { condition, result } in conditions {
                    parts.push(match &subject {
                        Some(subject) => compared("=", subject, &self.row(condition)?)?,
                        None => self.scalar(condition)?,
                    });
                    parts.push(self.scalar(result)?);
                }
                parts.extend(self.scalars(else_result.as_deref())?);
                call_as("CASE", "case when", parts)
            }
            Expr::Extract { field, expr, .. } => call_as(
                "EXTRACT",
                "date_part",
                [Scalar::text(field.to_string().trim_matches('\'')), self.scalar(expr)?],
            ),
            Expr::Ceil { expr, field: ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime) } => {
                self.apply("ceil", [&**expr])
            }
            Expr::Floor {
                expr,
                field: ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime),
            } => self.apply("floor", [&**expr]),
            Expr::Position { expr, r#in } => self.apply("strpos", [&**r#in, expr]),
            Expr::AtTimeZone { timestamp, time_zone } => {
                self.apply("at time zone", [&**timestamp, time_zone])
            }
            Expr::Substring { expr, substring_from, substring_for, .. } => {
                let start =
                    substring_from.as_ref().map_or(Ok(Scalar::whole(1)), |start| self.scalar(start))?;
                call_as(
                    "substring",
                    "substring",
                    [vec![self.scalar(expr)?, start], self.scalars(substring_for.as_deref())?].concat(),
                )
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    Some(ast::TrimWhereField::Both) | None => "trim",
                };
                self.apply(
                    name,
                    [&**expr].into_iter().chain(trim_what.as_deref()).chain(trim_characters.iter().flatten()),
                )
            }
            Expr::Function(function) => self.function(function),
            Expr::Subquery(query) => self.only_value(query),
            Expr::Exists { subquery, negated } => negated_if(*negated, self.exists(subquery)?),
            Expr::InSubquery { expr, subquery, negated } => {
                negated_if(*negated, self.for_any(expr, "=", subquery)?)
            }
            Expr::AnyOp { left, compare_op, right, .. } => self.quantified(left, compare_op, right, false),
            Expr::AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, true),
            other => Err(unsupported(excerpt(other))),
        }
    }

    fn name(&mut self, path: &[Ident]) -> Result<Scalar> {
        let first = path[0].value.as_str();
        let last_named = |values: &[(String, Scalar)]| {
            named(values, first, |(name, _)| name).pop().map(|(_, value)| value.clone())
        };
        let (value, fields) =
            match (last_named(&self.variables), last_named(&self.aliases).filter(|_| path.len() == 1)) {
                (Some(variable), _) => (variable, &path[1..]),
                (None, Some(alias))
                    if !self
                        .scope
                        .own(first)
                        .is_ok_and(|own| own.is_some_and(|own| self.is_usable(&own.value))) =>
                {
                    // An ambiguous name is taken for an alias only where the rows are already chosen.
                    if self.keys.is_none() {
                        self.scope.own(first)?;
                    }
                    (alias, &path[1..])
                }
                _ => self.scope.resolve(path).map(|(column, fields)| (column.value.clone(), fields))?,
            };
        fields.iter().try_fold(value, |value, field| {
            Scalar::call("struct_extract", [value, Scalar::text(&field.value)])
        })
    }

    fn is_usable(&self, column: &Scalar) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.contains(column))
    }

    fn access(&mut self, root: &Expr, chain: &[AccessExpr]) -> Result<Scalar> {
        let dotted = |access: &AccessExpr| {
            if let AccessExpr::Dot(Expr::Identifier(name)) = access { Some(name.clone()) } else { None }
        };
        let (mut value, rest) = match root {
            Expr::Identifier(first) => {
                let path: Vec<Ident> =
                    [first.clone()].into_iter().chain(chain.iter().map_while(dotted)).collect();
                (self.name(&path)?, &chain[path.len() - 1..])
            }
            _ => (self.scalar(root)?, chain),
        };
        for access in rest {
            value = match access {
                _ if let Some(field) = dotted(access) => {
                    Scalar::call("struct_extract", [value, Scalar::text(&field.value)])?
                }
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    let name = if value.dtype().is_struct() { "struct_extract" } else { "list_extract" };
                    call_as("[..]", name, [value, self.scalar(index)?])?
                }
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
                    let mut end = |bound: &Option<Expr>, default| {
                        bound.as_ref().map_or(Ok(Scalar::whole(default)), |end| self.scalar(end))
                    };
                    call_as("[..]", "list_slice", [value, end(lower_bound, 1)?, end(upper_bound, -1)?])?
                }
                other => return Err(unsupported(excerpt(other))),
            };
        }
        Ok(value)
    }

    pub fn structure<'e>(&mut self, fields: impl Iterator<Item = (&'e Ident, &'e Expr)>) -> Result<Scalar> {
        let pairs = fields.map(|(name, value)| Ok([Scalar::text(&name.value), self.scalar(value)?]));
        Scalar::call("named_struct", pairs.collect::<Result<Vec<_>>>()?.concat())
    }

    fn among(&mut self, value: &Expr, list: &[Expr]) -> Result<Scalar> {
        let value = self.row(value)?;
        if value.len() == 1 {
            return call_as("IN", "in list", [value, self.scalars(list)?].concat());
        }
        Scalar::call(
            "any of",
            list.iter().map(|item| compared("=", &value, &self.row(item)?)).collect::<Result<Vec<_>>>()?,
        )
    }
}
