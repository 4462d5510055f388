use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows", transaction_limit = 2), out = Output("p.out"))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

#[incremental(snapshot_inputs = ["rwos"], on_rewrite = "rebiuld", require_incremental = 1)]
#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
fn other(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
