"""Generates expressions of a given kind over the columns in scope."""

import re
from dataclasses import dataclass, field, replace
from random import Random

from grammar import RULES, SORTABLE, mark, pick, template


@dataclass(frozen=True)
class Column:
    text: str
    kind: str
    name: str = ""
    is_unambiguous: bool = False


@dataclass(frozen=True)
class Scope:
    columns: list[Column]
    key: list[str] | None = None
    """Expressions that tell every row apart, if some are known."""
    outer: list[Column] = field(default_factory=list)
    ungrouped: "Scope | None" = None
    """After grouping, what aggregates read."""
    windows: dict[str, str] | None = None
    """Where windows are allowed, those that have a name."""
    nesting: int = 0
    """How deep subqueries may still go."""
    clause: str = "SELECT"

    def plain(self) -> "Scope":
        return replace(self, windows=None, nesting=0)

    def visible(self) -> list[Column]:
        """To a subquery, which must qualify them."""
        return [replace(column, is_unambiguous=False) for column in self.columns if column.name] + self.outer


class Expressions:
    def __init__(self, random: Random) -> None:
        self.random, self.names = random, 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, parts: str) -> str:
        return pick(self.random, parts)

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def kind(self) -> str:
        return self.random.choices(SORTABLE, [12, 5, 2, 2, 2, 1, 2, 1, 1])[0]

    def subquery(self, kind: str, scope: Scope) -> str:
        raise NotImplementedError

    def fill(self, name: str, scope: Scope, depth: int) -> str:
        def part(found: re.Match) -> str:
            if found[1] == "order":
                return self.total_order(scope)
            return self.expression(name.split()[0] if found[1] == "same" else found[1], scope, depth)

        return re.sub(r"\$([a-z]+)", part, template(self.random, name))

    def expression(self, kind: str, scope: Scope, depth: int) -> str:
        if kind == "compare":
            return template(self.random, "compare literal")
        if scope.windows is not None and self.chance(0.45) and (window := self.window(kind, scope)):
            return window
        if scope.ungrouped and self.chance(0.5) and (aggregate := self.aggregate(kind, scope.ungrouped)):
            return aggregate
        if scope.nesting and kind in SORTABLE and self.chance(0.25 if kind == "bool" else 0.05):
            return self.subquery(kind, scope)
        if kind == "result" or (depth > 0 and self.chance(0.9 if kind == "bool" else 0.6)):
            return self.fill(kind, scope, depth - 1)
        return self.leaf(kind, scope)

    def leaf(self, kind: str, scope: Scope) -> str:
        if self.chance(0.1) and (outer := self.column(kind, scope.outer)):
            return mark("correlated otherwise") + outer
        if self.chance(0.88):
            if column := self.column(kind, scope.columns):
                return column
            if scope.ungrouped and (aggregate := self.aggregate(kind, scope.ungrouped)):
                return aggregate
        return template(self.random, f"{kind} literal")

    def column(self, kind: str, columns: list[Column]) -> str | None:
        if not (fitting := [column for column in columns if column.kind == kind]):
            return None
        column = self.random.choice(fitting)
        return column.name if column.is_unambiguous and self.chance(0.5) else column.text

    def varying(self, scope: Scope) -> Column:
        """Fit to be a key of a group or an order, where a constant would mean a position or be refused."""
        if not (columns := [column for column in scope.columns if column.kind in SORTABLE]):
            return Column("count(*)" if scope.ungrouped else "(1 + 1)", "int")
        for _ in range(3 if self.chance(0.3) else 0):
            text = self.expression(kind := self.kind(), Scope(columns), 1)
            if any(column.text in text for column in columns):
                return next((column for column in columns if column.text == text), Column(text, kind))
        return self.random.choices(columns, [4 if column.name in ("k", "g", "f") else 1 for column in columns])[0]

    def direction(self, window_keys: int = 0) -> str:
        """For one of a window's `window_keys` sort keys, or else for a key outside any window."""
        nulls, way = self.pick("{||| NULLS FIRST| NULLS LAST}"), self.pick("{|| ASC| DESC| DESC}")
        default = "LAST" if window_keys > 1 and way == " DESC" else "FIRST"
        return way + (nulls or (f"⟦¦ NULLS {default}⟧" if window_keys else ""))

    def total_order(self, scope: Scope, in_window: bool = False) -> str:
        keys = [self.varying(scope).text for _ in range(self.random.randint(0 if scope.key else 1, 1))] + scope.key
        return ", ".join(key + self.direction(len(keys) if in_window else 0) for key in keys)

    def aggregate(self, kind: str, rows: Scope, over: str = "") -> str | None:
        is_ordered = (
            not over and rows.key and f"{kind} ordered" in RULES and self.chance(0.8 if kind == "list" else 0.15)
        )
        if (name := f"{kind} {'ordered' if is_ordered else 'aggregate'}") not in RULES:
            return None
        # An aggregate of outer columns alone would belong to the outer query.
        rows = replace(rows.plain(), outer=[])
        condition = f" {mark('FILTER')}FILTER (WHERE {self.expression('bool', rows, 1)})" if self.chance(0.15) else ""
        return self.fill(name, rows, self.random.randint(0, 1)).replace("@", condition + over)

    def window(self, kind: str, scope: Scope) -> str | None:
        rows = replace(scope.plain(), outer=[])
        roles = ["aggregate"] * 3 + ["ranking"] + (["placed", "placed", "framed"] if rows.key is not None else [])
        if not (roles := [role for role in roles if f"{kind} {role}" in RULES]):
            return None
        role = self.random.choice(roles)
        keys = [self.varying(rows).text for _ in range(self.random.choice([0, 1, 1, 1, 2]))]
        partition = f"PARTITION BY {', '.join(keys)} " if keys else ""
        specification = (partition + self.window_order(role, rows)).strip()
        over = f" {mark('window')}{mark('window beside GROUP BY') if rows.ungrouped else ''}OVER "
        if self.chance(0.15):
            scope.windows[name := self.name("win")] = specification
            over += mark("named window") + name
        else:
            over += f"({specification})"
        if role == "aggregate":
            return self.aggregate(kind, rows, over)
        return self.fill(f"{kind} {role}", rows, 0) + over

    def window_order(self, role: str, rows: Scope) -> str:
        if role in ("placed", "framed") or (role == "aggregate" and rows.key is not None and self.chance(0.35)):
            frame = self.frame("ROWS") if role != "placed" and self.chance(0.8) else ""
            return f"ORDER BY {self.total_order(rows, True)}{frame}"
        if role == "aggregate" and self.chance(0.2):
            return ""
        if role == "aggregate" and self.chance(0.35):
            kind = self.random.choice(["int", "int", "int", "double", "decimal", "date"])
            if key := self.column(kind, rows.columns):
                distance = "INTERVAL '{1|31}' DAY" if kind == "date" else "{0|1|2|5}"
                return f"ORDER BY {key}{self.direction(1)}{self.frame('RANGE', distance)}"
        count = self.random.choice([1, 1, 2])
        keys = ", ".join(self.varying(rows).text + self.direction(count) for _ in range(count))
        frame = self.random.choice(["", self.frame("GROUPS"), self.frame("RANGE", None)]) if role == "aggregate" else ""
        return f"ORDER BY {keys}{frame}"

    def frame(self, unit: str, distance: str | None = "{0|1|1|2|3}") -> str:
        bounds = ["UNBOUNDED PRECEDING", f"{distance} PRECEDING", "CURRENT ROW", f"{distance} FOLLOWING"]
        bounds = [*(bounds if distance else bounds[::2]), "UNBOUNDED FOLLOWING"]
        start = self.random.randrange(len(bounds) - 1)
        extent = f"BETWEEN {bounds[start]} AND {self.random.choice(bounds[max(start, 1) :])}"
        if "FOLLOWING" not in bounds[start] and self.chance(0.15):
            extent = bounds[start]
        return self.pick(f" {mark(unit + ' frame')}{unit} {extent}")
