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
from dataclasses import astuple, dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

PROOF = Path(__file__).resolve().parent.parent / "tests/python/sql"
sys.path.insert(0, str(PROOF))

from answers import difference

TIMING = Path(__file__).with_name("timing.py")
FACTS = {"orders": "o_orderkey", "lineitem": "l_orderkey"}
TABLES = [*FACTS, "customer", "nation", "part", "partsupp", "region", "supplier"]
CHANGES = ["band-0.1", "band-1", "scattered-0.1", "scattered-1", "appended-0.1"]
# A copied order ties with its original in these queries. The values are the places of the columns that they sort by.
TIED_BY = {3: [1, 2], 18: [4, 3]}

parser = argparse.ArgumentParser()
parser.add_argument("--program", type=Path, required=True)
parser.add_argument("--old-duckdb", type=Path, required=True, help="a Python that has DuckDB's TPC-H extension")
parser.add_argument("--work", type=Path, required=True)
parser.add_argument("--scale", type=int, default=10)
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--change", action="append", help=f"by default {CHANGES}, in percent of the orders")
parser.add_argument("--orders", type=int, help="a number of orders to change, in place of the percentage")
parser.add_argument("--again", action="store_true", help="go on from the first runs that the last call made")
parser.add_argument("queries", nargs="*", type=int, default=[n for n in range(1, 23) if n not in (2, 11, 16)])
options = parser.parse_args()
FOLDER: Path = options.work.resolve() / f"maintained-{options.scale}"
LOADED, BUILT, CHANGED, TRIAL = (FOLDER / name for name in ("loaded", "built", "changed", "trial"))


@dataclass
class Cost:
    seconds: float
    mebibytes: float

    @staticmethod
    def median(samples: list["Cost"]) -> "Cost":
        return Cost(*(statistics.median(values) for values in zip(*map(astuple, samples), strict=True)))

    def beside(self, plain: "Cost") -> str:
        return f"{self.mebibytes:.0f} / {plain.mebibytes:.0f} | {self.seconds:.3f} | {plain.seconds:.2f}"


def lakeform(lake: Path, *arguments: str | Path) -> Cost:
    """Through a small process, since a child's peak memory starts at its parent's."""
    command = [sys.executable, TIMING, options.program, "--lake", lake, *arguments]
    return Cost(*map(float, subprocess.check_output(command).split()))


def build(lake: Path, transform: str, number: int) -> Cost:
    query = f"query={FOLDER}/queries/{number}.sql"
    return lakeform(lake, "--branch", f"q{number}", "build", transform, "--param", query)


def last_way(lake: Path, number: int) -> str:
    log = subprocess.check_output([options.program, "--lake", lake, "--branch", f"q{number}", "history", "--json"])
    return str(json.loads(log)["runs"][0]["reason"].split("; ", 1)[1])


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
        if (LOADED / "datasets" / file.parent.name).exists():
            files.setdefault(pq.read_schema(file).names[0].split("_")[0], []).append(str(file))
    for table in TABLES:
        rows = db.read_parquet(files["ps" if table == "partsupp" else table[0]])
        rows.filter(f"NOT ({deleted.format(key=FACTS[table])})" if table in FACTS else "true").create_view(table)
    return db


def conditions(change: str) -> tuple[str, str]:
    """Which orders go, and which are copied under new keys. TPC-H uses 8 of every 32 keys, and leaves the next 8 free."""
    layout, percent = change.split("-")
    orders = options.orders or round(15_000 * options.scale * float(percent))
    if layout == "band":
        return f"{{key}} <= {orders * 4}", f"{{key}} > {orders * 4} AND {{key}} <= {orders * 8}"
    stride = 1_500_000 * options.scale // orders | 1
    return "false" if layout == "appended" else f"{{key}} % {stride} = 0", f"{{key}} % {stride} = 1"


def apply(change: str) -> float:
    (deleted, copied), db, seconds = conditions(change), over(LOADED), 0.0
    clone(BUILT, CHANGED)
    for table, key in FACTS.items():
        new = FOLDER / "new.parquet"
        rows = f"SELECT * REPLACE ({key} + 8 AS {key}) FROM {table} WHERE {copied.format(key=key)}"
        db.sql(rows).write_parquet(str(new))
        seconds += lakeform(CHANGED, "delete", f"tpch.{table}", "--where", deleted.format(key=key)).seconds
        seconds += lakeform(CHANGED, "import", f"tpch.{table}", new, "--mode", "append").seconds
    return seconds


def fault_in(found: pa.Table, expected: pa.Table, number: int) -> str | None:
    """Rows that tie may come in either order."""
    keys = TIED_BY.get(number, range(expected.num_columns))
    return difference(found, expected, ordered=False) or difference(
        found.select(keys), expected.select(keys), ordered=True
    )


def measure(number: int, db: duckdb.DuckDBPyConnection) -> tuple[Cost, Cost, float, str]:
    """The maintained run, a plain one, DuckDB's seconds, and the way that the first went."""
    maintained, plain, theirs, query = [], [], [], (FOLDER / f"queries/{number}.sql").read_text()
    for _ in range(options.runs):
        maintained.append(build(clone(CHANGED, TRIAL), "maintained", number))
        way, started = last_way(TRIAL, number), time.perf_counter()
        expected = db.sql(query).to_arrow_table()
        theirs.append(time.perf_counter() - started)
        plain.append(build(TRIAL, "plain", number))
    lakeform(TRIAL, "--branch", f"q{number}", "export", "out.maintained", FOLDER / "found.parquet")
    if fault := fault_in(pq.read_table(FOLDER / "found.parquet"), expected, number):
        sys.exit(f"query {number} is wrong: {fault}")
    return Cost.median(maintained), Cost.median(plain), statistics.median(theirs), way


def first_runs() -> None:
    clone(LOADED, BUILT)
    print("| Query | Peak MiB | First run, s | Plain, s | Ratio |\n" + "|---" * 5 + "|")
    for number in options.queries:
        plain, first = build(clone(LOADED, TRIAL), "plain", number), build(BUILT, "maintained", number)
        print(f"| {number} | {first.beside(plain)} | {first.seconds / plain.seconds:.2f} |", flush=True)


def changes() -> None:
    for change in options.change or CHANGES:
        print(f"\n{change}%, loaded in {apply(change):.2f} s\n")
        print("| Query | Peak MiB | Maintained, s | Plain, s | DuckDB, s | Gain | Over DuckDB | Way |")
        print("|---" * 8 + "|")
        db, gains = over(CHANGED, conditions(change)[0]), []
        for number in options.queries:
            maintained, plain, theirs, way = measure(number, db)
            gains.append((plain.seconds / maintained.seconds, theirs / maintained.seconds))
            figures = f"{maintained.beside(plain)} | {theirs:.2f} | {gains[-1][0]:.1f} | {gains[-1][1]:.1f}"
            print(f"| {number} | {figures} | {way} |", flush=True)
        over_ours, over_theirs = map(statistics.geometric_mean, zip(*gains, strict=True))
        print(f"| Geometric mean | | | | | {over_ours:.1f} | {over_theirs:.1f} | |")


if not (FOLDER / "ready").exists():
    load()
if not options.again:
    first_runs()
changes()
