"""Times the queries of TPC-H beside DuckDB, on the same files and two threads. `benches/run sql` starts this."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

PROOF = Path(__file__).resolve().parent.parent / "tests/python/sql"
sys.path.insert(0, str(PROOF))

from answers import difference
from program import Program

parser = argparse.ArgumentParser()
parser.add_argument("--program", type=Path, required=True)
parser.add_argument("--old-duckdb", type=Path, required=True, help="a Python that has DuckDB's TPC-H extension")
parser.add_argument("--work", type=Path, required=True)
parser.add_argument("--scale", default="1")
parser.add_argument("--runs", type=int, default=5)
parser.add_argument("--limit", type=float, default=20, help="the most seconds for one query")
parser.add_argument("--without-polars", action="store_true", help="its cross joins can use up the memory")
parser.add_argument("queries", nargs="*", type=int, default=range(1, 23))
options = parser.parse_args()
FOLDER: Path = options.work.resolve() / f"sql-{options.scale}"


def over_the_lake() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"threads": 2})
    tables = {pq.read_schema(file).names[0]: file.stem for file in FOLDER.glob("*.parquet")}
    for dataset in FOLDER.glob("lake/datasets/*"):
        files = sorted(map(str, dataset.glob("*.parquet")))
        db.read_parquet(files).create_view(tables[pq.read_schema(files[0]).names[0]])
    return db


def with_duckdb(db: duckdb.DuckDBPyConnection, query: str) -> float:
    started = time.perf_counter()
    db.sql(query).to_arrow_table()
    return time.perf_counter() - started


def fault_of(program: Program, mode: str, query: str, expected: pa.Table) -> str | None:
    """Also warms the caches."""
    reply = program.ask(query, mode)
    if reply.status != "answered":
        return reply.status
    return "wrong" if difference(reply.table, expected, ordered=True) else None


def main(program: Program) -> bool:
    program.ask("SELECT 1")
    db, ratios = over_the_lake(), []
    print("| Query | Lakeform, s | DuckDB, s | Ratio | Polars' SQL, s |\n|---|---|---|---|---|")
    for number in options.queries:
        query = (FOLDER / f"{number}.sql").read_text()
        expected = db.sql(query).to_arrow_table()
        if fault := fault_of(program, "ours", query, expected):
            print(f"| {number} | {fault} | | | |", flush=True)
            continue
        pairs = [(program.ask(query).seconds, with_duckdb(db, query)) for _ in range(options.runs)]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        ratios.append(ours / theirs)
        polars = "not run" if options.without_polars else fault_of(program, "polars", query, expected)
        polars = polars or f"{statistics.median(program.ask(query, 'polars').seconds for _ in pairs):.3f}"
        print(f"| {number} | {ours:.3f} | {theirs:.3f} | {ratios[-1]:.2f} | {polars} |", flush=True)
    if ratios:
        print(f"| Geometric mean of {len(ratios)} | | | {statistics.geometric_mean(ratios):.2f} | |")
    return len(ratios) == len(options.queries)


if not (FOLDER / "22.sql").exists():
    subprocess.run([options.old_duckdb, PROOF / "write_tpch.py", FOLDER, options.scale], check=True)
with Program(options.program, FOLDER / "lake", FOLDER, options.limit) as running:
    sys.exit(0 if main(running) else 1)
