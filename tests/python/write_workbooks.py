"""Writes one small table as workbooks, in the ways that people keep it."""

import sys
from datetime import date, datetime, time
from pathlib import Path

from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904

HEADER = ["id", "zip", "amount", "day", "at", "time", "paid", "note"]
NOTE = 'a "b",\nc'
ROWS = [
    [1, "00501", 1.234, date(2024, 1, 31), datetime.fromisoformat("2024-01-31 10:30"), time(10, 30), True, NOTE],
    [2, "10001", "#N/A", date(2024, 2, 1), datetime.fromisoformat("2024-02-01"), time(0, 0, 9), False, None],
]


def book(rows, title="Orders"):
    workbook = Workbook()
    workbook.active.title = title
    for row in rows:
        workbook.active.append(row)
    return workbook


books = {
    "plain": book([HEADER, *ROWS]),
    "offset": book([[], [None, "Orders"], [], *([None, *row] for row in [HEADER, ROWS[0], [], ROWS[1]])]),
    "mac": book([HEADER, *ROWS]),
    "text": book([HEADER, *([None if cell is None else str(cell) for cell in row] for row in ROWS)]),
    "later": book([["Read me"], ["Nothing here"]], "Notes"),
    "formula": book([["a", "b"], [1, "=A2+1"]]),
    "far": book([["a"], [1]]),
}
books["mac"].epoch = CALENDAR_MAC_1904
books["far"].active["XFD1048576"] = 1
orders = books["later"].create_sheet("Orders")
for row in [HEADER, *ROWS]:
    orders.append(row)
for name, workbook in books.items():
    workbook.save(Path(sys.argv[1]) / f"{name}.xlsx")
