"""DuckDB, with what it needs to make Lakeform's choices."""

import duckdb
import pyarrow as pa
from program import Reply

CHOICES = r"""
SET default_null_order = 'nulls_last_on_asc_first_on_desc';
SET error_on_division_by_zero = false;
CREATE MACRO even_round(x) AS round_even(x, 0), (x, places) AS round_even(x, places);
CREATE MACRO log_of(x, base) AS ln(x) / ln(base);
CREATE MACRO substr_from(s, start) AS substr(s, CASE WHEN start < 1 THEN 1 ELSE start END),
    (s, start, size) AS CASE WHEN start < 1 THEN substr(s, 1, greatest(size + start - 1, 0))
    ELSE substr(s, start, size) END;
CREATE MACRO left_trim(s) AS regexp_replace(s, '^\s+', '');
CREATE MACRO right_trim(s) AS regexp_replace(s, '\s+$', '');
CREATE MACRO both_trim(s) AS left_trim(right_trim(s));
CREATE MACRO sum_from_zero(l) AS list_sum(l || [0]);
"""


class Reference:
    def __init__(self, tables: dict[str, pa.Table], optimised: bool = True) -> None:
        self.tables, self.optimised = tables, optimised
        self.connect()

    def connect(self) -> None:
        self.db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self.db.execute(CHOICES)
        for name, table in self.tables.items():
            self.db.from_arrow(table).create(name)
        if not self.optimised:
            self.db.execute("PRAGMA disable_optimizer")

    def ask(self, query: str) -> Reply:
        try:
            return Reply("answered", table=self.db.sql(query).to_arrow_table())
        except (duckdb.Error, OSError) as error:
            if isinstance(error, duckdb.FatalException | duckdb.InternalException):
                self.connect()
            return Reply("refused", text=str(error))
