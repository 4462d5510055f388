//! One way to read and one to export, over ADBC. A `Dialect` has what differs between databases.

mod decode;
mod dialect;
mod driver;
mod duckdb;
mod encode;
mod export;
mod faults;
mod other;
mod placeholders;
mod postgres;
mod read;
mod session;
mod sqlite;
mod target;
