//! Comparisons, three-valued logic, and the functions that choose between values.

use std::cmp::Ordering;
use std::collections::HashSet;

use polars::prelude::{DataType, Expr, IntoSeries, Operator, binary_expr};

use super::{exactly, unsupported};
use crate::error::Result;
use crate::expression::cast::{OnError, cast};
use crate::expression::kinds::{self, Kind, boolean};
use crate::expression::shapes::{Comparable, pick};
use crate::expression::typed::Op;
use crate::expression::{Typed, coerce};

pub fn call(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    match name {
        "=" | "!=" | "<" | "<=" | ">" | ">=" | "<=>" => compare(name, exactly(arguments)?),
        "and" | "or" => junction(name == "or", arguments),
        "not" => {
            let value = condition(arguments.remove(0))?;
            let negated: Result<Typed> = scalar!([value.clone()], |truth: boolean| -> boolean { !truth });
            Ok(or_native(negated?, value.native.map(Expr::not)))
        }
        "isnull" | "isnotnull" => {
            let is_null = name == "isnull";
            let native =
                arguments[0].native.clone().map(if is_null { Expr::is_null } else { Expr::is_not_null });
            let test = Typed::kernel(DataType::Boolean, arguments, move |columns, _| {
                Ok(if is_null { columns[0].is_null() } else { columns[0].is_not_null() }.into_series())
            });
            Ok(or_native(test, native))
        }
        "isnan" => {
            let test: Result<Typed> = scalar!(arguments, |number: double| -> boolean { number.is_nan() });
            call("coalesce", vec![test?, Typed::of::<boolean>(false)?])
        }
        "between" => {
            let [value, low, high] = exactly(arguments)?;
            value.shared(|value| {
                junction(false, vec![compare(">=", [value.clone(), low])?, compare("<=", [value, high])?])
            })
        }
        "in" => among(with_first_names(arguments)?),
        "case of" => arguments.remove(0).shared(|subject| {
            for at in (0..arguments.len() / 2).map(|branch| branch * 2) {
                arguments[at] = compare("=", [subject.clone(), arguments[at].clone()])?;
            }
            case(arguments)
        }),
        "if" => case(arguments),
        "nvl2" => {
            arguments[0] = call("isnotnull", vec![arguments[0].clone()])?;
            case(arguments)
        }
        "nullif" => {
            let [value, unwanted] = exactly(arguments)?;
            value.shared(|value| {
                case(vec![compare("=", [value.clone(), unwanted])?, Typed::null(&value.dtype), value])
            })
        }
        "coalesce" | "nvl" | "ifnull" => {
            coerce::unified(arguments).map(|(dtype, operands)| Typed::new(dtype, Op::Coalesce(operands)))
        }
        "greatest" => extreme(arguments, Ordering::Greater),
        "least" => extreme(arguments, Ordering::Less),
        _ => Err(unsupported()),
    }
}

fn or_native(typed: Typed, native: Option<Expr>) -> Typed {
    Typed { native: typed.native.or(native), ..typed }
}

pub fn condition(value: Typed) -> Result<Typed> {
    if !value.dtype.is_bool() && !value.dtype.is_null() {
        fail!("a condition must be boolean, not {}", coerce::name(&value.dtype));
    }
    cast(value, &DataType::Boolean, OnError::Fail)
}

pub fn junction(deciding: bool, operands: Vec<Typed>) -> Result<Typed> {
    /// Polars nests a chain, and plans a long one slowly.
    const MAX_NATIVE: usize = 32;
    let operands: Vec<Typed> = operands
        .into_iter()
        .map(|operand| coerce::implicitly(operand, &DataType::Boolean))
        .collect::<Result<_>>()?;
    let natives: Option<Vec<Expr>> = operands.iter().map(|operand| operand.native.clone()).collect();
    let native = natives
        .filter(|all| all.len() <= MAX_NATIVE)
        .and_then(|all| all.into_iter().reduce(if deciding { Expr::or } else { Expr::and }));
    Ok(Typed { native, ..Typed::new(DataType::Boolean, Op::Junction { deciding, operands }) })
}

/// Polars gives a comparison of two constant columns the length of the left one, so a literal goes on the right.
pub fn native_comparison(name: &str, left: &Typed) -> impl Fn(Expr, Expr) -> Expr + use<> {
    let operator = match name {
        "=" => Operator::Eq,
        "<=>" => Operator::EqValidity,
        "!=" => Operator::NotEq,
        "<" => Operator::Lt,
        "<=" => Operator::LtEq,
        ">" => Operator::Gt,
        _ => Operator::GtEq,
    };
    let mirrored = left.as_literal().and(operator.swap_operands());
    move |left, right| match mirrored {
        Some(mirrored) => binary_expr(right, mirrored, left),
        None => binary_expr(left, operator, right),
    }
}

