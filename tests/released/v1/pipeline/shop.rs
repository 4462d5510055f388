//! Tables made from `shop.orders`.

use lakeform::prelude::*;

#[incremental(semantic_version = 2)]
#[transform_df(
    orders = Input("shop.orders", split = rows),
    valid = Output("shop.valid", keys = ["id"], checks = [Check::range("amount", ..100).warn().named("small")]),
    rejected = Output("shop.rejected"),
)]
fn validate(Added(orders): Added<LazyFrame>) -> validate::Outputs<LazyFrame> {
    let is_valid = col("amount").gt(lit(0));
    validate::Outputs {
        valid: orders.clone().filter(is_valid.clone()),
        rejected: orders.filter(is_valid.not()),
    }
}

#[transform_df(
    valid = Input("shop.valid", split = by("country")),
    totals = Output("shop.totals", keys = ["country"]),
)]
fn totals(ctx: TransformContext, valid: LazyFrame) -> Result<LazyFrame> {
    let factor = ctx.parameter::<Option<i64>>("factor")?.unwrap_or(1);
    let column = ctx.parameter::<Option<String>>("column")?.unwrap_or_else(|| "amount".to_owned());
    Ok(valid.group_by([col("country")]).agg([(col(column).sum() * lit(factor)).alias("total")]))
}

/// It depends on batching, for `verify` to find.
#[incremental]
#[transform_df(orders = Input("shop.orders"), batches = Output("shop.batches"))]
fn batches(Added(orders): Added<LazyFrame>) -> LazyFrame {
    orders.select([len().alias("orders")])
}
