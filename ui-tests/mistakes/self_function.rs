use lakeform::prelude::*;

pub struct Pipeline;

impl Pipeline {
    #[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
    pub fn copy(&self, rows: LazyFrame) -> LazyFrame {
        rows
    }
}

fn main() {}
