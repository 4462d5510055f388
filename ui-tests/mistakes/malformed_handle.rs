use lakeform::prelude::*;

#[transform_df(rows = Input("rows"), out = Output("p/out.csv"))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

#[transform_df(rows = Input(p.rows), out = Output())]
fn unquoted(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
