"""`write_tpch.py FOLDER SCALE` writes TPC-H's tables as Parquet, and its queries as 1.sql to 22.sql.

DuckDB's extension is on PyPI for an older DuckDB only: see requirements-duckdb-iceberg.txt.
"""

import sys
from pathlib import Path

import duckdb
import duckdb_extension_tpch

folder, scale = Path(sys.argv[1]), float(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
db.load_extension(str(next(Path(duckdb_extension_tpch.__file__).parent.rglob("*.duckdb_extension"))))
db.execute(f"CALL dbgen(sf = {scale})")
for (table,) in db.execute("SHOW TABLES").fetchall():
    db.table(table).write_parquet(str(folder / f"{table}.parquet"))
for number, query in db.execute("FROM tpch_queries()").fetchall():
    (folder / f"{number}.sql").write_text(query)
