//! A model, and its user.

use std::collections::BTreeMap;

use lakeform::prelude::*;

#[train(orders = Input("shop.orders"), model = Output("ml.model"))]
fn fit(orders: DataFrame, model: TransformModel) -> Result<[(&'static str, usize); 1]> {
    let epochs: usize = model.parameter("epochs")?;
    std::fs::write(model.path().join("weight.txt"), (epochs * orders.height()).to_string())?;
    Ok([("examples", orders.height())])
}

#[transform_df(model = Model("ml.model"), forecast = Output("ml.forecast"))]
fn predict(model: TransformModel) -> Result<DataFrame> {
    let weight = std::fs::read_to_string(model.path().join("weight.txt"))?;
    let parameters: BTreeMap<String, i64> = model.parameters()?;
    Ok(df!("weight" => [weight], "epochs" => [parameters["epochs"]], "version" => [model.version()])?)
}
