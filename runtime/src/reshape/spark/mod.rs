//! Spark SQL expressions with Spark's answers: version 4, ANSI mode, in UTC.
//!
//! An expression is resolved against a schema into a [`Typed`] tree, which becomes one Polars
//! expression. Comparisons and logic over plain columns are Polars' own, so that filters push down.
//! The rest is a function that Polars calls on each batch, which works a column at a time: Polars
//! computes both sides of a condition, where Spark's errors depend on computing only one.

/// Fails with a message for the user.
macro_rules! fail {
    ($($message:tt)+) => { return Err($crate::error::error!(InvalidData, $($message)+)) };
}

#[macro_use]
mod kinds;

mod calendar;
mod cast;
mod coerce;
mod decimal;
mod evaluate;
mod functions;
mod resolve;
mod shapes;
mod typed;

pub(crate) use self::resolve::with_clock;
pub(super) use self::resolve::{Binding, Scope};
use self::typed::Typed;
