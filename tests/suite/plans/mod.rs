//! Plans that Polars, left to itself, would answer wrongly.

mod joins;
mod sharing;
