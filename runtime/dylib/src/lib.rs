//! Lakeform and Polars as one shared library. Linking them is most of the time that an edit to a
//! pipeline takes, and this does it once.
//!
//! Make it an optional dependency, and turn it on. `lakeform::main!` then links it in debug builds.

#[cfg(for_development)]
extern crate lakeform as _;
