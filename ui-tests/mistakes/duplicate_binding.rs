use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), rows = Input("p.more"), out = Output("p.out"))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
