//! Plans that Polars, left to itself, would answer wrongly.

mod groups;
mod joins;
mod sharing;
