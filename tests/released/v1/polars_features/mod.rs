//! A call from each Cargo feature of Polars that the release turned on. Users have no Polars but this one.

mod expressions;
mod frames;
