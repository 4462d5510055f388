//! One `SELECT`, clause by clause in the order in which they take effect, and the `WITH` and `LIMIT` around it.

use lakeform_syntax::spark::SortKey;
use sqlparser::ast::{self, Distinct, Expr, LimitClause, OrderByKind, SetExpr};

use super::attachments::{Attachment, Stage};
use super::calls::constant_count;
use super::expressions::Clause;
use super::scope::{Column, Scope, named};
use super::{At, Binder, Output, refuse_any};
use crate::error::Result;
use crate::sql::relation::{Relation, Step, ids_of};
use crate::sql::scalar::{ColumnIds, Scalar, reads_of};

/// Nulls sort as the greatest value.
pub fn sort_key(options: &ast::OrderByOptions) -> SortKey {
    let is_descending = options.asc == Some(false);
    SortKey { is_descending, has_nulls_last: !options.nulls_first.unwrap_or(is_descending) }
}

/// The output column that a plain number stands for.
pub fn ordinal(expr: &Expr, outputs: &[(String, Scalar)]) -> Result<Option<Scalar>> {
    let written = match expr {
        Expr::Value(literal) if !matches!(literal.value, ast::Value::Null | ast::Value::Boolean(_)) => {
            expr.to_string()
        }
        Expr::UnaryOp { op: ast::UnaryOperator::Minus, expr: inner } if matches!(**inner, Expr::Value(_)) => {
            expr.to_string()
        }
        _ => return Ok(None),
    };
    match written.parse::<usize>().ok().and_then(|number| outputs.get(number.checked_sub(1)?)) {
        Some((_, value)) => Ok(Some(value.clone())),
        None => fail!(
            "a constant here is the number of an output column, from 1 to {}, and not {written}",
            outputs.len()
        ),
    }
}

impl Binder {
    pub(super) fn query(&self, query: &ast::Query, outer: Option<&Scope>) -> Result<Output> {
        let known = self.defined.borrow().len();
        let output = self.query_with_names(query, outer).at(query);
        self.defined.borrow_mut().truncate(known);
        output
    }

