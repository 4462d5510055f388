//! Arithmetic, rounding, and the functions of numbers.

use std::f64::consts::{E, PI};

use polars::prelude::*;

use super::Body::{Count, Own, Polars, Widening};
use super::Parameter::{Any, Float, Number, Whole};
use super::coerce::{common_type, unified};
use super::{Function, apply, cast, function, moments, polars, type_name, whole};
use crate::error::Result;
use crate::expression::cast::OnError;
use crate::expression::decimal::{self, MAX_PRECISION};
use crate::expression::functions::{self as shared, Calculation, Operator, exactly};
use crate::expression::kinds::long;
use crate::expression::{Dialect, Typed};

pub(super) static ALL: &[Function] = &[
    function("+, -, *, /, %, mod, div", &[Any, Any], Own(calculate)),
    function("negative of, abs", &[Any], Own(signed)),
    function("checked sum", &[Any, Any, Whole], Own(checked_sum)),
    function("round, trunc, truncate", &[Number, Whole], Widening(rounded)).needing(1),
    function("floor, ceil, ceiling", &[Number], Widening(rounded)),
    function("sign", &[Number], Widening(sign)),
    function("pow, power", &[Number, Number], Widening(power)),
    function("sqrt", &[Float], Polars(|[x, ..]| x.sqrt())),
    function("cbrt", &[Float], Polars(|[x, ..]| x.cbrt())),
    function("exp", &[Float], Polars(|[x, ..]| x.exp())),
    function("ln", &[Float], Polars(|[x, ..]| x.log(lit(E)))),
    function("log1p", &[Float], Polars(|[x, ..]| x.log1p())),
    function("log2, log10", &[Float], Own(logarithm)),
    function("log", &[Float, Float], Own(logarithm)).needing(1),
    function("pi", &[], Own(|_, _| Ok(Typed::literal(Series::new(PlSmallStr::EMPTY, [PI]))))),
    function("degrees", &[Float], Polars(|[x, ..]| x.degrees())),
    function("radians", &[Float], Polars(|[x, ..]| x.radians())),
    function("sin", &[Float], Polars(|[x, ..]| x.sin())),
    function("cos", &[Float], Polars(|[x, ..]| x.cos())),
    function("tan", &[Float], Polars(|[x, ..]| x.tan())),
    function("cot", &[Float], Polars(|[x, ..]| x.cot())),
    function("asin", &[Float], Polars(|[x, ..]| x.arcsin())),
    function("acos", &[Float], Polars(|[x, ..]| x.arccos())),
    function("atan", &[Float], Polars(|[x, ..]| x.arctan())),
    function("atan2", &[Float, Float], Own(|_, sides| polars(unified(sides)?, |[y, x, _]| y.arctan2(x)))),
    function(
        "sind, cosd, tand, cotd",
        &[Float],
        Own(|name, x| apply(&name[..3], [apply("radians", exactly::<1>(x)?)?])),
    ),
    function("asind, acosd, atand", &[Float], Own(in_degrees)),
    function("atan2d", &[Float, Float], Own(in_degrees)),
    function("bit_and, bitand, bit_or, bitor, bit_xor, bitxor, xor", &[Any, Any], Own(bitwise)),
    function("bit_not, bitnot", &[Any], Own(bitwise)),
    function("bit_count, bitcount", &[Number], Count(|[bits, ..]| bits.bitwise_count_ones())),
];

