//! Parsing that Lakeform's macros and its runtime share, so that both accept the same text.
//!
//! This crate is an implementation detail of `lakeform` and promises no stable API.

pub mod handle;
pub mod schemas;
#[cfg(feature = "scripts")]
pub mod script;
#[cfg(feature = "scripts")]
pub mod spark;
pub mod suggest;