    fn query_with_names(&self, query: &ast::Query, outer: Option<&Scope>) -> Result<Output> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        refuse_any([
            (!locks.is_empty() || for_clause.is_some(), "FOR"),
            (settings.is_some(), "SETTINGS"),
            (format_clause.is_some(), "FORMAT"),
            (!pipe_operators.is_empty(), "|>"),
            (order_by.as_ref().is_some_and(|order| order.interpolate.is_some()), "INTERPOLATE"),
            (fetch.as_ref().is_some_and(|fetch| fetch.percent), "PERCENT"),
            (fetch.as_ref().is_some_and(|fetch| fetch.with_ties), "WITH TIES"),
            (
                matches!(limit_clause, Some(LimitClause::LimitOffset { limit_by, .. }) if !limit_by.is_empty()),
                "LIMIT BY",
            ),
            (
                fetch.is_some()
                    && matches!(limit_clause, Some(LimitClause::LimitOffset { limit: Some(_), .. })),
                "LIMIT with FETCH",
            ),
        ])?;
        for table in with.iter().flat_map(|with| &with.cte_tables) {
            let output = self.query(&table.query, outer)?.aliased(&table.alias)?;
            self.defined.borrow_mut().push((
                table.alias.name.value.clone(),
                Output { relation: output.relation.shared(), ..output },
            ));
        }
        let mut output = match &**body {
            SetExpr::Select(select) => self.select(select, order_by.as_ref(), outer)?,
            other => self.sorted(self.set(other, outer)?, order_by.as_ref(), outer)?,
        };
        let (count, offset) = match limit_clause {
            Some(LimitClause::LimitOffset { limit, offset, .. }) => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            None => (None, None),
        };
        let nothing = Scope { columns: Vec::new(), outer: None };
        let number = |expr: Option<&Expr>, what| match expr {
            Some(expr) => constant_count(&Clause::new(self, &nothing).scalar(expr)?, what).at(expr),
            None => Ok(None),
        };
        let count = match fetch {
            Some(fetch) => number(fetch.quantity.as_ref(), "`FETCH`")?.or(Some(1)),
            None => number(count, "`LIMIT`")?,
        };
        let offset = number(offset, "`OFFSET`")?.unwrap_or(0);
        if count.is_some() || offset > 0 {
            output.relation = Relation::new(Step::Limit { input: output.relation, offset, count });
        }
        Ok(output)
    }

    /// `ORDER BY` after anything but a `SELECT`.
    fn sorted(&self, output: Output, order: Option<&ast::OrderBy>, outer: Option<&Scope>) -> Result<Output> {
        let scope = Scope { columns: Column::all_of(&output, None), outer };
        let mut clause = Clause::new(self, &scope);
        let (keys, directions): (Vec<_>, Vec<_>) = clause.order(order, &output.columns)?.into_iter().unzip();
        let (relation, keys) = clause.prepare(
            output.relation,
            &keys,
            Stage { allows_windows: true, ..Stage::of_rows("`ORDER BY`") },
        )?;
        let (relation, keys) = relation.holding(&keys, &self.ids);
        Ok(Output { relation: sort(relation, &keys, &directions), ..output })
    }

    pub(super) fn select(
        &self,
        select: &ast::Select,
        order: Option<&ast::OrderBy>,
        outer: Option<&Scope>,
    ) -> Result<Output> {
        refuse_any([
            (!select.optimizer_hints.is_empty(), "/*+"),
            (select.select_modifiers.is_some() || select.value_table_mode.is_some(), "a modifier of SELECT"),
            (select.top.is_some(), "TOP"),
            (select.exclude.is_some(), "EXCLUDE without *"),
            (select.into.is_some(), "INTO"),
            (!select.lateral_views.is_empty(), "LATERAL VIEW"),
            (select.prewhere.is_some(), "PREWHERE"),
            (!select.connect_by.is_empty(), "CONNECT BY"),
            (!select.cluster_by.is_empty(), "CLUSTER BY"),
            (!select.distribute_by.is_empty(), "DISTRIBUTE BY"),
            (!select.sort_by.is_empty(), "SORT BY"),
        ])
        .and_then(|()| self.clauses(select, order, outer))
        .at(select)
    }

    fn clauses(
        &self,
        select: &ast::Select,
        order: Option<&ast::OrderBy>,
        outer: Option<&Scope>,
    ) -> Result<Output> {
        let (mut relation, columns) = self.from(&select.from, outer)?;
        let scope = Scope { columns, outer };
        let mut clause = Clause { windows: &select.named_window, ..Clause::new(self, &scope) };
        let outputs = clause.outputs(select)?;
        if let Some(condition) = &select.selection {
            relation = clause.filtered(relation, condition, Stage::of_rows("`WHERE`"))?;
        }
        let sets = clause.key_sets(&select.group_by, &outputs)?;
        if sets.is_some() || select.having.is_some() || !clause.reductions.is_empty() {
            clause.keys = Some(sets.iter().flatten().flatten().cloned().collect());
            clause.aliases.splice(
                ..0,
                outputs
                    .iter()
                    .filter(|(_, value)| {
                        value.as_column().is_some_and(|id| relation.columns.contains_key(id))
                    })
                    .cloned(),
            );
        }
        let having = select.having.as_ref().map(|condition| clause.pending_filter(condition)).transpose()?;
        let qualify =
            select.qualify.as_ref().map(|condition| clause.pending_filter(condition)).transpose()?;
        let (sort_keys, directions): (Vec<_>, Vec<_>) = clause.order(order, &outputs)?.into_iter().unzip();
        let distinct_on = match &select.distinct {
            Some(Distinct::On(keys)) => {
                keys.iter().map(|key| clause.output_or_value(key, &outputs)).collect::<Result<_>>()?
            }
            _ => Vec::new(),
        };

        let mut groups = None;
        if clause.keys.is_some() || !clause.reductions.is_empty() || !clause.grouping_calls.is_empty() {
            let grouped = clause.grouped(relation, &sets.unwrap_or_else(|| vec![Vec::new()]))?;
            (relation, groups) = (grouped.0, Some(grouped.1));
        }
        let stage =
            |name, allows_windows| Stage { groups: groups.as_ref(), allows_windows, ..Stage::of_rows(name) };
        if let Some(having) = having {
            relation = clause.apply_filter(relation, having, stage("`HAVING`", false))?;
        }
        // Every window sees all the rows, before `QUALIFY` drops some and `unnest` adds some.
        let windows = clause.attachments.iter().filter_map(|attachment| match attachment {
            Attachment::Window(id, _) => Some(id.clone()),
            _ => None,
        });
        relation = clause.attach(
            relation,
            windows.collect(),
            Stage { allows_unnest: true, ..stage("a window", true) },
        )?;
        if let Some(qualify) = qualify {
            relation = clause.apply_filter(relation, qualify, stage("`QUALIFY`", true))?;
        }

        let wanted: Vec<Scalar> =
            outputs.iter().map(|(_, value)| value).chain(&sort_keys).chain(&distinct_on).cloned().collect();
        let (relation, wanted) =
            clause.prepare(relation, &wanted, Stage { allows_unnest: true, ..stage("`SELECT`", true) })?;
        let (mut relation, held) = relation.holding(&wanted, &self.ids);
        let (values, rest) = held.split_at(outputs.len());
        let (sort_keys, distinct_on) = rest.split_at(sort_keys.len());
        let is_distinct = select.distinct == Some(Distinct::Distinct);
        if is_distinct && reads_of(sort_keys).is_subset(&reads_of(values)) {
            let ids = ids_of(values);
            let arms = vec![(
                relation.clone(),
                ids.iter().map(|id| Scalar::column(id, &relation.columns[id])).collect(),
            )];
            let input = Relation::new(Step::Union { ids: ids.clone(), arms });
            relation = sort(Relation::new(Step::Distinct { input, keys: ids }), sort_keys, &directions);
        } else {
            relation = sort(relation, sort_keys, &directions);
            if is_distinct || !distinct_on.is_empty() {
                relation = Relation::new(Step::Distinct {
                    input: relation,
                    keys: ids_of(if is_distinct { values } else { distinct_on }),
                });
            }
        }
        // Two output columns of one value are still two, as a grouping set can tell.
        let (mut seen, mut copies) = (ColumnIds::new(), Vec::new());
        let mut own = |name: &str, value: &Scalar| match value.as_column() {
            Some(id) if seen.insert(id.clone()) => value.clone(),
            _ => value.held_in(&copies.push_mut((self.ids.fresh(name), value.clone())).0),
        };
        let columns =
            outputs.iter().zip(values).map(|((name, _), value)| (name.clone(), own(name, value))).collect();
        Ok(Output { relation: relation.compute(copies), columns })
    }
}

