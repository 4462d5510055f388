use lakeform::prelude::*;

#[incremental(semantic_version = "2.0")]
#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

#[incremental(semantic_version = -1)]
#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
fn negative(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
