//! A year of flights out of New York (the nycflights13 data set), loaded a month at a time.
//!
//! Import `airlines.csv` as `nyc.airlines`, then append each month to `nyc.flights` and build.
//! Each build reads only the month that came in.

use lakeform::prelude::*;

#[incremental]
#[transform_df(flights = Input("nyc.flights"), all = Output("nyc.flights_clean"), late = Output("nyc.flights_late"))]
fn clean(Added(flights): Added<LazyFrame>) -> clean::Outputs<LazyFrame> {
    let route = concat_str([col("origin"), col("dest")], "-", false).alias("route");
    let all = flights.with_column(route);
    clean::Outputs { late: all.clone().filter(col("arr_delay").gt(lit(15))), all }
}

/// Keeps sums and counts, since those of a new month can be added to the old; means cannot.
#[incremental]
#[transform(
    flights = Input("nyc.flights_clean", columns = ["carrier", "arr_delay"]),
    totals = Output("nyc.carrier_totals", mode = replace, keys = ["carrier"]),
)]
fn carrier_totals(flights: IncrementalInput, totals: IncrementalOutput) -> Result<()> {
    let mut new = flights.added().lazy()?.group_by([col("carrier")]).agg([
        len().alias("flights"),
        col("arr_delay").count().alias("arrivals"),
        col("arr_delay").sum().alias("total_delay"),
    ]);
    let old = totals.previous().schema(new.collect_schema()?).lazy()?;
    let sums = ["flights", "arrivals", "total_delay"].map(|name| col(name).sum());
    totals.write_dataframe(concat([old, new], UnionArgs::default())?.group_by([col("carrier")]).agg(sums))
}

#[transform_df(
    totals = Input("nyc.carrier_totals"),
    airlines = Input("nyc.airlines"),
    report = Output("nyc.carrier_delays"),
)]
fn carrier_delays(totals: LazyFrame, airlines: LazyFrame) -> LazyFrame {
    let mean = col("total_delay").cast(DataType::Float64) / col("arrivals");
    totals
        .left_join(airlines, col("carrier"), col("carrier"))
        .select([col("carrier"), col("name"), col("flights"), mean.alias("mean_delay")])
        .sort(["carrier"], Default::default())
}

lakeform::main!();
