//! Subqueries in expressions. Each becomes a join: a semi or anti join where it only chooses rows, and otherwise a join
//! with an aggregate of it, which has one row.

use polars::prelude::DataType;
use sqlparser::ast::{self, BinaryOperator, Expr, UnaryOperator};

use super::aggregates::Aggregate;
use super::attachments::{Attachment, Stage};
use super::expressions::Clause;
use super::operators::{chained, compared, comparison, without_brackets};
use super::{At, Output, unsupported};
use crate::error::Result;
use crate::sql::relation::{JoinKind, Relation, Step};
use crate::sql::scalar::{Scalar, reads_of};

/// A condition that keeps the rows which have, or lack, a match.
struct Matching {
    kind: JoinKind,
    rows: Relation,
    on: Vec<Scalar>,
}

impl Clause<'_> {
    fn subquery(&mut self, query: &ast::Query) -> Result<Output> {
        if !self.variables.is_empty() {
            fail!("a subquery cannot be used in a lambda");
        }
        self.binder.query(query, Some(self.scope))
    }

    /// These aggregates of all of `rows`.
    fn summary<const N: usize>(
        &mut self,
        rows: Relation,
        aggregates: [(&str, Vec<Scalar>); N],
    ) -> Result<Vec<Scalar>> {
        let mut own = Clause::new(self.binder, self.scope);
        let values = aggregates.map(|(name, arguments)| {
            Aggregate::plain(name, arguments).value(&mut |part| Ok(own.reduced(part)))
        });
        let reductions = own.reductions.into_iter().map(|(id, _, reduction)| (id, reduction)).collect();
        self.attachments.push(Attachment::Subquery(rows.group(Vec::new(), reductions)));
        values.into_iter().collect()
    }

    fn has_rows(&mut self, rows: Relation) -> Result<Scalar> {
        Scalar::call(">", [self.summary(rows, [("count", Vec::new())])?.remove(0), Scalar::whole(0)])
    }

    pub fn exists(&mut self, query: &ast::Query) -> Result<Scalar> {
        let rows = self.subquery(query)?.relation;
        self.has_rows(rows)
    }

    pub fn only_value(&mut self, query: &ast::Query) -> Result<Scalar> {
        let Output { relation, columns } = self.subquery(query)?;
        let [(_, value)] = &columns[..] else {
            fail!("a subquery that stands for a value has one column, not {}", columns.len())
        };
        if has_one_row(&relation) {
            // Its other columns may be the outer query's too.
            let copy = self.binder.copy_of(&Output { relation, columns });
            self.attachments.push(Attachment::Subquery(copy.relation.clone()));
            return Ok(copy.values().remove(0));
        }
        Scalar::call(
            "only row",
            self.summary(relation, [("first", vec![value.clone()]), ("count", Vec::new())])?,
        )
    }

    /// `ANY`, or `ALL`, which holds if the opposite holds for none.
    pub fn quantified(
        &mut self,
        left: &Expr,
        operator: &BinaryOperator,
        right: &Expr,
        is_all: bool,
    ) -> Result<Scalar> {
        const OPPOSITES: [(&str, &str); 6] =
            [("=", "<>"), ("<>", "="), ("<", ">="), (">=", "<"), (">", "<="), ("<=", ">")];
        let Some((name, opposite)) =
            OPPOSITES.into_iter().find(|(name, _)| Some(*name) == comparison(operator))
        else {
            return Err(unsupported(format_args!("`{operator}` with `ANY` or `ALL`")));
        };
        let name = if is_all { opposite } else { name };
        let any = match without_brackets(right) {
            Expr::Subquery(query) => self.for_any(left, name, query)?,
            list => {
                let (value, list) = (self.scalar(left)?, super::calls::elements_of(&self.scalar(list)?)?);
                let variable = Scalar::variable("\0any".into(), list.1.dtype().clone());
                let verdicts = Scalar::call(
                    "each of",
                    [list.0, variable.clone(), compared(name, &[value], &[variable])?],
                )?;
                let has = |verdict| Scalar::call("array_contains", [verdicts.clone(), verdict]);
                let is_unknown = Scalar::call(
                    "all of",
                    [has(Scalar::null(&DataType::Boolean))?, Scalar::null(&DataType::Boolean)],
                )?;
                Scalar::call("any of", [has(Scalar::truth(true))?, is_unknown])?
            }
        };
        if is_all { any.negated() } else { Ok(any) }
    }

    /// True if the comparison holds for a row, else null if it is null for one, and else false.
    pub fn for_any(&mut self, left: &Expr, name: &str, query: &ast::Query) -> Result<Scalar> {
        let (left, output) = (self.row(left)?, self.subquery(query)?);
        let (rows, right) = (output.relation.clone().shared(), output.values());
        let left: Vec<Scalar> = left
            .iter()
            .map(|value| if value.as_constant().is_some() { value.clone() } else { self.hold(value).1 })
            .collect();
        let verdict = compared(name, &left, &right)?;
        let holds = match (name, &right[..]) {
            ("<" | "<=" | ">" | ">=" | "<>", [value])
                if !value.dtype().is_string() || left[0].dtype().is_string() =>
            {
                let ends =
                    self.summary(rows.clone(), [("min", vec![value.clone()]), ("max", vec![value.clone()])])?;
                let for_end = |end: usize| {
                    Scalar::call("<=>", [compared(name, &left, &ends[end..=end])?, Scalar::truth(true)])
                };
                Scalar::call("any of", [for_end(0)?, for_end(1)?])?
            }
            _ => self.has_rows(rows.clone().filter(vec![verdict.clone()]))?,
        };
        let is_unknown = self.is_unknown_for_any(rows, &left, &right, verdict)?;
        Scalar::call(
            "any of",
            [holds, Scalar::call("all of", [is_unknown, Scalar::null(&DataType::Boolean)])?],
        )
    }

    fn is_unknown_for_any(
        &mut self,
        rows: Relation,
        left: &[Scalar],
        right: &[Scalar],
        verdict: Scalar,
    ) -> Result<Scalar> {
        if right.len() > 1 {
            // Only a row with a null is compared with all those of the other side.
            let mut for_nulls_in = |side: &[Scalar]| {
                let nulls = side
                    .iter()
                    .map(|value| Scalar::call("is null", [value.clone()]))
                    .collect::<Result<Vec<_>>>()?;
                self.has_rows(rows.clone().filter(vec![
                    Scalar::call("any of", nulls)?,
                    Scalar::call("is null", [verdict.clone()])?,
                ]))
            };
            return Scalar::call("any of", [for_nulls_in(left)?, for_nulls_in(right)?]);
        }
        let counts = self.summary(rows, [("count", Vec::new()), ("count", right.to_vec())])?;
        let has_rows = Scalar::call(">", [counts[0].clone(), Scalar::whole(0)])?;
        Scalar::call(
            "any of",
            [Scalar::call(">", counts)?, Scalar::call("all of", [has_rows, Scalar::call("is null", left)?])?],
        )
    }

    /// The rows of `relation` for which `condition` holds.
    pub fn filtered(&mut self, relation: Relation, condition: &Expr, stage: Stage) -> Result<Relation> {
        let pending = self.pending_filter(condition)?;
        self.apply_filter(relation, pending, stage).at(condition)
    }

    /// A condition is bound before its rows are known, since it may add aggregates to them.
    pub fn pending_filter(&mut self, condition: &Expr) -> Result<PendingFilter> {
        let mut pending = PendingFilter::default();
        for part in chained(condition, &BinaryOperator::And) {
            let (mut inner, mut is_negated) = (part, false);
            while let Expr::UnaryOp { op: UnaryOperator::Not, expr } = inner {
                (inner, is_negated) = (without_brackets(expr), !is_negated);
            }
            let kind = |negated: bool| if negated == is_negated { JoinKind::Semi } else { JoinKind::Anti };
            match inner {
                Expr::Exists { subquery, negated } => pending.matchings.push(Matching {
                    kind: kind(*negated),
                    rows: self.subquery(subquery)?.relation,
                    on: Vec::new(),
                }),
                Expr::InSubquery { expr, subquery, negated } => {
                    let (left, output) = (self.row(expr)?, self.subquery(subquery)?);
                    let Output { relation: mut rows, columns } = self.binder.copy_of(&output);
                    let right: Vec<Scalar> = columns.into_iter().map(|(_, value)| value).collect();
                    let verdict = compared("=", &left, &right).at(inner)?;
                    if kind(*negated) == JoinKind::Anti {
                        rows = rows.shared();
                        let left: Vec<Scalar> = if left.len() > 1 {
                            left.iter().map(|value| self.hold(value).1).collect()
                        } else {
                            left
                        };
                        let verdict = compared("=", &left, &right)?;
                        pending
                            .conditions
                            .push(self.is_unknown_for_any(rows.clone(), &left, &right, verdict)?.negated()?);
                    }
                    pending.matchings.push(Matching { kind: kind(*negated), rows, on: vec![verdict] });
                }
                _ => pending.conditions.push(self.condition(part)?),
            }
        }
        Ok(pending)
    }

    pub fn apply_filter(&self, relation: Relation, pending: PendingFilter, stage: Stage) -> Result<Relation> {
        // A key of `GROUP BY` may itself be an `AND`.
        let whole =
            Scalar::call("all of", pending.conditions.clone()).and_then(|whole| stage.rewritten(&whole));
        let whole = whole.ok().filter(|whole| whole.as_column().is_some()).map(|key| vec![key]);
        let conditions = whole
            .unwrap_or(pending.conditions)
            .iter()
            .map(|condition| stage.rewritten(condition))
            .collect::<Result<Vec<_>>>()?;
        let (needed, columns) = (reads_of(&conditions), relation.columns.clone());
        // Those that need no subquery come first, so that the subqueries see fewer rows.
        let attached = self.attach(relation.clone(), needed.clone(), stage)?;
        let is_plain = |condition: &Scalar| {
            condition.reads().iter().all(|id| columns.contains_key(id) || !attached.columns.contains_key(id))
        };
        let (plain, others): (Vec<_>, Vec<_>) = conditions.into_iter().partition(is_plain);
        let mut relation = if stage.allows_windows { attached.filter(plain) } else { relation.filter(plain) };
        for Matching { kind, rows, on } in pending.matchings {
            let (input, on) = self.prepare(relation, &on, stage)?;
            relation = matched(self.attach(input, rows.free.clone(), stage)?, kind, rows, on);
        }
        Ok(self.attach(relation, needed, stage)?.filter(others))
    }
}

