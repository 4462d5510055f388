"""Compares Lakeform's answers to generated queries with DuckDB's.

Query N is the same in every run, over the same tables: `--seed N --count 1` repeats it, and shows its plan.
"""

import argparse
import itertools
import re
import sys
import tempfile
from pathlib import Path
from random import Random

import released
import tables
from answers import difference
from grammar import forms, render
from program import Program, Reply
from queries import Queries
from reference import Reference
from report import Report

QUERIES_PER_TABLES = 200
LEAST_SHARE = 0.95


class Trial:
    """One set of tables."""

    def __init__(self, number: int, report: Report) -> None:
        random, self.report = Random(f"tables {number}"), report
        self.tables = tables.make(random)
        self.duckdb = Reference(self.tables)
        self.others = [Reference(tables.shuffled(self.tables, random), optimised) for optimised in (True, False)]

    def doubt(self, query: str, answer: Reply, ordered: bool) -> str | None:
        """How DuckDB's answer changes with the order of the rows, or without its optimiser."""
        replies = (other.ask(query) for other in self.others)
        changes = (difference(each.table, answer.table, ordered) for each in replies if each.status == "answered")
        return next(filter(None, changes), None)

    def run(self, seed: int, program: Program, options: argparse.Namespace) -> None:
        # An empty answer proves little, so it gets a second try.
        for generated in map(Queries.statement, [Queries(Random(seed))] * 2):
            ours, theirs, ordered = render(generated.text, 1), render(generated.text, 2), generated.is_ordered
            expected = self.duckdb.ask(theirs)
            if expected.status != "answered" or len(expected.table):
                break
        self.report.forms.update(forms(generated.text))

        def add(outcome: str, group: str = "", detail: str = "") -> None:
            self.report.add(outcome, f"seed {seed}", ours if group or detail else "", group, detail)

        if not options.program:
            if expected.status != "answered":
                return add("DuckDB refuses", expected.text)
            if doubt := self.doubt(theirs, expected, ordered):
                return add("differs from itself", detail=doubt)
            return add("has rows" if len(expected.table) else "is empty")
        if options.count == 1:
            print(f"{ours}\n\nFor DuckDB: {theirs}\n\n{program.ask(ours, 'plan').text}\n")
        if options.released:
            before = program.ask(ours, "polars")
            if before.status != "answered" or expected.status != "answered":
                return add("not answered before")
            if difference(before.table, expected.table, ordered):
                return add("wrong before")
            may_round = bool(re.search(r"(?<!SELECT)(?<!DISTINCT) [*/] ", ours))
            return add(*released.judge(program.ask(ours), before, ordered, may_round))
        # As in version 0.1.0, arithmetic on written whole numbers may give 128 bits, which `program` must be told of.
        is_wide = re.search(r"CAST\(\(?-?\d+\)? AS HUGEINT\)", theirs)
        found = program.ask(ours + " -- HUGEINT" if is_wide else ours)
        if found.status in ("panicked", "stalled"):
            return add(found.status, found.text)
        if expected.status != "answered":
            return add("only DuckDB refuses", expected.text) if found.status == "answered" else add("both refuse")
        if found.status == "refused":
            # DuckDB was asked for the exact result, in 128 bits.
            if "overflow" in forms(generated.text) and re.search("overflow|out of range", found.text, re.IGNORECASE):
                return add("overflows near a limit")
            return add("refused", found.text)
        if not (differs := difference(found.table, expected.table, ordered)):
            return add("same")
        if doubt := self.doubt(theirs, expected, ordered):
            return add("DuckDB disagrees with itself", detail=doubt)
        return add("differs", detail=differs)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, help="the fixture `queries`; without it, checks the generator itself")
    parser.add_argument("--seed", type=int, default=0, help="the number of the first query")
    parser.add_argument("--count", type=int, default=600)
    parser.add_argument("--released", action="store_true", help="compare with Polars' SQL, where that was right")
    parser.add_argument("--show", type=int, default=30, help="the most groups and examples to print")
    options, report = parser.parse_args(), Report()
    if options.released and not options.program:
        parser.error("--released needs --program")

    if options.released and options.count != 1:
        released.run_list(options.program, report)
    seeds = range(options.seed, options.seed + options.count)
    for number, batch in itertools.groupby(seeds, lambda seed: seed // QUERIES_PER_TABLES):
        trial = Trial(number, report)
        with tempfile.TemporaryDirectory() as name, Program(options.program, Path(name, "lake"), Path(name)) as program:
            tables.write(trial.tables, Path(name))
            for seed in batch:
                trial.run(seed, program, options)
    report.print(options.show)

    counts = report.outcomes
    if options.program and not options.released:
        share = 1 - counts["refused"] / max(counts["same"] + counts["differs"] + counts["refused"], 1)
        print(f"{share:.1%} of the queries that DuckDB answers ran")
        if share < LEAST_SHARE:
            return False
    return not any(outcome.startswith(("differs", "panicked", "stalled")) for outcome in counts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
