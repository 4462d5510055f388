use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
fn copy(rows: &LazyFrame, ctx: u32) -> LazyFrame {
    rows.clone().limit(ctx)
}

#[transform(rows = Input("p.rows"), out = Output("p.out"))]
fn handles(_rows: LazyFrame, _out: DataFrame) {}

fn main() {}
