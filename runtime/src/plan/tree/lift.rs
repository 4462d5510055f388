//! From Polars' resolved plan to a tree.

use std::collections::HashMap;

use polars::prelude::*;
use polars_plan::plans::expr_ir::ExprIR;
use polars_plan::plans::{AExpr, FunctionIR, IR, IRPlan, node_to_expr};
use polars_plan::prelude::{Arena, Node};

use super::{
    ColumnName, Dependence, NodeId, Obstacle, PartitionWork, Partitioned, QueryTree, Reshaping, Sorting,
    TreeNode, TreeStep,
};
use crate::plan::description::Identity;
use crate::plan::identity::{Identifier, Validity};

pub(super) type Lifted<T = NodeId> = Result<T, Obstacle>;

/// Each has its own plans, and so costs each run some time.
const MAX_NODES: usize = 5000;

/// `inputs` are the placeholders that `plans` were built on.
pub(crate) fn lift(plans: &[LazyFrame], inputs: &[LazyFrame]) -> Lifted<QueryTree> {
    let resolve = |plan: &LazyFrame| crate::plan::resolve(&plan.logical_plan, OptFlags::schema_only());
    // All stay alive to the end, so that no address comes to mean something else.
    let given: Vec<IRPlan> = inputs.iter().map(resolve).collect::<Result<_, _>>()?;
    let resolved: Vec<IRPlan> = plans.iter().map(resolve).collect::<Result<_, _>>()?;
    let (mut validity, mut known) = (Validity::process(), HashMap::new());
    let mut tree = QueryTree { nodes: Vec::new(), roots: Vec::new() };
    for (at, input) in given.iter().enumerate() {
        known.insert(Identifier::new(input, &mut validity).step(input.lp_top)?, NodeId(at));
        let schema = input.root().schema(&input.lp_arena).into_owned();
        tree.nodes.push(TreeNode { step: TreeStep::Input(at), inputs: Vec::new(), schema });
    }
    let mut names = 0;
    for plan in &resolved {
        super::dependence::require_no_hidden_input(&plan.expr_arena)?;
        let mut identifier = Identifier::new(plan, &mut validity);
        identifier.step(plan.lp_top)?;
        let root = Lifter {
            steps: &plan.lp_arena,
            identities: &identifier.steps,
            expressions: plan.expr_arena.clone(),
            known: &mut known,
            tree: &mut tree,
            names: &mut names,
        }
        .node(plan.lp_top)?;
        if !tree[root].schema.iter().eq(plan.root().schema(&plan.lp_arena).iter()) {
            return Err(Obstacle::Unfaithful("its columns would have other types".to_owned()));
        }
        tree.roots.push(root);
    }
    Ok(tree.pruned())
}

pub(super) struct Lifter<'a> {
    steps: &'a Arena<IR>,
    identities: &'a HashMap<Node, Identity>,
    /// A window or an aggregate that has become a step is a column here.
    pub expressions: Arena<AExpr>,
    known: &'a mut HashMap<Identity, NodeId>,
    pub tree: &'a mut QueryTree,
    names: &'a mut usize,
}

const IN_ORDER: Dependence = Dependence { on_order: true, on_chance: false };

