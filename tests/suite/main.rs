//! Every test of the public API and the command line, as one binary.

mod accepted_forms;
mod build;
mod commands;
mod crash;
mod csv;
mod examples;
mod incremental;
mod lake;
mod packaging;
mod schema;
mod seeds;
mod support;
mod transforms;
