use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), valid = Output("p.valid"), rejected = Output("p.rejected"))]
fn split(rows: LazyFrame) -> split::Outputs<LazyFrame> {
    split::Outputs { valid: rows }
}

fn main() {}
