use lakeform::prelude::*;

#[train(model = Output("p.model"), other = Output("p.other"))]
fn fit(_model: TransformModel, _other: TransformModel) -> f64 {
    0.5
}

fn main() {}
