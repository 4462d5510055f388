//! Comparisons, three-valued logic, and the functions that choose between values.

use polars::prelude::*;

use super::Body::{Own, Polars, Shared};
use super::Parameter::{Any, Boolean, Float, Whole};
use super::coerce::{comparable, unified};
use super::{Function, apply, cast, function, polars};
use crate::error::Result;
use crate::expression::functions::{self as shared, exactly};
use crate::expression::shapes::pick;
use crate::expression::{Op, Typed};

/// Polars nests a chain, and plans a long one slowly.
const MAX_NATIVE_CHAIN: usize = 64;

pub(super) static ALL: &[Function] = &[
    function("=, <>, <, <=, >, >=, <=>", &[Any, Any], Own(compare)),
    function(
        "left key, right key",
        &[Any, Any],
        Own(|name, sides| Ok(comparable(sides)?.swap_remove(usize::from(name == "right key")))),
    ),
    function("all of, any of", &[Boolean], Own(|name, operands| junction(name == "any of", operands)))
        .repeating(),
    function("not of", &[Boolean], Polars(|[truth, ..]| truth.not())),
    function("is null", &[Any], Polars(|[value, ..]| value.is_null())),
    function("in list", &[Any, Any], Own(among)).repeating(),
    function("case when", &[Any, Any], Own(case)).repeating(),
    function("if, iff", &[Any, Any, Any], Own(case)),
    function("coalesce", &[Any], Own(first_present)).repeating(),
    function("ifnull, nvl", &[Any, Any], Own(first_present)),
    function("nullif", &[Any, Any], Own(null_if)),
    function("greatest, least", &[Any], Own(|name, values| shared::call(name, unified(values)?))).repeating(),
    function("isnan", &[Float], Polars(|[number, ..]| number.is_nan())),
    function("isinf", &[Float], Polars(|[number, ..]| number.is_infinite())),
    function("isfinite", &[Float], Polars(|[number, ..]| number.is_finite())),
    function("only row", &[Any, Whole], Own(only_row)),
    function("to_json", &[Any], Shared("to_json")),
];

fn compare(name: &str, sides: Vec<Typed>) -> Result<Typed> {
    let (name, sides) = (if name == "<>" { "!=" } else { name }, comparable(sides)?);
    if sides[0].dtype.is_nested() {
        return shared::call(name, sides);
    }
    let compare = shared::native_comparison(name, &sides[0]);
    polars(sides, |[left, right, _]| compare(left, right))
}

fn natives(values: &[Typed]) -> Option<Vec<Expr>> {
    values.iter().map(|value| value.native.clone().filter(|_| values.len() <= MAX_NATIVE_CHAIN)).collect()
}

/// `OR` if true decides it, and `AND` if false does.
fn junction(deciding: bool, operands: Vec<Typed>) -> Result<Typed> {
    let native = natives(&operands)
        .and_then(|all| all.into_iter().reduce(if deciding { Expr::or } else { Expr::and }));
    Ok(Typed::new(DataType::Boolean, Op::Junction { deciding, operands }).folded().or_native(native))
}

fn among(_: &str, values: Vec<Typed>) -> Result<Typed> {
    let mut items = comparable(values)?;
    let value = items.remove(0);
    let constants: Option<Vec<Series>> = items.iter().map(|item| item.as_literal().cloned()).collect();
    let Some(constants) = constants.filter(|_| !value.dtype.is_nested()) else {
        return value.shared(|value| {
            junction(
                true,
                items.into_iter().map(|item| apply("=", [value.clone(), item])).collect::<Result<_>>()?,
            )
        });
    };
    let set = pick(&constants, (0..constants.len()).map(|source| Some((source, 0))))?;
    let listed = lit(Scalar::new_list(set.drop_nulls()));
    let is_in = polars([value], |[value, ..]| value.is_in(listed.clone(), false))?;
    if set.has_nulls() { junction(true, vec![is_in, Typed::null(&DataType::Boolean)]) } else { Ok(is_in) }
}

/// Conditions and values in turn, then perhaps the value otherwise.
fn case(_: &str, mut parts: Vec<Typed>) -> Result<Typed> {
    let otherwise = if parts.len() % 2 == 1 { parts.pop() } else { None };
    let conditions = parts.iter().step_by(2).map(|condition| Boolean.accept(condition.clone()));
    let conditions = conditions.collect::<Result<Vec<_>>>()?;
    let values = parts.into_iter().skip(1).step_by(2);
    let mut values =
        unified(values.chain([otherwise.unwrap_or_else(|| Typed::null(&DataType::Null))]).collect())?;
    let is_plain = !values[0].dtype.is_nested() && !values[0].dtype.is_null();
    let native = natives(&conditions).zip(natives(&values)).filter(|_| is_plain).and_then(
        |(conditions, mut values)| {
            let otherwise = values.pop()?;
            Some(
                conditions
                    .into_iter()
                    .zip(values)
                    .rfold(otherwise, |rest, (test, value)| when(test).then(value).otherwise(rest)),
            )
        },
    );
    let otherwise = values.remove(conditions.len());
    let case = Typed::new(
        otherwise.dtype.clone(),
        Op::Case(conditions.into_iter().zip(values).collect(), otherwise),
    );
    Ok(case.folded().or_native(native))
}

fn first_present(_: &str, values: Vec<Typed>) -> Result<Typed> {
    let values = unified(values)?;
    let dtype = values[0].dtype.clone();
    let native =
        natives(&values).filter(|_| !dtype.is_nested() && !dtype.is_null()).map(|all| coalesce(&all));
    Ok(Typed::new(dtype, Op::Coalesce(values)).folded().or_native(native))
}

fn null_if(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [value, unwanted] = exactly(arguments)?;
    value.shared(|value| {
        let kept = cast(value.clone(), &value.dtype)?;
        apply("if", [apply("=", [value, unwanted])?, Typed::null(&kept.dtype), kept])
    })
}

/// A subquery's value, given how many rows it had.
fn only_row(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    Ok(Typed::kernel(arguments[0].dtype.clone(), arguments, |columns, _| {
        if columns[1].i64()?.max().is_some_and(|rows| rows > 1) {
            fail!("a subquery that stands for one value gave several rows; aggregate them, or add `LIMIT 1`");
        }
        Ok(columns[0].clone())
    }))
}
