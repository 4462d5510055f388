//! `FROM`: tables, subqueries, lists, and the joins between them.

use polars::prelude::Expr as PolarsExpr;
use sqlparser::ast::{self, Expr, JoinConstraint, JoinOperator, TableAlias, TableFactor};

use super::attachments::Stage;
use super::calls::elements_of;
use super::expressions::Clause;
use super::operators::compared;
use super::scope::{Column, Scope, is_same_name, missing, named};
use super::{At, Binder, Output, excerpt, refuse_any, unsupported};
use crate::engine;
use crate::error::{Result, bail};
use crate::sql::relation::{JoinKind, Relation, Step};
use crate::sql::scalar::{Scalar, reads_of};

/// Some rows, and their columns as a query names them.
type Source = (Relation, Vec<Column>);

impl Binder {
    pub(super) fn from(&self, tables: &[ast::TableWithJoins], outer: Option<&Scope>) -> Result<Source> {
        let Some((first, rest)) = tables.split_first() else {
            return Ok((Relation::one_row(&self.ids)?, Vec::new()));
        };
        rest.iter().try_fold(self.joined(first, outer)?, |left, table| match &table.joins[..] {
            [] => self.join(left, &table.relation, &JoinOperator::CrossJoin(JoinConstraint::None), outer),
            _ => {
                let right = self.joined(table, Some(&Scope { columns: left.1.clone(), outer }))?;
                Ok((left.0.join(JoinKind::Inner, right.0, Vec::new()), [left.1, right.1].concat()))
            }
        })
    }

    fn joined(&self, table: &ast::TableWithJoins, outer: Option<&Scope>) -> Result<Source> {
        let first = self.factor(&table.relation, outer).at(&table.relation)?;
        table.joins.iter().try_fold(first, |left, join| {
            self.join(left, &join.relation, &join.join_operator, outer).at(join)
        })
    }

    pub(super) fn table(&self, name: &str) -> Result<Output> {
        if let Some((_, output)) = self.defined.borrow().iter().rev().find(|(own, _)| is_same_name(own, name))
        {
            return Ok(self.copy_of(output));
        }
        let Some(table) = self.tables.get(name) else { bail!(NotFound, "there is no table `{name}`") };
        let schema = engine::schema_of(&table.plan)?;
        let columns: Vec<_> = schema
            .iter()
            .map(|(name, dtype)| (name.to_string(), Scalar::column(&self.ids.fresh(name), dtype)))
            .collect();
        let ids = columns.iter().filter_map(|(_, value)| value.as_column().cloned());
        let renamed =
            schema.iter_names().zip(ids.clone()).map(|(name, id)| PolarsExpr::Column(name.clone()).alias(id));
        let plan = table.plan.clone().select(renamed.collect::<Vec<_>>());
        Ok(Output {
            relation: Relation::table(plan, ids.zip(schema.iter_values().cloned()).collect(), table.rows),
            columns,
        })
    }

    fn factor(&self, factor: &TableFactor, outer: Option<&Scope>) -> Result<Source> {
        let (output, name, alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args: None,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_hints,
            } => {
                refuse_any([
                    (sample.is_some(), "TABLESAMPLE"),
                    (version.is_some(), "AS OF"),
                    (*with_ordinality, "WITH ORDINALITY"),
                    (!partitions.is_empty(), "PARTITION"),
                    (
                        json_path.is_some() || !with_hints.is_empty() || !index_hints.is_empty(),
                        "a hint after a table",
                    ),
                ])?;
                let name = name.0.first().and_then(|part| part.as_ident()).map_or("", |name| &name.value);
                (self.table(name)?, Some(name), alias)
            }
            TableFactor::Derived { subquery, alias, sample: None, lateral: _ } => {
                (self.query(subquery, outer)?, None, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.joined(table_with_joins, outer);
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let (relation, mut columns) = self.joined(table_with_joins, outer)?;
                columns.retain(|column| !column.is_hidden);
                (
                    Output {
                        relation,
                        columns: columns.into_iter().map(|column| (column.name, column.value)).collect(),
                    },
                    None,
                    alias,
                )
            }
            TableFactor::UNNEST { .. } => {
                return self.unnested((Relation::one_row(&self.ids)?, Vec::new()), factor, outer);
            }
            other => return Err(unsupported(excerpt(other))),
        };
        aliased(output, name, alias)
    }

