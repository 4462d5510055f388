"""Seeded tables in the layouts of PyArrow and DuckDB: `write SEED`, then `compare NAME..` for each export of `in.*`."""

import random
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import feather

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def leaves(rng):
    def moment():
        return EPOCH + timedelta(microseconds=rng.randrange(-(10**15), 10**15))

    return [
        (pa.int8(), lambda: rng.randrange(-128, 128)),
        (pa.int64(), lambda: rng.getrandbits(64) - 2**63),
        (pa.uint32(), lambda: rng.getrandbits(32)),
        (pa.uint64(), lambda: rng.getrandbits(64)),
        (pa.float16(), lambda: rng.randrange(-64, 64) / 4),
        (pa.float64(), rng.random),
        (pa.bool_(), lambda: rng.random() < 0.5),
        (pa.string(), lambda: "é" * rng.randrange(20)),
        (pa.binary(3), lambda: rng.randbytes(3)),
        (pa.decimal128(9, 2), lambda: Decimal(rng.randrange(-(10**8), 10**8)).scaleb(-2)),
        (pa.decimal128(25, 3), lambda: Decimal(rng.randrange(-(10**24), 10**24)).scaleb(-3)),
        (pa.date32(), lambda: date.fromordinal(rng.randrange(1, 3_000_000))),
        (pa.time32("ms"), lambda: time(rng.randrange(24), 1, 2, 3000)),
        (pa.timestamp("us", "+05:30"), moment),
        (pa.timestamp("us", "Europe/Paris"), moment),
        (pa.timestamp("us"), lambda: rng.choice([moment().replace(tzinfo=None), datetime.max])),
    ]


def column(rng, depth):
    """A type, and a maker of its values."""
    kind = rng.randrange(5) if depth else 0
    if kind < 2:
        dtype, make = rng.choice(leaves(rng))
    else:
        inner, one = column(rng, depth - 1)
        dtype, make = [
            (pa.list_(inner), lambda: [one() for _ in range(rng.randrange(4))]),
            (pa.struct([("a", inner), ("b", inner)]), lambda: {"a": one(), "b": one()}),
            (pa.map_(pa.string(), inner), lambda: [(str(key), one()) for key in range(rng.randrange(3))]),
        ][kind - 2]
    return dtype, lambda: None if rng.random() < 0.2 else make()


def write(seed):
    rng = random.Random(seed)
    rows, columns = rng.choice([0, 1, 700]), [column(rng, 3 * (seed % 2)) for _ in range(12)]
    table = pa.table(
        {f"c{at}": pa.array([make() for _ in range(rows)], dtype) for at, (dtype, make) in enumerate(columns)}
    )
    table = table.append_column("doc", pa.array(['{"a":1}'] * rows, pa.json_()))
    table = table.append_column("kind", pa.array(["x"] * rows, pa.string()).dictionary_encode())
    pq.write_table(
        table,
        "in.parquet",
        row_group_size=300,
        data_page_size=rng.choice([200, 1 << 20]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        compression=rng.choice(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
        use_dictionary=rng.random() < 0.5,
        use_compliant_nested_type=rng.random() < 0.5,
        use_deprecated_int96_timestamps=rng.random() < 0.5,
        store_decimal_as_integer=rng.random() < 0.5,
        store_schema=rng.random() < 0.5,
    )
    feather.write_feather(table, "in.arrow", chunksize=300)
    pq.write_table(pa.table([[1], [2], [3]], names=["a", "a", "a_2"]), "twice.parquet")
    types = {"at": pa.timestamp("s", "Europe/Paris"), "wait": pa.duration("s"), "time": pa.time32("s")}
    pq.write_table(pa.table({name: pa.array([1, 7200], dtype) for name, dtype in types.items()}), "seconds.parquet")
    duckdb.sql("COPY (SELECT TIME '24:00' AS wait) TO 'midnight.parquet'")
    wide = pa.table({"wait": pa.array([Decimal("1.5")], pa.decimal256(25, 1))})
    pq.write_table(wide, "wide.parquet")
    feather.write_feather(wide, "wide.arrow")
    duckdb.sql("COPY (SELECT INTERVAL 1 DAY AS wait) TO 'interval.parquet'")
    for name, value in [("interval", "INTERVAL 1 DAY"), ("union", "union_value(n := 1)")]:
        feather.write_feather(duckdb.sql(f"SELECT {value} AS wait").to_arrow_table(), f"{name}.arrow")


def plain(value):
    match value:
        case list():
            return [plain(each) for each in value]
        case tuple():
            return [plain(each) for each in value]
        case dict():
            return [plain(each) for each in value.values()]
        case datetime():
            return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    return value


if sys.argv[1] == "write":
    write(int(sys.argv[2]))
else:
    expected = feather.read_table("in.arrow")
    for name in sys.argv[2:]:
        found = pq.read_table(name)
        assert found.column_names == expected.column_names, name
        for key in expected.column_names:
            assert plain(found[key].to_pylist()) == plain(expected[key].to_pylist()), (name, expected.field(key))
    print(len(sys.argv) - 2, "agree")
