//! `GROUP BY`, with its sets of keys.

use sqlparser::ast::{Expr, GroupByExpr, GroupByWithModifier};

use super::attachments::{Attachment, Stage};
use super::expressions::Clause;
use super::operators::without_brackets;
use super::select::ordinal;
use super::{At, unsupported};
use crate::error::Result;
use crate::sql::relation::{ColumnTypes, Relation, Step, ids_of};
use crate::sql::scalar::{ColumnIds, Scalar, reads_of};

const MAX_SETS: usize = 256;

/// Each is some of the keys.
pub type KeySets = Vec<Vec<Scalar>>;

/// What the clauses after `GROUP BY` may read.
pub struct Groups {
    /// Each key, and the column that holds it.
    keys: Vec<(Scalar, Scalar)>,
    /// The columns of the rows before they were grouped.
    pub input: ColumnTypes,
}

impl Groups {
    pub fn rewritten(&self, value: &Scalar) -> Result<Scalar> {
        // A constant key stands for itself alone, and not for an equal constant within another value.
        let is_key = |key: &Scalar, part: &Scalar| key == part && (part == value || !part.reads().is_empty());
        value.replaced(&|part| {
            self.keys.iter().find(|(key, _)| is_key(key, part)).map(|(_, held)| held.clone())
        })
    }
}

fn within_limit(count: usize) -> Result<()> {
    if count > MAX_SETS {
        fail!("`GROUP BY` has at most {MAX_SETS} sets of keys");
    }
    Ok(())
}

fn rollup(items: &[Vec<Scalar>]) -> Result<KeySets> {
    within_limit(items.len())?;
    Ok((0..=items.len()).rev().map(|count| items[..count].concat()).collect())
}

fn cube(items: &[Vec<Scalar>]) -> Result<KeySets> {
    items.iter().try_fold(vec![Vec::new()], |sets, item| product(&sets, &[item.clone(), Vec::new()]))
}

fn product(sets: &[Vec<Scalar>], others: &[Vec<Scalar>]) -> Result<KeySets> {
    within_limit(sets.len() * others.len())?;
    Ok(sets.iter().flat_map(|set| others.iter().map(move |other| [&set[..], other].concat())).collect())
}

