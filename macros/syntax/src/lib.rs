//! Parsing that Lakeform's macros and its runtime share, so that both accept the same text.
//!
//! This crate is an implementation detail of `lakeform` and promises no stable API.

pub mod handle;
pub mod schemas;
pub mod script;
pub mod spark;
pub mod suggest;
