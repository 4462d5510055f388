use lakeform::prelude::*;

#[transform_df(raw_data = Input("p.raw"), out = Output("p.out"))]
fn copy(raw_dtaa: LazyFrame) -> LazyFrame {
    raw_dtaa
}

#[transform_df(rows = Input("p.rows"), out = Output("p.out"))]
fn extra(rows: LazyFrame, lookup: LazyFrame) -> LazyFrame {
    rows.cross_join(lookup, None)
}

fn main() {}
