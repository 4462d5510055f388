"""Small tables with nulls, duplicates and extreme values."""

import math
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq

WORDS = [
    "",
    "a",
    "a",
    "ab",
    "Ab",
    "abc",
    "b",
    "a%",
    "a_c",
    " pad ",
    "\tx\n",
    "Zoë",
    "日本語",
    "a,b,,c",
    "12",
    "it's",
    "a.c",
]
DAYS = ["1969-12-31", "2000-02-29", "2021-01-03", "2023-12-31", "2024-01-01", "2024-01-31", "2024-02-29", "2024-12-30"]
CLOCKS = ["00:00:00", "12:30:45", "23:59:59.999999"]
CENTS = [-1025, -5, 0, 10, 15, 100, 250, 1999, 123456]
PAIR = pa.struct([("p", pa.int32()), ("q", pa.string())])


def limits(bits: int) -> list[int]:
    most = 2 ** (bits - 1) - 1
    return [-most - 1, -most, -1, 0, 1, most // 2 + 1, most - 1, most]


# A column's kind in the grammar, its type and its values. Those of `x` add up exactly in any order.
COLUMNS = {
    "id": ("int", pa.int64(), []),
    "k": ("int", pa.int32(), [0, 1, 1, 2, 2, 3, 4]),
    "s": ("text", pa.string(), WORDS),
    "n": ("int", pa.int32(), [-7, -3, -1, 0, 1, 2, 2, 5, 12]),
    "v": ("int", pa.int64(), [-20, -2, 0, 1, 3, 3, 10, 25]),
    "g": ("text", pa.string(), ["a", "a", "b", "ab", ""]),
    "tiny": ("big", pa.int8(), limits(8)),
    "wide": ("big", pa.int32(), limits(32)),
    "huge": ("big", pa.int64(), [*limits(64), 2**53 + 1, 2**53]),
    "x": ("double", pa.float64(), [-2.5, -0.5, 0.0, 0.25, 0.5, 1.0, 1.5, 2.5, 3.0, 100.125]),
    "w": ("wild", pa.float64(), [math.nan, math.inf, -math.inf, -0.0, 0.0, 1.0, -1.5, 1e300, 5e-324]),
    "m": ("decimal", pa.decimal128(9, 2), [Decimal(cents) / 100 for cents in CENTS]),
    "d": ("date", pa.date32(), [*map(date.fromisoformat, DAYS)]),
    "ts": ("stamp", pa.timestamp("us"), [datetime.fromisoformat(f"{day} {at}") for day in DAYS for at in CLOCKS]),
    "f": ("bool", pa.bool_(), [True, False]),
    "l": ("list", pa.list_(pa.int64()), [[], [1], [1, 2, 3], [3, 1, 1], [None], [2, None, -4]]),
    "st": ("struct", PAIR, [{"p": p, "q": q} for p in (None, 1, 2) for q in (None, "a", "")]),
}
# Each table's columns, and its least and most rows.
TABLES = {
    "ta": (list(COLUMNS), 8, 14),
    "tb": (["id", "k", "s", "n", "x", "m", "d", "ts", "f", "huge", "w"], 5, 10),
    "tc": (["id", "k", "g", "v", "x", "d", "l", "st", "tiny", "wide"], 3, 7),
    "td": (["id", "k", "s", "g", "n", "m", "f"], 1, 3),
    "te": (["id", "k", "s", "v", "x", "d"], 0, 0),
}


def make(random: Random) -> dict[str, pa.Table]:
    tables = {}
    for table, (names, least, most) in TABLES.items():
        count = random.randint(least, most)
        columns = {"id": random.sample(range(1, count + 3), count)}
        for name in names[1:]:
            nulls = random.choices([0, 0.15, 0.4, 1], [6, 18, 4, 1])[0] if table != "ta" else 0.15
            columns[name] = [None if random.random() < nulls else random.choice(COLUMNS[name][2]) for _ in range(count)]
        tables[table] = pa.table(columns, pa.schema((name, COLUMNS[name][1]) for name in names))
    return tables


def shuffled(tables: dict[str, pa.Table], random: Random) -> dict[str, pa.Table]:
    orders = {name: random.sample(range(len(table)), len(table)) for name, table in tables.items()}
    return {name: table.take(pa.array(orders[name], pa.int64())) for name, table in tables.items()}


def write(tables: dict[str, pa.Table], folder: Path) -> None:
    for name, table in tables.items():
        pq.write_table(table, folder / f"{name}.parquet")
