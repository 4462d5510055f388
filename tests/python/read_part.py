"""Fails unless pyarrow and DuckDB each read the same values from two Parquet files."""

import sys

import duckdb
import pyarrow.parquet as pq

for read in (pq.read_table, lambda path: duckdb.read_parquet(path).to_arrow_table()):
    found, expected = map(read, sys.argv[1:])
    assert found.column_names == expected.column_names
    for name in expected.column_names:
        # As text, where NaN equals NaN and a zero has its sign.
        assert repr(found[name].to_pylist()) == repr(expected[name].to_pylist()), name
print(len(found), "rows agree")