impl Clause<'_> {
    /// `None` if the query has no `GROUP BY`.
    pub fn key_sets(
        &mut self,
        group_by: &GroupByExpr,
        outputs: &[(String, Scalar)],
    ) -> Result<Option<KeySets>> {
        let (items, modifiers) = match group_by {
            GroupByExpr::Expressions(items, _) if items.is_empty() => return Ok(None),
            GroupByExpr::Expressions(items, modifiers) => (items, modifiers),
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                let keys =
                    outputs.iter().map(|(_, value)| value).filter(|value| self.is_of_one_row(value.reads()));
                let keys: Vec<Scalar> = keys
                    .filter(|key| key.as_constant().is_none() || self.reductions.is_empty())
                    .cloned()
                    .collect();
                return Ok(Some(vec![keys]));
            }
            other => return Err(unsupported(format_args!("`{other}`"))),
        };
        let mut keys = |groups: &[Vec<Expr>]| -> Result<KeySets> {
            let key = |clause: &mut Self, expr: &Expr| match (ordinal(expr, outputs)?, without_brackets(expr))
            {
                (Some(output), _) => Ok(vec![output]),
                (None, Expr::Identifier(name))
                    if clause.scope.own(&name.value).is_err()
                        && let Some((_, output)) = outputs.iter().find(|(own, _)| *own == name.value) =>
                {
                    Ok(vec![output.clone()])
                }
                _ => clause.row(expr),
            };
            let set = |group: &Vec<Expr>| {
                Ok(group.iter().map(|expr| key(self, expr).at(expr)).collect::<Result<Vec<_>>>()?.concat())
            };
            groups.iter().map(set).collect()
        };
        let singly = || items.iter().map(|item| vec![item.clone()]).collect::<Vec<_>>();
        Ok(Some(match &modifiers[..] {
            [GroupByWithModifier::Rollup] => rollup(&keys(&singly())?)?,
            [GroupByWithModifier::Cube] => cube(&keys(&singly())?)?,
            [] => items.iter().try_fold(vec![Vec::new()], |sets, item| {
                product(
                    &sets,
                    &match item {
                        Expr::Rollup(groups) => rollup(&keys(groups)?)?,
                        Expr::Cube(groups) => cube(&keys(groups)?)?,
                        Expr::GroupingSets(groups) => keys(groups)?,
                        other => keys(&[vec![other.clone()]])?,
                    },
                )
            })?,
            [other, ..] => return Err(unsupported(format_args!("`{other}`"))),
        }))
    }

    /// Whether these columns need no aggregate and no window.
    fn is_of_one_row(&self, reads: &ColumnIds) -> bool {
        let of_groups =
            self.reductions.iter().map(|(id, ..)| id).chain(self.grouping_calls.iter().map(|(id, _)| id));
        of_groups.into_iter().all(|id| !reads.contains(id))
            && self.attachments.iter().all(|attachment| match attachment {
                Attachment::Window(id, _) => !reads.contains(id),
                Attachment::Value(id, value) | Attachment::Unnest(id, value) => {
                    !reads.contains(id) || self.is_of_one_row(value.reads())
                }
                Attachment::Subquery(row) => {
                    !row.columns.keys().any(|id| reads.contains(id)) || self.is_of_one_row(&row.free)
                }
            })
    }

    pub fn grouped(&self, input: Relation, sets: &KeySets) -> Result<(Relation, Groups)> {
        let mut keys: Vec<Scalar> = Vec::new();
        sets.iter().flatten().for_each(|key| keys.extend((!keys.contains(key)).then(|| key.clone())));
        let (columns, stage) =
            (input.columns.clone(), |name| Stage { allows_unnest: true, ..Stage::of_rows(name) });
        let input = self.attach(input, reads_of(&keys), stage("`GROUP BY`"))?;
        let inputs = reads_of(self.reductions.iter().flat_map(|(.., reduction)| &reduction.inputs));
        let (input, held) =
            self.attach(input, inputs, stage("another aggregate"))?.holding(&keys, &self.binder.ids);
        let groups = Groups { keys: keys.into_iter().zip(held.clone()).collect(), input: columns };

        let mut reductions: Vec<_> =
            self.reductions.iter().map(|(id, _, reduction)| (id.clone(), reduction.clone())).collect();
        if reductions.is_empty() && sets.iter().any(Vec::is_empty) {
            reductions.push((self.binder.ids.fresh("count"), super::aggregates::row_count()?.reduction));
        }
        let input = if sets.len() > 1 { input.shared() } else { input };
        let mut arms = Vec::new();
        for set in sets {
            let own = set.iter().map(|key| groups.rewritten(key)).collect::<Result<Vec<_>>>()?;
            let mut flags = Vec::new();
            for (id, arguments) in &self.grouping_calls {
                if arguments.len() > 62
                    || !arguments.iter().all(|argument| groups.keys.iter().any(|(key, _)| key == argument))
                {
                    fail!("the arguments of `GROUPING` must be keys of `GROUP BY`");
                }
                let bits =
                    arguments.iter().fold(0, |bits, argument| bits * 2 + i64::from(!set.contains(argument)));
                flags.push((id.clone(), Scalar::whole(bits)));
            }
            let absent = held.iter().filter(|key| !own.contains(key));
            flags
                .extend(absent.filter_map(|key| Some((key.as_column()?.clone(), Scalar::null(key.dtype())))));
            arms.push(input.clone().group(ids_of(&own), reductions.clone()).compute(flags));
        }
        if arms.len() == 1 {
            return Ok((arms.remove(0), groups));
        }
        let (ids, values): (_, Vec<Scalar>) =
            arms[0].columns.iter().map(|(id, dtype)| (id.clone(), Scalar::column(id, dtype))).unzip();
        let arms = arms.into_iter().map(|arm| (arm, values.clone())).collect();
        Ok((Relation::new(Step::Union { ids, arms }), groups))
    }
}