fn calculate(name: &str, sides: Vec<Typed>) -> Result<Typed> {
    let operator = match name {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "div" => Operator::WholeDivide,
        _ => Operator::Remainder,
    };
    if sides.iter().any(|side| side.dtype.is_temporal()) {
        return moments::calculate(operator, exactly(sides)?);
    }
    if operator == Operator::Add && sides.iter().all(|side| side.dtype.is_string()) {
        return apply("||", exactly::<2>(sides)?);
    }
    // Arithmetic on written whole numbers gives one more, however large.
    if operator != Operator::Divide && sides.iter().all(|side| side.is_adaptable && side.dtype.is_integer()) {
        let wide = calculate(
            name,
            sides.into_iter().map(|side| cast(side, &DataType::Int128)).collect::<Result<_>>()?,
        )?;
        let fitting = [DataType::Int32, DataType::Int64]
            .iter()
            .filter_map(|to| cast(wide.clone(), to).ok())
            .find(|narrow| narrow.as_literal().is_some());
        return Ok(match fitting {
            Some(narrow) if operator != Operator::WholeDivide => Typed { is_adaptable: true, ..narrow },
            _ => wide,
        });
    }
    let sides = sides.into_iter().map(|side| Number.accept(side)).collect::<Result<Vec<_>>>()?;
    let common = common_type(&sides)?;
    let [(p1, s1), (p2, s2)] = [&sides[0], &sides[1]].map(|side| decimal::digits(&side.dtype));
    let decimal = |precision: usize, scale| DataType::Decimal(precision.min(MAX_PRECISION), scale);
    let (operands, dtype) = match operator {
        Operator::Divide if !common.is_float() => ([DataType::Float64, DataType::Float64], DataType::Float64),
        Operator::Multiply if common.is_decimal() && s1 + s2 > MAX_PRECISION => {
            fail!("the product would have {} places; round an operand, or cast it to double", s1 + s2)
        }
        Operator::Multiply if common.is_decimal() => {
            ([decimal(p1, s1), decimal(p2, s2)], decimal(MAX_PRECISION, s1 + s2))
        }
        Operator::WholeDivide if !common.is_float() => ([common.clone(), common], DataType::Int64),
        _ if common.is_decimal() => {
            let wide = decimal(MAX_PRECISION, s1.max(s2));
            let aligned =
                |precision, scale| if scale == s1.max(s2) { decimal(precision, scale) } else { wide.clone() };
            ([aligned(p1, s1), aligned(p2, s2)], wide)
        }
        _ => ([common.clone(), common.clone()], common),
    };
    let [left, right] = exactly(sides)?;
    let (left, right) = (cast(left, &operands[0])?, cast(right, &operands[1])?);
    match operator {
        Operator::Add if dtype.is_float() => polars([left, right], |[a, b, _]| a + b),
        Operator::Subtract if dtype.is_float() => polars([left, right], |[a, b, _]| a - b),
        Operator::Multiply if dtype.is_float() => polars([left, right], |[a, b, _]| a * b),
        Operator::WholeDivide if dtype.is_float() => {
            cast(apply("/", [left, apply("nullif", [right, whole(0)])?])?, &DataType::Int64)
        }
        // Polars' integers wrap, and it divides a float by a constant through its rounded inverse.
        _ => Ok(Calculation { operator, dtype, on_error: OnError::Fail, dialect: &Dialect::QUERY }
            .of(left, right)),
    }
}

fn signed(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let ([value], is_abs) = (exactly(arguments)?, name == "abs");
    if value.dtype.is_duration() {
        return polars([value], |[length, ..]| if is_abs { length.abs() } else { -length });
    }
    let value = Number.accept(value)?;
    match &value.dtype {
        exact if exact.is_unsigned_integer() && is_abs => Ok(value),
        exact if exact.is_unsigned_integer() => apply("-", [whole(0), value]),
        exact if exact.is_integer() => shared::call(if is_abs { "abs" } else { "negative" }, vec![value]),
        &DataType::Decimal(_, scale) if !is_abs => {
            polars([cast(value, &DataType::Decimal(MAX_PRECISION, scale))?], |[number, ..]| -number)
        }
        _ => polars([value], |[number, ..]| if is_abs { number.abs() } else { -number }),
    }
}

/// Polars' sums wrap at 128 bits. That cannot have happened if the largest magnitude, times the count, fits.
fn checked_sum(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let dtype = arguments[0].dtype.clone();
    Ok(Typed::kernel(dtype.clone(), arguments, move |columns, rows| {
        let [sums, largest, counts] = [0, 1, 2].map(|at| decimal::read(&columns[at]));
        let (sums, largest, counts, range) = (sums?, largest?, counts?, decimal::range(&dtype));
        let is_sound = |row| {
            largest
                .at(row)
                .zip(counts.at(row))
                .is_none_or(|(largest, count)| largest >= 0 && largest.checked_mul(count).is_some())
                && sums.at(row).is_none_or(|sum| range.contains(&sum))
        };
        if !(0..rows).all(is_sound) {
            fail!("a sum may overflow {}; cast the values to double", type_name(&dtype));
        }
        Ok(columns[0].clone())
    }))
}

