//! The pipeline that the tests of commands and routes run.
// A later lint or deprecation could not be mended here.
#![allow(deprecated, clippy::all)]

mod models;
mod ops;
mod shop;

lakeform::main!();
