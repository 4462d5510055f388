//! The queries that Lakeform and bare Polars both run.

use lakeform::prelude::*;

/// Keeps about half of `lineitem`, and adds a column.
pub fn filtered(lineitem: LazyFrame) -> LazyFrame {
    lineitem.filter(col("l_quantity").lt(lit(25.0))).with_column(revenue())
}

/// Revenue by day and priority.
pub fn joined(lineitem: LazyFrame, orders: LazyFrame) -> LazyFrame {
    lineitem
        .inner_join(orders, col("l_orderkey"), col("o_orderkey"))
        .group_by([col("o_orderdate"), col("o_orderpriority")])
        .agg([revenue().sum(), len().cast(DataType::Int64).alias("items")])
}

fn revenue() -> Expr {
    (col("l_extendedprice") * (lit(1.0) - col("l_discount"))).alias("revenue")
}