fn compare(name: &str, [left, right]: [Typed; 2]) -> Result<Typed> {
    let (dtype, sides) = coerce::unified(with_first_names(vec![
        coerce::narrowed(left.clone(), &right.dtype)?,
        coerce::narrowed(right, &left.dtype)?,
    ])?)?;
    let holds = match name {
        "=" | "<=>" => Ordering::is_eq,
        "!=" => Ordering::is_ne,
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        _ => Ordering::is_ge,
    };
    let native = native_comparison(name, &sides[0]);
    let natives = sides[0]
        .native
        .clone()
        .zip(sides[1].native.clone())
        .filter(|_| !dtype.is_nested() && !dtype.is_null());
    let is_null_safe = name == "<=>";
    let compared = Typed::kernel(DataType::Boolean, sides, move |columns, rows| {
        let (left, right) = (Comparable::of(&columns[0])?, Comparable::of(&columns[1])?);
        let (left, right) = (left.values(), right.values());
        let verdict = |row| match (left.at(row), right.at(row)) {
            (Some(a), Some(b)) => Some(holds(a.cmp(b))),
            (a, b) => is_null_safe.then_some(a == b),
        };
        boolean::build((0..rows).map(verdict).collect())
    });
    Ok(or_native(compared, natives.map(|(left, right)| native(left, right))))
}

/// `IN`. Its constants become one set, however many there are.
fn among(arguments: Vec<Typed>) -> Result<Typed> {
    let (_, mut all) = coerce::unified(arguments)?;
    all.remove(0).shared(|value| {
        if all.len() <= 8 || all.iter().any(|item| item.as_literal().is_none()) {
            return junction(
                true,
                all.into_iter().map(|item| compare("=", [value.clone(), item])).collect::<Result<_>>()?,
            );
        }
        let constants: Vec<_> = all.iter().filter_map(|item| item.as_literal().cloned()).collect();
        let constants =
            Comparable::of(&pick(&constants, (0..constants.len()).map(|source| Some((source, 0))))?)?;
        let keys = constants.values().0;
        let has_null = keys.contains(&None);
        let set: HashSet<Vec<u8>> = keys.into_iter().flatten().map(<[u8]>::to_vec).collect();
        Ok(Typed::kernel(DataType::Boolean, vec![value], move |columns, _| {
            let verdict = |key: Option<&[u8]>| Some(set.contains(key?)).filter(|is_in| *is_in || !has_null);
            kinds::boolean::build(Comparable::of(&columns[0])?.values().0.into_iter().map(verdict).collect())
        }))
    })
}

/// Conditions and values in turn, then perhaps the value otherwise.
pub fn case(mut parts: Vec<Typed>) -> Result<Typed> {
    let otherwise =
        if parts.len() % 2 == 1 { parts.pop() } else { None }.unwrap_or_else(|| Typed::null(&DataType::Null));
    let conditions: Vec<Typed> = parts.iter().step_by(2).cloned().map(condition).collect::<Result<_>>()?;
    let (dtype, mut values) =
        coerce::unified(parts.into_iter().skip(1).step_by(2).chain([otherwise]).collect())?;
    let otherwise = values.remove(conditions.len());
    Ok(Typed::new(dtype, Op::Case(conditions.into_iter().zip(values).collect(), otherwise)))
}

/// Nulls are passed over.
fn extreme(arguments: Vec<Typed>, wanted: Ordering) -> Result<Typed> {
    if arguments.iter().any(|value| value.dtype.is_string())
        && !arguments.iter().all(|value| value.dtype.is_string() || value.dtype.is_null())
    {
        fail!("it does not mix text with other types; cast the text");
    }
    let (dtype, operands) = coerce::unified(arguments)?;
    Ok(Typed::kernel(dtype, operands, move |columns, rows| {
        let keys: Vec<Comparable> = columns.iter().map(Comparable::of).collect::<Result<_>>()?;
        let keys: Vec<_> = keys.iter().map(Comparable::values).collect();
        let best = |row| {
            let present = keys.iter().enumerate().filter_map(|(source, keys)| Some((source, keys.at(row)?)));
            present
                .reduce(|best, next| if next.1.cmp(best.1) == wanted { next } else { best })
                .map(|(source, _)| (source, row))
        };
        pick(columns, (0..rows).map(best))
    }))
}

/// `(a, b) IN ((1, 2))` compares fields by their place, whatever they are named.
fn with_first_names(values: Vec<Typed>) -> Result<Vec<Typed>> {
    let DataType::Struct(first) = values[0].dtype.clone() else { return Ok(values) };
    let rename = |value: Typed| match value.dtype.clone() {
        DataType::Struct(mut fields) if fields.len() == first.len() => {
            fields.iter_mut().zip(&first).for_each(|(field, named)| field.name = named.name.clone());
            cast(value, &DataType::Struct(fields), OnError::Fail)
        }
        _ => Ok(value),
    };
    values.into_iter().map(rename).collect()
}
