"""Each reader must find the rows that each filter matches: EXPORT PART METADATA.

The columns that Spark or Iceberg lacks are only in PART and EXPORT of another call, which has no METADATA.
"""

import math
import operator
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

export, part, *metadata = sys.argv[1:]
OPERATORS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}


def filters(path):
    """A column, an operator, a value, and the ids that match in the whole table. NaN rows are not judged."""
    table = pq.read_table(path)
    ids = table["id"].to_pylist()
    for field in table.schema:
        values = table[field.name].to_pylist()
        if pa.types.is_nested(field.type) or pa.types.is_null(field.type):
            continue
        unjudged = {at for at, value in zip(ids, values) if isinstance(value, float) and math.isnan(value)}
        present = [(at, value) for at, value in zip(ids, values) if value is not None and at not in unjudged]
        pivot = sorted(value for _, value in present)[len(present) // 2]
        for sign, holds in OPERATORS.items():
            yield field, sign, pivot, {at for at, value in present if holds(value, pivot)}, unjudged
        yield field, "is null", None, {at for at, value in zip(ids, values) if value is None}, set()


def with_pyarrow(path, field, sign, value):
    column = pc.field(field.name)
    if pa.types.is_float16(field.type):
        column = column.cast(pa.float32())
    condition = column.is_null() if value is None else OPERATORS[sign](column, scalar(field, value))
    return pq.read_table(path, filters=condition)["id"].to_pylist()


def scalar(field, value):
    return pa.scalar(value, field.type) if pa.types.is_integer(field.type) or pa.types.is_decimal(field.type) else value


def with_duckdb(path, field, sign, value):
    if pa.types.is_duration(field.type):
        value = None if value is None else pa.scalar(value, field.type).value
    if isinstance(value, time):
        value = value.isoformat()
    tail, values = ("", []) if value is None else (" ?", [value])
    rows = duckdb.execute(f'SELECT id FROM read_parquet(?) WHERE "{field.name}" {sign}{tail}', [path, *values])
    return [row[0] for row in rows.fetchall()]


def with_spark(source, field, sign, value):
    from pyspark.sql import functions

    match value:
        case datetime() if value.tzinfo is None:
            value = functions.expr(f"TIMESTAMP_NTZ '{value}'")
        case timedelta():
            value = pa.scalar(value, field.type).value
        case int() if value >= 2**63:
            value = Decimal(value)
    column = functions.col(field.name)
    return source.where(column.isNull() if value is None else OPERATORS[sign](column, value)).select("id")


def with_pyiceberg(table, field, sign, value):
    from pyiceberg import expressions as e

    if isinstance(value, date | time):
        value = (value.astimezone(UTC) if getattr(value, "tzinfo", None) else value).isoformat()
    kinds = {"<": e.LessThan, "=": e.EqualTo, ">": e.GreaterThan}
    condition = e.IsNull(field.name) if value is None else kinds[sign](field.name, value)
    return table.scan(row_filter=condition).to_arrow()["id"].to_pylist()


def judge(reader, path, case, found):
    field, sign, value, expected, unjudged = case
    assert set(found) - unjudged == expected, (reader, path, field, sign, value, len(found), len(expected))


duckdb.execute("SET TimeZone = 'UTC'")
for path in (export, part):
    for case in filters(path):
        for read in (with_pyarrow, with_duckdb):
            judge(read.__name__, path, case, read(path, *case[:3]))
if metadata:
    from functools import reduce

    from pyiceberg.table import StaticTable
    from pyspark.sql import SparkSession, functions

    table = StaticTable.from_metadata(metadata[0])
    for case in filters(part):
        judge("PyIceberg", part, case, with_pyiceberg(table, *case[:3]))
    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    for path in (export, part):
        cases = list(filters(path))
        source = spark.read.parquet(path)
        queries = [with_spark(source, *case[:3]).withColumn("case", functions.lit(at)) for at, case in enumerate(cases)]
        rows = reduce(lambda all, one: all.union(one), queries).collect()
        for at, case in enumerate(cases):
            judge("Spark", path, case, [row.id for row in rows if row.case == at])
print("all agree")
