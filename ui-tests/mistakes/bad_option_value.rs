use lakeform::prelude::*;

#[transform_df(
    rows = Input("p.rows", columns = ["id", "id"], chunk_size = 0, order_by = [], order_by = "id"),
    out = Output("p.out", mode = apend),
)]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

#[transform_df(rows = Input("p.rows"), out = Output("p.out", mode = upsert))]
fn keyless(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
