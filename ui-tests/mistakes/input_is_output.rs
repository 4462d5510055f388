use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), out = Output("p.rows"))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
