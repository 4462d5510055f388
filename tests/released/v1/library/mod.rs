//! The functions and types.

mod checks;
mod client;
mod errors;
mod files;
mod names;
mod reshape;
mod rows;
mod signatures;
mod traits;
mod views;
mod writing;
