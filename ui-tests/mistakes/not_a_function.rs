use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
pub struct Copy;

fn main() {}
