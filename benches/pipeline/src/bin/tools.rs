//! `tools filtered|joined DATA OUT` runs a job on bare Polars, with Lakeform's allocator and settings.
//! `tools scan LAKE DATASET` reads every row, and `tools feed LAKE` the change feed of `tpch.orders` since its last call.
//! `tools files LAKE COUNT` makes that many appends of a hundred ids to `many.files`.
//! `tools age LAKE COUNT` makes that many small appends to `tpch.lineitem`, each followed by a run.
//! `tools columns LAKE COUNT` makes that many appends to `many.source`, each of an id and a new column.
//! With `all-columns`, each also has all the columns before it.

use std::sync::Arc;

use lakeform::prelude::*;

#[global_allocator]
static ALLOCATOR: lakeform::__private::Allocator = lakeform::__private::Allocator;

#[incremental]
#[transform_df(lineitem = Input("tpch.lineitem"), out = Output("out.appended"))]
fn appended(Added(lineitem): Added<LazyFrame>) -> LazyFrame {
    lakeform_bench::filtered(lineitem)
}

#[incremental]
#[transform(orders = Input("tpch.orders"), out = Output("out.changes"))]
fn read_feed(orders: IncrementalInput, out: IncrementalOutput, ctx: TransformContext) -> Result<()> {
    let rows = if ctx.is_incremental() { drain(&orders.changes())? } else { 0 };
    out.write_dataframe(df!("rows" => [rows]))
}

fn drain(view: &TransformInput) -> Result<u64> {
    view.iter_dataframes().map(|chunk| Ok(chunk?.height() as u64)).sum()
}

fn files(lake: &str, commits: &str) -> Result<()> {
    let client = Client::local(lake)?;
    for file in 0..commits.parse::<i64>().map_err(Error::other)? {
        client.write(
            "many.files",
            df!("id" => Vec::from_iter(file * 100..(file + 1) * 100)),
            WriteMode::Append,
        )?;
    }
    Ok(())
}

fn age(lake: &str, commits: &str) -> Result<()> {
    let client = Client::local(lake)?;
    let rows = client.read("tpch.lineitem")?.head(Some(100));
    for _ in 0..commits.parse().map_err(Error::other)? {
        client.write("tpch.lineitem", &rows, WriteMode::Append)?;
        appended::run(&client)?;
    }
    Ok(())
}

fn columns(lake: &str, commits: &str, first_column: fn(i64) -> i64) -> Result<()> {
    let client = Client::local(lake)?;
    for id in 0..commits.parse::<i64>().map_err(Error::other)? {
        let names = ["id".to_owned()].into_iter().chain((first_column(id)..=id).map(|at| format!("c{at}")));
        let rows = DataFrame::new(1, names.map(|name| Column::new(name.into(), [id])).collect())?;
        client.write("many.source", rows, WriteMode::Append)?;
    }
    Ok(())
}

fn bare(job: &str, data: &str, out: &str) -> Result<()> {
    let scan = |table| {
        LazyFrame::scan_parquet(format!("{data}/{table}/*.parquet").as_str().into(), Default::default())
    };
    let plan = match job {
        "filtered" => lakeform_bench::filtered(scan("lineitem")?),
        _ => lakeform_bench::joined(scan("lineitem")?, scan("orders")?),
    };
    let destination = SinkDestination::File { target: SinkTarget::Path(out.into()) };
    let format = FileWriteFormat::Parquet(Arc::new(lakeform::__private::parquet_options()));
    plan.sink(destination, format, UnifiedSinkArgs::default())?.collect_with_engine(Engine::Streaming)?;
    Ok(())
}

fn main() -> Result<()> {
    lakeform::__private::prepare_polars();
    match std::env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [command, lake, commits] if command == "age" => age(lake, commits),
        [command, lake, commits] if command == "columns" => columns(lake, commits, |new| new),
        [command, lake, commits] if command == "all-columns" => columns(lake, commits, |_| 0),
        [command, lake, commits] if command == "files" => files(lake, commits),
        [command, lake, dataset] if command == "scan" => {
            drain(&Client::local(lake)?.view(dataset)?).map(drop)
        }
        [command, lake] if command == "feed" => read_feed::run(&Client::local(lake)?).map(drop),
        [job, data, out] => bare(job, data, out),
        _ => Err(Error::msg(
            "usage: tools filtered|joined DATA OUT, tools age|files|columns|all-columns LAKE COUNT, tools scan LAKE DATASET, or tools feed LAKE",
        )),
    }
}
