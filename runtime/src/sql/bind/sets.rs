//! `UNION`, `INTERSECT`, `EXCEPT` and `VALUES`.

use lakeform_syntax::spark::Window;
use polars::prelude::{Column, DataFrame, DataType, IntoColumn, Series};
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::attachments::Stage;
use super::expressions::Clause;
use super::scope::{Scope, named};
use super::{At, Binder, Output, excerpt, unsupported};
use crate::error::Result;
use crate::expression::Dialect;
use crate::expression::functions::{FrameOffsets, WindowPlan};
use crate::expression::shapes::pick;
use crate::sql::functions::common_type;
use crate::sql::relation::{JoinKind, Relation, Step, WindowCall, WindowFunction, ids_of};
use crate::sql::scalar::Scalar;

/// The values in one type, which they are shown in too if they all can be.
fn unified(values: &[Scalar]) -> Result<Vec<Scalar>> {
    let types = |values: &[Scalar]| common_type(&values.iter().map(Scalar::typed).collect::<Vec<_>>());
    let displayed = values.iter().map(Scalar::displayed).collect::<Result<Vec<_>>>()?;
    let (values, shown) = (if types(values).is_ok() { values } else { &displayed }, types(&displayed).ok());
    let common = types(values)?;
    values
        .iter()
        .map(|value| Ok(value.cast(&common)?.shown_as(shown.clone().unwrap_or_else(|| common.clone()))))
        .collect()
}

/// Each row of `table` has a value for each column.
fn unified_columns(mut table: Vec<Vec<Scalar>>) -> Result<Vec<Vec<Scalar>>> {
    let width = table[0].len();
    if let Some(other) = table.iter().find(|row| row.len() != width) {
        fail!(
            "one part has {} and another {}; they need as many",
            crate::text::count(width as u64, "column"),
            other.len()
        );
    }
    for at in 0..width {
        let column = unified(&table.iter().map(|row| row[at].clone()).collect::<Vec<_>>());
        let column = column.map_err(|error| error.prefixed(format_args!("column {}", at + 1)))?;
        table.iter_mut().zip(column).for_each(|(row, value)| row[at] = value);
    }
    Ok(table)
}

fn distinct(output: Output) -> Output {
    Output {
        relation: Relation::new(Step::Distinct { keys: ids_of(&output.values()), input: output.relation }),
        ..output
    }
}

