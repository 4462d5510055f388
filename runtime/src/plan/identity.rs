//! Gives each step of a plan a digest that is equal only for steps which compute the same.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use polars::prelude::{AnyValue, Series};
use polars_plan::plans::expr_ir::ExprIR;
use polars_plan::plans::{
    AExpr, DynLiteralValue, FunctionIR, IR, IRFunctionExpr, IRPlan, LiteralValue,
    is_inherently_nondeterministic_top_level,
};
use polars_plan::prelude::{Node, PlanCallback};

use super::description::{Description, Identity};
use super::{Closures, Opacity};

/// The values that the constants of one transform's plans may have in all, since each is read at every run.
const MAX_CONSTANT_VALUES: usize = 100_000;
/// Within a process, a longer constant is known by its address.
const MAX_COMPARED_VALUES: usize = 64;
/// Polars numbers these names with one counter for the whole process.
pub(super) const TEMPORARY_NAME: &str = "_POLARS_TMP_";
/// Starts the label of a closure of ours. The rest is a digest of all that decides its result.
pub(super) const VOUCHED: &str = "lakeform#";

/// Labels the closures in an expression that Lakeform made, all of which follow from `origin` alone.
#[cfg(any(feature = "scripts", feature = "sql"))]
pub(crate) fn vouch_for_closures(expression: polars::prelude::Expr, origin: &str) -> polars::prelude::Expr {
    let label = format!("{VOUCHED}{}", crate::disk::Digest::of_bytes(origin.as_bytes()).0);
    expression.map_expr(|mut part| {
        if let polars::prelude::Expr::AnonymousFunction { fmt_str, .. } = &mut part {
            **fmt_str = label.as_str().into();
        }
        part
    })
}

/// Where identities are compared, with what those of several plans must share.
pub(super) enum Validity {
    /// While the plans are alive. Closures and frames are known by their addresses, so every step has an identity.
    Process { functions: Vec<IRFunctionExpr>, strangers: usize },
    /// In any process that has the same Lakeform and Polars.
    Lasting { temporaries: Option<HashMap<String, usize>>, allowance: usize, closures: Closures },
}

impl Validity {
    pub fn process() -> Self {
        Self::Process { functions: Vec::new(), strangers: 0 }
    }

    /// Temporary names are numbered again unless the user's own columns look like them.
    pub fn lasting(renumbers: bool, closures: Closures) -> Self {
        Self::Lasting { temporaries: renumbers.then(HashMap::new), allowance: MAX_CONSTANT_VALUES, closures }
    }
}

pub(super) struct Identifier<'a> {
    plan: &'a IRPlan,
    validity: &'a mut Validity,
    /// A step that is put here beforehand is not looked into.
    pub steps: HashMap<Node, Identity>,
    expressions: HashMap<Node, Identity>,
}

type Described<T = ()> = Result<T, Opacity>;

impl<'a> Identifier<'a> {
    pub fn new(plan: &'a IRPlan, validity: &'a mut Validity) -> Self {
        Self { plan, validity, steps: HashMap::new(), expressions: HashMap::new() }
    }

    #[recursive::recursive]
    pub fn step(&mut self, node: Node) -> Described<Identity> {
        if let Some(known) = self.steps.get(&node) {
            return Ok(*known);
        }
        let (step, mut out) = (self.plan.lp_arena.get(node), Description::default());
        out.text(step.into());
        out.write_usize(step.inputs().count());
        for input in step.inputs() {
            out.part(self.step(input)?);
        }
        self.named(&mut out, step.exprs())?;
        self.options_of_step(&mut out, step)?;
        Ok(*self.steps.entry(node).or_insert(out.identity()))
    }

