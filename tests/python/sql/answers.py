"""Whether two answers have the same rows. Numbers compare by value, whatever their type."""

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa


def plain(value):
    """A date is its midnight, and a duration is its number of days."""
    match value:
        case pa.MonthDayNano():
            return value.months * 30 + value.days + value.nanoseconds / 86_400e9
        case timedelta():
            return value / timedelta(days=1)
        case date() if not isinstance(value, datetime):
            return datetime.combine(value, time())
        case dict():
            return tuple((name, plain(field)) for name, field in value.items())
        case list():
            return tuple(map(plain, value))
    return value


def rows_of(table: pa.Table) -> list[tuple]:
    return list(zip(*(map(plain, column.to_pylist()) for column in table.columns)))


def is_number(value) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def same_value(left, right) -> bool:
    if isinstance(left, tuple) and isinstance(right, tuple):
        return len(left) == len(right) and all(map(same_value, left, right))
    if not (is_number(left) and is_number(right)):
        return is_number(left) == is_number(right) and left == right
    if isinstance(left, float) or isinstance(right, float):
        return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-9) or (math.isnan(left) and math.isnan(right))
    return left == right


def rough_order(value):
    if isinstance(value, tuple):
        return 0, tuple(map(rough_order, value))
    return (1, float(f"{float(value):.7g}")) if is_number(value) and not math.isnan(value) else (2, str(value))


def unmatched(left: list[tuple], right: list[tuple]) -> tuple[list[tuple], list[tuple]]:
    """The rows that only one side has. Once both are sorted, a row's match is nearly always the first tried."""
    only_left, only_right = [], sorted(right, key=rough_order)
    for row in sorted(left, key=rough_order):
        at = next((at for at, other in enumerate(only_right) if same_value(row, other)), None)
        if at is None:
            only_left.append(row)
        else:
            del only_right[at]
    return only_left, only_right


def difference(found: pa.Table, expected: pa.Table, ordered: bool) -> str | None:
    if found.num_columns != expected.num_columns:
        return f"found the columns {found.column_names}\nexpected {expected.column_names}"
    ours, theirs = rows_of(found), rows_of(expected)
    if same_value(tuple(ours), tuple(theirs)):
        return None
    extra, missing = unmatched(ours, theirs)
    if extra or missing:
        return f"found {len(ours)} rows, with {extra[:6]}\nexpected {len(theirs)} rows, with {missing[:6]}"
    return f"found the order {ours[:12]}\nexpected {theirs[:12]}" if ordered else None