fn rounded(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let value = arguments.remove(0);
    let places = arguments
        .first()
        .map_or(Ok(Some(0)), |places| places.constant::<long, _>("the places", |places| places))?;
    let Some(places) = places else { return Ok(Typed::null(&value.dtype)) };
    let dtype = value.dtype.clone();
    let Ok(places) = u32::try_from(places) else {
        if name != "round" {
            fail!("the places cannot be negative");
        }
        return shared::call("bround", vec![value, whole(places.max(-400))]);
    };
    let scale = decimal::digits(&dtype).1;
    let value = match dtype {
        DataType::Decimal(..) if (places as usize) < scale => {
            cast(value, &DataType::Decimal(MAX_PRECISION, scale))?
        }
        _ if dtype.is_float() => value,
        _ => return cast(value, &dtype),
    };
    polars([value], |[number, ..]| match name {
        "round" => number.round(places, RoundMode::HalfToEven),
        "floor" => number.floor(),
        "ceil" | "ceiling" => number.ceil(),
        _ => number.truncate(places),
    })
}

fn sign(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [number] = exactly(arguments)?;
    if !number.dtype.is_decimal() {
        return polars([number], |[number, ..]| number.sign());
    }
    cast(apply("sign", [cast(number, &DataType::Float64)?])?, &DataType::Decimal(1, 0))
}

/// A whole number to a constant whole power stays one.
fn power(_: &str, sides: Vec<Typed>) -> Result<Typed> {
    let [base, exponent] = exactly(sides)?;
    let dtype = base.dtype.clone();
    let times = exponent
        .as_literal()
        .filter(|_| exponent.dtype.is_integer())
        .and_then(|times| times.get(0).ok()?.extract::<u32>());
    let Some(times) = times.filter(|_| dtype.is_integer()) else {
        let result: Result<Typed> = scalar!(
            [cast(base, &DataType::Float64)?, cast(exponent, &DataType::Float64)?],
            |base: double, exponent: double| -> double { base.powf(exponent) }
        );
        return if dtype.is_float() { cast(result?, &dtype) } else { result };
    };
    let dtype = if decimal::digits(&dtype).0 <= 10 { DataType::Int64 } else { dtype };
    Ok(Typed::kernel(dtype.clone(), vec![base], move |columns, _| {
        let raise = |base: i128| match base
            .checked_pow(times)
            .filter(|result| decimal::range(&dtype).contains(result))
        {
            Some(result) => Ok(result),
            None => fail!("a power overflows {}; cast its base to double", type_name(&dtype)),
        };
        let results = decimal::read(&columns[0])?.0.into_iter().map(|base| base.map(raise).transpose());
        decimal::build(results.collect::<Result<_>>()?, &dtype)
    }))
}

/// Polars divides two natural logarithms, which makes that of 1000 less than 3.
fn logarithm(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let (dtype, of) = (arguments[0].dtype.clone(), if name == "log2" { f64::log2 } else { f64::log10 });
    let result: Result<Typed> = match arguments.len() {
        1 => scalar!(arguments, |number: double| -> double { of(number) }),
        _ => scalar!(arguments, |number: double, base: double| -> double { of(number) / of(base) }),
    };
    cast(result?, &dtype)
}

fn in_degrees(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    apply("degrees", [super::call(name.trim_end_matches('d'), arguments)?.0])
}

fn bitwise(name: &str, sides: Vec<Typed>) -> Result<Typed> {
    let sides = unified(sides)?;
    match &sides[0].dtype {
        DataType::Null => Ok(Typed::null(&DataType::Null)),
        dtype if !dtype.is_integer() && !dtype.is_bool() => {
            fail!("it needs whole numbers, not {}", type_name(dtype))
        }
        _ => polars(sides, |[a, b, _]| match name.trim_start_matches("bit").trim_start_matches('_') {
            "and" => a.and(b),
            "or" => a.or(b),
            "not" => a.not(),
            _ => a.xor(b),
        }),
    }
}
