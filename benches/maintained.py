"""Times the queries of TPC-H as maintained transforms. `benches/run maintained` starts this.

Each query is built on a branch of its own. A change then deletes some orders with their items, and inserts as many.
Every result is checked against DuckDB's.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

PROOF = Path(__file__).resolve().parent.parent / "tests/python/sql"
sys.path.insert(0, str(PROOF))

from answers import difference

FACTS = {"orders": "o_orderkey", "lineitem": "l_orderkey"}
TABLES = [*FACTS, "customer", "nation", "part", "partsupp", "region", "supplier"]
CHANGES = ["band-0.1", "band-1", "scattered-0.1", "scattered-1"]

parser = argparse.ArgumentParser()
parser.add_argument("--program", type=Path, required=True)
parser.add_argument("--old-duckdb", type=Path, required=True, help="a Python that has DuckDB's TPC-H extension")
parser.add_argument("--work", type=Path, required=True)
parser.add_argument("--scale", type=int, default=10)
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--change", action="append", help=f"by default {CHANGES}, in percent of the orders")
parser.add_argument("--orders", type=int, help="a number of orders to change, in place of the percentage")
parser.add_argument("queries", nargs="*", type=int, default=[n for n in range(1, 23) if n not in (2, 11, 16)])
options = parser.parse_args()
FOLDER: Path = options.work.resolve() / f"maintained-{options.scale}"
LOADED, BUILT, CHANGED, TRIAL = (FOLDER / name for name in ("loaded", "built", "changed", "trial"))


@dataclass
class Timing:
    maintained: float
    plain: float
    duckdb: float
    reason: str


def lakeform(lake: Path, *arguments: str | Path) -> tuple[float, dict]:
    os.sync()
    started = time.perf_counter()
    done = subprocess.run([options.program, "--lake", lake, *arguments, "--json"], capture_output=True, check=False)
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr.decode()}")
    return seconds, json.loads(done.stdout)


def build(lake: Path, transform: str, number: int) -> tuple[float, str]:
    query = f"query={FOLDER}/queries/{number}.sql"
    seconds, report = lakeform(lake, "--branch", f"q{number}", "build", transform, "--param", query)
    return seconds, report["runs"][0]["reason"]


def clone(source: Path, lake: Path) -> Path:
    shutil.rmtree(lake, ignore_errors=True)
    shutil.copytree(source, lake, copy_function=lambda a, b: (os.link if a.endswith(".parquet") else shutil.copy)(a, b))
    return lake


def load() -> None:
    subprocess.run([options.old_duckdb, PROOF / "write_tpch.py", FOLDER / "queries", "0"], check=True)
    generator = Path(sys.executable).parent / "tpchgen-cli"
    subprocess.run([generator, "parquet", "-s", str(options.scale), "-o", FOLDER], check=True)
    for table in TABLES:
        lakeform(LOADED, "import", f"tpch.{table}", FOLDER / f"{table}.parquet")
        (FOLDER / f"{table}.parquet").unlink()
    (FOLDER / "ready").touch()


def over(lake: Path, deleted: str = "false") -> duckdb.DuckDBPyConnection:
    """The tables' own data files. DuckDB does not read our deletes, and is given their condition."""
    db, files = duckdb.connect(config={"threads": 2}), dict[str, list[str]]()
    for file in sorted(lake.glob("datasets/*/*.parquet"), key=os.path.getmtime):
        schema = pq.read_schema(file)
        files.setdefault(f"{schema.names[0]} {len(schema)}", []).append(str(file))
    first_columns = ["o_orderkey 9", "l_orderkey 16", "c_custkey 8", "n_nationkey 4", "p_partkey 9", "ps_partkey 5"]
    for table, shape in zip(TABLES, [*first_columns, "r_regionkey 3", "s_suppkey 7"], strict=True):
        rows = db.read_parquet(files[shape])
        rows.filter(f"NOT ({deleted.format(key=FACTS[table])})" if table in FACTS else "true").create_view(table)
    return db


def conditions(change: str) -> tuple[str, str]:
    """Which orders go, and which are copied under new keys. TPC-H uses 8 of every 32 keys, and leaves the next 8 free."""
    layout, percent = change.split("-")
    orders = options.orders or round(15_000 * options.scale * float(percent))
    if layout == "band":
        return f"{{key}} <= {orders * 4}", f"{{key}} > {orders * 4} AND {{key}} <= {orders * 8}"
    stride = 1_500_000 * options.scale // orders | 1
    return f"{{key}} % {stride} = 0", f"{{key}} % {stride} = 1"


def apply(change: str) -> float:
    (deleted, copied), db, seconds = conditions(change), over(LOADED), 0.0
    clone(BUILT, CHANGED)
    for table, key in FACTS.items():
        new = FOLDER / "new.parquet"
        rows = f"SELECT * REPLACE ({key} + 8 AS {key}) FROM {table} WHERE {copied.format(key=key)}"
        db.sql(rows).write_parquet(str(new))
        seconds += lakeform(CHANGED, "delete", f"tpch.{table}", "--where", deleted.format(key=key))[0]
        seconds += lakeform(CHANGED, "import", f"tpch.{table}", new, "--mode", "append")[0]
    return seconds


def measure(number: int, db: duckdb.DuckDBPyConnection) -> Timing:
    samples, query = [], (FOLDER / f"queries/{number}.sql").read_text()
    for _ in range(options.runs):
        maintained, reason = build(clone(CHANGED, TRIAL), "maintained", number)
        started = time.perf_counter()
        expected = db.sql(query).to_arrow_table()
        theirs = time.perf_counter() - started
        samples.append((maintained, build(TRIAL, "plain", number)[0], theirs))
    lakeform(TRIAL, "--branch", f"q{number}", "export", "out.maintained", FOLDER / "found.parquet")
    if fault := difference(pq.read_table(FOLDER / "found.parquet"), expected, ordered=True):
        sys.exit(f"query {number} is wrong: {fault}")
    maintained, plain, theirs = map(statistics.median, zip(*samples, strict=True))
    return Timing(maintained, plain, theirs, reason.split("; ", 1)[1])


def main() -> None:
    clone(LOADED, BUILT)
    print("| Query | First run, s | Plain, s | Ratio |\n|---|---|---|---|")
    for number in options.queries:
        plain, first = build(clone(LOADED, TRIAL), "plain", number)[0], build(BUILT, "maintained", number)[0]
        print(f"| {number} | {first:.2f} | {plain:.2f} | {first / plain:.2f} |", flush=True)
    for change in options.change or CHANGES:
        print(f"\n{change}%, loaded in {apply(change):.2f} s\n")
        print("| Query | Maintained, s | Plain, s | DuckDB, s | Gain | Over DuckDB | Way |\n" + "|---" * 7 + "|")
        db, gains = over(CHANGED, conditions(change)[0]), []
        for number in options.queries:
            it = measure(number, db)
            gains.append((it.plain / it.maintained, it.duckdb / it.maintained))
            times = f"{it.maintained:.3f} | {it.plain:.2f} | {it.duckdb:.2f}"
            print(f"| {number} | {times} | {gains[-1][0]:.1f} | {gains[-1][1]:.1f} | {it.reason} |", flush=True)
        ours, theirs = map(statistics.geometric_mean, zip(*gains, strict=True))
        print(f"| Geometric mean | | | | {ours:.1f} | {theirs:.1f} | |")


if not (FOLDER / "ready").exists():
    load()
main()
