//! Recipes to copy, one to a file. Run them with `cargo run -p cookbook`.

mod capture;
mod chunked;
mod daily;
mod ingest;
mod model;
mod thumbnails;

lakeform::main!();
