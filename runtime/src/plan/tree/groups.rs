//! Lifts aggregates. Those that are formulas over sums, counts, means and extremes become totals under a projection.

use polars::prelude::*;
use polars_plan::plans::expr_ir::ExprIR;
use polars_plan::plans::{
    AExpr, IRAggExpr, IRFunctionExpr, IRRangeFunction, is_elementwise_rec, is_scalar_ae, node_to_expr,
};
use polars_plan::prelude::Node;

use super::dependence::{self, dtype_of, has_floats, row_wise_parts};
use super::lift::{Lifted, Lifter};
use super::{ColumnName, NodeId, PartitionWork, Partitioned, Total, TotalKind, Totals, TreeStep};

/// An aggregate that can be merged: its node, that of its input if it reads one, and its kind given that input's column.
type Mergeable = (Node, Option<Node>, fn(ColumnName) -> TotalKind);

impl Lifter<'_> {
    pub fn select(&mut self, input: NodeId, values: &[ExprIR]) -> Lifted {
        values.iter().for_each(|value| self.fold_single_range(value.node()));
        let is_scalar = |value: &ExprIR| value.is_scalar(&self.expressions);
        if values.iter().all(is_scalar) {
            return self.group(input, &[], values, false);
        }
        if values.iter().all(|value| is_scalar(value) || value.is_length_preserving(&self.expressions))
            || values.iter().all(|value| is_scalar(value) || self.keeps_its_rows(value.node()))
        {
            let (wide, values) = self.values(input, values)?;
            return self.push(TreeStep::Project(values), &[wide]);
        }
        let dependence = dependence::of(&nodes(values), &self.expressions, &self.schema(input));
        self.whole(input, PartitionWork::Select(self.as_written(values)), dependence)
    }

    pub fn group(&mut self, input: NodeId, keys: &[ExprIR], values: &[ExprIR], is_ordered: bool) -> Lifted {
        let (keyed, names) = self.with_keys(input, keys)?;
        let mut result: Vec<(ColumnName, Expr)> = keys
            .iter()
            .zip(&names)
            .map(|(key, name)| (key.output_name().clone(), Expr::Column(name.clone())))
            .collect();
        let grouped = match self.mergeable_parts(values, &self.schema(keyed)) {
            Some(parts) => {
                let grouped = self.totals(keyed, names, &parts, is_ordered)?;
                result.extend(self.values(grouped, values)?.1);
                grouped
            }
            None => {
                let schema = self.schema(keyed);
                let mut dependence = dependence::of(&nodes(values), &self.expressions, &schema);
                // A column that is not aggregated becomes a list, in the order of its rows.
                dependence.on_order |= values.iter().any(|value| !value.is_scalar(&self.expressions));
                dependence.on_chance |= names.iter().any(|name| schema.get(name).is_some_and(has_floats));
                let mut values = self.as_written(values);
                for (name, _) in &mut values {
                    let hidden = self.fresh_name();
                    result.push((std::mem::replace(name, hidden.clone()), Expr::Column(hidden)));
                }
                let work = PartitionWork::Aggregate { values, is_ordered };
                self.push(TreeStep::Partitioned(Partitioned { keys: names, work, dependence }), &[keyed])?
            }
        };
        self.push(TreeStep::Project(result), &[grouped])
    }

    /// Leaves a column in the place of each of `parts`.
    fn totals(
        &mut self,
        input: NodeId,
        keys: Vec<ColumnName>,
        parts: &[Mergeable],
        is_ordered: bool,
    ) -> Lifted {
        let (mut totals, mut added) = (Vec::new(), Vec::new());
        for &(node, read, kind) in parts {
            let read = match read.map(|read| self.row_wise(read, input)) {
                None => ColumnName::EMPTY,
                Some(Expr::Column(name)) => name,
                Some(value) => added.push_mut((self.fresh_name(), value)).0.clone(),
            };
            let name = self.fresh_name();
            self.expressions.replace(node, AExpr::Column(name.clone()));
            totals.push(Total { name, kind: kind(read) });
        }
        // A table needs a column, whatever else is pruned.
        totals.push(Total { name: self.fresh_name(), kind: TotalKind::Rows });
        let input = self.extended(input, added)?;
        self.push(TreeStep::Totals(Totals { keys, totals, is_ordered }), &[input])
    }

    /// `None` unless the values are row-wise formulas over such parts alone.
    fn mergeable_parts(&self, values: &[ExprIR], schema: &Schema) -> Option<Vec<Mergeable>> {
        let (mut found, mut open) = (Vec::<Mergeable>::new(), nodes(values));
        while let Some(node) = open.pop() {
            match row_wise_parts(node, &self.expressions) {
                _ if matches!(self.expressions.get(node), AExpr::Column(_)) => return None,
                Some(parts) => open.extend(parts),
                None if found.iter().any(|(known, ..)| *known == node) => {}
                None => found.push(self.mergeable(node, schema)?),
            }
        }
        Some(found)
    }

    fn mergeable(&self, node: Node, schema: &Schema) -> Option<Mergeable> {
        use IRAggExpr::{Count, Max, Mean, Min, Sum};
        type Suits = fn(&DataType) -> bool;
        let is_number: Suits = |dtype| {
            (dtype.is_primitive_numeric() && *dtype != DataType::UInt128)
                || dtype.is_decimal()
                || dtype.is_bool()
        };
        let is_ordered: Suits = |dtype| {
            dtype.is_primitive_numeric()
                || dtype.is_decimal()
                || dtype.is_temporal()
                || dtype.is_string()
                || dtype.is_bool()
        };
        let (read, kind, suits): (_, fn(_) -> _, Suits) = match *self.expressions.get(node) {
            AExpr::Len => return Some((node, None, |_| TotalKind::Rows)),
            AExpr::Agg(Count { input, include_nulls: true }) => (input, |_| TotalKind::Rows, |_| true),
            AExpr::Agg(Count { input, include_nulls: false }) => (input, TotalKind::Count, |_| true),
            AExpr::Agg(Sum(input)) => (input, TotalKind::Sum, is_number),
            AExpr::Agg(Mean(input)) => (input, TotalKind::Mean, is_number),
            AExpr::Agg(Min { input, propagate_nans: false }) => (input, TotalKind::Min, is_ordered),
            AExpr::Agg(Max { input, propagate_nans: false }) => (input, TotalKind::Max, is_ordered),
            _ => return None,
        };
        // A constant is aggregated once, and not for each row.
        let is_of_rows =
            is_elementwise_rec(read, &self.expressions) && !is_scalar_ae(read, &self.expressions);
        (is_of_rows && suits(&dtype_of(read, &self.expressions, schema)?)).then_some((node, Some(read), kind))
    }

    /// Whether it has a value for each row, as our window closures do without telling Polars.
    fn keeps_its_rows(&self, node: Node) -> bool {
        match (row_wise_parts(node, &self.expressions), self.expressions.get(node)) {
            (Some(parts), _) => parts.into_iter().all(|part| self.keeps_its_rows(part)),
            (None, AExpr::AnonymousFunction { fmt_str, .. })
                if fmt_str.starts_with(crate::plan::identity::VOUCHED) =>
            {
                true
            }
            (None, _) => {
                ExprIR::from_node(node, &self.expressions).is_length_preserving(&self.expressions)
                    || is_scalar_ae(node, &self.expressions)
            }
        }
    }

    /// A query's global aggregate has such a range beside it.
    fn fold_single_range(&mut self, node: Node) {
        let AExpr::Function {
            function: IRFunctionExpr::Range(IRRangeFunction::IntRange { step: 1, dtype }),
            input,
            ..
        } = self.expressions.get(node)
        else {
            return;
        };
        let whole = |end: &ExprIR| match self.expressions.get(end.node()) {
            AExpr::Literal(value) => value.extract_i64().ok(),
            _ => None,
        };
        if *dtype == DataType::Int32 && input.iter().map(whole).eq([Some(0), Some(1)]) {
            self.expressions.replace(node, AExpr::Literal(Scalar::from(0i32).into()));
        }
    }

    fn as_written(&self, values: &[ExprIR]) -> Vec<(ColumnName, Expr)> {
        values
            .iter()
            .map(|value| (value.output_name().clone(), node_to_expr(value.node(), &self.expressions)))
            .collect()
    }
}

fn nodes(values: &[ExprIR]) -> Vec<Node> {
    values.iter().map(ExprIR::node).collect()
}
