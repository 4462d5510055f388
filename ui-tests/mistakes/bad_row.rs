use lakeform::prelude::*;

#[derive(Row)]
struct Order {
    #[row(renme = "Order ID")]
    id: i64,
    position: usize,
    #[row(rename = "id")]
    key: i64,
}

#[derive(Row)]
struct Pair(i64, i64);

#[derive(Row)]
struct Borrowed<'a> {
    name: &'a str,
}

#[derive(Row)]
struct Tree {
    children: Vec<Tree>,
}

fn main() {}
