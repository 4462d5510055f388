use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
fn number(_rows: LazyFrame) -> Result<u32> {
    Ok(1)
}

#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
fn nothing(_rows: LazyFrame) {}

#[transform_df(rows = Input("p.rows"), valid = Output("p.valid"), rejected = Output("p.rejected"))]
fn pair(rows: LazyFrame) -> (LazyFrame, LazyFrame) {
    (rows.clone(), rows)
}

#[transform(rows = Input("p.rows"), out = Output("p.out"))]
fn handles(rows: TransformInput, _out: TransformOutput) -> Result<LazyFrame> {
    rows.lazy()
}

fn main() {}
