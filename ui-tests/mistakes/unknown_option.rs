use lakeform::prelude::*;

#[incremental(semantic_verison = 2)]
#[transform_df(rows = Input("p.rows", colums = ["id"]), out = Output("p.out", partition = 3))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
