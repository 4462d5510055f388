use lakeform::prelude::*;

#[transform_df(tags = ["every day"], raw = Input("a.raw"), out = Output("a.out", quarantine = "a.bad", on_schema_change = never))]
fn unchecked(raw: LazyFrame) -> LazyFrame {
    raw
}

#[incremental(auto)]
#[transform_df(raw = Input("a.raw"), out = Output("a.sums", quarantine = "a.worse", checks = [Check::not_null("id").quarantine()]))]
fn maintained(raw: LazyFrame) -> LazyFrame {
    raw
}

#[derive(Row)]
enum Payment {
    Cash,
    Card(String),
}

fn main() {}
