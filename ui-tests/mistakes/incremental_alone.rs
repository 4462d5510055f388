use lakeform::prelude::*;

#[incremental]
pub fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
