use lakeform::prelude::*;

#[transform_df(rows = Input("p.rows", split = groups), out = Output("p.out"))]
fn unknown(rows: LazyFrame) -> LazyFrame {
    rows
}

#[transform_df(a = Input("p.a", split = by("id", "id")), b = Input("p.b", split = rows), out = Output("p.twice"))]
fn twice(a: LazyFrame, _b: LazyFrame) -> LazyFrame {
    a
}

#[train(rows = Input("p.rows", split = rows), model = Output("p.model"))]
fn fit(_rows: LazyFrame, _model: TransformModel) {}

fn main() {}