impl Lifter<'_> {
    #[recursive::recursive]
    fn node(&mut self, node: Node) -> Lifted {
        let identity = self.identities.get(&node).copied();
        if let Some(known) = identity.and_then(|identity| self.known.get(&identity)) {
            return Ok(*known);
        }
        let step = self.steps.get(node);
        let inputs = step.inputs().map(|input| self.node(input)).collect::<Lifted<Vec<_>>>()?;
        let lifted = self.step(step, &inputs)?;
        self.known.extend(identity.map(|identity| (identity, lifted)));
        Ok(lifted)
    }

    fn step(&mut self, step: &IR, inputs: &[NodeId]) -> Lifted {
        let unsupported = |name, instead| Err(Obstacle::Step { name, instead });
        match (step, inputs) {
            (IR::DataFrameScan { df, .. }, _) => self.push(TreeStep::Constant(DataFrame::clone(df)), &[]),
            (IR::Cache { .. }, &[input]) => Ok(input),
            (IR::SimpleProjection { columns, .. }, &[input]) => self.only(input, columns),
            (IR::Filter { predicate, .. }, &[input]) => {
                let wide = self.take_out_windows(input, &[predicate.node()])?;
                let filtered = self.push(TreeStep::Filter(self.row_wise(predicate.node(), wide)), &[wide])?;
                self.only(filtered, &self.schema(input))
            }
            (IR::HStack { exprs, .. }, &[input]) => {
                let (wide, values) = self.values(input, exprs)?;
                let mut all: PlIndexMap<_, _> = carried(&self.schema(input)).into_iter().collect();
                all.extend(values);
                self.push(TreeStep::Project(all.into_iter().collect()), &[wide])
            }
            (IR::Select { expr, .. }, &[input]) => self.select(input, expr),
            (IR::GroupBy { options, .. }, _) if options.is_rolling() || options.is_dynamic() => {
                unsupported("a rolling or dynamic `group_by`", "group by the time after `dt().truncate`")
            }
            (IR::GroupBy { keys, aggs, maintain_order, apply: None, .. }, &[input]) => {
                self.group(input, keys, aggs, *maintain_order)
            }
            (IR::Distinct { options, .. }, &[input]) => {
                let keys = match &options.subset {
                    Some(subset) => subset.to_vec(),
                    None => self.schema(input).iter_names_cloned().collect(),
                };
                let keep = match options.keep_strategy {
                    UniqueKeepStrategy::Any => UniqueKeepStrategy::First,
                    other => other,
                };
                let dependence = Dependence { on_order: keep != UniqueKeepStrategy::None, on_chance: false };
                let work = PartitionWork::Distinct { keep, is_ordered: options.maintain_order };
                self.push(TreeStep::Partitioned(Partitioned { keys, work, dependence }), &[input])
            }
            (IR::Union { options, .. }, arms) => {
                self.push(TreeStep::Union { is_ordered: options.maintain_order }, arms)
            }
            (IR::Sort { sort_options, .. }, _) if sort_options.limit.is_some() => {
                unsupported("a `limit` in the options of a sort", "call `limit` after it")
            }
            (IR::Join { left_on, right_on, options, schema, .. }, &[left, right]) => {
                self.join([left, right], [left_on, right_on], &options.args, schema)
            }
            (IR::Sort { by_column, sort_options, slice, .. }, &[input]) => {
                let (keyed, by) = self.with_keys(input, by_column)?;
                let sorting = Sorting { by, options: sort_options.clone() };
                let mut sorted = self.push(TreeStep::Sort(sorting), &[keyed])?;
                if let Some((offset, count, _)) = slice {
                    sorted =
                        self.slice(sorted, *offset, IdxSize::try_from(*count).unwrap_or(IdxSize::MAX))?;
                }
                self.only(sorted, &self.schema(input))
            }
            (IR::Slice { offset, len, .. }, &[input]) => self.slice(input, *offset, *len),
            (IR::MapFunction { function, .. }, &[input]) => self.map(input, function),
            (IR::GroupBy { .. }, _) => unsupported("a closure over each group", "use `agg` or `over`"),
            (IR::HConcat { .. }, _) => unsupported("a horizontal `concat`", "join the frames by a key"),
            _ => unsupported("a step that picks rows by their places", "join the frames by a key"),
        }
    }

    fn map(&mut self, input: NodeId, function: &FunctionIR) -> Lifted {
        let all_but = |names: &[ColumnName]| -> Vec<ColumnName> {
            self.tree[input].schema.iter_names().filter(|name| !names.contains(name)).cloned().collect()
        };
        let (how, carried) = match function {
            FunctionIR::Rechunk | FunctionIR::Hint(_) => return Ok(input),
            FunctionIR::RowIndex { name, offset, .. } => {
                return self.whole(input, PartitionWork::Number(name.clone(), *offset), IN_ORDER);
            }
            FunctionIR::Explode { columns, options, .. } => {
                (Reshaping::Explode(columns.to_vec(), *options), all_but(columns))
            }
            FunctionIR::Unnest { columns, separator } => {
                (Reshaping::Unnest(columns.to_vec(), separator.clone()), all_but(columns))
            }
            FunctionIR::Unpivot { args, .. } => {
                (Reshaping::Unpivot(UnpivotArgsIR::clone(args)), args.index.clone())
            }
            _ => {
                let instead = "give the closure to an expression's `map`, which sees each row alone";
                return Err(Obstacle::Step { name: "a closure over a whole frame", instead });
            }
        };
        self.push(TreeStep::Reshape { how, carried }, &[input])
    }

    /// A limit goes below the projections that follow a sort, and joins that sort.
    fn slice(&mut self, input: NodeId, offset: i64, count: IdxSize) -> Lifted {
        let TreeNode { step, inputs, .. } = self.tree[input].clone();
        let end = IdxSize::try_from(offset).ok().and_then(|offset| offset.checked_add(count));
        match (step, end) {
            (project @ TreeStep::Project(_), _) => {
                let sliced = self.slice(inputs[0], offset, count)?;
                self.push(project, &[sliced])
            }
            (TreeStep::Sort(sorting), Some(end)) if end < IdxSize::MAX => {
                let is_stable = sorting.options.maintain_order;
                // An earlier sort breaks the ties of this one only if this one is stable.
                let dependence = Dependence { on_order: is_stable, on_chance: true };
                let top = self.whole(inputs[0], PartitionWork::Top(sorting, end), dependence)?;
                if offset == 0 {
                    Ok(top)
                } else {
                    self.whole(top, PartitionWork::Slice(offset, count), IN_ORDER)
                }
            }
            _ => self.whole(input, PartitionWork::Slice(offset, count), IN_ORDER),
        }
    }

    pub fn whole(&mut self, input: NodeId, work: PartitionWork, dependence: Dependence) -> Lifted {
        self.push(TreeStep::Partitioned(Partitioned { keys: Vec::new(), work, dependence }), &[input])
    }

    pub fn push(&mut self, step: TreeStep, inputs: &[NodeId]) -> Lifted {
        if self.tree.nodes.len() >= MAX_NODES {
            return Err(Obstacle::Step {
                name: "over 5,000 steps",
                instead: "split it into several transforms",
            });
        }
        let schema =
            step.apply(inputs.iter().map(|input| self.tree[*input].no_rows()).collect())?.collect_schema()?;
        self.tree.nodes.push(TreeNode { step, inputs: inputs.to_vec(), schema });
        Ok(NodeId(self.tree.nodes.len() - 1))
    }

    pub fn schema(&self, id: NodeId) -> SchemaRef {
        self.tree[id].schema.clone()
    }

    /// A name that no other column has.
    pub fn fresh_name(&mut self) -> ColumnName {
        *self.names += 1;
        format!("\0lakeform {}", self.names).into()
    }

    fn only(&mut self, input: NodeId, columns: &Schema) -> Lifted {
        if self.schema(input).iter_names().eq(columns.iter_names()) {
            return Ok(input);
        }
        self.push(TreeStep::Project(carried(columns)), &[input])
    }

    pub fn extended(&mut self, input: NodeId, added: Vec<(ColumnName, Expr)>) -> Lifted {
        if added.is_empty() {
            return Ok(input);
        }
        self.push(TreeStep::Project([carried(&self.schema(input)), added].concat()), &[input])
    }

    /// An expression over the rows of `input`, each alone.
    pub fn row_wise(&self, node: Node, input: NodeId) -> Expr {
        let value = node_to_expr(node, &self.expressions);
        if self.tree.is_one_row(input) {
            value
        } else {
            super::arithmetic::alike_for_one_row(value, &self.tree[input].schema)
        }
    }

    /// The values as row-wise expressions, with the rows that they read.
    pub fn values(&mut self, input: NodeId, values: &[ExprIR]) -> Lifted<(NodeId, Vec<(ColumnName, Expr)>)> {
        let wide = self.take_out_windows(input, &Vec::from_iter(values.iter().map(ExprIR::node)))?;
        let named = |value: &ExprIR| (value.output_name().clone(), self.row_wise(value.node(), wide));
        Ok((wide, values.iter().map(named).collect()))
    }

    /// `input` with a column of its own for each of `keys`, and the names of those.
    pub fn with_keys(&mut self, input: NodeId, keys: &[ExprIR]) -> Lifted<(NodeId, Vec<ColumnName>)> {
        let (wide, values) = self.values(input, keys)?;
        let (mut names, mut added) = (Vec::new(), Vec::new());
        for (_, value) in values {
            let name = match value {
                Expr::Column(name) if !names.contains(&name) => name,
                other => added.push_mut((self.fresh_name(), other)).0.clone(),
            };
            names.push(name);
        }
        Ok((self.extended(wide, added)?, names))
    }
}

pub(super) fn carried(columns: &Schema) -> Vec<(ColumnName, Expr)> {
    columns.iter_names().map(|name| (name.clone(), Expr::Column(name.clone()))).collect()
}
