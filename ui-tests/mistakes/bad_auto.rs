use lakeform::prelude::*;

#[incremental(auto)]
#[transform_df(rows = Input("a.rows"), out = Output("a.out"))]
fn added(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[incremental(auto, semantic_version = 2)]
#[transform_df(rows = Input("a.rows", transaction_limit = 1), out = Output("a.log", mode = append))]
fn with_options(rows: LazyFrame) -> LazyFrame {
    rows
}

#[incremental(auto)]
#[transform(rows = Input("a.rows"), out = Output("a.copy"))]
fn with_handles(rows: TransformInput, out: IncrementalOutput) -> Result<()> {
    out.write_dataframe(rows.lazy())
}

#[incremental(auto)]
#[transform_df(rows = Input("a.rows"), out = Output("a.other"))]
fn with_an_output(rows: LazyFrame, _out: TransformOutput) -> LazyFrame {
    rows
}

fn main() {}
