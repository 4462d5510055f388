"""Generates what follows FROM."""

from collections import Counter
from dataclasses import dataclass, replace

from expressions import Column, Expressions, Scope
from grammar import mark, template
from tables import COLUMNS, TABLES


@dataclass
class Relation:
    """A table, or a query with its columns' names and kinds."""

    text: str
    columns: dict[str, str]
    key: list[str] | None = None
    is_ordered: bool = False


def both(left: list[str] | None, right: list[str] | None) -> list[str] | None:
    return left + right if left and right else None


class Sources(Expressions):
    def __init__(self, random) -> None:
        super().__init__(random)
        self.tables = {
            table: Relation(table, {name: COLUMNS[name][0] for name in names}, ["id"])
            for table, (names, *_) in TABLES.items()
        }

    def query(self, outer: list[Column], nesting: int) -> Relation:
        raise NotImplementedError

    def correlated(self, outer: list[Column], nesting: int) -> Relation:
        raise NotImplementedError

    def table(self) -> Relation:
        weights = [{"ta": 10, "tb": 8, "tc": 6, "td": 2, "te": 1}.get(name, 25) for name in self.tables]
        return self.random.choices(list(self.tables.values()), weights)[0]

    def aliased(self, relation: Relation, renames: bool = False) -> tuple[str, Scope]:
        alias = self.name("r")
        names = {name: self.name("c") if renames else name for name in relation.columns}
        columns = [Column(f"{alias}.{names[name]}", kind, names[name]) for name, kind in relation.columns.items()]
        text = f"{relation.text} {self.pick('{|AS }')}{alias}" + (f"({', '.join(names.values())})" if renames else "")
        return text, Scope(columns, relation.key and [f"{alias}.{names[name]}" for name in relation.key])

    def values(self) -> Relation:
        kinds = ["int", *(self.kind() for _ in range(self.random.randint(0, 2)))]
        rows = [
            ", ".join(
                "NULL" if row and self.chance(0.2) else template(self.random, f"{kind} literal") for kind in kinds
            )
            for row in range(self.random.randint(1, 4))
        ]
        return Relation(f"({mark('VALUES')}VALUES ({'), ('.join(rows)}))", {self.name("c"): kind for kind in kinds})

    def factor(self, outer: list[Column], nesting: int) -> tuple[str, Scope]:
        if nesting and self.chance(0.17):
            inner = self.query(outer, nesting - 1)
            return self.aliased(replace(inner, text=f"{mark('derived table')}({inner.text})"), self.chance(0.15))
        return self.aliased(self.values(), True) if self.chance(0.05) else self.aliased(self.table())

    def link(self, left: list[Column], right: list[Column], operator: str = "=") -> str:
        for kind in (self.kind(), "int", "int"):
            if (one := self.column(kind, left)) and (other := self.column(kind, right)):
                one = f"{one} + 1" if kind == "int" and self.chance(0.1) else one
                return f"({one} {operator} {other})" if self.chance(0.5) else f"({other} {operator} {one})"
        return "TRUE"

    def condition(self, left: Scope, right: Scope, nesting: int) -> str:
        scope = Scope(left.columns + right.columns, nesting=nesting if self.chance(0.4) else 0, clause="ON")
        equal, other = self.link(left.columns, right.columns), self.expression("bool", scope, 1)
        choices = {
            equal: 7,
            f"{mark('ON with a further condition')}{equal} AND {other}": 6,
            f"{mark('ON with two keys')}{equal} AND {self.link(left.columns, right.columns)}": 1,
            f"{mark('ON without equality')}{equal} OR {other}": 1,
            f"{mark('ON without equality')}{other}": 1,
            mark("ON without equality") + self.link(left.columns, right.columns, self.pick("{<|<=|>|<>}")): 2,
            mark("ON with null-safe equality") + self.link(left.columns, right.columns, "IS NOT DISTINCT FROM"): 1,
        }
        return self.random.choices(list(choices), list(choices.values()))[0]

    def using(self) -> tuple[str, Scope]:
        tables = self.table(), self.table()
        (left_text, left), (right_text, right) = map(self.aliased, tables)
        shared = [name for name in tables[0].columns if name in tables[1].columns and name in ("id", "k", "s", "d")]
        if not shared:
            return left_text, left
        names = self.random.sample(shared, 2 if len(shared) > 1 and self.chance(0.15) else 1)
        join = self.pick("{INNER|LEFT|RIGHT|FULL}") + " JOIN"
        merged = [Column(mark("merged key") + name, tables[0].columns[name]) for name in names] * 3
        text = f"{left_text} {mark(join)}{join} {right_text} {mark('USING')}USING ({', '.join(names)})"
        return text, Scope(left.columns + right.columns + merged, both(left.key, right.key))

    def source(self, outer: list[Column], nesting: int, joins: int) -> tuple[str, Scope, list[str]]:
        """Also gives the conditions that belong in WHERE."""
        conditions = []
        if joins and self.chance(0.14):
            text, scope = self.using()
        elif joins and self.chance(0.14):
            text, scope = self.factor(outer, nesting)
            for _ in range(joins):
                right_text, right = self.factor(outer, 0)
                conditions.append(self.condition(scope, right, 0).join("()"))
                text += f", {mark('comma join')}{right_text}"
                scope = Scope(scope.columns + right.columns, both(scope.key, right.key))
        else:
            text, scope = self.factor(outer, nesting)
            for _ in range(joins):
                joined, scope = self.join(scope, nesting)
                text += joined
        counts = Counter(column.name for column in scope.columns)
        columns = [replace(each, is_unambiguous=bool(each.name) and counts[each.name] == 1) for each in scope.columns]
        return text, Scope(columns, scope.key, outer, nesting=nesting), conditions

    def join(self, left: Scope, nesting: int) -> tuple[str, Scope]:
        if nesting and self.chance(0.1):
            inner = self.correlated(left.visible(), nesting - 1)
            text, right = self.aliased(replace(inner, text=f"{mark('LATERAL')}LATERAL ({inner.text})"))
            text = self.random.choice([f" CROSS JOIN {text}", f" JOIN {text} ON TRUE", f" LEFT JOIN {text} ON TRUE"])
            return text, Scope(left.columns + right.columns)
        kind = self.pick("{INNER|INNER|INNER|LEFT|LEFT|LEFT|RIGHT|FULL|FULL|CROSS|SEMI|ANTI}")
        text, right = self.factor([], nesting)
        if self.chance(0.06):
            further_text, further = self.factor([], 0)
            join = self.pick("{JOIN|LEFT JOIN}")
            text = f"{mark('nested join')}({text} {join} {further_text} ON {self.condition(right, further, 0)})"
            right = Scope(right.columns + further.columns, both(right.key, further.key))
        words = {"INNER": "{|INNER }", "LEFT": "LEFT {|OUTER }", "FULL": "FULL {|OUTER }"}.get(kind, f"{kind} ")
        text = f" {mark(kind + ' JOIN')}{self.pick(words)}JOIN {text}"
        if kind != "CROSS":
            text += f" ON {self.condition(left, right, nesting)}"
        if kind in ("SEMI", "ANTI"):
            return text, left
        return text, Scope(left.columns + right.columns, both(left.key, right.key))
