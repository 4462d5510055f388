use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
fn copy<F: IntoLazy>(rows: F) -> LazyFrame {
    rows.lazy()
}

fn main() {}
