use lakeform::prelude::*;

const SOURCE: &str = "a.b.c";

#[transform_df(rows = Input(SOURCE), out = Output("p.out"))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
