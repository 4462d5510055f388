//! Keeps Polars' streaming group-by from losing groups of a filtered aggregate.
//!
//! It feeds an aggregate of filtered values, and one of distinct values, from separate streams. If no aggregate takes
//! the rows themselves, the filtered one lacks each group that none of its values is in. Its column is then short,
//! and a lone value is repeated for every group.

use polars::prelude::{AggExpr, DslPlan, Expr, FunctionExpr, IdxSize, len, lit};

pub(super) fn is_at_risk(step: &DslPlan) -> bool {
    let expressions = match step {
        DslPlan::GroupBy { keys, predicates, aggs, .. } => [keys.as_slice(), predicates, aggs],
        DslPlan::Select { expr: all, .. }
        | DslPlan::HStack { exprs: all, .. }
        | DslPlan::Sort { by_column: all, .. } => [all.as_slice(), &[], &[]],
        DslPlan::Filter { predicate, .. } => [std::slice::from_ref(predicate), &[], &[]],
        _ => return false,
    };
    let parts = || expressions.into_iter().flatten().flatten();
    let has_groups =
        matches!(step, DslPlan::GroupBy { .. }) || parts().any(|part| matches!(part, Expr::Over { .. }));
    has_groups && parts().any(drops_values) && parts().any(is_of_all_distinct_values)
}

pub(super) fn mend(step: &mut DslPlan) {
    let expressions: Vec<&mut Expr> = match step {
        DslPlan::GroupBy { keys, predicates, aggs, .. } => {
            keys.iter_mut().chain(predicates).chain(aggs).collect()
        }
        DslPlan::Select { expr: all, .. }
        | DslPlan::HStack { exprs: all, .. }
        | DslPlan::Sort { by_column: all, .. } => all.iter_mut().collect(),
        DslPlan::Filter { predicate, .. } => vec![predicate],
        _ => return,
    };
    for expression in expressions {
        *expression = std::mem::take(expression).map_expr(|part| match part {
            _ if !is_of_all_distinct_values(&part) => part,
            // A count of the rows brings their stream, which has every group.
            Expr::Agg(_) => part + (len() - len()),
            // The streaming group-by has no slice, and so leaves the step to the other engine.
            _ => part.slice(lit(0), lit(IdxSize::MAX)),
        });
    }
}

fn drops_values(part: &Expr) -> bool {
    matches!(
        part,
        Expr::Filter { .. }
            | Expr::Function { function: FunctionExpr::DropNulls | FunctionExpr::DropNans, .. }
    )
}

/// Polars takes the stream of such an aggregate to have every group.
fn is_of_all_distinct_values(part: &Expr) -> bool {
    match part {
        Expr::Agg(AggExpr::NUnique(input)) => !drops_values(input),
        Expr::Function { function: FunctionExpr::Unique(_), input } => !input.iter().any(drops_values),
        _ => false,
    }
}
