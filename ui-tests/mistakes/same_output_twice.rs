use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), valid = Output("p.out"), rejected = Output("p.out"))]
fn split(rows: LazyFrame) -> split::Outputs<LazyFrame> {
    split::Outputs { valid: rows.clone(), rejected: rows }
}

fn main() {}
