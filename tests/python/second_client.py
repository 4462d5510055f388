"""Runs statements in SQLite or DuckDB, and prints the last one's rows as psql does: second_client.py MODULE FILE SQL"""

import importlib
import sys

module, file, statements = sys.argv[1:]
options = {"isolation_level": None} if module == "sqlite3" else {"config": {"storage_compatibility_version": "v1.2.0"}}
database = importlib.import_module(module).connect(file, **options)
for statement in statements.split(";"):
    rows = database.execute(statement).fetchall()
if statement.split()[0] == "SELECT":
    for row in rows:
        print("|".join("" if value is None else str(value) for value in row))
database.close()
