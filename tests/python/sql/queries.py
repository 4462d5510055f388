"""Generates whole queries, each of which has one right answer."""

from dataclasses import replace

from expressions import Column, Scope
from grammar import NESTED, SORTABLE, mark
from sources import Relation, Sources


class Queries(Sources):
    def statement(self) -> Relation:
        nesting = self.random.choice([0, 1, 1, 1, 2])
        if self.chance(0.07):
            return self.random.choice([self.star, self.star, self.star_over_using, self.unnest, self.distinct_on])()
        return self.query([], nesting, is_outermost=True)

    def query(self, outer, nesting, is_outermost=False) -> Relation:
        if nesting and self.chance(0.15):
            return self.with_tables(outer, nesting, is_outermost)
        if self.chance(0.1):
            return self.set_operation(outer, nesting, [self.kind() for _ in range(self.random.randint(1, 2))])
        if not is_outermost and self.chance(0.15):
            return self.random.choice([self.star, self.star, self.unnest, self.distinct_on])()
        kinds = [self.kind() for _ in range(self.random.randint(1, 3))]
        if self.chance(0.12):
            kinds.append(self.random.choice(NESTED))
        if is_outermost and self.chance(0.25):
            kinds.append("result")
        return self.select(outer, nesting, kinds if is_outermost else ["int", *kinds[1:]])

    def correlated(self, outer, nesting) -> Relation:
        return self.select(outer, nesting, ["int", self.kind()], is_linked=True)

    def with_tables(self, outer, nesting, is_outermost) -> Relation:
        before, parts = dict(self.tables), {}
        for _ in range(self.random.randint(1, 2)):
            name, inner = self.name("cte"), self.query([], nesting - 1)
            if self.chance(0.3) and (shadowed := self.pick("{ta|tb|tc}")) not in parts and not parts:
                name, inner = shadowed, self.star(self.tables[shadowed])
                inner.text = mark("CTE with a table's name") + inner.text
            parts[name] = f"{name} AS ({inner.text})"
            self.tables[name] = replace(inner, text=mark("CTE") + name)
        body = self.select(outer, nesting - (not is_outermost), ["int", self.kind()])
        self.tables = before
        return replace(body, text=f"WITH {', '.join(parts.values())} {body.text}")

    def set_operation(self, outer, nesting, kinds, is_linked=False) -> Relation:
        first = self.select(outer, 0, kinds, is_linked, may_order=False)
        text = first.text
        for _ in range(self.random.choice([1, 1, 1, 2])):
            operator = self.pick("{UNION|UNION|EXCEPT|EXCEPT|INTERSECT}{| ALL}")
            is_bracketed = self.chance(0.25)
            other = self.select(outer, max(nesting - 1, 0), kinds, may_order=is_bracketed).text
            text += f" {mark(operator)}{operator} {other.join('()') if is_bracketed else other}"
        if is_ordered := self.chance(0.25):
            text += self.order_by_outputs(list(first.columns)) + self.limit()
        return Relation(text, first.columns, is_ordered=is_ordered)

    def select(self, outer, nesting, kinds, is_linked=False, may_order=True, one_row=False) -> Relation:
        joins = self.random.choices([0, 1, 2, 3], [30, 6, 0, 0] if outer else [24, 13, 3, 0.5])[0]
        source, scope, conditions = self.source(outer, nesting, joins)
        if is_linked:
            operator = self.pick("{=|=|=|=|<|>=|<>}")
            form = mark("correlated by equality" if operator == "=" else "correlated otherwise")
            qualified = [replace(column, is_unambiguous=False) for column in scope.columns]
            conditions.append(form + self.link(qualified, outer, operator))
        if self.chance(0.25 if conditions else 0.4):
            conditions.append(self.expression("bool", replace(scope, clause="WHERE"), 2))
        rest = f" FROM {source}" + (f" WHERE {' AND '.join(conditions)}" if conditions else "")
        if one_row and self.chance(0.65):
            value = self.aggregate(kinds[0], scope)
            return Relation(f"SELECT {mark('subquery with an aggregate')}{value}{rest}", {})
        items = []
        if self.chance(0.3):
            grouping, scope, items = self.grouping(scope, kinds)
            rest += grouping
        windows = {} if self.chance(0.08 if outer else 0.25) and scope.key != [] else None
        if "GROUP BY ALL" in rest.rpartition(")")[2]:
            windows, scope = None, replace(scope, nesting=0, key=None)
        scope = replace(scope, windows=windows)
        depth = self.random.choice([0, 1, 1, 2])
        items += [self.expression(kind, scope, depth) for kind in kinds[len(items) :]]
        qualify = ""
        if windows is not None and self.chance(0.3):
            qualify = f" {mark('QUALIFY')}QUALIFY {self.window('int', scope)} {self.pick('{= 1|<= 2|> 1}')}"
        if windows:
            rest += " WINDOW " + ", ".join(f"{name} AS ({window})" for name, window in windows.items())
        columns = {self.name("c"): kind for kind in kinds}
        is_sortable = set(kinds) <= set(SORTABLE)
        distinct = f"{mark('DISTINCT')}DISTINCT " if is_sortable and self.chance(0.1) else ""
        text = f"SELECT {distinct}{', '.join(f'{item} AS {name}' for item, name in zip(items, columns))}{rest}{qualify}"
        order = ""
        if one_row or (may_order and self.chance(0.3)):
            if scope.key and not distinct and self.chance(0.6):
                first = ""
                if scope.nesting and self.chance(0.25):
                    first = f"{self.subquery('int', replace(scope, clause='ORDER BY'))}{self.direction()}, "
                order = f" {mark('ORDER BY')}ORDER BY {first}{self.total_order(scope)}"
            elif is_sortable:
                order = self.order_by_outputs(list(columns))
        if order:
            order += f" {mark('subquery with a limit')}LIMIT 1" if one_row else self.limit()
        return Relation(text + order, columns, is_ordered=bool(order))

    def grouping(self, rows: Scope, kinds: list[str]) -> tuple[str, Scope, list[str]]:
        """GROUP BY and HAVING, the scope after them, and the first items to select."""
        keys = list({key.text: key for key in (self.varying(rows) for _ in range(self.random.randint(1, 3)))}.values())
        keys = [replace(key, is_unambiguous=False) for key in keys]
        texts, items = [key.text for key in keys], []
        scope = replace(rows, columns=keys, key=texts, ungrouped=rows)
        form = self.pick("{GROUP BY|GROUP BY|GROUP BY|GROUP BY|whole|ALL|position|ROLLUP|CUBE|GROUPING SETS}")
        merged = [text.removeprefix(mark("merged key")) for text in texts if text.startswith(mark("merged key"))]
        # A listed choice: in a grouping set, the key of USING is the same as its side's column.
        if form in ("ROLLUP", "CUBE", "GROUPING SETS") and any(text.partition(".")[2] in merged for text in texts):
            form = "GROUP BY"
        first = self.column(kinds[0], [replace(column, is_unambiguous=False) for column in rows.columns])
        if form == "whole":
            text, scope = mark("aggregate of all rows"), replace(scope, columns=[], key=[])
            items = [self.aggregate(kinds[0], rows)]
        elif form in ("ALL", "position") and first and set(kinds) <= {*SORTABLE, "result"}:
            items = [first, *(self.aggregate(kind, rows) for kind in kinds[1:])]
            text = f" {mark('GROUP BY ' + form)}GROUP BY {'ALL' if form == 'ALL' else 1}"
            scope = replace(scope, columns=[Column(first, kinds[0])], key=[first])
            if form == "ALL":
                return text, scope, items
        elif form in ("ROLLUP", "CUBE", "GROUPING SETS"):
            sets = texts
            if form == "GROUPING SETS":
                subsets = [self.random.sample(texts, self.random.randint(0, len(texts) - 1)) for _ in range(2)]
                sets = [", ".join(each).join("()") for each in (texts, *subsets)]
            text = f" GROUP BY {mark(form)}{form} ({', '.join(sets)})"
            level = Column(f"{mark('GROUPING()')}GROUPING({', '.join(texts)})", "int")
            # A set may be listed twice, and its rows are then alike.
            scope = replace(scope, columns=[*keys, level], key=None if sets is not texts else [*texts, level.text])
        else:
            text = f" {mark('GROUP BY')}GROUP BY {', '.join(texts)}"
        if self.chance(0.3):
            condition = self.expression("bool", replace(scope, clause="HAVING"), 1)
            text += f" {mark('HAVING')}HAVING {condition if self.chance(0.7) else self.pick('count(*) {> 1|< 3}')}"
        return text, scope, items

    def order_by_outputs(self, names: list[str]) -> str:
        keys = [name if self.chance(0.7) else str(at) for at, name in enumerate(names, 1)]
        self.random.shuffle(keys)
        return f" {mark('ORDER BY')}ORDER BY {', '.join(key + self.direction() for key in keys)}"

    def limit(self) -> str:
        limit = self.pick(f" {mark('LIMIT')}LIMIT {{1|2|3|3|5|5|8|0|2000000000}}") if self.chance(0.6) else ""
        return limit + (self.pick(f" {mark('OFFSET')}OFFSET {{1|2}}") if self.chance(0.2) else "")

    def subquery(self, kind: str, scope: Scope) -> str:
        outer, nesting = scope.visible() if self.chance(0.7) else [], scope.nesting - 1
        place = mark(f"subquery in {scope.clause}") + (mark("nested subquery") if scope.outer else "")
        if kind != "bool" or self.chance(0.25):
            inner = self.select(outer, nesting, ["int" if kind == "bool" else kind], bool(outer), one_row=True)
            value = f"{place}{mark('scalar subquery')}({inner.text})"
            return f"({self.leaf('int', scope.plain())} {self.pick('{=|<|>=}')} {value})" if kind == "bool" else value
        compared, is_linked = self.kind(), bool(outer) and self.chance(0.9)
        if self.chance(0.12):
            inner = (
                mark("subquery with a set operation") + self.set_operation(outer, nesting, [compared], is_linked).text
            )
        else:
            inner = self.select(outer, nesting, [compared], is_linked).text
        form, value = self.pick("{EXISTS|EXISTS|NOT EXISTS|IN|IN|NOT IN|ANY|ALL}"), self.leaf(compared, scope.plain())
        if form in ("ANY", "ALL"):
            value += self.pick(" {=|<>|<|<=|>|>=}")
        return f"({place}{mark(form + ' subquery')}{'' if 'EXISTS' in form else value + ' '}{form} ({inner}))"

    def star(self, table: Relation | None = None) -> Relation:
        table = table or self.table()
        (source, scope), columns = self.aliased(table), dict(table.columns)
        star = mark("*") + self.random.choice(["*", scope.columns[0].text.split(".")[0] + ".*"])
        others = list(columns)[1:]
        if others and self.chance(0.5):
            excluded = self.random.sample(others, self.random.randint(1, min(3, len(others))))
            star += f" {mark('* EXCLUDE')}EXCLUDE ({', '.join(excluded)})"
            columns = {name: kind for name, kind in columns.items() if name not in excluded}
        if len(columns) > 1 and self.chance(0.35):
            name = self.random.choice(list(columns)[1:])
            star += f" {mark('* REPLACE')}REPLACE ({self.expression(columns[name], scope, 1)} AS {name})"
        condition = f" WHERE {self.expression('bool', scope, 1)}" if self.chance(0.4) else ""
        return Relation(f"SELECT {star} FROM {source}{condition}", columns, table.key)

    def star_over_using(self) -> Relation:
        left, right = (self.tables[name] for name in self.random.sample(["ta", "tb", "tc", "td"], 2))
        (left_text, _), (right_text, _) = self.aliased(left), self.aliased(right)
        key, join = self.pick("{id|k}"), self.pick("{JOIN|LEFT JOIN|RIGHT JOIN|FULL JOIN}")
        return Relation(f"SELECT {mark('* over USING')}* FROM {left_text} {join} {right_text} USING ({key})", {})

    def unnest(self) -> Relation:
        (source, scope), names = self.aliased(self.table()), (self.name("c"), self.name("c"))
        values = f"{mark('unnest')}unnest({self.expression('list', scope, 1)})"
        text = f"SELECT {self.leaf('int', scope)} AS {names[0]}, {values} AS {names[1]} FROM {source}"
        return Relation(text, dict.fromkeys(names, "int"))

    def distinct_on(self) -> Relation:
        source, scope = self.aliased(self.table())
        if not scope.key:
            return self.star()
        key, columns = self.varying(scope).text, {self.name("c"): kind for kind in ("int", self.kind())}
        items = ", ".join(f"{self.expression(kind, scope, 1)} AS {name}" for name, kind in columns.items())
        order = f"{key}{self.direction()}, {self.total_order(scope)}"
        text = f"SELECT {mark('DISTINCT ON')}DISTINCT ON ({key}) {items} FROM {source} ORDER BY {order}"
        return Relation(text, columns, is_ordered=True)
