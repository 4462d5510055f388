//! The names of output columns that have no `AS`.

use std::collections::HashSet;

use sqlparser::ast::{AccessExpr, BinaryOperator, Expr, Ident, UnaryOperator, WindowType};

use super::calls::Call;
use super::expressions::Clause;
use super::scope::is_same_name;
use crate::sql::scalar::Scalar;

const CONSTANT: &str = "literal";

pub struct Candidate {
    pub name: String,
    /// If that is taken.
    pub second: Option<String>,
    /// Such a column leaves its name to one that was written out.
    pub is_from_star: bool,
    pub value: Scalar,
}

pub fn distinct(mut columns: Vec<Candidate>) -> Vec<(String, Scalar)> {
    let (mut taken, mut clashing) = (HashSet::new(), Vec::new());
    for is_from_star in [false, true] {
        let own = (0..columns.len()).filter(|&at| columns[at].is_from_star == is_from_star);
        clashing.extend(own.filter(|&at| !taken.insert(columns[at].name.clone())));
    }
    for at in clashing {
        let Candidate { name, second, .. } = &mut columns[at];
        let mut others =
            second.take().into_iter().chain((taken.len()..).map(|number| format!("{name}_{number}")));
        *name = others.find(|other| taken.insert(other.clone())).unwrap_or_default();
    }
    columns.into_iter().map(|column| (column.name, column.value)).collect()
}

impl Clause<'_> {
    /// As in Polars, an expression is named after its first operand.
    pub fn default_name(&self, expr: &Expr) -> String {
        let of_path = |path: &[Ident]| match self.scope.resolve(path) {
            Ok((column, [])) if path.iter().any(|name| is_same_name(&name.value, &column.name)) => {
                column.name.clone()
            }
            _ => path.last().map(|name| name.value.clone()).unwrap_or_default(),
        };
        let first: &Expr = match expr {
            Expr::Identifier(name) => return of_path(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(path) => return of_path(path),
            Expr::CompoundFieldAccess { root, access_chain } => {
                let field = access_chain
                    .iter()
                    .rev()
                    .find_map(|access| if let AccessExpr::Dot(name) = access { Some(name) } else { None });
                field.unwrap_or(root)
            }
            Expr::BinaryOp {
                left,
                op:
                    BinaryOperator::Arrow
                    | BinaryOperator::LongArrow
                    | BinaryOperator::HashArrow
                    | BinaryOperator::HashLongArrow,
                right,
            } => {
                let path = right.to_string();
                let mut steps = path.trim_matches(['\'', '{', '}']).rsplit(',').map(str::trim);
                return steps
                    .find(|step| step.parse::<i64>().is_err())
                    .map_or_else(|| self.default_name(left), str::to_owned);
            }
            Expr::Case { conditions, .. } if let Some(first) = conditions.first() => &first.result,
            Expr::Array(_) => return String::new(),
            Expr::Extract { field, .. } if is_day_of_week(field) => return CONSTANT.into(),
            Expr::Position { r#in, .. } => r#in,
            Expr::Function(function) if let Ok(call) = Call::of(function) => return self.name_of_call(&call),
            Expr::Subquery(query) if let Some(select) = query.body.as_select() => {
                return match select.projection.first() {
                    Some(sqlparser::ast::SelectItem::ExprWithAlias { alias, .. }) => alias.value.clone(),
                    Some(sqlparser::ast::SelectItem::UnnamedExpr(value)) => self.default_name(value),
                    _ => CONSTANT.into(),
                };
            }
            Expr::UnaryOp { op: UnaryOperator::Not, expr: first }
            | Expr::BinaryOp { left: first, .. }
            | Expr::AnyOp { left: first, .. }
            | Expr::AllOp { left: first, .. }
            | Expr::Nested(first)
            | Expr::IsNull(first)
            | Expr::IsNotNull(first)
            | Expr::IsTrue(first)
            | Expr::IsNotTrue(first)
            | Expr::IsFalse(first)
            | Expr::IsNotFalse(first)
            | Expr::IsDistinctFrom(first, _)
            | Expr::IsNotDistinctFrom(first, _)
            | Expr::AtTimeZone { timestamp: first, .. }
            | Expr::Between { expr: first, .. }
            | Expr::InList { expr: first, .. }
            | Expr::InSubquery { expr: first, .. }
            | Expr::Like { expr: first, .. }
            | Expr::ILike { expr: first, .. }
            | Expr::RLike { expr: first, .. }
            | Expr::Cast { expr: first, .. }
            | Expr::Extract { expr: first, .. }
            | Expr::Ceil { expr: first, .. }
            | Expr::Floor { expr: first, .. }
            | Expr::Substring { expr: first, .. }
            | Expr::Trim { expr: first, .. } => first,
            _ => return CONSTANT.into(),
        };
        self.default_name(first)
    }

    fn name_of_call(&self, call: &Call) -> String {
        let order = match call.over {
            Some(WindowType::WindowSpec(window)) => window.order_by.first().map(|key| &key.expr),
            _ => None,
        };
        let first = match (call.name.as_str(), &call.arguments[..]) {
            ("count", [] | [Expr::Value(_)]) if !call.is_distinct => match (call.filter, order) {
                (None, None) => return "len".into(),
                (filter, _) => filter,
            },
            ("nullif", _) => None,
            ("date_part", [part, _]) if is_day_of_week(part) => None,
            ("rank" | "dense_rank", _) => order,
            ("if" | "concat_ws" | "date_part" | "date_trunc" | "datediff" | "date_diff", [_, second, ..]) => {
                Some(*second)
            }
            (_, arguments) => arguments.first().copied(),
        };
        first.map_or(CONSTANT.into(), |first| self.default_name(first))
    }
}

fn is_day_of_week(part: impl ToString) -> bool {
    matches!(part.to_string().to_lowercase().trim_matches('\''), "dow" | "dayofweek")
}