    /// Each row of `left` with each element of its lists.
    fn unnested(&self, left: Source, factor: &TableFactor, outer: Option<&Scope>) -> Result<Source> {
        let TableFactor::UNNEST { alias, array_exprs, with_offset: false, with_ordinality: false, .. } =
            factor
        else {
            return Err(unsupported(excerpt(factor)));
        };
        let scope = Scope { columns: left.1, outer };
        let mut clause = Clause::new(self, &scope);
        let (mut lists, mut columns) = (Vec::new(), Vec::new());
        for expr in array_exprs {
            let name = alias
                .as_ref()
                .filter(|_| array_exprs.len() == 1)
                .map_or_else(|| clause.default_name(expr), |alias| alias.name.value.clone());
            let (id, (list, element)) = (self.ids.fresh(&name), elements_of(&clause.scalar(expr)?).at(expr)?);
            columns.push((name, element.held_in(&id)));
            lists.push((id, list));
        }
        let input = clause.attach(
            left.0,
            reads_of(lists.iter().map(|(_, list)| list)),
            Stage::of_rows("`UNNEST`"),
        )?;
        let (ids, sources): (_, Vec<Scalar>) = lists.iter().cloned().unzip();
        let relation = Relation::new(Step::Unnest { input: input.compute(lists), lists: ids });
        let (relation, columns) = aliased(Output { relation, columns }, None, alias)?;
        // `UNNEST(tags) AS t(tags)` puts the elements in the list's place.
        let mut before = scope.columns.clone();
        for own in before.iter_mut().filter(|own| sources.contains(&own.value)) {
            own.is_hidden |= columns.iter().any(|column| column.name == own.name);
        }
        Ok((relation, [before, columns].concat()))
    }

    fn join(
        &self,
        left: Source,
        factor: &TableFactor,
        operator: &JoinOperator,
        outer: Option<&Scope>,
    ) -> Result<Source> {
        use JoinOperator::*;
        let (kind, is_reversed, constraint) = match operator {
            CrossJoin(JoinConstraint::None) if let TableFactor::UNNEST { .. } = factor => {
                return self.unnested(left, factor, outer).at(factor);
            }
            Join(on) | Inner(on) | CrossJoin(on) => (JoinKind::Inner, false, on),
            Left(on) | LeftOuter(on) => (JoinKind::Left, false, on),
            Right(on) | RightOuter(on) => (JoinKind::Left, true, on),
            FullOuter(on) => (JoinKind::Full, false, on),
            Semi(on) | LeftSemi(on) | RightSemi(on) => (JoinKind::Semi, matches!(operator, RightSemi(_)), on),
            Anti(on) | LeftAnti(on) | RightAnti(on) => (JoinKind::Anti, matches!(operator, RightAnti(_)), on),
            CrossApply => (JoinKind::Inner, false, &JoinConstraint::None),
            OuterApply => (JoinKind::Left, false, &JoinConstraint::None),
            AsOf { .. } => return Err(unsupported("`ASOF JOIN`")),
            _ => return Err(unsupported("this kind of join")),
        };
        if *constraint == JoinConstraint::None && !matches!(operator, CrossJoin(_) | CrossApply | OuterApply)
        {
            fail!("a join needs `ON` or `USING`; for every pair of rows, write `CROSS JOIN`");
        }
        let (left, left_columns) = left;
        let lateral = Scope { columns: left_columns, outer };
        let is_lateral = !matches!(factor, TableFactor::Derived { lateral: false, .. })
            || !is_reversed && kind != JoinKind::Full;
        let (right, right_columns) =
            self.factor(factor, if is_lateral { Some(&lateral) } else { outer }).at(factor)?;
        if right.depends_on(&left) && (is_reversed || kind == JoinKind::Full) {
            fail!("the right side of a `RIGHT` or `FULL` join cannot read the left");
        }
        let (split, mut columns) = (lateral.columns.len(), [lateral.columns, right_columns].concat());
        let keys = shared_keys(&columns, split, constraint)?;
        let on = keys
            .iter()
            .map(|&[a, b]| compared("=", &[columns[a].value.clone()], &[columns[b].value.clone()]))
            .collect::<Result<_>>()?;
        let (kept, other) = if is_reversed { (right, left) } else { (left, right) };
        let relation = match constraint {
            JoinConstraint::On(condition) => {
                self.join_on(kind, [kept, other], condition, &Scope { columns: columns.clone(), outer })?
            }
            _ => kept.join(kind, other, on),
        };
        if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            let right_columns = columns.split_off(split);
            return Ok((relation, if is_reversed { right_columns } else { columns }));
        }
        let mut merged = Vec::new();
        for &[a, b] in &keys {
            let sides = [columns[a].value.clone(), columns[b].value.clone()];
            let value = if kind == JoinKind::Full {
                Scalar::call("coalesce", sides)?
            } else {
                sides[usize::from(is_reversed)].clone()
            };
            merged.push(value);
            (columns[a].is_hidden, columns[b].is_hidden) = (true, true);
        }
        // As columns, since a later outer join must be able to make them null.
        let (relation, merged) = relation.holding(&merged, &self.ids);
        let mut places: Vec<_> = keys.iter().map(|[place, _]| *place).zip(merged).collect();
        places.sort_by_key(|(place, _)| std::cmp::Reverse(*place));
        places
            .into_iter()
            .for_each(|(place, value)| columns.insert(place, Column::new(&columns[place].name, value)));
        Ok((relation, columns))
    }

    fn join_on(
        &self,
        kind: JoinKind,
        [left, right]: [Relation; 2],
        condition: &Expr,
        scope: &Scope,
    ) -> Result<Relation> {
        let (mut clause, stage) = (Clause::new(self, scope), Stage::of_rows("`ON`"));
        match kind {
            JoinKind::Inner => clause.filtered(left.join(kind, right, Vec::new()), condition, stage),
            JoinKind::Full => {
                let on = vec![clause.condition(condition)?];
                let with_subqueries = |side: &Relation, other: &Relation| {
                    clause
                        .attach(side.clone(), reads_of(&on), stage)
                        .map(|side| Some(side).filter(|side| !side.depends_on(other)))
                };
                match (with_subqueries(&left, &right).at(condition)?, with_subqueries(&right, &left)?) {
                    (Some(left), _) => Ok(left.join(kind, right, on)),
                    (_, Some(right)) => Ok(left.join(kind, right, on)),
                    _ => Err(unsupported("a `FULL` join whose subqueries in `ON` read both sides"))
                        .at(condition),
                }
            }
            // The condition chooses, for each row of the left, some rows of the right.
            _ => Ok(left.join(kind, clause.filtered(right, condition, stage)?, Vec::new())),
        }
    }
}

