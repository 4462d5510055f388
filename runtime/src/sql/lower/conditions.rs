//! Conditions taken apart, so that each part can be applied as early as its columns allow.

use polars::prelude::DataType;

use crate::error::Result;
use crate::sql::relation::{ColumnTypes, JoinKind, Relation, Step};
use crate::sql::scalar::Scalar;

fn operands(condition: &Scalar, junction: &str) -> Vec<Scalar> {
    match condition.as_call() {
        Some((name, parts)) if name == junction => {
            parts.iter().flat_map(|part| operands(part, junction)).collect()
        }
        _ => vec![condition.clone()],
    }
}

/// The parts that must all hold. What every arm of an `OR` has is one of them.
pub fn conjuncts(conditions: &[Scalar]) -> Result<Vec<Scalar>> {
    let mut all = Vec::new();
    for condition in conditions.iter().flat_map(|condition| operands(condition, "all of")) {
        let arms = arms_of(&condition);
        if arms.len() > 1 {
            let is_common = |part: &&Scalar| part.is_native() && arms.iter().all(|arm| arm.contains(part));
            all.extend(arms[0].iter().filter(is_common).cloned());
        }
        all.push(condition.cast(&DataType::Boolean)?);
    }
    Ok(all)
}

fn arms_of(condition: &Scalar) -> Vec<Vec<Scalar>> {
    operands(condition, "any of").iter().map(|arm| operands(arm, "all of")).collect()
}

/// What an `OR` over several tables implies for the one that has `columns`.
pub fn implied(condition: &Scalar, columns: &ColumnTypes) -> Option<Scalar> {
    let arms = Some(arms_of(condition)).filter(|arms| arms.len() > 1)?;
    let own = |mut arm: Vec<Scalar>| {
        arm.retain(|part| part.is_native() && !part.reads().is_empty() && reads_only(part, columns));
        Scalar::call("all of", arm).ok()
    };
    Scalar::call("any of", arms.into_iter().map(own).collect::<Option<Vec<_>>>()?).ok()
}

pub fn reads_only(condition: &Scalar, columns: &ColumnTypes) -> bool {
    condition.reads().iter().all(|id| columns.contains_key(id))
}

pub fn reads_any(condition: &Scalar, columns: &ColumnTypes) -> bool {
    condition.reads().iter().any(|id| columns.contains_key(id))
}

/// Whether no row passes in which all of `columns` are null.
pub fn rejects_nulls(condition: &Scalar, columns: &ColumnTypes) -> bool {
    let is_own = |side: &Scalar| side.as_column().is_some_and(|id| columns.contains_key(id));
    matches!(condition.as_call(), Some(("=" | "<>" | "<" | "<=" | ">" | ">=", sides)) if sides.iter().any(is_own))
}

/// Whether Polars can be given it as a filter. There it takes `a AND NOT a` for false, even where a null would count.
pub fn is_plain(condition: &Scalar) -> bool {
    fn has_junction(value: &Scalar) -> bool {
        value.as_call().is_some_and(|(name, parts)| {
            (value.dtype().is_bool() && parts.len() > 1 && (name.ends_with(" of") || name.starts_with("bit")))
                || parts.iter().any(has_junction)
        })
    }
    condition.is_native()
        && match condition.as_call() {
            Some(("all of" | "any of" | "not of", parts)) => parts.iter().all(is_plain),
            _ => !has_junction(condition),
        }
}

/// A guess at the share of rows that pass.
pub fn selectivity(condition: &Scalar) -> f64 {
    match condition.as_call() {
        Some(("=" | "<=>" | "is null", _)) => 0.1,
        Some(("in list" | "is like" | "any of", _)) => 0.2,
        Some(("<>" | "not of", _)) => 0.9,
        _ => 0.5,
    }
}

/// `relation` without its conditions on `outer`, and those conditions, if nothing else in it reads `outer`.
pub fn pulled_up(relation: &Relation, outer: &Relation) -> Option<(Relation, Vec<Scalar>)> {
    if !relation.depends_on(outer) {
        return Some((relation.clone(), Vec::new()));
    }
    let is_correlated = |value: &Scalar| reads_any(value, &outer.columns);
    let split = |conditions| {
        conjuncts(conditions).ok().map(|all| all.into_iter().partition::<Vec<_>, _>(is_correlated))
    };
    match &relation.step {
        Step::Sort { input, .. } => pulled_up(input, outer),
        Step::Filter { input, conditions } => {
            let ((input, below), (pulled, kept)) = (pulled_up(input, outer)?, split(conditions)?);
            Some((input.filter(kept), [below, pulled].concat()))
        }
        // One that can fail must not meet the rows that the conditions would have kept from it.
        Step::Compute { input, values }
            if values.iter().all(|(_, value)| value.is_native() && !is_correlated(value)) =>
        {
            pulled_up(input, outer).map(|(input, pulled)| (input.compute(values.clone()), pulled))
        }
        Step::Join { kind: JoinKind::Inner, left, right, on } => {
            let ((left, first), (right, second)) = (pulled_up(left, outer)?, pulled_up(right, outer)?);
            let (pulled, kept) = split(on)?;
            Some((left.join(JoinKind::Inner, right, kept), [first, second, pulled].concat()))
        }
        Step::Join { kind, left, right, on }
            if *kind != JoinKind::Full && !right.depends_on(outer) && !on.iter().any(is_correlated) =>
        {
            pulled_up(left, outer).map(|(left, pulled)| (left.join(*kind, right.clone(), on.clone()), pulled))
        }
        _ => None,
    }
}