impl Binder {
    pub(super) fn set(&self, set: &SetExpr, outer: Option<&Scope>) -> Result<Output> {
        match set {
            SetExpr::Select(select) => self.select(select, None, outer),
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::Values(values) => self.values(values, outer),
            SetExpr::Table(table) if let (Some(name), None) = (&table.table_name, &table.schema_name) => {
                self.table(name)
            }
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                self.combined(left, op, set_quantifier, right, outer)
            }
            other => Err(unsupported(excerpt(other))),
        }
        .at(set)
    }

    fn combined(
        &self,
        mut left: &SetExpr,
        operator: &SetOperator,
        quantifier: &SetQuantifier,
        right: &SetExpr,
        outer: Option<&Scope>,
    ) -> Result<Output> {
        use SetQuantifier::{All, AllByName, ByName, DistinctByName};
        let mut parts = vec![right];
        while let SetExpr::SetOperation { left: rest, op: SetOperator::Union, set_quantifier, right } = left
            && (operator, set_quantifier) == (&SetOperator::Union, quantifier)
        {
            parts.push(right);
            left = rest;
        }
        let outputs = [left]
            .into_iter()
            .chain(parts.into_iter().rev())
            .map(|part| self.set(part, outer))
            .collect::<Result<Vec<_>>>()?;
        let mut names: Vec<String> = outputs[0].columns.iter().map(|(name, _)| name.clone()).collect();
        let mut table: Vec<Vec<Scalar>> = outputs.iter().map(Output::values).collect();
        if matches!(quantifier, ByName | AllByName | DistinctByName) {
            for (name, _) in
                outputs.iter().flat_map(|output| &output.columns).filter(|_| *operator == SetOperator::Union)
            {
                names.extend(named(&names, name, |name| name).is_empty().then(|| name.clone()));
            }
            let value = |output: &Output, name| match named(&output.columns, name, |(name, _)| name)[..] {
                [(_, value), ..] => Ok(value.clone()),
                [] if *operator == SetOperator::Union => Ok(Scalar::null(&DataType::Null)),
                [] => fail!("the second part of `{operator} BY NAME` has no column `{name}`"),
            };
            table = outputs
                .iter()
                .map(|output| names.iter().map(|name| value(output, name)).collect())
                .collect::<Result<_>>()?;
        }
        let first = table[0].clone();
        let mut arms: Vec<_> =
            outputs.into_iter().map(|output| output.relation).zip(unified_columns(table)?).collect();
        let keeps_copies = matches!(quantifier, All | AllByName);
        if *operator == SetOperator::Union {
            let all = self.stacked(&names, arms);
            return Ok(if keeps_copies { all } else { distinct(all) });
        }
        // Every row is one of the first part's, so its integers keep their types.
        for (value, own) in arms[0]
            .1
            .iter_mut()
            .zip(first)
            .filter(|(value, own)| value.dtype().is_integer() && own.shown().is_integer())
        {
            *value = value.shown_as(own.shown().clone());
        }
        let [right, left] = [(); 2].map(|()| self.stacked(&names, arms.pop().into_iter().collect()));
        // The second copy of a row matches only a second copy.
        let [(kept, ours), (other, theirs)] = [left.clone(), right].map(|side| {
            if keeps_copies { self.numbered(side) } else { (side.relation.clone(), side.values()) }
        });
        let on = ours
            .into_iter()
            .zip(theirs)
            .map(|(ours, theirs)| Scalar::call("<=>", [ours, theirs]))
            .collect::<Result<_>>()?;
        let kind = if *operator == SetOperator::Intersect { JoinKind::Semi } else { JoinKind::Anti };
        let output = Output { relation: kept.join(kind, other, on), ..left };
        Ok(if keeps_copies { output } else { distinct(output) })
    }

    fn stacked(&self, names: &[String], arms: Vec<(Relation, Vec<Scalar>)>) -> Output {
        let ids: Vec<_> = names.iter().map(|name| self.ids.fresh(name)).collect();
        let columns = names
            .iter()
            .cloned()
            .zip(arms[0].1.iter().zip(&ids).map(|(value, id)| value.held_in(id)))
            .collect();
        Output { relation: Relation::new(Step::Union { ids, arms }), columns }
    }

    /// The rows and their values, with a last one that counts the copies of each.
    fn numbered(&self, output: Output) -> (Relation, Vec<Scalar>) {
        let window = Window {
            function: "row_number".into(),
            ignores_nulls: false,
            arguments: 0,
            partitions: 0,
            order: Vec::new(),
            frame: None,
        };
        let plan = WindowPlan {
            window,
            offset: 0,
            offsets: FrameOffsets::AsWritten,
            dtype: DataType::Int64,
            dialect: &Dialect::QUERY,
        };
        let (id, mut values) = (self.ids.fresh("copy"), output.values());
        let call = WindowCall {
            partition: ids_of(&values),
            function: WindowFunction::Ordered { plan, arguments: Vec::new(), keys: Vec::new() },
        };
        values.push(Scalar::column(&id, &DataType::Int64));
        (Relation::new(Step::Window { input: output.relation, id, call }), values)
    }

    fn values(&self, values: &ast::Values, outer: Option<&Scope>) -> Result<Output> {
        let scope = Scope { columns: Vec::new(), outer };
        let mut clause = Clause::new(self, &scope);
        let table = values.rows.iter().map(|row| clause.scalars(&row.content)).collect::<Result<Vec<_>>>()?;
        if table.first().is_none_or(Vec::is_empty) {
            fail!("`VALUES` needs at least one value");
        }
        let table = unified_columns(table)?;
        let names: Vec<String> = (0..table[0].len()).map(|at| format!("column_{at}")).collect();
        let constants = |at: usize| {
            table.iter().map(|row| row[at].as_constant().cloned()).collect::<Option<Vec<Series>>>()
        };
        let Some(constants) = (0..names.len()).map(constants).collect::<Option<Vec<_>>>() else {
            let arms = table
                .iter()
                .map(|row| clause.prepare(Relation::one_row(&self.ids)?, row, Stage::of_rows("`VALUES`")));
            return Ok(self.stacked(&names, arms.collect::<Result<_>>()?));
        };
        let (mut stored, mut columns): (Vec<Column>, _) = (Vec::new(), Vec::new());
        for ((name, values), first) in names.into_iter().zip(constants).zip(&table[0]) {
            let id = self.ids.fresh(&name);
            stored.push(
                pick(&values, (0..values.len()).map(|row| Some((row, 0))))?
                    .with_name(id.clone())
                    .into_column(),
            );
            columns.push((name, first.held_in(&id)));
        }
        Ok(Output { relation: Relation::of_frame(DataFrame::new(table.len(), stored)?), columns })
    }
}
