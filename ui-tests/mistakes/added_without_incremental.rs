use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
fn copy(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

fn main() {}
