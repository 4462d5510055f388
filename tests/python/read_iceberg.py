"""Reads published tables with one reader, and compares each with a Parquet export: READER (METADATA EXPORT).."""

import sys
from pathlib import Path

import pyarrow.parquet as pq


def with_pyiceberg(metadata, condition):
    from pyiceberg.table import StaticTable

    table = StaticTable.from_metadata(metadata)
    for task in table.scan().plan_files():
        assert task.file.file_path.startswith("file:///")
        bounded = {table.schema().find_column_name(field) for field in task.file.lower_bounds}
        # One append gives only these two columns.
        assert "price" in bounded or bounded == {"id", "day"}
    assert not list(table.scan(row_filter="id > 1000").plan_files()), "the bounds skip no file"
    return table.scan(row_filter=condition).to_arrow()


def with_polars(metadata, condition):
    import polars as pl

    rows = pl.scan_iceberg(metadata)
    return (rows if condition == "true" else rows.filter(pl.sql_expr(condition))).collect().to_arrow()


def with_duckdb(metadata, condition):
    import duckdb
    import duckdb_extension_avro
    import duckdb_extension_iceberg

    db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    for package in (duckdb_extension_avro, duckdb_extension_iceberg):
        db.load_extension(str(next(Path(package.__file__).parent.rglob("*.duckdb_extension"))))
    db.execute("SET TimeZone = 'UTC'")
    return db.execute(f"SELECT * FROM iceberg_scan(?) WHERE {condition}", [metadata]).to_arrow_table()


def comparable(rows):
    def plain(name, value):
        if value is None:
            return None
        if name == "unsigned":
            return int(value)
        return value.timestamp() if name == "at" else str(value)

    return sorted(({name: plain(name, value) for name, value in row.items()} for row in rows), key=lambda r: r["id"])


# A wrong bound would make a reader skip a file that has matching rows.
CONDITIONS = {
    "true": lambda row: True,
    "id >= 7": lambda row: row["id"] >= 7,
    "price < -1.00": lambda row: (row["price"] or 0) < -1,
    "total > 0.0000": lambda row: (row["total"] or 0) > 0,
    "exact < -40.0000000000": lambda row: (row["exact"] or 0) < -40,
    "note = 'é0'": lambda row: row["note"] == "é0",
    "note is null": lambda row: row["note"] is None,
}

read = {"pyiceberg": with_pyiceberg, "polars": with_polars, "duckdb": with_duckdb}[sys.argv[1]]
states = list(zip(sys.argv[2::2], sys.argv[3::2], strict=True))
for metadata, export in states:
    table = pq.read_table(export)
    for condition, holds in CONDITIONS.items():
        found, expected = read(metadata, condition), filter(holds, table.to_pylist())
        assert found.column_names == table.column_names, (metadata, found.column_names)
        assert comparable(found.to_pylist()) == comparable(expected), (metadata, condition, found.to_pylist())
print(len(states), "tables agree")
