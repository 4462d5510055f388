//! Which columns of its inputs each column of a plan's result is made from.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use polars::prelude::{DataType, JoinType, LazyFrame, OptFlags, PlSmallStr};
use polars_plan::plans::expr_ir::ExprIR;
use polars_plan::plans::{AExpr, FunctionIR, IR, IRPlan};
use polars_plan::prelude::Node;

use super::identity::{Identifier, VOUCHED, Validity};
use crate::error::Result;

/// What some values are made from. `Input` tells one input from another.
#[derive(Clone)]
pub(crate) struct ColumnSources<Input> {
    pub columns: BTreeSet<(Input, String)>,
    /// Whether there may be more: behind a closure, or in rows that the body made or read itself.
    pub has_unknown: bool,
}

#[derive(Clone)]
pub(crate) struct ColumnLineage<Input> {
    /// In the result's order.
    pub columns: Vec<(String, ColumnSources<Input>)>,
    /// What decides which rows there are, and their order: filters, and the keys of joins, groups and sorts.
    pub rows: ColumnSources<Input>,
}

impl<Input: Clone + Ord> ColumnSources<Input> {
    pub fn unknown() -> Self {
        Self { has_unknown: true, ..Self::none() }
    }

    pub fn none() -> Self {
        Self { columns: BTreeSet::new(), has_unknown: false }
    }

    pub fn with(mut self, other: &Self) -> Self {
        self.columns.extend(other.columns.iter().cloned());
        Self { has_unknown: self.has_unknown || other.has_unknown, ..self }
    }
}

/// `inputs` are the plans that the body was given.
pub(crate) fn column_lineage<Input: Clone + Ord>(
    plan: &LazyFrame,
    inputs: &[(Input, LazyFrame)],
) -> Result<ColumnLineage<Input>> {
    let resolve = |plan: &LazyFrame| super::resolve(&plan.logical_plan, OptFlags::schema_only());
    let (plan, given) =
        (resolve(plan)?, inputs.iter().map(|(_, plan)| resolve(plan)).collect::<Result<Vec<_>>>()?);
    let (mut validity, mut labels) = (Validity::process(), HashMap::new());
    for ((input, _), plan) in inputs.iter().zip(&given) {
        labels
            .extend(Identifier::new(plan, &mut validity).step(plan.lp_top).map(|identity| (identity, input)));
    }
    let mut identifier = Identifier::new(&plan, &mut validity);
    // Within one process every step has an identity.
    let _ = identifier.step(plan.lp_top);
    let inputs =
        identifier.steps.iter().filter_map(|(node, step)| Some((*node, *labels.get(step)?))).collect();
    let top = Tracer { plan: &plan, inputs, traced: HashMap::new() }.step(plan.lp_top);
    let schema = plan.root().schema(&plan.lp_arena);
    Ok(ColumnLineage {
        columns: schema.iter_names().map(|name| (name.to_string(), top.of(name))).collect(),
        rows: top.rows.clone(),
    })
}

#[derive(Clone)]
struct Traced<Input> {
    columns: BTreeMap<PlSmallStr, ColumnSources<Input>>,
    rows: ColumnSources<Input>,
}

impl<Input: Clone + Ord> Traced<Input> {
    fn of(&self, column: &str) -> ColumnSources<Input> {
        self.columns.get(column).cloned().unwrap_or_else(ColumnSources::unknown)
    }

    fn of_all<'a>(&self, columns: impl IntoIterator<Item = &'a PlSmallStr>) -> ColumnSources<Input> {
        columns.into_iter().fold(ColumnSources::none(), |all, column| all.with(&self.of(column)))
    }

    /// Every column of it counts as unknown.
    fn unknown() -> Self {
        Self { columns: BTreeMap::new(), rows: ColumnSources::unknown() }
    }
}

struct Tracer<'a, Input> {
    plan: &'a IRPlan,
    inputs: HashMap<Node, &'a Input>,
    traced: HashMap<Node, Rc<Traced<Input>>>,
}

