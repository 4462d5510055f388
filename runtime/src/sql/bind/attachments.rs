//! What an expression needs beyond its row: subqueries, windows and `unnest`. The expression reads a column, and the
//! step that makes that column is attached to the relation just before the clause that needs it.

use super::expressions::Clause;
use super::grouping::Groups;
use crate::error::{Result, bail};
use crate::sql::relation::{JoinKind, Relation, Step, WindowCall};
use crate::sql::scalar::{ColumnId, ColumnIds, Scalar, reads_of, written_name};

#[derive(Clone)]
pub enum Attachment {
    Value(ColumnId, Scalar),
    /// It has one row.
    Subquery(Relation),
    Window(ColumnId, Box<WindowCall>),
    Unnest(ColumnId, Scalar),
}

/// Where in a `SELECT` some values are computed.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub name: &'a str,
    pub groups: Option<&'a Groups>,
    pub allows_windows: bool,
    pub allows_unnest: bool,
}

impl<'a> Stage<'a> {
    pub fn of_rows(name: &'a str) -> Self {
        Self { name, groups: None, allows_windows: false, allows_unnest: false }
    }

    pub fn rewritten(&self, value: &Scalar) -> Result<Scalar> {
        self.groups.map_or_else(|| Ok(value.clone()), |groups| groups.rewritten(value))
    }
}

impl Clause<'_> {
    /// A column that will hold `value`.
    pub fn hold(&mut self, value: &Scalar) -> (ColumnId, Scalar) {
        let known = self.attachments.iter().find_map(|attachment| match attachment {
            Attachment::Value(id, held) if held == value => Some(id.clone()),
            _ => None,
        });
        let id = known.unwrap_or_else(|| {
            let id = self.binder.ids.fresh(&format!("{:.60}", value.to_string()));
            self.attachments.push(Attachment::Value(id.clone(), value.clone()));
            id
        });
        (id.clone(), value.held_in(&id))
    }

    /// `relation` with what `values` need, and the values as they are computed from it.
    pub fn prepare(
        &self,
        relation: Relation,
        values: &[Scalar],
        stage: Stage,
    ) -> Result<(Relation, Vec<Scalar>)> {
        let values = values.iter().map(|value| stage.rewritten(value)).collect::<Result<Vec<_>>>()?;
        Ok((self.attach(relation, reads_of(&values), stage)?, values))
    }

    pub fn attach(&self, mut relation: Relation, mut needed: ColumnIds, stage: Stage) -> Result<Relation> {
        let mut chosen = Vec::new();
        for attachment in self.attachments.iter().rev() {
            let gives: Vec<&ColumnId> = match attachment {
                Attachment::Subquery(row) => row.columns.keys().collect(),
                Attachment::Value(id, _) | Attachment::Window(id, _) | Attachment::Unnest(id, _) => vec![id],
            };
            if !gives.iter().any(|id| needed.contains(*id) && !relation.columns.contains_key(*id)) {
                continue;
            }
            let (attachment, reads) = match attachment {
                Attachment::Window(..) if !stage.allows_windows => {
                    bail!(
                        Query,
                        "a window function cannot be used in {}; use `QUALIFY` or a subquery",
                        stage.name
                    )
                }
                Attachment::Unnest(..) if !stage.allows_unnest => {
                    bail!(Query, "`unnest` cannot be used in {}; put it in `FROM`", stage.name)
                }
                Attachment::Subquery(row) => (attachment.clone(), row.free.clone()),
                Attachment::Window(_, call) => (attachment.clone(), call.reads()),
                Attachment::Value(id, value) | Attachment::Unnest(id, value) => {
                    let value = stage.rewritten(value)?;
                    let again = if let Attachment::Value(..) = attachment {
                        Attachment::Value
                    } else {
                        Attachment::Unnest
                    };
                    (again(id.clone(), value.clone()), value.reads().clone())
                }
            };
            needed.extend(reads.iter().cloned());
            chosen.push((attachment, reads));
        }
        // What needs only the row comes first, so that no subquery's domain has to be taken from another's result.
        let (early, late): (Vec<_>, Vec<_>) = chosen.into_iter().rev().partition(|(attachment, reads)| {
            matches!(attachment, Attachment::Value(..))
                && reads.iter().all(|id| relation.columns.contains_key(id))
        });
        // Lists are unnested side by side, and as late as they can be.
        let mut lists: Vec<ColumnId> = Vec::new();
        let unnested = |input, lists: Vec<_>| {
            if lists.is_empty() { input } else { Relation::new(Step::Unnest { input, lists }) }
        };
        for (attachment, reads) in early.into_iter().chain(late) {
            if lists.iter().any(|list| reads.contains(list)) {
                relation = unnested(relation, std::mem::take(&mut lists));
            }
            relation = match attachment {
                Attachment::Value(id, value) => relation.compute(vec![(id, value)]),
                Attachment::Subquery(row) => relation.join(JoinKind::Inner, row, Vec::new()),
                Attachment::Window(id, call) => {
                    Relation::new(Step::Window { input: relation, id, call: *call })
                }
                Attachment::Unnest(id, list) => relation.compute(vec![(lists.push_mut(id).clone(), list)]),
            };
        }
        let relation = unnested(relation, lists);
        for id in needed.iter().filter(|id| !relation.columns.contains_key(*id)) {
            if self.reductions.iter().any(|(own, ..)| own == id)
                || self.grouping_calls.iter().any(|(own, _)| own == id)
            {
                bail!(Query, "an aggregate cannot be used in {}; use `HAVING` or a subquery", stage.name);
            }
            if stage.groups.is_some_and(|groups| groups.input.contains_key(id)) {
                let name = written_name(id);
                bail!(
                    Query,
                    "`{name}` must be in `GROUP BY`, or inside an aggregate such as `any_value({name})`"
                );
            }
        }
        Ok(relation)
    }
}
