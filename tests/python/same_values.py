"""Fails unless pyarrow reads the same values from two Parquet files."""

import sys

import pyarrow as pa
import pyarrow.parquet as pq


def plain(value, kind):
    """A map is a list of entries, as Polars holds it."""
    if value is None:
        return None
    if pa.types.is_map(kind):
        return [[plain(key, kind.key_type), plain(item, kind.item_type)] for key, item in value]
    if pa.types.is_struct(kind):
        return [plain(value[field.name], field.type) for field in kind]
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return [plain(element, kind.value_type) for element in value]
    return value


def columns(path):
    table = pq.read_table(path)
    return {field.name: [plain(value, field.type) for value in table[field.name].to_pylist()] for field in table.schema}


original, exported = map(columns, sys.argv[1:])
assert list(original) == list(exported), (list(original), list(exported))
for name, values in original.items():
    assert values == exported[name], (name, values, exported[name])
