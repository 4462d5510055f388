//! Programs written against release 0.1.0. These files never change: see `../README.md`.
// A later lint or deprecation could not be mended here.
#![allow(deprecated, clippy::all)]

mod attributes;
mod commands;
#[path = "../frozen.rs"]
mod frozen;
mod library;
mod polars_features;
mod routes;
mod support;
