"""`check_tpch.py PROGRAM FOLDER` compares the queries that write_tpch.py left there with DuckDB."""

import re
import sys
from pathlib import Path

import pyarrow.parquet as pq
from answers import difference
from program import Program
from reference import Reference

# A cross join with one row is fair for these, which have a scalar subquery or NOT IN.
WITH_SINGLE_VALUES = (11, 15, 16, 22)

path, folder = map(Path, sys.argv[1:])
duckdb, failures = Reference({file.stem: pq.read_table(file) for file in folder.glob("*.parquet")}), 0
with Program(path, folder / "lake", folder, limit=30) as program:
    for number in range(1, 23):
        query = (folder / f"{number}.sql").read_text()
        found = program.ask(query)
        fault = found.text or difference(found.table, duckdb.ask(query).table, ordered=True)
        if (
            not fault
            and number not in WITH_SINGLE_VALUES
            and re.search("CROSS|NESTED LOOP", plan := program.ask(query, "plan").text)
        ):
            fault = f"has a cross join:\n{plan}"
        print(f"{number}: {fault or 'same'} ({found.seconds:.2f} s)")
        failures += bool(fault)
sys.exit(failures > 0)
