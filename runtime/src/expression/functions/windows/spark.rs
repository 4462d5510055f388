//! The windows that Spark accepts, and their types.

use lakeform_syntax::spark::{Bound, Frame, Window};
use polars::prelude::DataType;

use super::{FrameOffsets, WindowPlan};
use crate::error::{Result, error};
use crate::expression::decimal::MAX_PRECISION;
use crate::expression::kinds::int;
use crate::expression::{Dialect, Typed, coerce, fresh_name};

pub fn window(window: &Window, mut children: Vec<Typed>) -> Result<Typed> {
    let (mut window, keys) = (window.clone(), children.split_off(window.arguments));
    let name = window.function.clone();
    let is_aggregate = matches!(name.as_str(), "sum" | "avg" | "mean" | "min" | "max" | "count");
    if !is_aggregate && (window.order.is_empty() || window.frame.is_some()) {
        fail!("`{name}` needs ORDER BY in its window, and takes no frame");
    }
    if window.ignores_nulls && !matches!(name.as_str(), "lag" | "lead") {
        fail!("`{name}` does not take IGNORE NULLS");
    }
    if let Some(Frame { is_range: true, start, end }) = window.frame {
        let is_countable = window.order.len() == 1
            && keys.last().is_some_and(|key| key.dtype.is_numeric() || key.dtype.is_date());
        if window.order.is_empty() && (start, end) != (Bound::First, Bound::Last)
            || ([start, end].iter().any(|bound| matches!(bound, Bound::Offset(by) if *by != 0))
                && !is_countable)
        {
            fail!("a RANGE frame needs ORDER BY, and one with an offset needs it on a single number or date");
        }
    }
    let mut offset = 0;
    let dtype = match name.as_str() {
        "count" => DataType::Int64,
        "min" | "max" => children[0].dtype.clone(),
        "sum" | "avg" | "mean" => {
            children[0] = coerce::numeric(children[0].clone())?;
            match (children[0].dtype.clone(), name == "sum") {
                (DataType::Decimal(precision, scale), true) => {
                    DataType::Decimal((precision + 10).min(MAX_PRECISION), scale)
                }
                (DataType::Decimal(precision, scale), false) => {
                    DataType::Decimal((precision + 4).min(MAX_PRECISION), (scale + 4).min(MAX_PRECISION))
                }
                (whole, true) if whole.is_integer() => DataType::Int64,
                _ => DataType::Float64,
            }
        }
        "lag" | "lead" => {
            let rows = children
                .get(1)
                .map_or(Ok(Some(1)), |rows| rows.constant::<int, _>("the offset", i64::from))?;
            offset = rows.ok_or_else(|| error!(InvalidData, "the offset cannot be null"))?
                * if name == "lag" { -1 } else { 1 };
            let dtype = children[0].dtype.clone();
            children = vec![
                children[0].clone(),
                children.get(2).map_or_else(
                    || Ok(Typed::null(&dtype)),
                    |default| coerce::implicitly(default.clone(), &dtype),
                )?,
            ];
            dtype
        }
        _ => DataType::Int32,
    };
    window.arguments = children.len();
    let inputs =
        children.into_iter().chain(keys).map(|child| child.into_expr(format!("the window of `{name}`")));
    let offsets = FrameOffsets::AsWritten;
    let plan = WindowPlan { window, offset, offsets, dtype: dtype.clone(), dialect: &Dialect::SPARK };
    Ok(Typed::input(dtype, fresh_name(), plan.into_expr(inputs)))
}
