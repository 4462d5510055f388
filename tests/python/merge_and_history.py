"""Compares N-now.parquet and N-past.parquet with what DuckDB makes of N-events.parquet, for each N below COUNT."""

import sys

import duckdb

EVENTS = "(SELECT DISTINCT * FROM read_parquet($events))"
ORDERED = 'PARTITION BY region, id ORDER BY "at", n'
EXPECTED = {
    "now": f"SELECT * FROM {EVENTS} QUALIFY lead(n) OVER ({ORDERED}) IS NULL AND gone IS NOT TRUE",
    "past": f"""SELECT *, "at" AS valid_from, lead("at") OVER ({ORDERED}) AS valid_to FROM {EVENTS}
                QUALIFY gone IS NOT TRUE""",
}

count, db, rows = int(sys.argv[1]), duckdb.connect(), 0
for state in range(count):
    for table, query in EXPECTED.items():
        expected = db.execute(query, {"events": f"{state}-events.parquet"}).fetchall()
        found = db.execute("SELECT * FROM read_parquet(?)", [f"{state}-{table}.parquet"]).fetchall()
        assert sorted(map(repr, found)) == sorted(map(repr, expected)), (state, table, found, expected)
        rows += len(found)
assert rows > count, "the states are all but empty"
print(count, "states agree")
