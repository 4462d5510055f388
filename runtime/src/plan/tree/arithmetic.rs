//! Polars divides many floats by a constant through its reciprocal, and a single one directly. The two can differ in
//! the last bit, and a row that is removed alone must come out as it did when it was added with others.

use polars::prelude::*;

/// `expression`, with each such division spelt as Polars does it for many rows.
pub(super) fn alike_for_one_row(expression: Expr, schema: &Schema) -> Expr {
    use Operator::{FloorDivide, Modulus, RustDivide, TrueDivide};
    expression.map_expr(|part| {
        let Expr::BinaryExpr { left, op: op @ (TrueDivide | RustDivide | FloorDivide | Modulus), right } =
            &part
        else {
            return part;
        };
        let dtype = |side: &Expr| side.to_field(schema).ok().map(|field| field.dtype);
        // Durations have units, which a cast would lose.
        let is_number =
            |side: &Expr| dtype(side).is_some_and(|dtype| dtype.is_primitive_numeric() || dtype.is_unknown());
        let float = || dtype(&part).filter(|dtype| dtype.is_float() && is_number(left) && is_number(right));
        let Some(dtype) = (is_constant(right) && !is_constant(left)).then(float).flatten() else {
            return part;
        };
        let [left, right, one] =
            [Expr::clone(left), Expr::clone(right), lit(1)].map(|side| side.cast(dtype.clone()));
        let quotient = left.clone() * binary_expr(one, TrueDivide, right.clone());
        match op {
            FloorDivide => quotient.floor(),
            Modulus => left - right * quotient.floor(),
            _ => quotient,
        }
    })
}

fn is_constant(expression: &Expr) -> bool {
    expression
        .into_iter()
        .all(|part| matches!(part, Expr::Literal(_) | Expr::Cast { .. } | Expr::BinaryExpr { .. }))
}
