"""The jobs as a user of each other tool would write them, and the comparison of results: peers.py NAME ARGUMENT..

Each function imports only its own tool, since the import is part of the time.
"""

import sys
from pathlib import Path
from typing import Any

REVENUE = "l_extendedprice * (1 - l_discount)"


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def fee(item: dict[str, Any]) -> float:
    if item["l_shipmode"].endswith("AIR"):
        return float(5.0 + item["l_quantity"] * 1.5)
    if item["l_shipmode"] in ("SHIP", "RAIL") and item["l_quantity"] > 20.0:
        return float(item["l_extendedprice"] * 0.001)
    return float(item["l_quantity"] * 0.25)


def with_polars(job: str, data: str, out: str) -> None:
    import polars as pl

    lineitem = pl.scan_parquet(f"{data}/lineitem/*.parquet")
    revenue = (pl.col("l_extendedprice") * (1 - pl.col("l_discount"))).alias("revenue")
    if job == "filtered":
        plan = lineitem.filter(pl.col("l_quantity") < 25).with_columns(revenue)
    elif job == "joined":
        both = lineitem.join(pl.scan_parquet(f"{data}/orders/*.parquet"), left_on="l_orderkey", right_on="o_orderkey")
        plan = both.group_by("o_orderdate", "o_orderpriority").agg(revenue.sum(), items=pl.len().cast(pl.Int64))
    else:
        item = pl.struct("l_quantity", "l_extendedprice", "l_shipmode")
        plan = lineitem.select("l_orderkey", fee=item.map_elements(fee, return_dtype=pl.Float64))
    plan.sink_parquet(out)


def with_duckdb(job: str, data: str, out: str) -> None:
    import duckdb

    lineitem, orders = (quoted(f"{data}/{table}/*.parquet") for table in ("lineitem", "orders"))
    query = {
        "filtered": f"SELECT *, {REVENUE} AS revenue FROM {lineitem} WHERE l_quantity < 25",
        "joined": f"SELECT o_orderdate, o_orderpriority, sum({REVENUE}) AS revenue, count(*) AS items "
        f"FROM {lineitem} JOIN {orders} ON l_orderkey = o_orderkey GROUP BY ALL",
        "columns": "SELECT sum(id)::BIGINT AS id, sum(c7)::BIGINT AS c7 "
        f"FROM read_parquet({quoted(f'{data}/datasets/*/*.parquet')}, union_by_name = true)",
        "csv": f"FROM {quoted(f'{data}/lineitem.csv')}",
    }[job]
    duckdb.execute(f"COPY ({query}) TO {quoted(out)} (FORMAT parquet)")


def with_vendor(url: str, token: str) -> None:
    from gwenlake import Gwenlake
    from gwenlake.transforms import Input, Output, transform_df

    def filtered(lineitem: Any) -> Any:
        kept = lineitem[lineitem["l_quantity"] < 25]
        return kept.assign(revenue=kept["l_extendedprice"] * (1 - kept["l_discount"]))

    declare = transform_df(lineitem=Input("tpch.lineitem"), out=Output("out.filtered"))
    declare(filtered)(Gwenlake(base_url=url, api_key=token))


def as_doubles(source: str, out: str) -> None:
    import polars as pl

    pl.scan_parquet(source).with_columns(pl.selectors.decimal().cast(pl.Float64)).sink_parquet(out)


def sample(source: str, rows: str, out: str) -> None:
    import polars as pl

    pl.scan_parquet(source).head(int(rows)).sink_parquet(out)


def execute(query: str) -> None:
    import duckdb

    duckdb.execute(query)


def to_delta(source: str, table: str) -> None:
    import pyarrow.dataset as ds
    from deltalake import write_deltalake

    write_deltalake(table, ds.dataset(source).scanner().to_reader())


def merge_into_delta(table: str, batch: str) -> None:
    import pyarrow.parquet as pq
    from deltalake import DeltaTable

    merge = DeltaTable(table).merge(pq.read_table(batch), "t.o_orderkey = s.o_orderkey", "s", "t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


def from_dbt(database: str, table: str, out: str) -> None:
    import duckdb

    duckdb.connect(database).table(table).write_parquet(out)


def require_equal(ours: str, theirs: str) -> None:
    """The same columns, and the same rows in any order. Floats are compared to nine digits."""
    import duckdb
    import pyarrow.parquet as pq

    def summary(path: str) -> tuple[list[str], Any, Any]:
        names = pq.read_schema(path).names
        floats = [field.name for field in pq.read_schema(path) if str(field.type) == "double"]
        exact = ", ".join(f"{name}::VARCHAR" for name in names if name not in floats)
        # Each float is weighed by the rest of its row, so that it must be on the right one.
        sums = ", ".join([f"sum({name} * (1 + hash({exact}) % 1000))" for name in floats] or ["0"])
        row = duckdb.sql(f"SELECT count(*), sum(hash({exact})), {sums} FROM {quoted(path)}").fetchall()[0]
        return names, row[:2], row[2:]

    (*left, left_sums), (*right, right_sums) = summary(ours), summary(theirs)
    is_close = all(abs(a - b) <= 1e-9 * abs(a) for a, b in zip(left_sums, right_sums, strict=True))
    if left != right or not is_close:
        sys.exit(f"{Path(theirs).name} differs from Lakeform's result: {left} {left_sums}, {right} {right_sums}")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