fn aliased(output: Output, name: Option<&str>, alias: &Option<TableAlias>) -> Result<Source> {
    let (output, name) = match alias {
        Some(alias) => (output.aliased(alias)?, Some(alias.name.value.as_str())),
        None => (output, name),
    };
    Ok((output.relation.clone(), Column::all_of(&output, name)))
}

/// The places of the columns that `USING` or `NATURAL` pairs. The right side's start at `split`.
fn shared_keys(columns: &[Column], split: usize, constraint: &JoinConstraint) -> Result<Vec<[usize; 2]>> {
    let sides = [0..split, split..columns.len()]
        .map(|side| side.filter(|&at| !columns[at].is_hidden).collect::<Vec<_>>());
    let found = |side: usize, name: &str| {
        named(sides[side].iter().map(|&at| (at, &columns[at])), name, |(_, column)| &column.name)
    };
    let names: Vec<&str> = match constraint {
        JoinConstraint::Using(names) => {
            names.iter().filter_map(|name| Some(name.0.last()?.as_ident()?.value.as_str())).collect()
        }
        JoinConstraint::Natural => sides[0]
            .iter()
            .map(|&at| columns[at].name.as_str())
            .filter(|name| !found(1, name).is_empty())
            .collect(),
        _ => return Ok(Vec::new()),
    };
    if names.is_empty() {
        fail!("the two sides of a `NATURAL` join have no column in common");
    }
    let place = |side: usize, name: &str| match found(side, name)[..] {
        [(at, _)] => Ok(at),
        [] => Err(missing(name, sides[side].iter().map(|&at| &columns[at]))),
        _ => fail!("one side of the join has several columns `{name}`; use `ON`"),
    };
    let mut keys =
        names.into_iter().map(|name| Ok([place(0, name)?, place(1, name)?])).collect::<Result<Vec<_>>>()?;
    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}