fn sort(input: Relation, keys: &[Scalar], directions: &[SortKey]) -> Relation {
    let keys: Vec<_> = keys
        .iter()
        .zip(directions)
        .filter_map(|(key, direction)| Some((key.as_column()?.clone(), *direction)))
        .collect();
    if keys.is_empty() { input } else { Relation::new(Step::Sort { input, keys }) }
}

impl Clause<'_> {
    /// A plain name or number here is an output column's before it is anything else.
    fn output_or_value(&mut self, expr: &Expr, outputs: &[(String, Scalar)]) -> Result<Scalar> {
        match expr {
            Expr::Identifier(name)
                if let [(_, value), ..] = named(outputs, &name.value, |(name, _)| name)[..] =>
            {
                Ok(value.clone())
            }
            _ => ordinal(expr, outputs).at(expr)?.map_or_else(|| self.scalar(expr), Ok),
        }
    }

    fn order(
        &mut self,
        order: Option<&ast::OrderBy>,
        outputs: &[(String, Scalar)],
    ) -> Result<Vec<(Scalar, SortKey)>> {
        let all = |options| Ok(outputs.iter().map(|(_, value)| (value.clone(), sort_key(options))).collect());
        let keys = match order.map(|order| &order.kind) {
            None => return Ok(Vec::new()),
            Some(OrderByKind::All(options)) => return all(options),
            Some(OrderByKind::Expressions(keys)) => keys,
        };
        refuse_any([(keys.iter().any(|key| key.with_fill.is_some()), "WITH FILL")])?;
        match &keys[..] {
            [ast::OrderByExpr { expr: Expr::Identifier(word), options, .. }]
                if word.quote_style.is_none()
                    && word.value.eq_ignore_ascii_case("all")
                    && self.scope.own("all")?.is_none() =>
            {
                all(options)
            }
            _ => keys
                .iter()
                .map(|key| Ok((self.output_or_value(&key.expr, outputs)?, sort_key(&key.options))))
                .collect(),
        }
    }
}
