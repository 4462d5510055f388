"""Reads grammar.txt, and the marks in generated text."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random

SORTABLE = ["int", "text", "double", "decimal", "date", "stamp", "bool", "big", "wild"]
NESTED = ["list", "words", "struct"]


@dataclass
class Rule:
    form: str
    weight: int
    templates: list[str]


def read() -> dict[str, list[Rule]]:
    """By `KIND` or `KIND ROLE`."""
    rules = defaultdict(list)
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if heading := re.fullmatch(r"(\w+)( \w+)?: ([\w ]+?)(?: \*(\d))?", line):
            kind, role, form, weight = heading.groups("")
            rule = Rule(form, int(weight or 1), [])
            for each in {"sortable": SORTABLE, "any": SORTABLE + NESTED}.get(kind, [kind]):
                rules[each + (" literal" if form == "literal" else role)].append(rule)
        elif line and not line.startswith("#"):
            rule.templates += line.split("; ")
    return dict(rules)


RULES = read()


def pick(random: Random, parts: str) -> str:
    """Makes the choices in `{a|b}`."""
    return re.sub(r"\{([^{}]*)\}", lambda choice: random.choice(choice[1].split("|")), parts)


def template(random: Random, name: str) -> str:
    [rule] = random.choices(RULES[name], [rule.weight for rule in RULES[name]])
    return ("" if rule.form == "literal" else mark(rule.form)) + pick(random, random.choice(rule.templates))


def mark(form: str) -> str:
    """A mark travels with the text, so a form in a part that is thrown away is not counted."""
    return f"‹{form}›"


def forms(text: str) -> set[str]:
    return set(re.findall("‹(.*?)›", text))


def render(text: str, side: int) -> str:
    """Side 1 is Lakeform, and 2 is DuckDB."""
    text = re.sub("⟦(.*?)¦(.*?)⟧", lambda both: both[side], re.sub("‹.*?›", "", text))
    return text.translate(str.maketrans("¡⦃⦄", "|{}"))