    /// The other schemas follow from those of the leaves.
    fn options_of_step(&mut self, out: &mut Description, step: &IR) -> Described {
        match step {
            IR::Filter { .. } | IR::ExtContext { .. } | IR::SinkMultiple { .. } => {}
            IR::Slice { offset, len, input: _ } => out.debug((offset, len)),
            IR::SimpleProjection { columns, input: _ } => {
                self.with_names(out, Vec::from_iter(columns.iter_names()))
            }
            IR::Select { options, .. } | IR::HStack { options, .. } => out.debug(options),
            IR::Sort { slice, sort_options, input: _, by_column: _ } => out.debug((slice, sort_options)),
            IR::Gather { null_on_oob, input: _, idxs: _ } => out.debug(null_on_oob),
            IR::Distinct { options, input: _ } => self.with_names(out, options),
            IR::Union { options, inputs: _ } => out.debug(options),
            IR::HConcat { options, .. } => out.debug(options),
            IR::Join { left_on, options, .. } => {
                // Only its hash has an as-of join's options.
                out.debug((left_on.len(), options));
                options.hash(out);
            }
            IR::GroupBy { keys, maintain_order, options, apply, schema, input: _, aggs: _ } => {
                out.debug((keys.len(), maintain_order, options));
                if let Some(PlanCallback::Rust(closure)) = apply {
                    self.in_process(out, Opacity::Closure, closure)?;
                    out.schema(schema);
                }
            }
            IR::Cache { id, input: _ } => _ = self.in_process(out, Opacity::Unknown, id),
            IR::MapFunction { function, input: _ } => match function {
                FunctionIR::Opaque { function, .. } => {
                    self.in_process(out, Opacity::Closure, address(function))?
                }
                FunctionIR::RowIndex { name, offset, schema: _ } => self.with_names(out, (name, offset)),
                FunctionIR::Unnest { .. }
                | FunctionIR::Explode { .. }
                | FunctionIR::Unpivot { .. }
                | FunctionIR::Rechunk
                | FunctionIR::Hint(_) => function.hash(out),
                _ => self.stranger(out)?,
            },
            IR::Scan { sources, scan_type, unified_scan_args, file_info, .. } => {
                self.in_process(out, Opacity::Scan, (sources, scan_type, unified_scan_args))?;
                out.schema(&file_info.schema);
            }
            IR::DataFrameScan { df, schema, output_schema: _ } => match self.validity {
                Validity::Process { .. } => address(df).hash(out),
                Validity::Lasting { allowance, .. } => {
                    out.schema(schema);
                    out.write_usize(df.height());
                    if df.height().saturating_mul(df.width()) > *allowance {
                        return Err(Opacity::LargeConstant);
                    }
                    df.materialized_column_iter().try_for_each(|values| out.series(values, allowance))?;
                }
            },
            // Sinks, and the steps of features that a user's own manifest may turn on.
            _ => self.stranger(out)?,
        }
        Ok(())
    }

