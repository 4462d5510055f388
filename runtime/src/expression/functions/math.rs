//! Rounding, powers and logarithms.

use arrow_buffer::i256;
use polars::prelude::DataType;

use super::unsupported;
use crate::error::Result;
use crate::expression::cast::{OnError, cast};
use crate::expression::decimal::{self, MAX_PRECISION, Rounding};
use crate::expression::{Typed, coerce, kinds};

pub fn call(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    // Spark gives null for what has no logarithm.
    let logarithm =
        |of: fn(f64) -> f64| move |number: f64| (number > 0.0 || number.is_nan()).then(|| of(number));
    let function: Box<dyn Fn(f64) -> Option<f64> + Send + Sync> = match (name, arguments.len()) {
        ("round", _) => return round(arguments, Rounding::HalfUp),
        ("bround", _) => return round(arguments, Rounding::HalfEven),
        ("floor", 1) => return whole(arguments.remove(0), Rounding::Floor),
        ("ceil" | "ceiling", 1) => return whole(arguments.remove(0), Rounding::Ceiling),
        ("floor" | "ceil" | "ceiling", _) => {
            arguments[0] = as_decimal(arguments[0].clone())?;
            return round(arguments, if name == "floor" { Rounding::Floor } else { Rounding::Ceiling });
        }
        ("pow" | "power", _) => {
            // Java has no answer where C gives 1.
            return scalar!(arguments, |base: double, power: double| -> double {
                if base.abs() == 1.0 && !power.is_finite() { f64::NAN } else { base.powf(power) }
            });
        }
        ("log", 2) => {
            return scalar!(arguments, |base: double, number: double| -> double {
                logarithm(libm::log)(number).zip(logarithm(libm::log)(base)).map(|(a, b)| a / b)
            });
        }
        // `libm` has the algorithms of Java's `StrictMath`, so the last digit agrees.
        ("ln" | "log", _) => Box::new(logarithm(libm::log)),
        ("log10", _) => Box::new(logarithm(libm::log10)),
        ("log2", _) => Box::new(logarithm(|number| libm::log(number) / libm::log(2.0))),
        ("exp", _) => Box::new(|number| Some(libm::exp(number))),
        ("sqrt", _) => Box::new(|number| Some(number.sqrt())),
        ("sign" | "signum", _) => {
            Box::new(|number| Some(if number == 0.0 { number } else { number.signum() }))
        }
        _ => return Err(unsupported()),
    };
    scalar!(arguments, |number: double| -> double { function(number) })
}

fn as_decimal(value: Typed) -> Result<Typed> {
    let (precision, scale) = match value.dtype {
        DataType::Float32 => (14, 7),
        DataType::Float64 => (30, 15),
        DataType::String | DataType::Null => (38, 18),
        ref other => decimal::digits(other),
    };
    coerce::implicitly(value, &DataType::Decimal(precision, scale))
}

/// `ceil` and `floor` with no scale.
fn whole(value: Typed, rounding: Rounding) -> Result<Typed> {
    match value.dtype {
        DataType::Decimal(_, 0) | DataType::Int64 => Ok(value),
        DataType::Decimal(..) => round(vec![value], rounding),
        _ => scalar!([value], |number: double| -> long {
            if number >= i64::MAX as f64 || number < i64::MIN as f64 {
                fail!("{number:e} overflows bigint; `round` keeps it a double");
            }
            (if rounding == Rounding::Floor { number.floor() } else { number.ceil() }) as i64
        }),
    }
}

fn round(mut arguments: Vec<Typed>, rounding: Rounding) -> Result<Typed> {
    let value = coerce::numeric(arguments.remove(0))?;
    let Some(places) = arguments
        .first()
        .map_or(Ok(Some(0)), |places| places.constant::<kinds::int, _>("the scale", i64::from))?
    else {
        let (precision, scale) = decimal::digits(&value.dtype);
        return Ok(Typed::null(&if value.dtype.is_decimal() {
            DataType::Decimal((precision - scale + 1).min(MAX_PRECISION), 0)
        } else {
            value.dtype
        }));
    };
    let from = value.dtype.clone();
    if from.is_float() {
        let rounded: Result<Typed> = scalar!([value], |number: double| -> double {
            match decimal::of_double(number).filter(|(_, power)| *power < -places) {
                Some((digits, power)) => decimal::shift(digits, power + places, rounding)
                    .map(|digits| decimal::to_double(digits, -places)),
                None => Some(number + 0.0),
            }
        });
        return cast(rounded?, &from, OnError::Fail);
    }
    let (precision, scale) = decimal::digits(&from);
    let (whole, kept) = ((precision - scale + 1) as i64, places.min(scale as i64));
    let to = match from {
        DataType::Decimal(..) if kept < 0 => {
            DataType::Decimal((whole.max(1 - kept) as usize).min(MAX_PRECISION), 0)
        }
        DataType::Decimal(..) => {
            DataType::Decimal(((whole + kept) as usize).min(MAX_PRECISION), kept as usize)
        }
        _ => from,
    };
    Ok(Typed::kernel(to.clone(), vec![value], move |columns, _| {
        let round = |number| {
            let rounded = decimal::shift(i256::from_i128(number), kept - scale as i64, rounding);
            let Some(fitted) = rounded
                .and_then(|rounded| decimal::fit(decimal::shift(rounded, (-kept).max(0), rounding)?, &to))
            else {
                fail!("a rounded value overflows {}; cast it to a wider type", coerce::name(&to))
            };
            Ok(fitted)
        };
        decimal::build(
            decimal::read(&columns[0])?
                .0
                .into_iter()
                .map(|number| number.map(round).transpose())
                .collect::<Result<_>>()?,
            &to,
        )
    }))
}
