//! `serve`, and every route under `/api/v1`.

mod access;
mod data;
mod resources;
