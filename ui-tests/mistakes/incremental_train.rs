use lakeform::prelude::*;

#[incremental]
#[train(rows = Input("p.rows"), model = Output("p.model"))]
fn fit(_rows: DataFrame, _model: TransformModel) {}

fn main() {}
