//! Trains a model of spend by minutes on the site, then predicts with it.

use lakeform::prelude::*;

const WEIGHTS: &str = "weights.txt";

#[train(visits = Input("web.visits_clean", columns = ["minutes", "spend"]), model = Output("web.spend_model"))]
fn fit(visits: DataFrame, model: TransformModel) -> Result<[(&'static str, f64); 1]> {
    let minutes = visits.column("minutes")?.cast(&DataType::Float64)?;
    let pairs = minutes.f64()?.iter().zip(visits.column("spend")?.f64()?.iter());
    let examples: Vec<(f64, f64)> = pairs.filter_map(|(minutes, spend)| minutes.zip(spend)).collect();
    let count = examples.len() as f64;

    let (rate, mut slope, mut intercept): (f64, f64, f64) = (model.parameter("learning_rate")?, 0.0, 0.0);
    for _ in 0..model.parameter::<u32>("epochs")? {
        for (minutes, spend) in &examples {
            let step = rate * (spend - (slope * minutes + intercept)) / count;
            (slope, intercept) = (slope + step * minutes, intercept + step);
        }
    }
    std::fs::write(model.path().join(WEIGHTS), format!("{slope}\n{intercept}\n"))?;
    let squared_error: f64 =
        examples.iter().map(|(minutes, spend)| (spend - (slope * minutes + intercept)).powi(2)).sum();
    Ok([("rmse", (squared_error / count).sqrt())])
}

/// Stale whenever the model is retrained.
#[transform_df(visits = Input("web.visits_clean"), model = Model("web.spend_model"), predictions = Output("web.predictions"))]
fn predict(visits: LazyFrame, model: TransformModel) -> Result<LazyFrame> {
    let weights = std::fs::read_to_string(model.path().join(WEIGHTS))?;
    let weights: Vec<f64> =
        weights.lines().map(str::parse).collect::<Result<_, _>>().map_err(Error::other)?;
    let &[slope, intercept] = weights.as_slice() else {
        return Err(Error::msg(format!("{WEIGHTS} must hold a slope and an intercept")));
    };
    Ok(visits.select([
        col("visit_id"),
        (col("minutes") * lit(slope) + lit(intercept)).alias("predicted_spend"),
        lit(model.version().unwrap_or_default()).alias("model_version"),
    ]))
}
