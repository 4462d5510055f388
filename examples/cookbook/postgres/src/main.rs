//! From PostgreSQL, through a merge and a maintained aggregate, back to PostgreSQL.
//!
//! `docs/databases.md` walks through this recipe.

use lakeform::prelude::*;

#[incremental]
#[transform_df(
    erp = Connection("erp.db"),
    orders = Output("shop.orders", mode = merge, keys = ["id"], sequence_by = "event_id", delete_when = is_delete()),
)]
fn orders(erp: TransformConnection) -> Result<LazyFrame> {
    // A transaction may commit after others have taken later numbers.
    erp.table("order_events").since("event_id").overlap(10_000).lazy()
}

fn is_delete() -> Expr {
    col("op").eq(lit("DELETE"))
}

#[incremental(auto)]
#[transform_df(orders = Input("shop.orders"), customers = Input("erp.customers"), out = Output("shop.revenue"))]
fn revenue(orders: LazyFrame, customers: LazyFrame) -> LazyFrame {
    orders
        .left_join(customers, col("customer_id"), col("id"))
        .group_by([col("country")])
        .agg([len().alias("orders"), col("amount").sum().alias("revenue")])
}

lakeform::main!();
