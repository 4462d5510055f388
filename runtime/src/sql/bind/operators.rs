//! Operators, and comparisons of values and of rows.

use polars::prelude::DataType;
use sqlparser::ast::{self, BinaryOperator, Expr, UnaryOperator};

use super::expressions::{Clause, call_as};
use super::{literals, unsupported};
use crate::error::Result;
use crate::sql::scalar::Scalar;

pub fn negated_if(is_negated: bool, value: Scalar) -> Result<Scalar> {
    if is_negated { value.negated() } else { Ok(value) }
}

pub fn comparison(operator: &BinaryOperator) -> Option<&'static str> {
    use BinaryOperator::*;
    let all =
        [(Eq, "="), (NotEq, "<>"), (Lt, "<"), (LtEq, "<="), (Gt, ">"), (GtEq, ">="), (Spaceship, "<=>")];
    all.into_iter().find(|(known, _)| known == operator).map(|(_, name)| name)
}

pub fn without_brackets(expr: &Expr) -> &Expr {
    if let Expr::Nested(inner) = expr { without_brackets(inner) } else { expr }
}

/// The operands of a chain of one operator, in order.
pub fn chained<'e>(expr: &'e Expr, operator: &BinaryOperator) -> Vec<&'e Expr> {
    match without_brackets(expr) {
        Expr::BinaryOp { left, op, right } if op == operator => {
            [chained(left, op), chained(right, op)].concat()
        }
        other => vec![other],
    }
}

/// Rows are equal if all their fields are, and otherwise ordered by the first that differs.
pub fn compared(name: &str, left: &[Scalar], right: &[Scalar]) -> Result<Scalar> {
    if left.len() != right.len() || left.is_empty() {
        fail!("it compares {} with {}", crate::text::count(left.len() as u64, "value"), right.len());
    }
    let first = |name| call_as(name, name, [left[0].clone(), right[0].clone()]);
    let rest = || compared(name, &left[1..], &right[1..]);
    match name {
        _ if left.len() == 1 => first(name),
        "=" | "<=>" => Scalar::call("all of", [first(name)?, rest()?]),
        "<>" => Scalar::call("any of", [first(name)?, rest()?]),
        _ => Scalar::call("any of", [first(&name[..1])?, Scalar::call("all of", [first("=")?, rest()?])?]),
    }
}

impl Clause<'_> {
    pub fn unary(&mut self, operator: &UnaryOperator, operand: &Expr) -> Result<Scalar> {
        match (operator, without_brackets(operand)) {
            (UnaryOperator::Minus, Expr::Value(literal))
                if let ast::Value::Number(digits, _) = &literal.value =>
            {
                literals::number(&format!("-{digits}"))
            }
            (UnaryOperator::Minus, _)
                if matches!(operand, Expr::BinaryOp { op: BinaryOperator::BitwiseXor, .. }) =>
            {
                fail!("dialects read `-a ^ b` in two ways; add brackets")
            }
            (UnaryOperator::Minus, _) => call_as("-", "negative of", [self.scalar(operand)?]),
            (UnaryOperator::Plus, _) => self.scalar(operand),
            (UnaryOperator::Not, _) => call_as("NOT", "not of", [self.scalar(operand)?]),
            (UnaryOperator::BitwiseNot, _) => self.apply("bit_not", [operand]),
            _ => Err(unsupported(format_args!("the operator `{operator}`"))),
        }
    }

    pub fn binary(&mut self, left: &Expr, operator: &BinaryOperator, right: &Expr) -> Result<Scalar> {
        use BinaryOperator::*;
        if let Some(result) = self.with_interval(left, operator, right)? {
            return Ok(result);
        }
        if let Some(name) = comparison(operator) {
            if let Expr::BinaryOp { op, right: middle, .. } = left
                && comparison(op).is_some()
                && matches!(**middle, Expr::BinaryOp { op: Xor, .. })
            {
                fail!("`XOR` takes its operands before a comparison does; put the comparisons in brackets");
            }
            return compared(name, &self.row(left)?, &self.row(right)?);
        }
        let mut arguments = self.scalars([left, right])?;
        let name = match operator {
            Plus => "+",
            Minus => "-",
            Multiply => "*",
            Divide => "/",
            Modulo => "%",
            DuckIntegerDivide | MyIntegerDivide => "div",
            StringConcat => "||",
            BitwiseAnd => "bit_and",
            BitwiseOr => "bit_or",
            Xor => "bit_xor",
            BitwiseXor | PGExp => "pow",
            PGStartsWith => "starts_with",
            PGLikeMatch | PGNotLikeMatch => "is like",
            PGILikeMatch | PGNotILikeMatch => "is ilike",
            PGRegexMatch | PGRegexNotMatch | PGRegexIMatch | PGRegexNotIMatch => "regexp_like",
            Arrow | LongArrow | HashArrow | HashLongArrow => {
                return at_path(operator, &arguments[0], &arguments[1]);
            }
            _ => return Err(unsupported(format_args!("the operator `{operator}`"))),
        };
        arguments.extend(matches!(operator, PGRegexIMatch | PGRegexNotIMatch).then(|| Scalar::text("i")));
        let is_negated =
            matches!(operator, PGNotLikeMatch | PGNotILikeMatch | PGRegexNotMatch | PGRegexNotIMatch);
        negated_if(is_negated, call_as(operator, name, arguments)?)
    }
}

/// `->` and its kin take fields' names and, counting from 0, places in lists.
fn at_path(operator: &BinaryOperator, value: &Scalar, path: &Scalar) -> Result<Scalar> {
    let Some(path) = path
        .as_constant()
        .filter(|path| !path.has_nulls() && (path.dtype().is_string() || path.dtype().is_integer()))
    else {
        fail!("`{operator}` needs a constant path")
    };
    let is_place = path.dtype().is_integer();
    let (path, gives_text) =
        (path.str_value(0)?, matches!(operator, BinaryOperator::LongArrow | BinaryOperator::HashLongArrow));
    if value.dtype().is_string() && *operator == BinaryOperator::LongArrow {
        let written = if is_place { format!("$[{path}]") } else { path.into_owned() };
        return call_as(operator, "json_extract_string", [value.clone(), Scalar::text(&written)]);
    }
    let mut steps = path.trim_matches(['{', '}']).split(',').map(str::trim);
    let found = steps.try_fold(value.clone(), |value, step| match step.parse::<i32>() {
        Ok(place) if !value.dtype().is_struct() => call_as(
            operator,
            "list_extract",
            [value, Scalar::whole(i64::from(place) + i64::from(place >= 0))],
        ),
        _ => call_as(operator, "struct_extract", [value, Scalar::text(step)]),
    })?;
    if gives_text { found.cast(&DataType::String) } else { Ok(found) }
}
