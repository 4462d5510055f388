"""The first release's SQL was Polars'. What it answered keeps its names, types and rows."""

import tempfile
from pathlib import Path
from random import Random

import pyarrow as pa
import tables
from answers import difference
from program import Program, Reply
from report import Report


def judge(found: Reply, before: Reply, ordered: bool, may_round: bool = False) -> tuple[str, str, str]:
    """The outcome, its group and the details."""
    if found.status != "answered":
        return "differs: now refused" if found.status == "refused" else found.status, found.text, ""
    if found.table.column_names != before.table.column_names:
        return "differs in names", "", f"found {found.table.column_names}\nexpected {before.table.column_names}"
    for now, then in zip(found.table.schema, before.table.schema):
        # Its products and quotients of decimals had too few places, so they were right only by chance.
        has_more_places = pa.types.is_decimal(then.type) and (
            pa.types.is_float64(now.type) or (pa.types.is_decimal(now.type) and now.type.scale > then.type.scale)
        )
        if now.type != then.type and not (has_more_places and may_round):
            return "differs in types", f"{now.type}, which was {then.type}", f"in `{now.name}`"
    if differs := difference(found.table, before.table, ordered):
        return "differs in rows", "", differs
    return "same", "", ""


def run_list(path: Path, report: Report) -> None:
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    with tempfile.TemporaryDirectory() as name, Program(path, Path(name, "lake"), Path(name)) as program:
        tables.write(tables.make(Random("released")), Path(name))
        for number, query in enumerate(lines, 1):
            if not query or query.startswith("#"):
                continue
            before, label = program.ask(query, "polars"), f"released.txt:{number}"
            if before.status != "answered":
                report.add("listed, but not answered before", label, query, before.text)
                continue
            is_ordered = "ORDER BY" in query.rpartition(")")[2]
            outcome, group, detail = judge(program.ask(query), before, is_ordered)
            report.add(outcome, label, "" if outcome == "same" else query, group, detail)
