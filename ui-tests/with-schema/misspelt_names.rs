use lakeform::prelude::*;

#[transform_df(orders = Input("shop.ordres"), copy = Output("shop.copy"))]
fn copy(orders: LazyFrame) -> LazyFrame {
    orders
}

#[transform_df(
    orders = Input("shop.orders", columns = ["order_id", "amuont"], order_by = "orderid"),
    large = Output("shop.large", keys = ["id_order"]),
)]
fn large(orders: LazyFrame) -> LazyFrame {
    orders
}

// No mistake: nothing is known of these columns yet.
#[transform_df(rows = Input("shop.new", columns = ["a"]), newer = Output("shop.newer", keys = ["a"]))]
fn newer(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}
