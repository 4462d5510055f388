"""Prints the type and value of each cell of a workbook."""

import sys

from openpyxl import load_workbook

for row in load_workbook(sys.argv[1]).active.iter_rows():
    print("|".join(f"{cell.data_type}:{cell.value}" for cell in row))
