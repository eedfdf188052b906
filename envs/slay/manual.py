"""Writes the tables in docs/ from the engine's own: `python -m envs.slay.manual DOC...`.

A table lies between the lines `<!-- table: NAME -->` and `<!-- end -->`.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from envs.slay.content import table

Row = dict[str, Any]

BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def markdown(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def _named(row: Row) -> str:
    return str(row["name"]) if row["id"] == row["name"] else f"{row['name']} (`{row['id']}`)"


def _grouped(kind: str, heading: str, group: Callable[[Row], str]) -> str:
    groups: dict[str, list[str]] = {}
    for row in table(kind).values():
        groups.setdefault(group(row), []).append(_named(row))
    rows = ([name, len(members), ", ".join(sorted(members))] for name, members in groups.items())
    return markdown([heading, "Count", kind.title()], rows)


TABLES: dict[str, Callable[[], str]] = {
    "cards": lambda: _grouped("cards", "Kind", lambda row: f"{row['color']}, {row['rarity']}"),
    "relics": lambda: _grouped("relics", "Tier", lambda row: row["tier"]),
    "potions": lambda: _grouped("potions", "Rarity", lambda row: row["rarity"]),
    "encounters": lambda: _grouped(
        "encounters", "Kind", lambda row: f"Act {row['act']}, {row['kind'].lower()}"
    ),
    "events": lambda: _grouped("events", "Pool", lambda row: row["pool"]),
    "monsters": lambda: ", ".join(sorted(map(_named, table("monsters").values()))) + "\n",
}


def with_current_tables(page: str, tables: Mapping[str, Callable[[], str]] = TABLES) -> str:
    return BLOCK.sub(lambda block: block[1] + tables[block[2]]() + block[3], page)


if __name__ == "__main__":
    for doc in map(Path, sys.argv[1:]):
        doc.write_text(with_current_tables(doc.read_text("utf-8")), "utf-8")
