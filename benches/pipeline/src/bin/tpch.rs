//! The jobs on TPC-H data. `benches/peers.py` has the same ones for the other tools.

use lakeform::Text;
use lakeform::prelude::*;

#[transform_df(lineitem = Input("tpch.lineitem", split = rows), out = Output("out.filtered"))]
fn filtered(lineitem: LazyFrame) -> LazyFrame {
    lakeform_bench::filtered(lineitem)
}

#[transform_df(lineitem = Input("tpch.lineitem"), orders = Input("tpch.orders"), out = Output("out.joined"))]
fn joined(lineitem: LazyFrame, orders: LazyFrame) -> LazyFrame {
    lakeform_bench::joined(lineitem, orders)
}

#[transform_df(lineitem = Input("tpch.lineitem", split = by("l_partkey")), out = Output("out.by_part"))]
fn by_part(lineitem: LazyFrame) -> LazyFrame {
    lineitem.group_by([col("l_partkey")]).agg([col("l_quantity").sum(), col("l_comment").max()])
}

#[incremental]
#[transform_df(lineitem = Input("tpch.lineitem"), out = Output("out.appended"))]
fn appended(Added(lineitem): Added<LazyFrame>) -> LazyFrame {
    lakeform_bench::filtered(lineitem)
}

#[transform(lineitem = Input("tpch.lineitem"), out = Output("out.chunked"))]
fn chunked(lineitem: TransformInput, out: TransformOutput) -> Result<()> {
    out.write_dataframes(
        lineitem.iter_dataframes().map(|chunk| chunk.map(|chunk| lakeform_bench::filtered(chunk.lazy()))),
    )
}

#[transform_df(rows = Input("wide.rows"), out = Output("out.wide"))]
fn wide(rows: LazyFrame) -> LazyFrame {
    rows.with_column(col("id") + lit(1))
}

#[derive(Row)]
struct Item {
    l_orderkey: i64,
    l_quantity: f64,
    l_extendedprice: f64,
    l_shipmode: Text,
}

#[derive(Row)]
struct Fee {
    l_orderkey: i64,
    fee: f64,
}

#[transform_df(lineitem = Input("tpch.lineitem"), out = Output("out.per_row"))]
fn per_row(lineitem: Rows<Item>) -> Rows<Fee> {
    lineitem.par_map_rows(|item| {
        let fee = match item.l_shipmode.as_str() {
            mode if mode.ends_with("AIR") => 5.0 + item.l_quantity * 1.5,
            "SHIP" | "RAIL" if item.l_quantity > 20.0 => item.l_extendedprice * 0.001,
            _ => item.l_quantity * 0.25,
        };
        Fee { l_orderkey: item.l_orderkey, fee }
    })
}

/// A body that costs more than reading its row does.
#[transform_df(lineitem = Input("tpch.lineitem"), out = Output("out.costly"))]
fn costly(lineitem: Rows<Item>, ctx: TransformContext) -> Result<Rows<Fee>> {
    let fee = |item: Item| Fee {
        l_orderkey: item.l_orderkey,
        fee: (0..20).fold(item.l_extendedprice, |fee, _| (fee + item.l_quantity).ln_1p()),
    };
    Ok(if ctx.parameter("parallel")? { lineitem.par_map_rows(fee) } else { lineitem.map_rows(fee) })
}

lakeform::main!();
