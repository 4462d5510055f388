"""Writes one small table as workbooks, in the ways that people keep it."""

import os
import struct
import sys
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import pyxlsb
import xlwt
from odf import table, text
from odf.opendocument import OpenDocumentSpreadsheet
from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904, to_excel

HEADER = ["id", "zip", "amount", "day", "at", "time", "paid", "note"]
NOTE = 'a "b",\nc'
ROWS = [
    [1, "00501", 1.234, date(2024, 1, 31), datetime.fromisoformat("2024-01-31 10:30"), time(10, 30), True, NOTE],
    [2, "10001", "#N/A", date(2024, 2, 1), datetime.fromisoformat("2024-02-01"), time(0, 0, 9), False, None],
]
MERGED = [["shop", "n"], ["a", 1], [None, 2]]
DATE_FORMATS = {date: 14, datetime: 22, time: 21}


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
    "two": book([["a", "b"], [1, "=A2+1"], [2, "=A3+1"]]),
    "merged": book(MERGED),
    "cells": book(
        [
            ["kg", "size", "price", "section", "mixed", "stored", "version", "huge"],
            [1.234, "1,5", "1,50", "1.1", 1.1, 1, "1.10.11", 1e300],
            [2.125, "2,75", "2,75", "1.10", "1.10", "2", "13.10.11", 1],
        ]
    ),
}
books["merged"].active.merge_cells("A2:A3")
books["offset"].active.merge_cells("B2:D2")
books["mac"].epoch = CALENDAR_MAC_1904
books["far"].active["XFD1048576"] = 1
orders = books["later"].create_sheet("Orders")
for row in [HEADER, *ROWS]:
    orders.append(row)
os.chdir(sys.argv[1])
for name, workbook in books.items():
    workbook.save(f"{name}.xlsx")


def with_saved_results(name, results):
    """As a writer that cannot calculate leaves it."""
    with zipfile.ZipFile("two.xlsx") as source, zipfile.ZipFile(name, "w") as target:
        for entry in source.namelist():
            content = source.read(entry).replace(b"<v></v>", b"<v />").replace(b"<v/>", b"<v />")
            for result in results:
                content = content.replace(b"<v />", b"<v>%d</v>" % result, 1)
            target.writestr(entry, content)


def write_xls(name, rows, is_merged):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Orders", cell_overwrite_ok=True)
    patterns = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm", time: "hh:mm:ss"}
    for at, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(at, column, cell, xlwt.easyxf(num_format_str=patterns.get(type(cell), "General")))
    if is_merged:
        sheet.write_merge(1, 2, 0, 0, "a")
    workbook.save(name)


def write_ods(name, rows, is_merged):
    def cell(value):
        match value:
            case None:
                return table.CoveredTableCell() if is_merged else table.TableCell()
            case bool():
                return table.TableCell(valuetype="boolean", booleanvalue=value)
            case int() | float():
                return table.TableCell(valuetype="float", value=value)
            case date():
                return table.TableCell(valuetype="date", datevalue=value.isoformat())
            case time():
                return table.TableCell(valuetype="time", timevalue=value.strftime("PT%HH%MM%SS"))
        made = table.TableCell(valuetype="string", numberrowsspanned=2 if is_merged and value == "a" else 1)
        for line in value.split("\n"):
            made.addElement(text.P(text=line))
        return made

    document, sheet = OpenDocumentSpreadsheet(), table.Table(name="Orders")
    for row in rows:
        sheet.addElement(made := table.TableRow())
        for value in row:
            made.addElement(cell(value))
    document.spreadsheet.addElement(sheet)
    document.save(name)


def write_xlsb(name, rows):
    """No library writes it, so these are the records of [MS-XLSB], and pyxlsb must read them back."""

    def record(kind, content=b""):
        def number(value):
            return bytes([value & 127 | 128]) + number(value >> 7) if value > 127 else bytes([value])

        return number(kind) + number(len(content)) + content

    def wide(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(column, value):
        style = [*DATE_FORMATS].index(type(value)) + 1 if type(value) in DATE_FORMATS else 0
        head = struct.pack("<II", column, style)
        if isinstance(value, bool):
            return record(4, head + bytes([value]))
        if isinstance(value, str):
            return record(7, head + struct.pack("<I", strings.index(value)))
        return (
            record(1, head)
            if value is None
            else record(5, head + struct.pack("<d", to_excel(value) if style else value))
        )

    strings = sorted({value for row in rows for value in row if isinstance(value, str)})
    sheet = record(0x81) + record(0x94, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)) + record(0x91)
    for at, row in enumerate(rows):
        sheet += record(0, struct.pack("<I13x", at)) + b"".join(cell(*each) for each in enumerate(row))
    styles = [record(0x2F, struct.pack("<HH12x", 0, code)) for code in [0, *DATE_FORMATS.values()]]
    parts = {
        "workbook.bin": record(0x83)
        + record(0x8F)
        + record(0x9C, struct.pack("<II", 0, 1) + wide("rId1") + wide("Orders"))
        + record(0x90)
        + record(0x9D, bytes(26))
        + record(0x84),
        "_rels/workbook.bin.rels": '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>',
        "worksheets/sheet1.bin": sheet + record(0x92) + record(0x82),
        "sharedStrings.bin": record(0x9F, struct.pack("<II", len(strings), len(strings)))
        + b"".join(record(0x13, b"\0" + wide(value)) for value in strings)
        + record(0xA0),
        "styles.bin": record(0x116)
        + record(0x269, struct.pack("<I", len(styles)))
        + b"".join(styles)
        + record(0x26A)
        + record(0x117),
    }
    with zipfile.ZipFile(name, "w") as archive:
        for part, content in parts.items():
            archive.writestr(f"xl/{part}", content)
    with pyxlsb.open_workbook(name) as workbook, workbook.get_sheet(1) as read:
        assert [[each.v for each in row[:3]] for row in read.rows()] == [row[:3] for row in rows]


with_saved_results("zero.xlsx", [0, 0])
with_saved_results("some.xlsx", [2, 0])
for write, extension in [(write_xls, "xls"), (write_ods, "ods")]:
    write(f"plain.{extension}", [HEADER, *ROWS], is_merged=False)
    write(f"merged.{extension}", MERGED, is_merged=True)
write_xlsb("plain.xlsb", [HEADER, *ROWS])

# Another time in each entry's own header than in the archive's directory.
content = bytearray(Path("plain.xlsx").read_bytes())
for entry in zipfile.ZipFile("plain.xlsx").infolist():
    content[entry.header_offset + 10] ^= 1
Path("times.xlsx").write_bytes(content)