impl<Input: Clone + Ord> Tracer<'_, Input> {
    #[recursive::recursive]
    fn step(&mut self, node: Node) -> Rc<Traced<Input>> {
        if let Some(known) = self.traced.get(&node) {
            return known.clone();
        }
        let (step, schema) =
            (self.plan.lp_arena.get(node), self.plan.lp_arena.get(node).schema(&self.plan.lp_arena));
        let each = |of: &dyn Fn(&PlSmallStr) -> ColumnSources<Input>| {
            schema.iter_names().map(|name| (name.clone(), of(name))).collect()
        };
        let traced = match (self.inputs.get(&node), step) {
            (Some(&input), _) => {
                let own = |name: &PlSmallStr| ColumnSources {
                    columns: [(input.clone(), name.to_string())].into(),
                    has_unknown: false,
                };
                Traced { columns: each(&own), rows: ColumnSources::none() }
            }
            (_, IR::DataFrameScan { df, .. }) if df.height() == 0 => {
                Traced { columns: each(&|_| ColumnSources::none()), rows: ColumnSources::none() }
            }
            (_, IR::Union { inputs, .. } | IR::HConcat { inputs, .. }) => {
                let parts = Vec::from_iter(inputs.iter().map(|input| {
                    (self.plan.lp_arena.get(*input).schema(&self.plan.lp_arena), self.step(*input))
                }));
                let of = |name: &PlSmallStr| {
                    parts
                        .iter()
                        .filter(|(schema, _)| schema.contains(name))
                        .fold(ColumnSources::none(), |all, (_, part)| all.with(&part.of(name)))
                };
                Traced {
                    columns: each(&of),
                    rows: parts.iter().fold(ColumnSources::none(), |all, (_, part)| all.with(&part.rows)),
                }
            }
            (_, IR::Join { input_left, input_right, left_on, right_on, options, .. }) => {
                let [left, right] = [*input_left, *input_right].map(|side| self.step(side));
                let left_schema = self.plan.lp_arena.get(*input_left).schema(&self.plan.lp_arena);
                let (how, is_coalesced, suffix) =
                    (&options.args.how, options.args.should_coalesce(), options.args.suffix());
                let of = |name: &PlSmallStr| {
                    let key = left_on
                        .iter()
                        .zip(right_on)
                        .find(|(key, _)| is_coalesced && key.output_name() == name);
                    match (key, how) {
                        (Some((_, theirs)), JoinType::Full) => {
                            left.of(name).with(&self.expressions(&right, [theirs]))
                        }
                        (Some(_), JoinType::Right) => right.of(name),
                        _ if left_schema.contains(name) => left.of(name),
                        _ if right.columns.contains_key(name) => right.of(name),
                        _ => right.of(name.strip_suffix(suffix.as_str()).unwrap_or(name)),
                    }
                };
                let keys = self.expressions(&left, left_on).with(&self.expressions(&right, right_on));
                Traced { columns: each(&of), rows: keys.with(&left.rows).with(&right.rows) }
            }
            _ => match step.inputs().next() {
                Some(input) => {
                    let below = self.step(input);
                    self.over_one_input(step, input, &below)
                }
                None => Traced::unknown(),
            },
        };
        self.traced.entry(node).or_insert(Rc::new(traced)).clone()
    }

    fn over_one_input(&self, step: &IR, input: Node, below: &Traced<Input>) -> Traced<Input> {
        let (mut columns, mut rows) = (below.columns.clone(), below.rows.clone());
        let computed =
            |expression: &ExprIR| (expression.output_name().clone(), self.expressions(below, [expression]));
        match step {
            IR::Select { expr: expressions, .. } => columns = expressions.iter().map(computed).collect(),
            IR::HStack { exprs, .. } => columns.extend(exprs.iter().map(computed)),
            IR::SimpleProjection { columns: kept, .. } => columns.retain(|name, _| kept.contains(name)),
            IR::GroupBy { keys, aggs, apply: None, options, .. } => {
                let index = options
                    .dynamic
                    .iter()
                    .map(|by| &by.index_column)
                    .chain(options.rolling.iter().map(|by| &by.index_column));
                columns.retain(|name, _| index.clone().any(|index| index == name));
                columns.extend(keys.iter().chain(aggs).map(computed));
                rows = rows.with(&self.expressions(below, keys)).with(&below.of_all(index));
            }
            IR::Filter { .. } | IR::Sort { .. } => rows = rows.with(&self.expressions(below, step.exprs())),
            IR::Distinct { options, .. } => {
                rows =
                    rows.with(&options.subset.as_ref().map_or_else(
                        || below.of_all(below.columns.keys()),
                        |subset| below.of_all(subset.iter()),
                    ))
            }
            IR::Slice { .. } | IR::Cache { .. } => {}
            IR::MapFunction { function, .. } => match function {
                FunctionIR::Rechunk | FunctionIR::Hint(_) => {}
                FunctionIR::Explode { columns: lists, .. } => rows = rows.with(&below.of_all(lists.iter())),
                FunctionIR::RowIndex { name, .. } => _ = columns.insert(name.clone(), ColumnSources::none()),
                FunctionIR::Unnest { columns: structs, separator } => {
                    let schema = self.plan.lp_arena.get(input).schema(&self.plan.lp_arena);
                    columns.retain(|name, _| !structs.contains(name));
                    for name in structs.iter() {
                        let Some(DataType::Struct(fields)) = schema.get(name) else { continue };
                        let prefix = separator
                            .as_ref()
                            .map(|separator| format!("{name}{separator}"))
                            .unwrap_or_default();
                        columns.extend(
                            fields
                                .iter()
                                .map(|field| (format!("{prefix}{}", field.name).into(), below.of(name))),
                        );
                    }
                }
                FunctionIR::Unpivot { args, .. } => {
                    columns.retain(|name, _| args.index.contains(name));
                    columns.extend([
                        (args.variable_name.clone(), ColumnSources::none()),
                        (args.value_name.clone(), below.of_all(&args.on)),
                    ]);
                }
                _ => return Traced::unknown(),
            },
            _ => return Traced::unknown(),
        }
        Traced { columns, rows }
    }

    fn expressions<'e>(
        &self,
        below: &Traced<Input>,
        all: impl IntoIterator<Item = &'e ExprIR>,
    ) -> ColumnSources<Input> {
        let (mut sources, mut parts) =
            (ColumnSources::none(), Vec::from_iter(all.into_iter().map(ExprIR::node)));
        while let Some(part) = parts.pop().map(|part| self.plan.expr_arena.get(part)) {
            match part {
                AExpr::Column(name) => sources = sources.with(&below.of(name)),
                AExpr::AnonymousFunction { fmt_str, .. } => {
                    sources.has_unknown |= !fmt_str.starts_with(VOUCHED)
                }
                AExpr::AnonymousAgg { .. } => sources.has_unknown = true,
                _ => {}
            }
            part.children_rev(&mut parts);
        }
        sources
    }
}