#[derive(Default)]
pub struct PendingFilter {
    conditions: Vec<Scalar>,
    matchings: Vec<Matching>,
}

fn has_one_row(relation: &Relation) -> bool {
    match &relation.step {
        Step::Compute { input, .. } => has_one_row(input),
        Step::Group { keys, .. } => keys.is_empty(),
        _ => false,
    }
}

/// A semi join with a set that is known beforehand goes down to the table whose column it tests, like a filter.
fn matched(input: Relation, kind: JoinKind, rows: Relation, on: Vec<Scalar>) -> Relation {
    let reads = reads_of(&on);
    let has_all = |side: &Relation| {
        reads.iter().all(|id| side.columns.contains_key(id) || rows.columns.contains_key(id))
    };
    if kind == JoinKind::Semi && rows.free.is_empty() && on.iter().all(Scalar::is_native) {
        match &input.step {
            Step::Filter { input, conditions } => {
                return matched(input.clone(), kind, rows, on).filter(conditions.clone());
            }
            Step::Join { kind: JoinKind::Inner, left, right, on: own } if has_all(left) => {
                return matched(left.clone(), kind, rows, on).join(
                    JoinKind::Inner,
                    right.clone(),
                    own.clone(),
                );
            }
            Step::Join { kind: JoinKind::Inner, left, right, on: own } if has_all(right) => {
                return left.clone().join(
                    JoinKind::Inner,
                    matched(right.clone(), kind, rows, on),
                    own.clone(),
                );
            }
            _ => {}
        }
    }
    input.join(kind, rows, on)
}
