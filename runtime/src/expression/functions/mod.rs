//! The functions and operators, by family. Their names and argument counts are in
//! `lakeform_syntax::spark::functions`, and have been checked by now.

mod arithmetic;
mod calculation;
mod collections;
mod date_patterns;
mod dates;
mod encoding;
mod formatting;
mod java_regex;
mod json;
mod logic;
mod math;
mod patterns;
mod printf;
mod text;
mod windows;

use lakeform_syntax::spark::functions::{Family, family};

pub use self::calculation::{Calculation, Operator};
pub use self::collections::{element_type, field, for_each, make_struct};
pub use self::dates::add_interval;
pub use self::logic::{case, native_comparison};
pub use self::patterns::{like, like_as_regex};
pub use self::windows::{FrameOffsets, WindowPlan, window};
use super::Typed;
use crate::error::{Error, Result, error};

/// The most bytes that one value may be padded or repeated to.
const MAX_TEXT_BYTES: usize = 256 << 20;

pub fn call(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    match family(name) {
        Family::Arithmetic => arithmetic::call(name, arguments),
        Family::Logic => logic::call(name, arguments),
        Family::Math => math::call(name, arguments),
        Family::Text => text::call(name, arguments),
        Family::Patterns => patterns::call(name, arguments),
        Family::Formatting => formatting::call(name, arguments),
        Family::Dates => dates::call(name, arguments),
        Family::Encoding => encoding::call(name, arguments),
        Family::Collections => collections::call(name, arguments),
        Family::Casts | Family::Windows => Err(unsupported()),
    }
}

fn unsupported() -> Error {
    error!(Unsupported, "it is not supported with these arguments")
}

pub fn exactly<const N: usize>(arguments: Vec<Typed>) -> Result<[Typed; N]> {
    arguments.try_into().map_err(|_| unsupported())
}

/// Adds `default` if there are fewer than `count` arguments.
fn or_default(mut arguments: Vec<Typed>, count: usize, default: Typed) -> Vec<Typed> {
    if arguments.len() < count {
        arguments.push(default);
    }
    arguments
}

/// What was last made from a text, such as a pattern, which seldom changes from row to row.
pub struct Last<T>(pub Option<(String, T)>);

impl<T> Last<T> {
    pub fn get(&mut self, text: &str, make: impl FnOnce(&str) -> Result<T>) -> Result<&T> {
        let kept = self.0.take().filter(|(known, _)| known == text);
        Ok(&self.0.insert(kept.map_or_else(|| make(text).map(|made| (text.to_owned(), made)), Ok)?).1)
    }
}

/// Reports a bad constant, such as a pattern, before any data is read.
pub fn check_constant<T>(argument: &Typed, make: impl FnOnce(&str) -> Result<T>) -> Result<()> {
    let text = argument.as_literal().and_then(|value| value.str().ok()?.get(0));
    text.map(make).transpose().map(drop)
}
