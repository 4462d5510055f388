"""Counts outcomes, and prints them with their smallest examples."""

import re
from collections import Counter, defaultdict


def gist(message: str) -> str:
    """A message without what differs from one query to the next."""
    line = " ".join(message.strip().splitlines()[: 2 if message.startswith("panicked") else 1])
    line = re.sub(r"/\S*/polars-", "polars-", line)
    return re.sub(r"\b(r|c|cte|win)?\d+\b", "#", line)[:200]


class Report:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.forms: Counter[str] = Counter()
        self.examples: dict[str, dict[str, list[tuple[int, str]]]] = defaultdict(lambda: defaultdict(list))

    def add(self, outcome: str, label: str = "", query: str = "", group: str = "", detail: str = "") -> None:
        self.outcomes[outcome] += 1
        if query:
            example = f"[{label}] {query}\n{detail}".strip().replace("\n", "\n        ")
            self.examples[outcome][gist(group)].append((len(query), example))

    def print(self, most: int) -> None:
        if self.forms:
            print("Queries with each form:")
            for form in sorted(self.forms, key=str.lower):
                print(f"{self.forms[form]:8} {form}")
        for outcome, groups in sorted(self.examples.items()):
            print(f"\n== {outcome}")
            for group, examples in sorted(groups.items(), key=lambda entry: -len(entry[1]))[:most]:
                print(f"{len(examples):5} {group}")
                for _, example in sorted(examples)[: most if outcome.startswith("differs") else 1]:
                    print(f"      {example}")
        print("\n" + "\n".join(f"{count:8} {outcome}" for outcome, count in self.outcomes.most_common()))
