//! What the tests share.

mod project;
mod served;
mod shape;

use lakeform::prelude::*;
pub use serde_json::{Value, json};

pub use self::project::{Background, OWN_MAIN, Project};
pub use self::served::{Canned, Served, TOKEN};
pub use self::shape::{NUMBER, TEXT, assert_has, entry};

/// Its sheets `First` and `Second` have one `id` each: 1 and 2.
pub const WORKBOOK: &[u8] = include_bytes!("../inputs/book.xlsx");

pub fn with_ids(ids: &[i64]) -> DataFrame {
    df!("id" => ids).unwrap()
}

pub fn ids_of(frame: &DataFrame) -> Vec<i64> {
    frame.column("id").unwrap().i64().unwrap().iter().flatten().collect()
}

pub fn ids(client: &Client, dataset: &str) -> Vec<i64> {
    ids_of(&client.read(dataset).unwrap())
}

pub fn append(client: &Client, dataset: &str, ids: &[i64]) {
    client.write(dataset, with_ids(ids), WriteMode::Append).unwrap();
}

pub fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}
