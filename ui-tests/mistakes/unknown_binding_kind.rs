use lakeform::prelude::*;

#[transform_df(rows = Inptu("p.rows"), out = "p.out")]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

#[transform_df(Input("p.rows"), out = Output("p.out"))]
fn unnamed(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