    fn named<'e>(&mut self, out: &mut Description, all: impl IntoIterator<Item = &'e ExprIR>) -> Described {
        for expression in all {
            self.with_names(out, expression.output_name_inner().get());
            out.part(self.expression(expression.node())?);
        }
        out.text("");
        Ok(())
    }

    #[recursive::recursive]
    fn expression(&mut self, node: Node) -> Described<Identity> {
        if let Some(known) = self.expressions.get(&node) {
            return Ok(*known);
        }
        let (expression, mut out) = (self.plan.expr_arena.get(node), Description::default());
        std::mem::discriminant(expression).hash(&mut out);
        let mut children = Vec::new();
        expression.children_rev(&mut children);
        out.write_usize(children.len());
        for child in children {
            out.part(self.expression(child)?);
        }
        self.options_of_expression(&mut out, expression)?;
        Ok(*self.expressions.entry(node).or_insert(out.identity()))
    }

    /// It names every field, so that a Polars with another one does not compile.
    fn options_of_expression(&mut self, out: &mut Description, expression: &AExpr) -> Described {
        match expression {
            AExpr::Element
            | AExpr::Len
            | AExpr::Filter { input: _, by: _ }
            | AExpr::Ternary { predicate: _, truthy: _, falsy: _ }
            | AExpr::Slice { input: _, offset: _, length: _ } => {}
            AExpr::Column(name) | AExpr::StructField(name) => self.with_names(out, name),
            AExpr::Literal(value) => self.literal(out, value)?,
            // Two operators are printed alike.
            AExpr::BinaryExpr { op, left: _, right: _ } => op.hash(out),
            AExpr::Cast { dtype, options, expr: _ } => {
                out.dtype(dtype);
                out.debug(options);
            }
            AExpr::Explode { options, expr: _ } => out.debug(options),
            AExpr::Sort { options, expr: _ } => out.debug(options),
            AExpr::SortBy { sort_options, expr: _, by: _ } => out.debug(sort_options),
            AExpr::Gather { returns_scalar, null_on_oob, expr: _, idx: _ } => {
                out.debug((returns_scalar, null_on_oob))
            }
            AExpr::Agg(aggregate) => {
                let mut alone = aggregate.clone();
                alone.set_input(Node::default());
                out.debug(alone);
            }
            AExpr::Eval { variant, expr: _, evaluation: _ } => out.debug(variant),
            AExpr::StructEval { evaluation, expr: _ } => self.named(out, evaluation)?,
            AExpr::Over { order_by, mapping, function: _, partition_by: _ } => {
                out.debug((order_by.as_ref().map(|(_, options)| options), mapping))
            }
            AExpr::Rolling { period, offset, closed_window, function: _, index_column: _ } => {
                out.debug((period, offset, closed_window))
            }
            AExpr::AnonymousAgg { function, input, fmt_str: _ } => {
                self.in_process(out, Opacity::Closure, function)?;
                self.named(out, input)?;
            }
            AExpr::AnonymousFunction { function, options, fmt_str, input } => {
                if self.in_process(out, Opacity::Closure, function).is_err() && !fmt_str.starts_with(VOUCHED)
                {
                    return Err(Opacity::Closure);
                }
                out.debug((options, fmt_str));
                self.named(out, input)?;
            }
            AExpr::Function { function, options, input } => {
                self.function(out, function, is_inherently_nondeterministic_top_level(expression))?;
                out.debug(options);
                self.named(out, input)?;
            }
        }
        Ok(())
    }

    fn function(&mut self, out: &mut Description, function: &IRFunctionExpr, may_vary: bool) -> Described {
        use IRFunctionExpr::{Random, Rank, ReplaceStrict};
        let text = format!("{function:?}");
        // All that its derived `Debug` leaves out.
        let (has_closure, has_enum) = (text.contains("PlanCallback::"), text.contains("Enum([...])"));
        match (&mut *self.validity, function) {
            (_, ReplaceStrict { return_dtype: Some(dtype) }) => out.dtype(dtype),
            (Validity::Process { functions, .. }, _) if has_closure || has_enum => {
                // Its `==` compares both by address.
                let known = functions.iter().position(|known| known == function);
                out.write_usize(known.unwrap_or(functions.len()));
                functions.extend(known.is_none().then(|| function.clone()));
            }
            (Validity::Process { .. }, _)
            | (_, Random { seed: Some(_), .. } | Rank { seed: Some(_), .. }) => {}
            (Validity::Lasting { closures: Closures::Trusted, .. }, _) if has_closure && !has_enum => {}
            _ if has_closure => return Err(Opacity::Closure),
            _ if has_enum => return Err(Opacity::Unknown),
            _ if may_vary => return Err(Opacity::Random),
            _ => {}
        }
        self.with_names(out, format_args!("{text}"));
        Ok(())
    }

    fn literal(&mut self, out: &mut Description, literal: &LiteralValue) -> Described {
        std::mem::discriminant(literal).hash(out);
        match literal {
            LiteralValue::Dyn(DynLiteralValue::Float(number)) => out.debug(("float", number.to_bits())),
            LiteralValue::Dyn(other) => other.hash(out),
            LiteralValue::Range(range) => {
                out.debug((range.low, range.high));
                out.dtype(&range.dtype);
            }
            LiteralValue::Series(values) => {
                out.dtype(values.dtype());
                self.constant(out, values)?;
            }
            LiteralValue::Scalar(scalar) => {
                out.dtype(scalar.dtype());
                match (scalar.value(), &mut *self.validity) {
                    (AnyValue::List(values), _) => self.constant(out, values)?,
                    (value, Validity::Lasting { allowance, .. }) => out.value(value.clone(), allowance)?,
                    (value, Validity::Process { .. }) => out.value(value.clone(), &mut { usize::MAX })?,
                }
            }
        }
        Ok(())
    }

    fn constant(&mut self, out: &mut Description, values: &Series) -> Described {
        match self.validity {
            Validity::Lasting { allowance, .. } => out.series(values, allowance),
            Validity::Process { .. } => out
                .series(values, &mut { MAX_COMPARED_VALUES })
                .or_else(|_| self.in_process(out, Opacity::Unknown, address(&values.0))),
        }
    }

    /// For what only this process can tell apart.
    fn in_process(&self, out: &mut Description, otherwise: Opacity, what: impl Hash) -> Described {
        match self.validity {
            Validity::Process { .. } => what.hash(out),
            Validity::Lasting { closures: Closures::Trusted, .. } if otherwise == Opacity::Closure => {}
            Validity::Lasting { .. } => return Err(otherwise),
        }
        Ok(())
    }

    /// For what is equal to nothing else.
    fn stranger(&mut self, out: &mut Description) -> Described {
        let Validity::Process { strangers, .. } = self.validity else {
            return Err(Opacity::Unknown);
        };
        *strangers += 1;
        out.write_usize(*strangers);
        Ok(())
    }

    /// For what may name a column.
    fn with_names(&mut self, out: &mut Description, what: impl std::fmt::Debug) {
        let text = format!("{what:?}");
        let Validity::Lasting { temporaries: Some(numbers), .. } = self.validity else {
            return out.text(&text);
        };
        let mut pieces = text.split(TEMPORARY_NAME);
        out.write_usize(pieces.clone().count());
        out.text(pieces.next().unwrap_or_default());
        for piece in pieces {
            let rest = piece.trim_start_matches(|next: char| next.is_ascii_digit());
            let next = numbers.len();
            out.write_usize(*numbers.entry(piece[..piece.len() - rest.len()].to_owned()).or_insert(next));
            out.text(rest);
        }
    }
}

fn address<T: ?Sized>(shared: &Arc<T>) -> usize {
    Arc::as_ptr(shared).addr()
}
