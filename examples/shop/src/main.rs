//! A small shop's pipeline. `cargo run` loads the files under `data/` and builds every dataset.

use lakeform::prelude::*;

/// Sorts each new order into one of two tables. Both are committed together, or neither is.
#[incremental]
#[transform_df(
    orders = Input("shop.orders"),
    valid = Output("shop.orders_valid", keys = ["order_id"]),
    rejected = Output("shop.orders_rejected"),
)]
fn validate(Added(orders): Added<LazyFrame>) -> validate::Outputs<LazyFrame> {
    let is_valid = col("quantity").gt(lit(0)).and(col("unit_price").is_not_null()).fill_null(lit(false));
    let amount = (col("quantity") * col("unit_price")).alias("amount");
    validate::Outputs {
        valid: orders.clone().filter(is_valid.clone()).with_column(amount),
        rejected: orders.filter(is_valid.not()),
    }
}

/// Recomputed whenever either input changes.
#[transform_df(
    orders = Input("shop.orders_valid"),
    customers = Input("shop.customers", columns = ["customer_id", "country"]),
    revenue = Output("shop.revenue_by_country"),
)]
fn revenue(orders: LazyFrame, customers: LazyFrame) -> LazyFrame {
    orders
        .left_join(customers, col("customer_id"), col("customer_id"))
        .group_by([col("country")])
        .agg([len().alias("orders"), col("amount").sum().alias("revenue")])
        .sort(["country"], Default::default())
}

lakeform::main!();
