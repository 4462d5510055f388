//! A small shop's pipeline. `cargo run` loads the files under `data/` and builds every dataset.
//!
//! The compiler holds the names in the attributes to `lakeform.schema`, which `cargo run -- schema` writes.

use lakeform::prelude::*;

/// Sorts each new order into one of two tables. Both are committed together, or neither is.
#[incremental]
#[transform_df(
    orders = Input("shop.orders", checks = [Check::not_null("customer_id")]),
    valid = Output("shop.orders_valid", keys = ["order_id"], checks = [Check::range("amount", ..1000.0).warn()]),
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

/// What readers of `shop.revenue_by_country` can rely on.
#[derive(Row)]
struct Revenue {
    country: String,
    orders: u32,
    revenue: f64,
}

/// The whole query. After its first run, Lakeform works out what each change to an input does to the result.
#[incremental(auto)]
#[transform_df(
    orders = Input("shop.orders_valid", checks = [Check::references("customer_id", "customers", "customer_id")]),
    customers = Input("shop.customers", columns = ["customer_id", "country"]),
    revenue = Output("shop.revenue_by_country", schema = Revenue),
)]
fn revenue(orders: LazyFrame, customers: LazyFrame) -> LazyFrame {
    let country = Revenue::col().country();
    orders
        .left_join(customers, col("customer_id"), col("customer_id"))
        .group_by([country.clone()])
        .agg([len().alias("orders"), col("amount").sum().alias("revenue")])
        .sort_by_exprs([country], Default::default())
}

lakeform::main!();
