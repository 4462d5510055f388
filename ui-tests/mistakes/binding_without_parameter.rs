use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), out = Output("p.out"), lookup = Input("p.lookup"))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

#[transform(rows = Input("p.rows"), out = Output("p.out"))]
fn forgets_output(_rows: TransformInput) {}

fn main() {}
