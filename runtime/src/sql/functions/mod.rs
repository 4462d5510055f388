//! The operators and row-wise functions of queries: each one's parameters, and who computes it.
//!
//! Most are one of Polars' operations or one of `crate::expression`'s functions. A name with a space or a symbol
//! is an operator, which a query cannot call.

mod casts;
mod coerce;
mod collections;
mod logic;
mod moments;
mod numbers;
mod text;

use lakeform_syntax::suggest::did_you_mean;
use polars::prelude::*;

pub use self::casts::{cast, displayed};
pub use self::coerce::{common_type, type_name};
pub use self::moments::{NANOSECONDS_A_DAY, interval_of, unit_length};
use crate::error::Result;
use crate::expression::{Typed, functions as shared};

/// What an argument is cast to, if that is safe.
#[derive(Clone, Copy)]
enum Parameter {
    Any,
    Text,
    /// Any value, as text.
    Printed,
    Boolean,
    /// `BIGINT`.
    Whole,
    Number,
    /// `DOUBLE`, unless it is a narrower float.
    Float,
    /// A date, a time or a timestamp.
    Moment,
    List,
}

enum Body {
    /// Polars', which no value makes fail. An absent argument is null.
    Polars(fn([Expr; 3]) -> Expr),
    /// The same, for a count that is released as a narrow integer.
    Count(fn([Expr; 3]) -> Expr),
    /// The column scripts' function of this name.
    Shared(&'static str),
    Own(fn(&str, Vec<Typed>) -> Result<Typed>),
    OwnCount(fn(&str, Vec<Typed>) -> Result<Typed>),
    /// It may compute in a wider type of the same kind than its first argument's, which it is shown in.
    Widening(fn(&str, Vec<Typed>) -> Result<Typed>),
}

struct Function {
    /// Separated by commas.
    names: &'static str,
    /// The last stands for any further ones.
    parameters: &'static [Parameter],
    least: usize,
    most: usize,
    body: Body,
}

const fn function(names: &'static str, parameters: &'static [Parameter], body: Body) -> Function {
    Function { names, parameters, least: parameters.len(), most: parameters.len(), body }
}

impl Function {
    const fn needing(self, least: usize) -> Self {
        Self { least, ..self }
    }

