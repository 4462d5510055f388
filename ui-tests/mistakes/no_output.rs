use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
