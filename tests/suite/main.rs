//! Every test of the public API and the command line, as one binary.

mod accepted_forms;
mod branches;
mod build;
mod commands;
mod context;
mod crash;
mod csv;
mod examples;
mod files;
mod foundry;
mod incremental;
mod lake;
mod model_based;
mod models;
mod outputs;
mod packaging;
mod platform;
mod reshape;
mod schema;
mod seeds;
mod support;
mod transforms;
mod views;
mod writes;
