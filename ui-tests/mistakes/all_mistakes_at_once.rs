use lakeform::prelude::*;

#[incremental(semantic_version = 1.5)]
#[transform_df(
    orders = Input("orders"),
    customers = Input("p.customers", colums = ["id"]),
    out = Output("p.out"),
)]
fn join(ordres: LazyFrame, customers: Vec<u8>) -> usize {
    ordres.collect().map_or(0, |frame| frame.height()) + customers.len()
}

/// A broken transform still has its module, so this adds no error.
pub fn caller(client: &Client) -> Result<RunReport> {
    join::run(client)
}

fn main() {}
