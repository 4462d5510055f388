"""Times an import, an export and a sync of `lineitem`, with PostgreSQL on loopback: `benches/run databases`."""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import postgres
from timing import HEADER, Side, compare, run

KEYS = "l_orderkey,l_linenumber"
CHECKSUM = "SELECT count(*), sum(hashtext(rows::text)) FROM {} AS rows"
PEER = """
import sys, polars
polars.read_database_uri("SELECT * FROM lineitem", sys.argv[1], engine=sys.argv[2]).write_parquet(sys.argv[3])
"""

parser = argparse.ArgumentParser()
parser.add_argument("--program", type=Path, required=True)
parser.add_argument("--work", type=Path, required=True)
parser.add_argument("--pairs", type=int, default=3)
parser.add_argument("jobs", nargs="*", default=["import", "export", "sync"])
options = parser.parse_args()
FOLDER: Path = options.work.resolve() / "databases"
os.environ["VIRTUAL_ENV"] = sys.prefix
URL: str


def lakeform(*arguments: str | Path, lake: str = "lake") -> list[str | Path]:
    return [options.program, "--lake", FOLDER / lake, *arguments]


def psql(statement: str) -> list[str | Path]:
    return [postgres.PROGRAMS / "psql", URL, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement]


def require_same(one: str, other: str) -> None:
    if len({subprocess.check_output(psql(CHECKSUM.format(table))) for table in (one, other)}) != 1:
        sys.exit(f"{one} and {other} differ")


def emptied() -> None:
    run(*psql("TRUNCATE target"))
    run(*psql("CHECKPOINT"))


def load() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    run(Path(sys.executable).parent / "tpchgen-cli", "parquet", "-s", "1", "--tables", "lineitem", "-o", FOLDER)
    run(*lakeform("import", "tpch.lineitem", FOLDER / "lineitem.parquet", "--keys", KEYS))
    run(*lakeform("export", "tpch.lineitem", FOLDER / "lineitem.csv"))
    run(*lakeform("export", "tpch.lineitem", URL, "--table", "lineitem"))
    run(*psql("VACUUM ANALYZE lineitem"))
    run(*psql("CREATE TABLE target (LIKE lineitem INCLUDING INDEXES)"))


def imports() -> None:
    command = lakeform("import", "t.t", URL, "--table", "lineitem", lake="pulled")
    ours = Side([command], lambda: shutil.rmtree(FOLDER / "pulled", ignore_errors=True))
    for engine in ("adbc", "connectorx"):
        theirs = Side([[sys.executable, "-c", PEER, URL, engine, FOLDER / "theirs.parquet"]])
        compare(f"Import / Python Polars with {engine}", ours, theirs, options.pairs)
    run(*lakeform("export", "t.t", FOLDER / "pulled.csv", lake="pulled"))
    run("cmp", FOLDER / "pulled.csv", FOLDER / "lineitem.csv")


def whole_export() -> Side:
    return Side([lakeform("export", "tpch.lineitem", URL, "--table", "target", "--mode", "replace")], emptied)


def exports() -> None:
    theirs = Side([psql(f"\\copy target FROM '{FOLDER}/lineitem.csv' CSV HEADER")], emptied)
    compare("Export / `psql`'s `\\copy`", whole_export(), theirs, options.pairs)


def syncs() -> None:
    sync = lakeform("export", "tpch.lineitem", URL, "--table", "synced", "--mode", "sync")
    run(*sync)
    run(*psql("VACUUM ANALYZE synced"))
    # Other rows each time, since an upsert leaves its rows side by side.
    turns = itertools.count()
    for layout, chosen in (("in a band", "floor(l_orderkey / 6000) = {}"), ("scattered", "l_orderkey % 1001 = {}")):

        def change(chosen: str = chosen) -> None:
            changed = "SELECT * REPLACE (CAST(l_tax + 1 AS DECIMAL(15, 2)) AS l_tax) FROM 'tpch.lineitem'"
            rows = f"{changed} WHERE {chosen.format(next(turns))}"
            (FOLDER / "change.csv").write_bytes(subprocess.check_output(lakeform("sql", rows, "--format", "csv")))
            run(*lakeform("import", "tpch.lineitem", FOLDER / "change.csv", "--mode", "upsert"))

        compare(f"Sync 0.1%, {layout} / that export", Side([sync], change), whole_export(), options.pairs)
    whole_export().run()
    require_same("synced", "target")


with postgres.server() as URL:
    load()
    print(HEADER)
    for job in options.jobs:
        {"import": imports, "export": exports, "sync": syncs}[job]()