    const fn repeating(self) -> Self {
        Self { most: usize::MAX, ..self }
    }
}

fn all() -> impl Iterator<Item = (&'static str, &'static Function)> {
    let families = [logic::ALL, numbers::ALL, casts::ALL, text::ALL, moments::ALL, collections::ALL];
    families
        .into_iter()
        .flatten()
        .flat_map(|function| function.names.split(", ").map(move |name| (name, function)))
}

fn is_callable(name: &str) -> bool {
    name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// Refuses a name that a query cannot call.
pub fn require_known<'a>(name: &str, others: impl Iterator<Item = &'a str>) -> Result<()> {
    let known = || all().map(|(known, _)| known).filter(|known| is_callable(known));
    if !known().any(|known| known == name) {
        let mut choices: Vec<&str> = others.collect();
        known().for_each(|known| choices.push(known));
        fail!("the function `{name}` is not supported{}", did_you_mean(name, choices));
    }
    Ok(())
}

pub fn require_count(given: usize, least: usize, most: usize) -> Result<()> {
    match given {
        _ if (least..=most).contains(&given) => Ok(()),
        _ if least == most => fail!("it takes {}, not {given}", crate::text::count(least as u64, "argument")),
        _ if most == usize::MAX => {
            fail!("it takes at least {}", crate::text::count(least as u64, "argument"))
        }
        _ => fail!("it takes {least} to {most} arguments, not {given}"),
    }
}

/// A call's value, and the type that an output column of it has.
pub fn call(name: &str, arguments: Vec<Typed>) -> Result<(Typed, DataType)> {
    let Some((_, function)) = all().find(|(known, _)| *known == name) else { fail!("it is not supported") };
    require_count(arguments.len(), function.least, function.most)?;
    let parameters = function.parameters.iter().chain(function.parameters.last().into_iter().cycle());
    let arguments = arguments.into_iter().zip(parameters).map(|(value, to)| to.accept(value));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let are_dates = arguments.iter().any(|argument| argument.dtype.is_date());
    let first = arguments.first().map_or(DataType::Null, |first| first.dtype.clone());
    let typed = match function.body {
        Body::Polars(build) | Body::Count(build) => polars(arguments, build)?,
        Body::Shared(name) => shared::call(name, arguments)?,
        Body::Own(build) | Body::OwnCount(build) | Body::Widening(build) => build(name, arguments)?,
    };
    let is_days = name == "-" && are_dates && typed.dtype.is_integer();
    let shown = if is_days { DataType::Duration(TimeUnit::Microseconds) } else { typed.dtype.clone() };
    match function.body {
        Body::Count(_) | Body::OwnCount(_) if shown.is_integer() => {
            Ok((cast(typed, &DataType::Int64)?, shown))
        }
        Body::Widening(_) if shown.is_float() == first.is_float() => Ok((typed, first)),
        _ => Ok((typed.folded(), shown)),
    }
}

/// For a function that is made of others.
fn apply<const N: usize>(name: &str, arguments: [Typed; N]) -> Result<Typed> {
    Ok(call(name, arguments.into())?.0)
}

fn padded(exprs: Vec<Expr>) -> [Expr; 3] {
    let mut exprs = exprs.into_iter();
    std::array::from_fn(|_| exprs.next().unwrap_or_else(|| lit(NULL)))
}

fn polars(arguments: impl Into<Vec<Typed>>, build: impl Fn([Expr; 3]) -> Expr) -> Result<Typed> {
    Typed::polars(arguments.into(), |exprs| build(padded(exprs)))
}

fn polars_fallible(arguments: impl Into<Vec<Typed>>, build: impl Fn([Expr; 3]) -> Expr) -> Result<Typed> {
    Typed::polars_fallible(arguments.into(), |exprs| build(padded(exprs)))
}

fn whole(number: i64) -> Typed {
    Typed::literal(Series::new(PlSmallStr::EMPTY, [number]))
}

fn words(text: &str) -> Typed {
    Typed::literal(Series::new(PlSmallStr::EMPTY, [text]))
}

/// The text of a literal that is not null.
fn literal_text(value: &Typed) -> Option<&str> {
    value.as_literal()?.str().ok()?.get(0)
}

fn constant_text(value: &Typed, what: &str) -> Result<String> {
    let Some(text) = literal_text(value) else { fail!("{what} must be a constant text") };
    Ok(text.to_owned())
}

impl Parameter {
    fn accept(self, value: Typed) -> Result<Typed> {
        use DataType::*;
        let from = &value.dtype;
        let is_loose = from.is_null() || (from.is_string() && value.is_adaptable);
        let to = match self {
            Self::Any => return Ok(value),
            Self::Printed if !from.is_nested() => String,
            Self::Text if is_loose || coerce::is_text(from) => String,
            Self::Boolean if is_loose || from.is_bool() || from.is_numeric() => Boolean,
            Self::Whole if is_loose || from.is_integer() => Int64,
            Self::Number | Self::Float if *from == Float16 || *from == Float32 => Float32,
            Self::Number if from.is_numeric() => return Ok(value),
            Self::Number if from.is_null() || from.is_bool() => Int32,
            Self::Number | Self::Float if is_loose || from.is_numeric() => Float64,
            Self::Moment if matches!(from, Date | Time | Datetime(..)) => return Ok(value),
            Self::Moment if is_loose => moments::TIMESTAMP,
            Self::List if from.is_null() => List(Box::new(Null)),
            Self::List if let List(element) | Array(element, _) = from => List(element.clone()),
            _ => fail!("it needs {} where it was given {}; cast the value", self.wanted(), type_name(from)),
        };
        cast(value, &to)
    }

    fn wanted(self) -> &'static str {
        match self {
            Self::Any | Self::Text | Self::Printed => "text",
            Self::Boolean => "a condition",
            Self::Whole => "a whole number",
            Self::Number | Self::Float => "a number",
            Self::Moment => "a date or a timestamp",
            Self::List => "a list",
        }
    }
}
