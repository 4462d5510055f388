use lakeform::prelude::*;

#[derive(Row)]
struct Order {
    amount: f64,
}

struct Plain;

#[transform_df(orders = Input("shop.orders"), large = Output("shop.large", schema = Plain))]
fn large(orders: LazyFrame) -> LazyFrame {
    orders.filter(Order::col().amuont().gt(lit(100)))
}

#[transform_df(orders = Input("shop.orders"), copy = Output("shop.copy", schema = "Order"))]
fn copy(orders: Vec<Plain>) -> Vec<Order> {
    orders.iter().map(|_| Order { amount: 0.0 }).collect()
}

fn main() {}
