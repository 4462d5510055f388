//! What an aggregate or a window rests on. Whatever is not known to be harmless rests on everything.

use polars::prelude::*;
use polars_plan::plans::{
    AExpr, IRAggExpr, IRBooleanFunction, IRFunctionExpr, IRRangeFunction, ToFieldContext, is_elementwise,
};
use polars_plan::prelude::{Arena, Node};

use super::{Dependence, Obstacle};
use crate::plan::Opacity;
use crate::plan::identity::VOUCHED;

/// A seed gives a row another value among other rows, and a change is not sorted as its table is.
pub(super) fn require_no_hidden_input(expressions: &Arena<AExpr>) -> Result<(), Obstacle> {
    for at in 0..expressions.len() {
        match expressions.get(Node(at)) {
            AExpr::Function { function: IRFunctionExpr::Random { .. }, .. } => {
                return Err(Obstacle::Step {
                    name: "a random step",
                    instead: "choose rows by the `hash` of a key",
                });
            }
            AExpr::Function { function: IRFunctionExpr::SetSortedFlag(_), .. } => {
                return Err(Obstacle::Step { name: "`set_sorted_flag`", instead: "remove it" });
            }
            AExpr::AnonymousAgg { .. } => return Err(Opacity::Unknown.into()),
            _ => {}
        }
    }
    Ok(())
}

/// The parts that it is computed from row by row, or `None` if it looks at other rows itself.
pub(super) fn row_wise_parts(node: Node, expressions: &Arena<AExpr>) -> Option<Vec<Node>> {
    let mut parts = Default::default();
    is_elementwise(&mut parts, expressions.get(node), expressions).then(|| parts.to_vec())
}

pub(super) fn dtype_of(node: Node, expressions: &Arena<AExpr>, schema: &Schema) -> Option<DataType> {
    expressions.get(node).to_dtype(&ToFieldContext::new(expressions, schema)).ok()
}

/// Equal floats may differ in their bits, and sums of them in their last digits.
pub(crate) fn has_floats(dtype: &DataType) -> bool {
    match dtype.leaf_dtype() {
        DataType::Struct(fields) => fields.iter().any(|field| has_floats(&field.dtype)),
        leaf => leaf.is_float(),
    }
}

pub(super) fn of(values: &[Node], expressions: &Arena<AExpr>, schema: &Schema) -> Dependence {
    let (mut all, mut open) = (Dependence::default(), values.to_vec());
    while let Some(node) = open.pop() {
        if let Some(parts) = row_wise_parts(node, expressions) {
            open.extend(parts);
            continue;
        }
        let gives_floats = || dtype_of(node, expressions, schema).is_none_or(|dtype| has_floats(&dtype));
        all = all.and(of_own(expressions.get(node), gives_floats));
        expressions.get(node).inputs_rev(&mut open);
    }
    all
}

fn of_own(expression: &AExpr, gives_floats: impl Fn() -> bool) -> Dependence {
    use {IRAggExpr as Agg, IRBooleanFunction as Test, IRFunctionExpr as Function};
    let (on_order, on_chance) = match expression {
        AExpr::Len | AExpr::Filter { .. } => (false, false),
        AExpr::Over { order_by: None, mapping, .. } => (*mapping != WindowMapping::GroupsToRows, false),
        AExpr::Over { order_by: Some((_, options)), .. } => (true, !options.maintain_order),
        AExpr::SortBy { sort_options, .. } => (true, !sort_options.maintain_order),
        AExpr::Agg(Agg::Count { .. } | Agg::NUnique(_)) => (false, false),
        AExpr::Agg(Agg::Min { .. } | Agg::Max { .. } | Agg::Sum(_) | Agg::Median(_)) => {
            (false, gives_floats())
        }
        AExpr::Agg(Agg::Mean(_) | Agg::Std(..) | Agg::Var(..)) => (false, true),
        AExpr::Agg(Agg::First(_) | Agg::Last(_) | Agg::FirstNonNull(_) | Agg::LastNonNull(_)) => {
            (true, false)
        }
        AExpr::AnonymousFunction { fmt_str, .. } if fmt_str.starts_with(VOUCHED) => (true, gives_floats()),
        AExpr::Function { function, .. } => match function {
            Function::NullCount
            | Function::Boolean(Test::Any { .. } | Test::All { .. } | Test::IsUnique | Test::IsDuplicated) => {
                (false, false)
            }
            Function::Rank { options, .. } => match options.method {
                RankMethod::Ordinal | RankMethod::Random => (true, true),
                _ => (false, false),
            },
            Function::Shift
            | Function::ShiftAndFill
            | Function::Diff(_)
            | Function::CumCount { .. }
            | Function::Range(IRRangeFunction::IntRange { .. })
            | Function::Boolean(Test::IsFirstDistinct | Test::IsLastDistinct) => (true, false),
            Function::CumSum { .. } | Function::CumMin { .. } | Function::CumMax { .. } => {
                (true, gives_floats())
            }
            _ => (true, true),
        },
        _ => (true, true),
    };
    Dependence { on_order, on_chance }
}
