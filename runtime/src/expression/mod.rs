//! The typed functions that column scripts and queries share.
//!
//! An expression is resolved into a [`Typed`] tree, which becomes one Polars expression. What Polars does rightly
//! and without failing is its own, so that filters push down. The rest is a function that Polars calls on each
//! batch, which works a column at a time: Polars computes both sides of a condition, where errors depend on
//! computing only one.
//!
//! A function gives Spark's answers, in version 4, ANSI mode and UTC, unless it takes a [`Dialect`].
#![cfg_attr(
    not(all(feature = "scripts", feature = "sql")),
    allow(dead_code, unused_imports, reason = "each uses a part")
)]

/// Fails with a message for the user.
macro_rules! fail {
    ($($message:tt)+) => { return Err($crate::error::error!(InvalidData, $($message)+)) };
}

#[macro_use]
pub(crate) mod kinds;

pub(crate) mod calendar;
pub(crate) mod cast;
pub(crate) mod coerce;
pub(crate) mod decimal;
mod dialect;
mod evaluate;
pub(crate) mod functions;
mod operations;
pub(crate) mod shapes;
mod typed;

pub(crate) use self::dialect::Dialect;
pub(crate) use self::operations::result_type;
pub(crate) use self::typed::{Op, Typed, fresh_name};
